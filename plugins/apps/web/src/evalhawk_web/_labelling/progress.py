"""The corrected rate so far, and the labels that a wanted width still needs."""

import threading
from typing import Any

import evalhawk_stats
from evalhawk_analysis.internal import LabellingProgress, labelling_progress
from evalhawk_kernel import InputError

from .draw import Draw

BLOCK = 10  # labels between updates


class Progress:
    """Figures that move only once a block.

    How one label moves a corrected rate tells that row's verdict. So they are worked out only when
    the count passes a block that it has not passed before, which no undo can bring about.
    """

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self._lock = threading.Lock()
        self._rates: list[list[LabellingProgress]] = [[] for _ in draw.sheets]  # by version
        self._counted = 0
        self._due = BLOCK
        self._is_final = False

    def report(self, width: float) -> dict[str, Any]:
        with self._lock:
            self._update()
            count, versions = self._draw.count(), range(len(self._draw.sheets))
            plans = [self._plan(version, width, count) for version in versions]
            every = [rate for rates in self._rates for rate in rates]
            rates = [rate for rate in every if rate.estimate.value is not None]
            if len(versions) > 1:  # their order would name the versions
                rates.sort(key=lambda rate: (rate.name, rate.estimate.value))
            return {
                "rates": [_described(rate) for rate in rates],
                "notes": sorted({rate.estimate.note for rate in every} - {""}),
                "as_of": self._counted,
                "labelled": count,
                "more": max(more for more, _ in plans),
                "advice": max(advice for _, advice in plans),
            }

    def _update(self) -> None:
        self._draw.refresh()
        count = self._draw.count()
        is_final = count == self._draw.size
        if count < self._due and (self._is_final or not is_final):
            return
        self._rates = [labelling_progress(each) for each in self._draw.sheets]
        self._counted, self._is_final = count, self._is_final or is_final
        self._due = self._draw.count() + BLOCK

    def _plan(self, version: int, width: float, count: int) -> tuple[int, str]:
        left, counted = self._draw.size - count, self._counted
        try:
            if rates := self._rates[version]:
                needed = max(rate.labels_needed(width, counted) for rate in rates)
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


def _described(rate: LabellingProgress) -> dict[str, Any]:
    found = rate.estimate
    return {"name": rate.name, "value": found.value, "low": found.low, "high": found.high}
