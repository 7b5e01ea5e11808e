"""A run's rows, each with the verdicts of all its judges."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from attrs import frozen

from evalhawk import Row, Run, Sheet
from evalhawk.internal import grade, outcome
from evalhawk_kernel import Criterion, Example
from evalhawk_sdk.internal.measuring.slicing import values_of
from evalhawk_sdk.internal.messages.numbers import answer
from evalhawk_sdk.internal.records.parts import Part, case_parts

from ._themes import THEME_COLUMN, load_themes

_ADDED = "evalhawk."  # starts the names of columns that are no part of the user's data


@frozen(kw_only=True)
class Judged:
    """One judge's answer to one criterion."""

    judge: str
    criterion: Criterion
    row: Row
    decision: bool | str | float | None
    threshold: float
    outcomes: tuple[str, ...]  # all by which a filter finds it; the first is the one to show


@frozen(kw_only=True, slots=False)
class JudgedRow:
    position: int  # among all the rows of its listing
    dataset: str
    example: Example
    verdicts: Sequence[Judged]
    theme: str = ""  # the heading of its theme, if the run's failures were grouped
    is_flip: bool = False  # the verdicts are a baseline's and a candidate's, each of its own case

    @cached_property
    def cells(self) -> dict[str, list[str]]:
        """The values of each column, under the names that slices use."""
        example = self.example
        named = {"group": example.group, **example.case.metadata, **example.columns}
        named[THEME_COLUMN] = self.theme
        return {
            name.casefold(): sorted(values)
            for name, cell in named.items()
            if not name.startswith(_ADDED) and (values := values_of(cell))
        }

    @cached_property
    def parts(self) -> list[list[Part]]:
        """The case's parts, and for a flipped row those of each side."""
        examples = [each.row.example for each in self.verdicts] if self.is_flip else [self.example]
        return [case_parts(each.case, hide=("metadata",)) for each in examples]

    def texts(self) -> Iterator[str]:
        """Yield all the text that a search covers."""
        yield self.example.id
        yield from (part.text for side in self.parts for part in side)
        yield from (value for values in self.cells.values() for value in values)
        for each in self.verdicts:
            verdict = each.row.verdict
            yield from filter(None, (verdict.reason, verdict.raw, *verdict.categories))
            yield from (member.reason for member in verdict.members.values() if member.reason)


def column_names(runs: Sequence[Run]) -> list[str]:
    """Return the columns by which these runs' rows can be filtered or sliced."""
    sheets = {(run.name, sheet.dataset): sheet for run in runs for sheet in run.sheets}
    names = {name for sheet in sheets.values() for name in sheet.column_names()}
    return sorted(name for name in names - {"id"} if not name.startswith(_ADDED))


def judged_rows(run: Run, thresholds: Sequence[float]) -> Iterator[JudgedRow]:
    """Yield every row of every dataset, in the data's order. Each sheet has a threshold."""
    threshold_of = dict(zip(run.sheets, thresholds, strict=True))
    datasets: dict[str, list[Sheet]] = {}
    for sheet in run.sheets:
        datasets.setdefault(sheet.dataset, []).append(sheet)
    position, themes = 0, load_themes(run)
    theme_of = (
        {at: each.heading for each in themes.themes for at in each.positions} if themes else {}
    )
    for dataset, sheets in datasets.items():
        for rows in zip(*(sheet.rows() for sheet in sheets), strict=True):
            verdicts = _judged(sheets, rows, threshold_of)
            yield JudgedRow(
                position=position,
                dataset=dataset,
                example=rows[0].example,
                verdicts=verdicts,
                theme=theme_of.get(position, ""),
            )
            position += 1


def _judged(
    sheets: Sequence[Sheet], rows: Sequence[Row], threshold_of: Mapping[Sheet, float]
) -> list[Judged]:
    decisions = [row.verdict.decide(threshold_of[s]) for s, row in zip(sheets, rows, strict=True)]
    given: dict[str, set[object]] = {}
    for sheet, decision in zip(sheets, decisions, strict=True):
        if decision is not None:
            given.setdefault(sheet.criterion.name, set()).add(decision)
    verdicts = []
    for sheet, row, decision in zip(sheets, rows, decisions, strict=True):
        outcomes = _outcomes(sheet.criterion, row, decision)
        if decision is not None and len(given[sheet.criterion.name]) > 1:
            outcomes += ("judges disagree",)
        verdicts.append(
            Judged(
                judge=sheet.judge,
                criterion=sheet.criterion,
                row=row,
                decision=decision,
                threshold=threshold_of[sheet],
                outcomes=outcomes,
            )
        )
    return verdicts


def _outcomes(
    criterion: Criterion, row: Row, decision: bool | str | float | None
) -> tuple[str, ...]:
    against_label = outcome(criterion, row.verdict.status, decision, row.label)
    if decision is None:
        return (against_label,)
    said = (grade(criterion, decision) or "").lower() or f"said {answer(decision)}"
    if row.label is None:
        return said, against_label
    return (against_label, said) if against_label == "right" else (against_label, "wrong", said)
