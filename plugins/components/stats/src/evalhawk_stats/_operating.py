"""The metric components that say how a guard would do in production."""

from functools import partial
from math import ceil, floor, sqrt

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, MetricInfo, Observations

from ._arguments import check_aligned, check_share
from ._caveats import with_caveats
from ._changes import Side, change_of_shares
from ._clusters import Flags, Floats, Groups, among, inflation, method_name
from ._columns import Columns, columns_of
from ._confusion import share
from ._label_metrics import yes_or_no
from ._proportion import noted, undefined
from ._quantiles import LEVEL, Z
from ._reweighting import reweighted
from ._sample import graded_columns
from ._threshold_noise import noise_of_change, recall_noise, widened, with_tuning_labels

_info = partial(MetricInfo, against_labels=True, criteria=("yes-no",))
_NAMES = {
    "threshold_at_fpr": _info(title="Threshold at the target FPR"),
    "recall_at_fpr": _info(title="Recall at the target FPR", better="higher", unit="share"),
    "achieved_fpr": _info(title="Achieved FPR", better="lower", unit="share"),
}
_THRESHOLD_METHOD = "order-statistics"
_CHANGE_METHOD = "bonett-price-with-threshold"
_ENOUGH_FALSE_ALARMS = 5


class RecallAtFpr:
    """Recall at a target false-positive rate: picked on one half, confirmed on the other."""

    def __init__(self, fpr: float = 0.01) -> None:
        check_share(fpr=fpr)
        self._target = fpr

    def describe(self) -> dict[str, MetricInfo]:
        return _NAMES

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns, target = with_tuning_labels(observations), self._target
        if why := _obstacle(observations):
            return dict.fromkeys(_NAMES, undefined(_THRESHOLD_METHOD, why))
        check_aligned(statuses=observations.statuses, held_out=observations.held_out)
        held_out = np.asarray(observations.held_out, np.bool_)
        threshold = _pick(columns, ~held_out & columns.scored & columns.labelled, target)
        if threshold.value is None:
            return dict.fromkeys(_NAMES, threshold)
        flagged, anytime = columns.scores >= threshold.value, observations.stopped_on_width
        recall = _confirm(columns, flagged, held_out, 1, anytime)
        noise = recall_noise(observations, observations, threshold.value, target, LEVEL)
        recall = widened(recall, noise)
        fpr = _confirm(columns, flagged, held_out, 0, anytime)
        if min(threshold.n, fpr.n) * target < _ENOUGH_FALSE_ALARMS:
            fpr = noted(
                fpr,
                f"There are too few negatives to pin down an FPR of {target:g}: each half needs "
                f"about {ceil(_ENOUGH_FALSE_ALARMS / target):,}, and they have {threshold.n:,} "
                f"and {fpr.n:,}.",
            )
        if fpr.low is not None and fpr.low > target:
            fpr = noted(fpr, f"The held-out rows show that the target of {target:g} is missed.")
        estimates: dict[str, Estimate] = dict(zip(_NAMES, (threshold, recall, fpr), strict=True))
        return with_caveats(estimates, observations, ["by-class"])

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate | None:
        if name != "recall_at_fpr":
            return None
        target, sides, noise, achieved = self._target, list[Side](), [], []
        for side in (before, after):
            columns, own = with_tuning_labels(side), self.measure(side)
            threshold = own["threshold_at_fpr"]
            if threshold.value is None:
                return undefined(_CHANGE_METHOD, threshold.note)
            if threshold.n * target < _ENOUGH_FALSE_ALARMS - 1e-9:
                needed = ceil(_ENOUGH_FALSE_ALARMS / target)
                return undefined(
                    _CHANGE_METHOD,
                    f"Comparing at an FPR of {target:g} needs {needed:,} "
                    f"negatives with scores in the tuning half, which has {threshold.n:,}. "
                    "Add negatives, or compare at a higher rate.",
                )
            sides.append(
                (np.where(columns.scored, columns.scores >= threshold.value, np.nan), 0, 1)
            )
            noise.append(recall_noise(side, side, threshold.value, target, level))
            fpr = own["achieved_fpr"].value
            achieved.append("unknown" if fpr is None else f"{fpr:.2%}")
        old, new = columns_of(before), columns_of(after)
        rows = (
            np.logical_and(before.held_out, after.held_out) & (old.labels == 1) & (new.labels == 1)
        )
        found = change_of_shares(sides[0], sides[1], rows, old.groups, level)
        found = widened(found, noise_of_change(noise[0], noise[1]), -1.0)
        found = noted(found, f"The achieved FPRs are {achieved[0]} before and {achieved[1]} after.")
        return with_caveats({name: found}, after, ["by-class"])[name]


