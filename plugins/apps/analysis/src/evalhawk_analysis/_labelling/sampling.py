"""Draws a sample of a run's rows for people to label."""

import os
import shlex
from pathlib import Path
from typing import Literal, TypeAlias, Unpack

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.numbers import count

from .._arguments import check_choice
from .._record import Record
from .._selection import RunLike, RunOptions, Selection
from .drawing import DEFAULT_SEED, draw
from .sample_files import write_sample

SampleDesign: TypeAlias = Literal["random", "by-verdict"]


@attrs.frozen(kw_only=True)
class Sample(Record):
    """The file of rows that `sample_labels` wrote."""

    run: str
    file: str
    rows: int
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
    """Write a random sample of the run's rows to a new .csv or .jsonl file, without verdicts."""
    check_choice("design", design, SampleDesign)
    if size < 1:
        raise InputError(f"size is {size}. Give the number of rows to draw, 1 or more.")
    selection, path = Selection(**options), Path(output)
    with selection.open(run) as (stored,):
        sheet = selection.sheet(stored, any_judge=design == "random")
        rows, stamp = draw(stored, sheet, size, seed, design)
    if not rows:
        raise InputError(f"Every row of '{stored.name}' has a label already. See `labels list`.")
    write_sample(rows, stamp, path)
    words = " or ".join(sheet.criterion.classes or ("yes", "no"))
    question = sheet.criterion.question or f"Does '{sheet.criterion}' hold?"
    command = ["evalhawk", "labels", "import", stored.name, str(path)]
    for flag in ("judge", "dataset", "criterion", "store"):
        if isinstance(value := getattr(selection, flag), str | os.PathLike):
            command += [f"--{flag}", redact(str(value))]
    sentence = (
        f'Wrote {count(len(rows), "row")} to {path}: answer "{question}" in its label column '
        f"with {words}, then run `{shlex.join(command)}`."
    )
    return Sample(run=stored.name, file=str(path), rows=len(rows), design=design, sentence=sentence)
