"""Reads what the cheap and the strong stage of a cascade said of each row."""

import math
from typing import NamedTuple

import attrs

from evalhawk import Run, Sheet
from evalhawk_kernel import InputError, Verdict
from evalhawk_sdk.internal.measuring.observations import (
    has_scores,
)
from evalhawk_sdk.internal.messages.shortening import first_few

from .._selection import Selection, refuse_several


class StageAnswer(NamedTuple):
    decision: bool | str | float | None
    confidence: float  # NaN without a score
    cost: float | None


class Stages:
    """What a cheap and a strong judge said of each row: two sheets, or a cascade's members."""

    def __init__(self, run: Run, selection: Selection, strong: str | None) -> None:
        self.run = run
        self.sheet, other = _sheets(run, selection, strong)
        self.observations = self.sheet.observations(all_labels=True)
        self.cheap: list[StageAnswer] = []
        self.strong: list[StageAnswer | None] = []
        self.cheap_name, self.strong_name = self.sheet.judge, other and other.judge
        for row in self.sheet.rows():
            members = row.verdict.members
            self.cheap.append(self._answer(members.get("cheap", row.verdict)))
            self.strong.append(self._answer(members["strong"]) if "strong" in members else None)
            if "cheap" in members:
                self.cheap_name = f"{self.sheet.judge}/cheap"
        if other:
            self.strong = [self._answer(row.verdict) for row in other.rows()]
        elif any(self.strong):
            self.strong_name = f"{self.sheet.judge}/strong"
        if all(math.isnan(each.confidence) for each in self.cheap):
            raise InputError(
                f"'{self.cheap_name}' gave no scores, so it has no confidence to tune. "
                "Choose a judge that returns a probability with --judge."
            )

    def _answer(self, verdict: Verdict) -> StageAnswer:
        decision, score = verdict.decide(self.run.threshold), verdict.score
        if decision is None or score is None:
            return StageAnswer(decision, math.nan, verdict.cost)
        confidence = max(score, 1 - score) if isinstance(decision, bool) else score
        return StageAnswer(decision, confidence, verdict.cost)


def _sheets(run: Run, selection: Selection, strong: str | None) -> tuple[Sheet, Sheet | None]:
    sheets = attrs.evolve(selection, judge=None).sheets(run)
    refuse_several(run, sheets, ("criterion", "dataset"))
    other = attrs.evolve(selection, judge=strong).sheet(run) if strong else None
    rest = [sheet for sheet in sheets if sheet is not other]
    if selection.judge:
        rest = [selection.sheet(run)]
    elif len(rest) > 1:
        rest = [sheet for sheet in rest if has_scores(sheet.observations())]
    if len(rest) != 1 or rest[0] is other:
        judges = first_few([sheet.judge for sheet in sheets])
        raise InputError(f"Name the cheap judge with --judge and another with --strong: {judges}.")
    if other is None and len(sheets) == 2:
        other = next(sheet for sheet in sheets if sheet is not rest[0])
    return rest[0], other
