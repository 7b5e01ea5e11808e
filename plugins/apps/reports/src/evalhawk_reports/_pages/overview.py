"""Sets the criteria of a run in one table."""

from collections.abc import Sequence

from attrs import evolve, frozen

from evalhawk import Result, Summary
from evalhawk_kernel import Estimate, MetricInfo


@frozen(kw_only=True)
class Figure:
    title: str
    estimate: Estimate
    info: MetricInfo


@frozen(kw_only=True)
class Line:
    result: Result
    of_rows: Figure | None
    of_judge: Figure | None


def overview(summary: Summary) -> Sequence[Line]:
    """Return nothing for a run of one criterion."""
    if len({result.criterion.name for result in summary.results}) < 2:
        return []
    return [
        Line(result=each, of_rows=_as_passes(each), of_judge=of_judge(each))
        for board in summary.leaderboards
        if not board.judge
        for each in (standing.result for standing in board.standings)
    ]


def of_judge(result: Result) -> Figure | None:
    """Return the estimate that stands for the judge's agreement with labels."""
    usual = (name for name, info in result.info.items() if info.usual and info.against_labels)
    return _figure(result, next(filter(result.defined, usual), None))


def _figure(result: Result, name: str | None) -> Figure | None:
    if name is None or (found := result.defined(name)) is None:
        return None
    return Figure(title=result.info[name].title, estimate=found, info=result.info[name])


def _as_passes(result: Result) -> Figure | None:
    """Turn a share of failures round, so that higher is better on every line."""
    figure, good = _figure(result, result.rows_metric), result.criterion.good
    if figure is None or good is None or figure.info.unit != "share":
        return figure
    found = figure.estimate
    if not good:
        ends = {"value": found.value, "low": found.high, "high": found.low}
        ends |= {"worst": found.worst, "best": found.best}
        found = evolve(found, **{k: None if v is None else 1 - v for k, v in ends.items()})
    is_corrected = result.rows_metric == "corrected_rate"
    return evolve(figure, title="Pass, corrected" if is_corrected else "Pass", estimate=found)
