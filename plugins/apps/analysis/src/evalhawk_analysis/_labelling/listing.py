"""Gathers a sheet's labels: who gave them, how their rows were drawn, and how well they agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Unpack

import attrs

import evalhawk_stats as stats
from evalhawk import Run, Sheet
from evalhawk_kernel import Design, Estimate
from evalhawk_sdk.internal.messages.numbers import count, number, percent

from .._record import Record
from .._selection import RunLike, RunOptions, Selection

FROM_DATA = "(data)"
NOT_STATED = "not stated"


@attrs.frozen(kw_only=True)
class LabelledRow:
    id: str
    input: str
    label: bool | str | None  # None when it is left open
    answers: Mapping[str, bool | str | None]  # by labeller
    design: Design | None

    @property
    def is_disputed(self) -> bool:
        return self.label is None or len(set(self.answers.values()) - {None}) > 1


@attrs.frozen(kw_only=True)
class LabelList(Record):
    """A run's labels, and how well their labellers agree."""

    run: str
    counts: Mapping[str, int]
    labellers: Mapping[str, int]
    designs: Mapping[str, int]
    agreement: Estimate | None  # Krippendorff's alpha
    sentence: str
    rows: Sequence[LabelledRow]


def list_labels(
    run: RunLike = "latest", *, disputed: bool = False, **options: Unpack[RunOptions]
) -> LabelList:
    """Return the labels of the run's rows. `disputed` keeps the rows that are open or split."""
    selection = Selection(**options)
    with selection.open(run) as (stored,):
        listed = labels_of(stored, selection.sheet(stored, any_judge=True))
    return attrs.evolve(listed, rows=[r for r in listed.rows if r.is_disputed or not disputed])


def labels_of(run: Run, sheet: Sheet) -> LabelList:
    rows, votes = [], {}
    for row in sheet.rows():
        answers = {label.labeller: label.value for label in row.labels}
        if (from_data := row.example.labels.get(sheet.criterion.name)) is not None:
            answers[FROM_DATA] = from_data
        if not answers:
            continue
        rows.append(
            LabelledRow(
                id=row.example.id,
                input=row.example.case.input,
                label=row.label,
                answers=answers,
                design=row.design,
            )
        )
        if len(sure := [value for value in answers.values() if value is not None]) > 1:
            votes[row.content] = sure  # copies of a row share one set of answers
    settled = [row for row in rows if row.label is not None]
    counts = {
        "rows": sheet.size,
        "labelled": len(settled),
        "open": len(rows) - len(settled),
        "shared": len(votes),
        "unanimous": sum(len(set(each)) == 1 for each in votes.values()),
    }
    agreement = stats.labeller_agreement(list(votes.values())) if votes else None
    return LabelList(
        run=run.name,
        counts=counts,
        labellers=Counter(name for row in rows for name in row.answers),
        designs=Counter(row.design or NOT_STATED for row in settled),
        agreement=agreement,
        sentence=describe_labels(counts, agreement),
        rows=rows,
    )


def describe_labels(counts: Mapping[str, int], agreement: Estimate | None) -> str:
    parts = [f"{counts['labelled']:,} of {count(counts['rows'], 'row')} have a label"]
    if counts["open"]:
        parts.append(f"{counts['open']:,} stay open, tied or unsure, until another labeller votes")
    if agreement:
        share = percent(counts["unanimous"] / counts["shared"])
        alpha = f" (alpha {number(agreement.value)})" if agreement.value is not None else ""
        parts.append(f"labellers agree on {share} of the {counts['shared']:,} they share{alpha}")
    return "; ".join(parts) + "."
