"""Confidence limits from counts, which are fractional once a design effect has divided them."""

from math import exp, log, sqrt
from typing import TypeAlias

from ._quantiles import LEVEL, Z, beta_quantile, z_critical

Limits: TypeAlias = tuple[float, float]


def jeffreys(hits: float, n: float, level: float = LEVEL, *, exact_ends: bool = True) -> Limits:
    """Return Jeffreys limits, opened to the boundary when the count is within one of it.

    At a perfect score they are too narrow, so the other limit is the exact binomial one.
    """
    a, b, tail = hits + 0.5, n - hits + 0.5, (1 - level) / 2
    low = 0.0 if hits <= 1 else beta_quantile(tail, a, b)
    high = 1.0 if hits >= n - 1 else beta_quantile(1 - tail, a, b)
    if exact_ends and n > 0:
        low = min(low, tail ** (1 / n)) if hits >= n else low
        high = max(high, 1 - tail ** (1 / n)) if hits <= 0 else high
    return low, high


def wilson(hits: float, n: float, level: float = LEVEL) -> Limits:
    """Return Wilson's score limits."""
    if n == 0:
        return 0.0, 1.0
    z = z_critical(level)
    centre = (hits + z**2 / 2) / (n + z**2)
    reach = z * sqrt(hits * (n - hits) / n + z**2 / 4) / (n + z**2)
    return (centre - reach if hits > 0 else 0.0), (centre + reach if hits < n else 1.0)


def logit_normal(value: float, variance: float) -> Limits:
    """Return normal limits taken on the logit scale. They have no width at 0 or 1."""
    if not 0 < value < 1 or variance == 0:
        return value, value
    centre = log(value / (1 - value))
    reach = min(Z * sqrt(variance) / (value * (1 - value)), 500)  # exp overflows beyond 709
    return 1 / (1 + exp(reach - centre)), 1 / (1 + exp(-reach - centre))


def clipped(limits: Limits, least: float, most: float) -> Limits:
    """Bring both limits into the statistic's range."""
    return min(most, max(least, limits[0])), min(most, max(least, limits[1]))


def outer(*limits: Limits) -> Limits:
    """Return the narrowest limits that contain all of these."""
    return min(low for low, _ in limits), max(high for _, high in limits)
