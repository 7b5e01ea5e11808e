"""The corrected rate so far, and the labels that a wanted width still needs."""

import math
import threading
from collections import Counter
from typing import Any

from attrs import frozen

import evalhawk_stats
from evalhawk_kernel import Estimate, InputError, Observations

from .draw import Draw

BLOCK = 10  # labels between updates
_USUAL_ACCURACY, _USUAL_WEIGHT = 0.9, 4  # what a judge is taken to be until labels say otherwise


@frozen
class _Rate:
    version: int
    name: str
    estimate: Estimate
    rows: int
    sensitivity: float
    specificity: float


class Progress:
    """Figures that move only once a block.

    How one label moves a corrected rate tells that row's verdict. So they are worked out only when
    the count passes a block that it has not passed before, which no undo can bring about.
    """

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self._lock = threading.Lock()
        self._rates: list[_Rate] = []
        self._counted = 0
        self._due = BLOCK
        self._is_final = False

    def report(self, width: float) -> dict[str, Any]:
        with self._lock:
            self._update()
            count, versions = self._draw.count(), range(len(self._draw.sheets))
            plans = [self._plan(version, width, count) for version in versions]
            rates = [rate for rate in self._rates if rate.estimate.value is not None]
            if len(versions) > 1:  # their order would name the versions
                rates.sort(key=lambda rate: (rate.name, rate.estimate.value))
            return {
                "rates": [_described(rate) for rate in rates],
                "notes": sorted({rate.estimate.note for rate in self._rates} - {""}),
                "as_of": self._counted,
                "labelled": count,
                "more": max(more for more, _ in plans),
                "advice": max(advice for _, advice in plans),
            }

    def _update(self) -> None:
        count = self._draw.count()
        is_final = count == self._draw.size
        if count < self._due and (self._is_final or not is_final):
            return
        observed = self._draw.observe()
        self._rates = [
            _rate(version, observations, name)
            for version, observations in enumerate(observed)
            for name in self._draw.criterion.classes or [None]
        ]
        self._counted, self._is_final = count, self._is_final or is_final
        self._due = self._draw.count() + BLOCK

    def _plan(self, version: int, width: float, count: int) -> tuple[int, str]:
        left, counted = self._draw.size - count, self._counted
        rates = [rate for rate in self._rates if rate.version == version]
        try:
            if rates:
                needed = max(_needed(rate, width, counted) for rate in rates)
            else:
                needed = evalhawk_stats.labels_for_width(
                    width, rows=self._draw.sheets[version].size
                )
        except InputError:
            return left, "This run may have too few rows for that width, even with all labelled."
        if not needed:
            return 0, ""
        # Only an update can tell that the width has been reached.
        return min(left, max(needed - count, self._due - count, 1)), ""


def _rate(version: int, observations: Observations, of: str | None) -> _Rate:
    holds = True if of is None else of
    rows = zip(observations.decisions, observations.labels, observations.designs, strict=True)
    table = Counter(
        (label == holds, decision == holds)
        for decision, label, design in rows
        if label is not None and design == "random"
    )

    def agreement(truth: bool) -> float:
        right, wrong = table[truth, truth], table[truth, not truth]
        return (right + _USUAL_ACCURACY * _USUAL_WEIGHT) / (right + wrong + _USUAL_WEIGHT)

    return _Rate(
        version,
        of or observations.criterion.name,
        evalhawk_stats.estimate_rate(observations, of=of),
        len(observations.labels),
        agreement(True),
        agreement(False),
    )


def _needed(rate: _Rate, width: float, counted: int) -> int:
    """Return the answers needed in all, or 0 when the interval is narrow enough already."""
    found = rate.estimate
    if found.value is None or found.low is None or found.high is None:
        return counted + evalhawk_stats.labels_for_width(width, rows=rate.rows)
    if found.high - found.low <= width:
        return 0
    planned = evalhawk_stats.labels_for_width(
        width,
        rate=(found.low + found.high) / 2,
        sensitivity=rate.sensitivity,
        specificity=rate.specificity,
        rows=rate.rows,
    )
    if planned > found.n:
        return counted + planned - found.n
    # The plan takes rows to be independent and decided. These are not, so go by their interval.
    return math.ceil(counted * ((found.high - found.low) / width) ** 2) or 1


def _described(rate: _Rate) -> dict[str, Any]:
    found = rate.estimate
    return {"name": rate.name, "value": found.value, "low": found.low, "high": found.high}
