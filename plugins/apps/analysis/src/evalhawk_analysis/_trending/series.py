"""The points of a trend, from runs or from periods, and how their changes are found.

Every point is set against its neighbour, which finds a jump. A second search, among the points
between jumps, finds a move that is too slow or too small for that. Each tests a point once.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import Protocol

import attrs

from evalhawk import Run, Summary
from evalhawk.internal import is_corrected
from evalhawk_kernel import InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import take, undecided
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._comparing.changes import Better, usual_metric
from .._comparing.differences import Question, difference, doubts_about
from .._comparing.pairing import pair
from .._comparing.sides import LoadedSheet
from .._estimating.figures import undefined
from .._selection import option
from .periods import Period, periods
from .records import Change, Point

_MOST_PERIODS = 200


class Series(Protocol):
    points: list[Point]
    warnings: list[str]

    def jump(self, before: int, after: int, level: float) -> Change | None: ...

    def drifts(self, places: Sequence[int], level: float) -> Iterator[tuple[int, Change]]: ...


def find_changes(series: Series, lines: Sequence[Sequence[int]], level: float) -> dict[int, Change]:
    """Return the changes within these lines, by the place of the point where each shows."""
    found: dict[int, Change] = {}
    for line in lines:
        stretches = [[line[0]]]
        for before, after in pairwise(line):
            if change := series.jump(before, after, level):
                found[after] = change
                stretches.append([])
            stretches[-1].append(after)
        for stretch in stretches:
            found.update(series.drifts(stretch, level))
    return found


class OverRuns:
    """Runs are compared as `compare` does it, so row by row where they share their rows."""

    def __init__(
        self,
        sides: Sequence[LoadedSheet],
        summaries: Mapping[Run, Summary],
        metric: str,
        better: Better | None,
        is_usual: bool,
    ) -> None:
        self._sides, self._summaries, self._metric = sides, summaries, metric
        self._better: Better | None = better
        self._is_usual = is_usual
        self._metrics = [side.run.metrics() for side in sides]
        self.points: list[Point] = []
        self.warnings: list[str] = []
        line = 1
        for place, side in enumerate(sides):
            differs = self._differs(sides[place - 1], side) if place else None
            line += differs is not None
            problem = " ".join(doubts_about(side, summaries[side.run])) or None
            rows, metrics = side.observations, self._metrics[place]
            self.points.append(_point(side.name, rows, metrics, metric, problem, line, differs))

    def jump(self, before: int, after: int, level: float) -> Change | None:
        pairs = pair(self._sides[before], self._sides[after], self._metrics[after])
        question = Question(
            metric=self._metric,
            is_usual=self._is_usual,
            level=level,
            better=self._better,
            summaries=self._summaries,
        )
        found = difference(pairs, question, with_flips=False)
        self.warnings += [*pairs.warnings, *found.caveats]
        if (
            self._is_usual
            and is_corrected(usual := usual_metric([pairs]))
            and usual != self._metric
        ):
            by_labels = difference(pairs, attrs.evolve(question, metric=usual), with_flips=False)
            if by_labels.outcome != found.outcome:
                self.warnings.append(
                    f"The labels do not agree with the judge. {by_labels.sentence}"
                )
                return None
        if found.outcome == "cannot tell":
            return None
        return Change(
            before=found.baseline, after=found.candidate, size=found.change, outcome=found.outcome
        )

    def drifts(self, places: Sequence[int], level: float) -> Iterator[tuple[int, Change]]:
        """Set each run against the first since the last change."""
        start = places[0]
        for previous, place in pairwise(places):
            if previous != start and (change := self.jump(start, place, level)):
                yield place, change
                start = place

    def _differs(self, before: LoadedSheet, after: LoadedSheet) -> str | None:
        old, new = self._measuring(before), self._measuring(after)
        return next((what for what in new if old[what] != new[what]), None)

    def _measuring(self, side: LoadedSheet) -> dict[str, object]:
        sheet, criterion = side.sheet, side.sheet.criterion
        return {
            "another criterion": (criterion.name, criterion.good, sheet.question_key),
            "another judge": sheet.judge,
            "a change in the judge's code or settings": sheet.fingerprint,
            "another model behind the judge": self._summaries[side.run].models.get(sheet.judge),
            "another threshold": side.described.threshold,
        }


class OverPeriods:
    """Periods hold different rows, so they are compared unpaired, and can be pooled."""

    def __init__(
        self,
        side: LoadedSheet,
        summary: Summary,
        metric: str,
        better: Better | None,
        column: str,
        per: Period,
    ) -> None:
        self._rows, self._metrics, self._metric = side.observations, side.run.metrics(), metric
        self._better = self._metrics.info(metric).direction(side.sheet.criterion) or better
        dated = _dated(side, column, per)
        self._positions = list(dated.values())
        self.warnings = doubts_about(side, summary)
        self.points: list[Point] = []
        for day, positions in dated.items():
            rows, problem = take(self._rows, positions), None
            if (errors := rows.statuses.count("error")) / len(positions) > summary.max_errors:
                problem = f"{errors:,} of its {len(positions):,} rows are errors."
            self.points.append(_point(day.isoformat(), rows, self._metrics, metric, problem))

    def jump(self, before: int, after: int, level: float) -> Change | None:
        return self._between([before], [after], level)

    def drifts(self, places: Sequence[int], level: float) -> Iterator[tuple[int, Change]]:
        """Cut where the rows before and after differ most clearly, then search each part."""
        cuts = range(1, len(places)) if len(places) > 2 else ()
        found = {at: c for at in cuts if (c := self._between(places[:at], places[at:], level))}
        if found:
            cut = max(found, key=lambda at: _clearness(found[at]))
            yield places[cut], found[cut]
            yield from self.drifts(places[:cut], level)
            yield from self.drifts(places[cut:], level)

    def _between(self, before: Sequence[int], after: Sequence[int], level: float) -> Change | None:
        old, new = (
            take(self._rows, [row for place in side for row in self._positions[place]])
            for side in (before, after)
        )
        size = self._metrics.unpaired_difference(old, new, self._metric, level=level)
        if size.low is None or size.high is None or size.low <= 0 <= size.high:
            return None
        moved: Better = "higher" if size.low > 0 else "lower"
        outcome = moved if not self._better else "better" if moved == self._better else "worse"
        return Change(
            before=self._span(before), after=self._span(after), size=size, outcome=outcome
        )

    def _span(self, places: Sequence[int]) -> str:
        return " to ".join(dict.fromkeys(self.points[places[end]].name for end in (0, -1)))


def _clearness(change: Change) -> float:
    """Return how far the change is from none, in widths of its interval."""
    low, high = change.size.low or 0.0, change.size.high or 0.0
    return abs(low + high) / ((high - low) or 1e-12)


def _dated(side: LoadedSheet, column: str, per: Period) -> dict[date, list[int]]:
    cells = side.sheet.cells([column])
    dated = periods(column, cells.get(column, ()), per)
    if not dated:
        raise InputError(
            f"The run '{side.name}' has no dates in a column '{column}'. Name several runs, or a "
            f"column of dates with {option('date_column')}. "
            + did_you_mean(column, side.sheet.column_names())
        )
    if len(dated) > _MOST_PERIODS:
        raise InputError(
            f"The rows fall in {len(dated):,} {per}s, and a trend takes {_MOST_PERIODS}. Choose a "
            f"longer period with {option('per')}."
        )
    return dated


def _point(
    name: str,
    rows: Observations,
    metrics: MetricSet,
    metric: str,
    problem: str | None,
    line: int = 1,
    differs: str | None = None,
) -> Point:
    why = "No row has a label." if is_corrected(metric) else "These rows do not define it."
    return Point(
        name=name,
        estimate=metrics.estimate(rows, metric) or undefined(why),
        rows=len(rows.statuses),
        undecided=undecided(rows),
        line=line,
        differs=differs,
        problem=problem,
    )
