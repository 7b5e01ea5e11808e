"""The corrected rate so far, and the labels that a wanted width still needs."""

import threading
from typing import Any

from evalhawk import Sheet
from evalhawk_analysis.internal import Measured, estimating_rows, measure, more_labels
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import one_against_rest

from .._advice import for_page
from .draw import Draw, Vote

BLOCK = 10  # labels between updates
_TOO_FEW = "This run may have too few rows for that width, even with all labelled."


class Progress:
    """The figures of `estimate` and `plan`, which move only once a block.

    How one label moves a corrected rate tells that row's verdict. So no undo brings an update
    about, until every row is labelled: a rate that rests on an answer taken back is withheld.
    """

    def __init__(self, draw: Draw, metrics: MetricSet, width: float) -> None:
        self._draw, self._metrics, self.width = draw, metrics, width
        self._lock = threading.Lock()
        self._rates: list[tuple[str, Measured]] = []  # of each version and class
        self._votes: set[Vote] = set()  # on which they rest
        self._more: int | None = None  # None when no count is enough
        self._counted = self._due = self._losses = 0

    def report(self, count: int) -> dict[str, Any]:
        """`count` is the number of rows, or pairs of outputs, that are answered."""
        with self._lock:
            draw, votes = self._draw, self._draw.votes()
            left = draw.size - count
            # Second opinions move the rate too, though they add no row.
            is_due = count >= self._due or len(votes - self._votes) >= BLOCK * len(draw.sheets)
            if is_due or (not left and votes != self._votes) or draw.losses != self._losses:
                self._update(count, votes)
            is_current = self._votes <= votes
            is_shown = is_current and (self._counted >= BLOCK or not left)
            every = [(name, each.corrected) for name, each in self._rates if is_shown]
            rates = [(name, rate) for name, rate in every if rate.value is not None]
            if len(draw.sheets) > 1:  # their order would name the versions
                rates.sort(key=lambda each: (each[0], each[1].value))
            more = left if self._more is None else self._more + self._counted - count
            if more <= 0 and (self._more or not is_current):  # only an update tells the width
                more = self._due - count
            return {
                "rates": [
                    {"name": name, "value": rate.value, "low": rate.low, "high": rate.high}
                    for name, rate in rates
                ],
                "scale": draw.criterion.scale,
                "notes": sorted({for_page(rate.note) for _, rate in every} - {""}),
                "as_of": self._counted if is_shown else 0,
                "until_update": min(left, self._due - count),
                "labelled": count,
                "more": max(0, min(left, more)),
                "advice": _TOO_FEW if self._more is None else "",
            }

    def _update(self, count: int, votes: set[Vote]) -> None:
        losses = self._draw.losses
        self._rates = [rate for sheet in self._draw.sheets for rate in self._measured(sheet)]
        self._counted, self._votes, self._losses = count, votes, losses
        self._due = BLOCK if count < BLOCK else count + BLOCK
        try:
            self._more = max(more_labels(each, self.width) for _, each in self._rates)
        except InputError:
            self._more = None

    def _measured(self, sheet: Sheet) -> list[tuple[str, Measured]]:
        whole, _ = estimating_rows(sheet)
        parts = [one_against_rest(whole, name) for name in whole.criterion.classes] or [whole]
        return [(part.criterion.name, measure(part, self._metrics)) for part in parts]