def _obstacle(observations: Observations) -> str:
    columns = columns_of(observations)
    if observations.criterion.classes or not (columns.labelled & columns.scored).any():
        return "It needs labelled rows with scores, on a yes-or-no criterion."
    if len(set(observations.held_out)) < 2:
        return "It needs both tuning and held-out rows. Run on all the data, without --split."
    return ""


def _pick(columns: Columns, tuning: Flags, target: float) -> Estimate:
    """Find the lowest score that flags no more than the target share of these negatives."""
    rows = tuning & (columns.labels == 0)
    falling = np.sort(columns.scores[rows])[::-1]
    n = len(falling)
    allowed = min(n - 1, floor(n * target + 1e-9))
    if allowed < 1:
        why = (
            f"There are too few negatives: an FPR of {target:g} needs at least "
            f"{max(2, ceil(1 / target)):,} with scores in the tuning half, which has {n:,}."
        )
        return undefined(_THRESHOLD_METHOD, why, n)
    above = columns.scores[tuning & (columns.scores > falling[allowed])]
    if len(above) == 0:
        why = f"More than {target:g} of the negatives share the top score, so no threshold serves."
        return undefined(_THRESHOLD_METHOD, why, n)
    value, groups = float(above.min()), among(columns.groups, rows)
    low, high = _quantile_limits(falling, target, columns.scores[rows] >= value, groups)
    return Estimate(
        value=value,
        low=min(low, value),
        high=max(high, value),
        n=n,
        method=method_name(_THRESHOLD_METHOD, groups),
        note=f"Picked on the tuning half for an FPR of {target:g}; its exact value is {value!r}.",
    )


def _quantile_limits(
    falling: Floats, target: float, flagged: Flags, groups: Groups
) -> tuple[float, float]:
    n = len(falling)
    divisor = 1.0 if groups is None else inflation(flagged - flagged.mean(), groups, [flagged])
    reach = min(n, Z * sqrt(n * target * (1 - target) * divisor))
    first, last = floor(n * target - reach) - 1, ceil(n * target + reach)
    return float(falling[last]) if last < n else 0.0, float(falling[first]) if first >= 0 else 1.0


def _confirm(
    columns: Columns, flagged: Flags, held_out: Flags, label: int, anytime: bool
) -> Estimate:
    rows = held_out & (columns.labels == label)
    why = f"No held-out row with a score is labelled {'positive' if label else 'negative'}."
    found = share(flagged, rows & columns.scored, columns.groups, why, anytime)
    total = int(np.count_nonzero(rows))
    if found.n == total:
        return found
    hits = int(np.count_nonzero(flagged & rows & columns.scored))
    least, most = hits / total, (hits + total - found.n) / total
    return evolve(found, worst=least if label else most, best=most if label else least)


class PrecisionAtPrevalence:
    """The precision that the measured recall and FPR give where positives have this share."""

    def __init__(self, prevalence: float) -> None:
        check_share(prevalence=prevalence)
        self._prevalence = prevalence

    def describe(self) -> dict[str, MetricInfo]:
        title = "Precision at the stated prevalence"
        return {
            "precision_at_prevalence": _info(
                title=title, better="higher", unit="share", reweights=True
            )
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        found = undefined("mover-ratio", "It needs a yes-or-no criterion.")
        if not observations.criterion.classes:
            rates = reweighted(yes_or_no(graded_columns(observations), anytime=False), observations)
            found = self._estimate(rates["recall"], rates["fpr"])
        return with_caveats({"precision_at_prevalence": found}, observations, ["by-class"])

    def _estimate(self, recall: Estimate, fpr: Estimate) -> Estimate:
        n, clustered = recall.n + fpr.n, "clustered" in recall.method + fpr.method
        method = "clustered-mover-ratio" if clustered else "mover-ratio"
        value = self._precision(recall.value, fpr.value)
        if value is None:
            return undefined(method, "It needs labels of both classes, and a flagged row.", n)
        return Estimate(
            value=value,
            low=self._precision(_least_ratio(recall, fpr), 1.0),
            high=self._precision(1.0, _least_ratio(fpr, recall)),
            n=n,
            method=method,
            worst=self._precision(recall.worst, fpr.worst),
            best=self._precision(recall.best, fpr.best),
            note=f"At a prevalence of {self._prevalence:g}, if recall and FPR carry over.",
        )

    def _precision(self, recall: float | None, fpr: float | None) -> float | None:
        if recall is None or fpr is None or not (recall or fpr):
            return None
        caught = self._prevalence * recall
        return caught / (caught + (1 - self._prevalence) * fpr)


def _least_ratio(above: Estimate, below: Estimate) -> float:
    """Return MOVER's lower limit for a ratio, in a form that survives a zero denominator."""
    a, low, b, high = (x or 0.0 for x in (above.value, above.low, below.value, below.high))
    if low == 0:
        return 0.0
    lowered, raised = low * (2 * a - low), high * (2 * b - high)
    return lowered / (a * b + sqrt((a * b) ** 2 - lowered * raised))
