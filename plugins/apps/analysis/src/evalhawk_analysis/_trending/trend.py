"""Follows a metric over runs, or over the days of one run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Unpack

import attrs

from evalhawk import Run, Summary
from evalhawk.internal import Thresholds, corrected_name, is_corrected, judged_name, summary_at
from evalhawk_kernel import InputError, MetricInfo
from evalhawk_sdk.internal.messages.numbers import count, signed
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._arguments import check_choice
from .._comparing.changes import Better, shared_level
from .._comparing.sides import LoadedSheet
from .._selection import RunLike, RunOptions, Selection, option, warn
from .periods import Period
from .records import Point, Trend
from .series import OverPeriods, OverRuns, Series, find_changes


def trend(
    runs: RunLike | Sequence[RunLike],
    *others: RunLike,
    metric: str | None = None,
    date_column: str | None = None,
    per: Period | None = None,
    threshold: float | None = None,
    better: Better | None = None,
    **options: Unpack[RunOptions],
) -> Trend:
    """Follow a metric over several runs, in the order given, or over the dates of one run's rows.

    `date_column` is by default `time`, which traces have, and `per` is by default `day`. A change
    is marked only when it is more than noise, with a 5% risk shared by the whole trend.
    """
    check_choice("per", per, Period)
    check_choice("better", better, Better)
    selection = Selection(**options)
    listed = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    with selection.open(*listed, *others) as stored:
        _check_runs(stored, dated=bool(date_column or per))
        thresholds = Thresholds(stored, threshold)
        sides = [LoadedSheet(run, selection.sheet(run), thresholds) for run in stored]
        summaries = {run: summary_at(run, thresholds) for run in stored}
        is_usual, first = not metric, sides[0]
        metric = metric or _usual_metric(sides, summaries)
        _check_metric(metric, sides)
        over, undated, judged = "run", 0, None
        if len(sides) > 1:
            series = OverRuns(sides, summaries, metric, better, is_usual)
        else:
            over, column = per or "day", date_column or "time"
            series = OverPeriods(first, summaries[first.run], metric, better, column, over)
            if undated := first.sheet.size - sum(point.rows for point in series.points):
                series.warnings.append(f"This leaves out {count(undated, 'row')} with no date.")
            if is_usual and is_corrected(metric):
                name = judged_name(first.sheet.criterion)
                judged = OverPeriods(first, summaries[first.run], name, better, column, over)
        points, level, steps = _marked(series)
        if judged:
            series.warnings += _unconfirmed(
                _marked(judged)[0], points, judged_name(first.sheet.criterion)
            )
        info = first.run.metrics().info(metric)
    warnings = list(dict.fromkeys(series.warnings))
    warn(*warnings)
    return Trend(
        metric=metric,
        info=info,
        criterion=", ".join(dict.fromkeys(side.sheet.criterion.name for side in sides)),
        over=over,
        points=points,
        level=level,
        sentences=list(_sentences(points, info, over, is_tested=steps > 0)),
        undated=undated,
        warnings=warnings,
    )


def _marked(series: Series) -> tuple[list[Point], float, int]:
    """Return the points with their changes, the level of those, and the steps that were tested."""
    points = series.points
    usable = [place for place, point in enumerate(points) if point.is_usable]
    lines = [list(line) for _, line in groupby(usable, lambda place: points[place].line)]
    steps = len(usable) - len(lines)
    level = shared_level(2 * steps if steps > 1 else 1)
    changes = find_changes(series, lines, level)
    return [attrs.evolve(x, change=changes.get(at)) for at, x in enumerate(points)], level, steps


def _unconfirmed(judged: Sequence[Point], corrected: Sequence[Point], metric: str) -> Iterator[str]:
    """A period has few of the run's labels, so a real change may show only in the verdicts."""
    for point, other in zip(judged, corrected, strict=True):
        if point.change and not (other.change and other.change.outcome == point.change.outcome):
            yield (
                f"The verdicts alone are {point.change.outcome} from '{point.name}', which the "
                f"labels do not confirm. Label more rows, or follow the metric '{metric}'."
            )


def _check_runs(runs: Sequence[Run], dated: bool) -> None:
    if not runs:
        raise InputError("Name the runs to follow, or one run whose rows have dates.")
    if len({(run.id, run.name) for run in runs}) < len(runs):
        raise InputError("A run is named twice. Name each once.")
    if dated and len(runs) > 1:
        raise InputError(
            f"{option('date_column')} and {option('per')} divide the rows of one run. "
            "Name one run, or leave them out."
        )


def _usual_metric(sides: Sequence[LoadedSheet], summaries: Mapping[Run, Summary]) -> str:
    """Follow the judge where every row of a benchmark has a label, and otherwise the rows."""
    results = [side.result_in(summaries[side.run]) for side in sides]
    is_benchmark = all(x.is_benchmark and None not in x.observations.labels for x in sides)
    if is_benchmark and results[0].usual_metric:
        return results[0].usual_metric
    criterion = sides[0].sheet.criterion
    if criterion.classes:
        raise InputError(
            f"'{criterion}' has classes. Name one with {option('metric')}, as in "
            f"'rate[{criterion.classes[0]}]'."
        )
    if all(is_corrected(each.rows_metric or "") for each in results):
        return corrected_name(judged_name(criterion))
    return judged_name(criterion)


def _check_metric(metric: str, sides: Sequence[LoadedSheet]) -> None:
    if not any(side.run.metrics().estimate(side.observations, metric) for side in sides):
        known = list(sides[0].run.metrics().measure(sides[0].observations))
        raise InputError(f"These rows do not give '{metric}'. {did_you_mean(metric, known)}")


def _sentences(
    points: Sequence[Point], info: MetricInfo, over: str, is_tested: bool
) -> Iterator[str]:
    if not is_tested:
        yield f"No two {over}s can be compared, so this shows no trend."
    elif not any(point.change for point in points):
        among = "" if points[-1].line == 1 and all(p.is_usable for p in points) else " comparable"
        yield f"No change among the{among} {over}s is more than noise."
    for point in points:
        if point.differs:
            yield (
                f"'{point.name}' was measured with {point.differs}, so it starts a new line and "
                "is not compared with the runs before it."
            )
        if not point.is_usable:
            yield f"'{point.name}' is left out of the line. {point.problem or point.estimate.note}"
        if change := point.change:
            is_share, size = info.unit == "share", change.size
            value, low, high = (
                signed(100 * each, 1) if is_share and each is not None else signed(each)
                for each in (size.value, size.low, size.high)
            )
            # Where periods were pooled, the date of the change is itself an estimate.
            when = "at" if change.after == point.name else "from about"
            yield (
                f"{change.outcome.capitalize()} {when} '{point.name}': {info.title} changed by "
                f"{value}{' points' * is_share} (likely between {low} and {high}), in "
                f"{change.after} against {change.before}."
            )
