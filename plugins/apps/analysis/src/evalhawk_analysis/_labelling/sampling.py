"""Draws a sample of a run's rows for people to label."""

import os
import shlex
from pathlib import Path
from typing import Unpack

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.answers import in_words

from .._arguments import check_choice
from .._record import Record
from .._selection import RunLike, RunOptions, Selection, warn
from .drawing import DEFAULT_SEED, SampleDesign, draw
from .sample_files import DRAW_COLUMN, KEY_COLUMN, KEY_PREFIX, shown_cells, write_rows
from .stamps import stamp_of


@attrs.frozen(kw_only=True)
class Sample(Record):
    """The file of rows that `sample_labels` wrote."""

    run: str
    file: str
    rows: int  # in the file: one for each distinct content that needs an answer
    drawn: int  # the run's rows that those answers will label
    design: SampleDesign
    sentence: str


def sample_labels(
    run: RunLike,
    output: str | os.PathLike[str],
    *,
    size: int = 100,
    seed: int = DEFAULT_SEED,
    design: SampleDesign = "random",
    **options: Unpack[RunOptions],
) -> Sample:
    """Write a random sample of the run's rows to a new .csv or .jsonl file, without verdicts.

    With the design "two-phase", call it twice with one `size`, and import the first file between.
    """
    check_choice("design", design, SampleDesign)
    if size < 1:
        raise InputError(f"size is {size}. Give the number of rows to draw, 1 or more.")
    selection, path = Selection(**options), Path(output)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=design == "random")
        if design != "random" and stored.status != "complete":
            raise InputError(
                f"'{stored.name}' has not finished, so its verdicts may still change. Finish it, "
                "or draw with --design random."
            )
        warn(*sheet.label_warnings())
        drawn = draw(stored, sheet, size, seed, design)
        if not drawn.to_ask:
            raise InputError(f"Every row of '{stored.name}' has a label. See `labels list`.")
        key = sheet.add_sample(drawn.design, drawn.rows)
        stamp = stamp_of(stored, sheet, drawn.design, seed, key)
        wanted = set(drawn.to_ask)
        cells = {r.content: shown_cells(sheet, r) for r in sheet.rows() if r.content in wanted}
    rows = [
        {**cells[each], "label": "", "note": "", KEY_COLUMN: KEY_PREFIX + each, DRAW_COLUMN: stamp}
        for each in drawn.to_ask
    ]
    write_rows(rows, path)
    words = in_words(sheet.criterion)
    usual = "How would you rate '{}'?" if sheet.criterion.scale else "Does '{}' hold?"
    question = f'"{sheet.question or usual.format(sheet.criterion)}"'
    if sheet.question_column:
        question = f"{question} and each row's own" if sheet.question else "each row's question"
        question += "."
    command = ["evalhawk", "labels", "import", stored.name, str(path)]
    for flag in ("judge", "dataset", "criterion", "store"):
        if isinstance(value := getattr(selection, flag), str | os.PathLike):
            command += [f"--{flag}", redact(str(value))]
    sentence = (
        f"Wrote {count(len(rows), 'row')} to {path}. Fill in its label column with {words}, "
        f"then run `{shlex.join(command)}`."
    )
    if len(drawn.rows) > len(rows):
        sentence += f" Identical rows are asked once, so these cover {len(drawn.rows):,} drawn."
    if design == "two-phase" and drawn.design == "random":
        sentence += " Then repeat this command with another --output, for the second phase."
    sentence += f"\nLabellers answer {question}"
    return Sample(
        run=stored.name,
        file=str(path),
        rows=len(rows),
        drawn=len(drawn.rows),
        design=design,
        sentence=sentence,
    )
