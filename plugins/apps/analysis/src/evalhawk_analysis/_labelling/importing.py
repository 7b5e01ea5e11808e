"""Attaches the labels in a file to a run's rows."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import attrs

from evalhawk_files import read_table
from evalhawk_kernel import Design, Estimate
from evalhawk_sdk.internal.messages.numbers import answer, count
from evalhawk_sdk.internal.messages.shortening import first_few

from .._arguments import as_list, check_choice
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn
from .columns import find_columns
from .label_files import Unmatched, read_labels
from .listing import NOT_STATED, count_labels


@attrs.frozen(kw_only=True)
class LabelImport(Record):
    """What an import saved, or would save."""

    run: str
    imported: int
    saved: bool
    values: Mapping[str, int]
    labellers: Mapping[str, int]
    changed: int  # earlier answers of the same labeller that these replace with another
    blank: int  # rows of the file without a label
    unmatched: Sequence[Unmatched]
    counts: Mapping[str, int]  # these two are of the whole run, as in `list_labels`
    agreement: Estimate | None
    sentence: str


def import_labels(
    run: RunLike,
    file: str | os.PathLike[str],
    *,
    design: Design | None = None,
    label_columns: str | Sequence[str] = (),
    labeller: str | None = None,
    labeller_column: str | None = None,
    id_column: str | None = None,
    input_column: str | None = None,
    output_column: str | None = None,
    positive: str | Sequence[str] = (),
    negative: str | Sequence[str] = (),
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    dry_run: bool = False,
    **options: Unpack[RunOptions],
) -> LabelImport:
    """Attach the human labels in a file to the run's rows. A file with a bad row saves nothing."""
    check_choice("design", design, Design)
    selection, path = Selection(**options), Path(file)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=design != "by-verdict")
        table = read_table(
            path, skip_bad_rows=skip_bad_rows, encoding=encoding, encoding_option="--encoding NAME"
        )
        columns = find_columns(
            table,
            sheet.criterion,
            named={
                "labeller": labeller_column,
                "id": id_column,
                "input": input_column,
                "output": output_column,
            },
            label_columns=as_list(label_columns),
            labeller=labeller,
            file_stem=path.stem,
        )
        read = read_labels(
            table,
            columns,
            stored,
            sheet,
            design=design,
            positive=as_list(positive),
            negative=as_list(negative),
            trust_row_numbers=bool(id_column),
        )
        if not dry_run:
            sheet.add_labels(read.labels, read.drawn)
        labellers = Counter(label.labeller for label in read.labels)
        values = Counter(answer(label.value, "unsure") for label in read.labels)
        read = attrs.evolve(read, labels=(), drawn={})  # frees them before they are read back
        listed = count_labels(stored, sheet)
    warn(*read.warnings)
    if NOT_STATED in listed.designs and listed.counts["labelled"] < sheet.size:
        warn(
            "No rate is corrected with labels whose design is not stated. "
            "If the rows are a random sample, import again with --design random."
        )
    if listed.counts["open"] and not dry_run:
        warn(
            f"Labelling left {count(listed.counts['open'], 'row')} unsure, tied or passed over, "
            "which widens the intervals. Settle those that `labels list --disputed` shows."
        )
    sentence = (
        f"{'Would import' if dry_run else 'Imported'} {count(values.total(), 'label')} "
        f"({first_few([f'{total:,} {value}' for value, total in sorted(values.items())])}) "
        f"for '{sheet.criterion}' from {first_few(list(labellers))}"
    )
    if read.changed:
        sentence += f", changing {count(read.changed, 'earlier answer')}"
    if read.unmatched:
        sentence += f"; {count(len(read.unmatched), 'row')} matched nothing"
    return LabelImport(
        run=stored.name,
        imported=values.total(),
        saved=not dry_run,
        values=values,
        labellers=labellers,
        changed=read.changed,
        blank=read.blank,
        unmatched=read.unmatched,
        counts=listed.counts,
        agreement=listed.agreement,
        sentence=f"{sentence}.",
    )
