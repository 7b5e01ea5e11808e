"""Ranks the judges that answered one criterion on one dataset, and gathers their plots."""

from collections import Counter
from collections.abc import Iterable, Sequence

from attrs import frozen

import evalhawk_stats as stats
from evalhawk import Result
from evalhawk_kernel import Criterion, Estimate, Observations, Status

from .wording import answer

_HEADLINE = ("f1", "recall", "fpr", "auroc", "accuracy", "macro_f1", "corrected_rate", "rate")
_MOST_COLUMNS = 4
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
    result: Result
    observations: Observations
    matrix: Matrix | None
    roc: Points
    precision_recall: Points
    calibration: Sequence[stats.CalibrationBin]

    def defined(self, metric: str) -> Estimate | None:
        found = self.result.metrics.get(metric)
        return found if found and found.value is not None else None


@frozen(kw_only=True)
class Board:
    dataset: str
    criterion: Criterion
    entries: Sequence[Entry]  # the best first, when `ranked_by` is set
    ranked_by: str | None
    columns: Sequence[str]


def boards(measured: Iterable[tuple[Result, Observations]]) -> list[Board]:
    rivals: dict[tuple[str, str], list[Entry]] = {}
    for result, observations in measured:
        key = result.dataset, result.criterion.name
        rivals.setdefault(key, []).append(_entry(result, observations))
    return [_board(entries) for entries in rivals.values()]


def is_mostly_labelled(result: Result) -> bool:
    """Such a run tests its judges. With fewer labels, it measures the rows."""
    return 2 * result.counts["labelled"] > result.counts["rows"]


def headline(results: Sequence[Result], most: int = _MOST_COLUMNS) -> list[str]:
    """Choose the few metrics on which these results are set side by side."""
    defined = [n for result in results for n, e in result.metrics.items() if e.value is not None]
    rates = [name for name in defined if name.partition("[")[0] in ("corrected_rate", "rate")]
    wanted = _HEADLINE if any(map(is_mostly_labelled, results)) else (*rates, "accuracy")
    return list(dict.fromkeys(name for name in (*wanted, *rates) if name in defined))[:most]


def _board(entries: list[Entry]) -> Board:
    first = entries[0]
    both_classes = {True, False} <= set(first.observations.labels)
    ranked_by = next(
        (
            metric
            for metric in (("f1", "accuracy") if both_classes else ("accuracy",))
            if any(entry.defined(metric) for entry in entries)
        ),
        None,
    )
    columns = headline([entry.result for entry in entries])
    if ranked_by:
        entries = sorted(entries, key=lambda entry: -_guaranteed(entry, ranked_by))
        if ranked_by not in columns and len(entries) > 1:
            columns = [ranked_by, *columns][:_MOST_COLUMNS]
    return Board(
        dataset=first.result.dataset,
        criterion=first.result.criterion,
        entries=entries,
        ranked_by=ranked_by,
        columns=columns,
    )


def _guaranteed(entry: Entry, metric: str) -> float:
    """Rank by the worst case, so that failing on hard rows lifts no judge."""
    found = entry.defined(metric)
    if found is None or found.value is None:
        return -1.0
    return found.value if found.worst is None else found.worst


def _entry(result: Result, observations: Observations) -> Entry:
    labelled = bool(result.counts["labelled"])
    points = stats.curve_points(observations) if labelled else []
    steps = [(0.0, points[0].precision)] if points else []
    for point in points:
        # Precision does not run straight between two points, so it is drawn in steps.
        steps += [(steps[-1][0], point.precision), (point.recall, point.precision)]
    return Entry(
        result=result,
        observations=observations,
        matrix=_matrix(observations) if labelled else None,
        roc=[(0.0, 0.0), *((point.fpr, point.recall) for point in points)] if points else [],
        precision_recall=steps,
        calibration=stats.calibration_table(observations) if points else [],
    )


def _matrix(observations: Observations) -> Matrix:
    rows = zip(observations.labels, observations.statuses, observations.decisions, strict=True)
    tally = Counter(each for each in rows if each[0] is not None)
    seen = [value for label, _, decision in tally for value in (label, decision)]
    declared = observations.criterion.classes or (True, False)
    classes = [each for each in dict.fromkeys((*declared, *seen)) if each is not None]
    statuses = {status for _, status, _ in tally}
    undecided: list[Status] = [status for status in _UNDECIDED if status in statuses]

    def cells(label: bool | str) -> list[Cell]:
        counted = [
            *((tally[label, "decided", c], "right" if c == label else "wrong") for c in classes),
            *((tally[label, status, None], "undecided") for status in undecided),
        ]
        total = sum(count for count, _ in counted) or 1
        return [Cell(count=n, kind=kind, shade=-(-n * _SHADES // total)) for n, kind in counted]

    return Matrix(
        verdicts=[*map(answer, classes), *undecided],
        rows=[(answer(label), cells(label)) for label in classes],
    )
