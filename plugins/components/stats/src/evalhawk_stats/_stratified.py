"""The default correction: a rate stratified by verdict, with MOVER-Jeffreys limits."""

from collections.abc import Sequence
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from evalhawk_kernel import Estimate, InputError

from ._anytime import weighted_anytime_limits
from ._arguments import check_aligned, check_nested, check_share
from ._clusters import Codes, Flags, Groups, inflation, method_name
from ._limits import Limits, clipped, jeffreys, outer
from ._quantiles import LEVEL, z_critical

METHOD = "mover-jeffreys"
_WEAK_JUDGE = 0.1  # the share of the labels' variance that the verdicts explain
MISSED_BY_CHANCE = 3  # a stratum that expects this many labels gets none 5% of the time


class Stratum(NamedTuple):
    rows: float
    labelled: float
    positive: float

    @property
    def rate(self) -> float:
        return self.positive / self.labelled if self.labelled else 0.5


def corrected_rate(
    *,
    rows: Sequence[int],
    labelled: Sequence[int],
    positive: Sequence[int],
    level: float = LEVEL,
    anytime: bool = False,
) -> Estimate:
    """Estimate the rate that labellers would find, from counts with one entry for each verdict.

    Of the `rows` with a verdict, `labelled` were drawn at random and `positive` of those were
    labelled positive. With `anytime`, the interval holds under any rule for stopping.
    """
    check_aligned(rows=rows, labelled=labelled, positive=positive)
    check_share(level=level)
    strata = [Stratum(*counts) for counts in zip(rows, labelled, positive, strict=True)]
    for each in strata:
        check_nested(positive=each.positive, labelled=each.labelled, rows=each.rows)
    if not any(labelled):
        raise InputError("No row is labelled, so nothing can be corrected. Label a random sample.")
    return _estimate([Stratum(*map(float, each)) for each in strata], level, anytime)


def stratified_rate(
    verdicts: Codes, labelled: Flags, positive: Flags, groups: Groups, level: float, anytime: bool
) -> Estimate:
    """Apply the correction to rows, and widen it when they are dependent. Some must be labelled."""
    positive, size = positive & labelled, int(verdicts.max()) + 1
    rows, labels, hits = (
        np.bincount(codes, minlength=size)
        for codes in (verdicts, verdicts[labelled], verdicts[positive])
    )
    strata = [Stratum(*counts) for counts in np.stack([rows, labels, hits], 1).tolist()]
    if groups is None:
        return _estimate(strata, level, anytime)
    divisor = stratified_inflation(verdicts, labelled, positive, groups, level)
    return _estimate(strata, level, anytime, groups, divisor)


def stratified_inflation(
    strata: Codes, labelled: Flags, hits: Flags, groups: Codes, level: float
) -> float:
    """Return the number to divide counts by, for a stratified rate of labelled `hits`."""
    rows, labels = np.bincount(strata), np.bincount(strata, labelled)
    rates = np.where(labels, np.bincount(strata, hits) / np.maximum(labels, 1), 0.5)[strata]
    stands_for = (rows / np.maximum(labels, 1))[strata]
    contributions = rates - rates.mean() + labelled * stands_for * (hits - rates)
    return inflation(contributions, groups, (hits, labelled & ~hits), level, labelled)


def _estimate(
    strata: list[Stratum], level: float, anytime: bool, groups: Groups = None, divisor: float = 1
) -> Estimate:
    strata = [each for each in strata if each.rows]
    low, high = stratified_limits(strata, level, anytime)
    if divisor == inf:
        low, high = 0.0, 1.0
    elif divisor > 1:
        low, high = outer((low, high), stratified_limits(strata, level, anytime, divisor))
    return Estimate(
        value=_moments(strata)[0],
        low=low,
        high=high,
        n=round(sum(each.labelled for each in strata)),
        method=method_name("anytime-stratified" if anytime else METHOD, groups),
        note=_warning(strata),
    )


def _moments(strata: Sequence[Stratum]) -> tuple[float, float]:
    """Return the mean over rows of their stratum's rate, and its variance."""
    total = sum(each.rows for each in strata)
    value = sum(each.rows * each.rate for each in strata) / total
    return value, sum(each.rows * (each.rate - value) ** 2 for each in strata) / total


def stratified_limits(
    strata: Sequence[Stratum], level: float, anytime: bool = False, divisor: float = 1
) -> Limits:
    """Combine each stratum's limits with the uncertainty of the strata's shares."""
    total, labels = sum(each.rows for each in strata), sum(each.labelled for each in strata)
    value, between = _moments(strata)
    seen = [
        (each.rows / total, each.positive / divisor, each.labelled / divisor)
        for each in strata
        if each.labelled
    ]
    unseen = sum(each.rows for each in strata if not each.labelled) / total
    # One stratum's perfect score is diluted by the others, and needs no exact limit.
    uniform = sum(x for _, x, _ in seen) in (0, sum(n for _, _, n in seen))
    if anytime:
        low, high = weighted_anytime_limits(seen, level)
        below, above = (value - unseen / 2 - low) ** 2, (high - value + unseen / 2) ** 2
        z_squared = log((total + 1) / (1 - level) ** 2)  # the normal mixture's boundary
    else:
        sides = [
            (weight, x / n, *jeffreys(x, n, level, exact_ends=uniform)) for weight, x, n in seen
        ]
        below = sum((weight * (rate - low)) ** 2 for weight, rate, low, _ in sides)
        above = sum((weight * (high - rate)) ** 2 for weight, rate, _, high in sides)
        z_squared = z_critical(level) ** 2
    shared, bias = z_squared * between * divisor / total, 0.0
    if anytime or unseen * labels > MISSED_BY_CHANCE:
        bias = unseen / 2  # an unlabelled stratum is a bias, which does not average out
    else:
        shared += (unseen / 2) ** 2
    return clipped((value - bias - sqrt(below + shared), value + bias + sqrt(above + shared)), 0, 1)


def _warning(strata: Sequence[Stratum]) -> str:
    if unseen := round(sum(each.rows for each in strata if not each.labelled)):
        return (
            f"No label covers the verdict of {unseen:,} of the rows, so they count as half "
            "positive; label some of them to narrow the interval."
        )
    value, between = _moments(strata)
    if between < _WEAK_JUDGE * value * (1 - value):
        return "The judge adds little: the labels alone would give about the same interval."
    return ""
