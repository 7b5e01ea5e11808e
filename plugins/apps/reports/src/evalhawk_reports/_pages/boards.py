"""Adds each judge's confusion matrix and curves to a leaderboard."""

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import frozen

import evalhawk_stats as stats
from evalhawk import Leaderboard, Result, Standing
from evalhawk_kernel import Observations, Status
from evalhawk_sdk.internal.measuring.observations import Answer, scale_points
from evalhawk_sdk.internal.messages.numbers import answer

_SHADES = 4
_UNDECIDED: tuple[Status, ...] = ("unknown", "error")

Points = list[tuple[float, float]]


@frozen(kw_only=True)
class Cell:
    count: int
    kind: str  # right, wrong or undecided
    shade: int  # by its share of the label's rows; 0 when empty


@frozen(kw_only=True)
class Matrix:
    verdicts: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]  # by label


@frozen(kw_only=True)
class Entry:
    standing: Standing
    result: Result
    observations: Observations
    matrix: Matrix | None
    roc: Points
    precision_recall: Points
    calibration: Sequence[stats.CalibrationBin]


@frozen(kw_only=True)
class Board:
    leaderboard: Leaderboard
    entries: Sequence[Entry]  # one for each standing


def board(leaderboard: Leaderboard, rows: Mapping[tuple[str, str, str], Observations]) -> Board:
    """`rows` are keyed by dataset, criterion and judge."""
    criterion = leaderboard.criterion.name
    entries = [
        _entry(each, rows[each.result.dataset, criterion, each.result.judge])
        for each in leaderboard.standings
    ]
    return Board(leaderboard=leaderboard, entries=entries)


def _entry(standing: Standing, observations: Observations) -> Entry:
    labelled = bool(standing.result.counts["labelled"])
    points = stats.curve_points(observations) if labelled else []
    steps = [(0.0, points[0].precision)] if points else []
    for point in points:
        # Precision does not run straight between two points, so it is drawn in steps.
        steps += [(steps[-1][0], point.precision), (point.recall, point.precision)]
    return Entry(
        standing=standing,
        result=standing.result,
        observations=observations,
        matrix=_matrix(observations) if labelled else None,
        roc=[(0.0, 0.0), *((point.fpr, point.recall) for point in points)] if points else [],
        precision_recall=steps,
        calibration=stats.calibration_table(observations) if points else [],
    )


def _matrix(observations: Observations) -> Matrix:
    rows = zip(observations.labels, observations.statuses, observations.decisions, strict=True)
    labelled = [each for each in rows if each[0] is not None]
    declared, about = observations.criterion.classes or (True, False), ""
    if scale := observations.criterion.scale:
        declared, exact = scale_points(scale), labelled
        labelled = [
            (_nearest(declared, h), status, _nearest(declared, j)) for h, status, j in exact
        ]
        about = "" if labelled == exact else "\N{ALMOST EQUAL TO}"
    tally = Counter(labelled)
    seen = [value for label, _, decision in tally for value in (label, decision)]
    classes = [each for each in dict.fromkeys((*declared, *seen)) if each is not None]
    statuses = {status for _, status, _ in tally}
    undecided: list[Status] = [status for status in _UNDECIDED if status in statuses]

    def cells(label: bool | str | float) -> list[Cell]:
        counted = [
            *((tally[label, "decided", c], "right" if c == label else "wrong") for c in classes),
            *((tally[label, status, None], "undecided") for status in undecided),
        ]
        total = sum(count for count, _ in counted) or 1
        return [Cell(count=n, kind=kind, shade=-(-n * _SHADES // total)) for n, kind in counted]

    return Matrix(
        verdicts=[*(about + answer(each) for each in classes), *undecided],
        rows=[(about + answer(label), cells(label)) for label in classes],
    )


def _nearest(points: Sequence[float], rating: Answer | None) -> float | None:
    return None if rating is None else min(points, key=lambda point: abs(point - float(rating)))
