"""Ends a run early, once its intervals are as narrow as `--stop-at-width` asks."""

from collections.abc import Iterator, Sequence

from evalhawk_kernel import InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._config import Config
from .._results.result import Result
from .._storage.schema import DatasetRecord

_FIRST_ROUND = 50  # rows
_ROUND_GROWTH = 1.2


def rounds(
    datasets: Sequence[DatasetRecord], config: Config
) -> Iterator[tuple[Sequence[DatasetRecord], bool]]:
    """Yield each round's rows, and whether it is the last. Most runs have only one round.

    To stop on width, each round takes a longer start of the datasets, which are in random order.
    """
    rows = _FIRST_ROUND
    while config.stop_at_width and any(rows * config.repeats < each.size for each in datasets):
        yield [each.first(rows * config.repeats) for each in datasets], False
        rows = int(rows * _ROUND_GROWTH)
    yield datasets, True


def is_narrow_enough(results: Sequence[Result], config: Config) -> bool:
    widest = max(_width(result, config.stop_metric) for result in results)
    if widest > (config.stop_at_width or 0):
        return False
    current_run().inform(f"Stopping early: the interval is now {widest:.3f} wide.")
    return True


def _width(result: Result, metric: str | None) -> float:
    name = metric or result.usual_metric or ""
    if (estimate := result.metrics.get(name)) is None:
        missing = f"'{name}'" if name else "usual metric"
        advice = did_you_mean(name, result.metrics)
        raise InputError(f"This run has no {missing} to stop on: see --stop-metric. {advice}")
    return 1.0 if estimate.low is None or estimate.high is None else estimate.high - estimate.low
