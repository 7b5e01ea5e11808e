"""Intervals that hold however often they are looked at, from a Jeffreys mixture martingale."""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, inf, lgamma, log, pi, sqrt

from evalhawk_kernel import Estimate, InputError

from ._arguments import check_nested, check_share
from ._limits import Limits
from ._quantiles import LEVEL


def anytime_rate(*, positive: int, rows: int, level: float = LEVEL) -> Estimate:
    """Estimate a rate with an interval that stays valid under any rule for stopping."""
    check_nested(positive=positive, rows=rows)
    check_share(level=level)
    if rows == 0:
        raise InputError("There are no rows, so there is no rate. Give at least one.")
    low, high = anytime_limits(positive, rows, level)
    return Estimate(value=positive / rows, low=low, high=high, n=rows, method="anytime-beta")


@lru_cache(maxsize=4096)
def anytime_limits(hits: float, n: float, level: float) -> Limits:
    """Return the rates whose likelihood ratio against the mixture is under 1 / (1 - level)."""
    return weighted_anytime_limits([(1.0, hits, n)], level) if n else (0.0, 1.0)


def weighted_anytime_limits(strata: Sequence[tuple[float, float, float]], level: float) -> Limits:
    """Return the range of Σ weight * rate over strata of (weight, hits, n), each with n > 0."""
    mirrored = [(weight, n - hits, n) for weight, hits, n in strata]
    total = sum(weight for weight, _, _ in strata)
    return _least(strata, level), total - _least(mirrored, level)


def _least(strata: Sequence[tuple[float, float, float]], level: float) -> float:
    floor = log(1 - level) + sum(
        lgamma(x + 0.5) + lgamma(n - x + 0.5) - lgamma(n + 1) - log(pi) for _, x, n in strata
    )
    # Bisect on the logarithm of the Lagrange multiplier that pulls every rate down.
    weak, strong, least = -20.0, 60.0, 0.0
    for _ in range(45):
        middle = (weak + strong) / 2
        likelihood = total = 0.0
        for weight, x, n in strata:
            pull = exp(middle) * weight
            rate = min(1.0, 2 * x / (n + pull + sqrt((n - pull) ** 2 + 4 * pull * (n - x))))
            likelihood += _times_log(x, rate) + _times_log(n - x, 1 - rate)
            total += weight * rate
        if likelihood > floor:
            weak = middle
        else:
            strong, least = middle, total
    return least


def _times_log(count: float, chance: float) -> float:
    if count == 0:
        return 0.0
    return count * log(chance) if chance > 0 else -inf
