"""Plans again while labelling is under way, from the labels given so far."""

import math
from collections import Counter

import attrs

import evalhawk_stats as stats
from evalhawk import Sheet
from evalhawk_kernel import Estimate, Observations

from .._estimating.figures import estimating_rows
from .plan import DEFAULT_ACCURACY

_PRIOR_LABELS = 4  # the weight of the default accuracy, which steadies the first few labels


@attrs.frozen(kw_only=True)
class LabellingProgress:
    name: str  # of the criterion, or of one of its classes
    estimate: Estimate  # the corrected rate
    rows: int
    sensitivity: float
    specificity: float

    def labels_needed(self, width: float, given: int) -> int:
        """Return the labels needed in all, the `given` included, or 0 if the width is reached."""
        found = self.estimate
        if found.value is None or found.low is None or found.high is None:
            return given + stats.labels_for_width(width, rows=self.rows)
        if found.high - found.low <= width:
            return 0
        planned = stats.labels_for_width(
            width,
            rate=(found.low + found.high) / 2,
            sensitivity=self.sensitivity,
            specificity=self.specificity,
            rows=self.rows,
        )
        if planned > found.n:
            return given + planned - found.n
        # The plan takes rows to be independent and decided. These are not, so go by the interval.
        return math.ceil(given * ((found.high - found.low) / width) ** 2) or 1


def labelling_progress(sheet: Sheet) -> list[LabellingProgress]:
    """Return the progress of the criterion's rate, or of each class's, as `estimate` gives it."""
    observations, _ = estimating_rows(sheet)
    return [_progress(observations, name) for name in observations.criterion.classes or [None]]


def _progress(observations: Observations, of: str | None) -> LabellingProgress:
    holds = True if of is None else of
    rows = zip(observations.decisions, observations.labels, observations.designs, strict=True)
    table = Counter(
        (label == holds, decision == holds)
        for decision, label, design in rows
        if label is not None and design == "random"
    )

    def agreement(truth: bool) -> float:
        right, wrong = table[truth, truth], table[truth, not truth]
        return (right + DEFAULT_ACCURACY * _PRIOR_LABELS) / (right + wrong + _PRIOR_LABELS)

    return LabellingProgress(
        name=of or observations.criterion.name,
        estimate=stats.estimate_rate(observations, of=of),
        rows=len(observations.labels),
        sensitivity=agreement(True),
        specificity=agreement(False),
    )
