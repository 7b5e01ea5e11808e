"""Gathers a sheet's labels: who gave them, how their rows were drawn, and how well they agree."""

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import attrs

import evalhawk_stats as stats
from evalhawk import Row, Run, Sheet
from evalhawk.internal import person
from evalhawk_kernel import Design, Estimate, InputError
from evalhawk_sdk.internal.messages.numbers import answer, count, number, percent

from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn
from .sample_files import DRAW_COLUMN, KEY_COLUMN, KEY_PREFIX, shown_cells, write_rows

FROM_DATA = "(data)"
NOT_STATED = "not stated"


@attrs.frozen(kw_only=True)
class LabelledRow:
    id: str
    input: str
    label: bool | str | float | None  # None when it is left open
    answers: Mapping[str, bool | str | float | None]  # by labeller
    notes: Mapping[str, str]  # by labeller
    design: Design | None

    @property
    def is_disputed(self) -> bool:
        return self.label is None or len(set(self.answers.values()) - {None}) > 1


@attrs.frozen(kw_only=True)
class LabelList(Record):
    """A run's labels, and how well their labellers agree."""

    run: str
    counts: Mapping[str, int]
    labellers: Mapping[str, int]  # how many distinct contents each answered
    designs: Mapping[str, int]
    agreement: Estimate | None  # Krippendorff's alpha
    sentence: str
    rows: Sequence[LabelledRow]


def list_labels(
    run: RunLike = "latest",
    *,
    disputed: bool = False,
    output: str | os.PathLike[str] | None = None,
    **options: Unpack[RunOptions],
) -> LabelList:
    """Return the labels of the run's rows. `disputed` keeps the rows that are open or split.

    `output` is a new .csv or .jsonl file for the answers and notes, which can be imported again.
    """
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=True)
        warn(*sheet.label_warnings())
        listed = count_labels(stored, sheet)
        labelled = filter(None, (labelled_row(sheet, row) for row in sheet.rows()))
        rows = [row for row in labelled if row.is_disputed or not disputed]
        if output is not None:
            if not (lines := _lines(sheet, disputed)):
                raise InputError(f"'{stored.name}' has no such labels to write. See `labels list`.")
            write_rows(lines, Path(output))
    return attrs.evolve(listed, rows=rows)


def _lines(sheet: Sheet, disputed: bool) -> list[dict[str, Any]]:
    """Return a line for each answer, and an empty one for a row that was passed over.

    Each drawn copy has its own lines, or a rate from the imported file would slight common rows.
    A dispute is settled once for all copies.
    """
    lines: dict[tuple[object, str], dict[str, Any]] = {}
    for position, row in enumerate(sheet.rows()):
        if (found := labelled_row(sheet, row)) is None or (disputed and not found.is_disputed):
            continue
        said = {label.labeller: answer(label.value, "unsure") for label in row.labels}
        for labeller, word in (said or ({"": ""} if row.is_open else {})).items():
            line = {"labeller": labeller, "label": word, "note": found.notes.get(labeller, "")}
            stamp = "picked" if row.design == "picked" else None
            marks = {KEY_COLUMN: KEY_PREFIX + row.content, DRAW_COLUMN: stamp}
            key = (row.content if disputed else position, labeller)
            lines.setdefault(key, {**shown_cells(sheet, row), **line, **marks})
    return list(lines.values())


def labelled_row(sheet: Sheet, row: Row) -> LabelledRow | None:
    if row.label is None and not row.is_open:
        return None
    answers = {label.labeller: label.value for label in row.labels}
    from_data = row.example.labels.get(sheet.criterion.name)
    if from_data is not None and all(label.named for label in row.labels):
        answers[FROM_DATA] = from_data
    return LabelledRow(
        id=row.example.id,
        input=row.example.case.input,
        label=row.label,
        answers=answers,
        notes={label.labeller: label.note for label in row.labels if label.note},
        design=row.design,
    )


def count_labels(run: Run, sheet: Sheet) -> LabelList:
    """Return the list without its rows."""
    designs, labellers, left_open = Counter[str](), Counter[str](), 0
    spellings: dict[str, str] = {}
    seen: set[str] = set()  # copies share one set of answers
    votes: list[tuple[bool | str | float, ...]] = []
    for row in sheet.rows():
        if (found := labelled_row(sheet, row)) is None:
            continue
        if found.label is None:
            left_open += 1
        else:
            designs[found.design or NOT_STATED] += 1
        if row.content not in seen:
            seen.add(sys.intern(row.content))
            labellers.update(spellings.setdefault(person(name), name) for name in found.answers)
            if len(sure := tuple(x for x in found.answers.values() if x is not None)) > 1:
                votes.append(sure)
    counts = {
        "rows": sheet.size,
        "labelled": designs.total(),
        "open": left_open,
        "shared": len(votes),
        "unanimous": sum(len(set(each)) == 1 for each in votes),
    }
    agreement = stats.labeller_agreement(votes, scale=sheet.criterion.scale) if votes else None
    return LabelList(
        run=run.name,
        counts=counts,
        labellers=labellers,
        designs=designs,
        agreement=agreement,
        sentence=describe_labels(counts, agreement),
        rows=(),
    )


def describe_labels(counts: Mapping[str, int], agreement: Estimate | None) -> str:
    have = "has" if counts["labelled"] == 1 else "have"
    parts = [f"{counts['labelled']:,} of {count(counts['rows'], 'row')} {have} a label"]
    if counts["open"]:
        parts.append(f"{counts['open']:,} left open: unsure, tied or passed over")
    if agreement:
        share = percent(counts["unanimous"] / counts["shared"])
        alpha = f" (alpha {number(agreement.value)})" if agreement.value is not None else ""
        parts.append(f"labellers agree on {share} of the {counts['shared']:,} they share{alpha}")
    return "; ".join(parts) + "."
