"""Reshapes observations, and measures them with the installed metrics."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Catalogue, Estimate, Metric, Observations

_COLUMNS = ("statuses", "decisions", "scores", "labels", "groups", "designs", "held_out")


def take(whole: Observations, positions: Sequence[int]) -> Observations:
    """Return these rows, in this order."""

    def pick(column: Sequence[Any]) -> list[Any]:
        return [column[position] for position in positions] if len(column) else []

    return attrs.evolve(
        whole,
        **{name: pick(getattr(whole, name)) for name in _COLUMNS},
        measures={name: pick(column) for name, column in whole.measures.items()},
    )


def half(whole: Observations, split: str) -> list[int]:
    """Return the positions of the rows in `tuning`, `held-out` or `all`."""
    wanted = {"tuning": (False,), "held-out": (True,), "all": (False, True)}[split]
    return [position for position, held in enumerate(whole.held_out) if held in wanted]


def one_against_rest(whole: Observations, name: str) -> Observations:
    """Turn a criterion with classes into the yes/no question whether the class is `name`."""

    def is_it(column: Sequence[bool | str | None]) -> list[bool | None]:
        return [None if value is None else value == name for value in column]

    return attrs.evolve(
        whole,
        criterion=attrs.evolve(whole.criterion, name=name, classes=(), good=None),
        decisions=is_it(whole.decisions),
        labels=is_it(whole.labels),
        scores=[math.nan] * len(whole.statuses),
    )


def undecided(observations: Observations) -> int:
    return sum(status != "decided" for status in observations.statuses)


def has_scores(observations: Observations) -> bool:
    return not all(map(math.isnan, observations.scores))


def tally(observations: Observations) -> dict[str, int]:
    """Count the rows as a run's summary does."""
    statuses = Counter(observations.statuses)
    counts = {
        "rows": statuses.total(),
        "decided": statuses["decided"],
        "unknown": statuses["unknown"],
        "errors": statuses["error"],
        "labelled": sum(label is not None for label in observations.labels),
    }
    if not observations.criterion.classes:
        cells = Counter(zip(observations.decisions, observations.labels, strict=True))
        names = {"tp": (1, 1), "fp": (1, 0), "tn": (0, 0), "fn": (0, 1)}
        counts |= {name: cells[bool(said), bool(true)] for name, (said, true) in names.items()}
    return counts


class Meter:
    """Finds a metric by the name of its estimate, among the default components and `extra`."""

    def __init__(self, catalogue: Catalogue, extra: Sequence[Any] = ()) -> None:
        self._catalogue = catalogue
        self._specs = [*extra, *(c.name for c in catalogue.components("metric") if c.default)]
        self._source: dict[str, Metric] = {}

    def measure(self, observations: Observations, name: str) -> Estimate | None:
        """Return None when no component gives that estimate for these rows."""
        if name in self._source:
            return self._source[name].measure(observations).get(name)
        for metric in self._metrics():
            if name in (found := metric.measure(observations)):
                self._source[name] = metric
                return found[name]
        return None

    def names(self, observations: Observations) -> list[str]:
        return [name for metric in self._metrics() for name in metric.measure(observations)]

    def _metrics(self) -> Iterator[Metric]:
        return (self._catalogue.build("metric", spec) for spec in self._specs)


def undefined(why: str) -> Estimate:
    return Estimate(value=None, low=None, high=None, n=0, method="none", note=why)
