"""PPI++: the mean of graded labels, sharpened by a judge's scores on every row."""

from collections.abc import Hashable, Sequence
from math import inf, sqrt

import numpy as np

from evalhawk_kernel import Estimate, InputError

from ._arguments import as_groups, check_aligned, check_share
from ._clusters import Floats, Groups, inflation, method_name
from ._limits import Limits, clipped, outer
from ._mean import padded_low
from ._quantiles import LEVEL, t_critical, z_critical

METHOD = "ppi++"
_FEWEST_FOR_A_SLOPE = 10


def graded_mean(
    scores: Sequence[float | None],
    labels: Sequence[float | None],
    *,
    groups: Sequence[Hashable] | None = None,
    bounds: tuple[float, float] | None = None,
    level: float = LEVEL,
) -> Estimate:
    """Estimate the mean label of all rows from a random few. None or NaN marks what is absent.

    `bounds` are the ends of the labels' scale. Scores may be on any scale.
    """
    check_aligned(scores=scores, labels=labels, groups=groups)
    check_share(level=level)
    try:
        columns = np.asarray(scores, np.float64), np.asarray(labels, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores and labels must be numbers or None ({error}).") from error
    return powered_mean(*columns, as_groups(groups), bounds, level)


def powered_mean(
    scores: Floats, labels: Floats, groups: Groups, bounds: Limits | None, level: float
) -> Estimate:
    """Estimate the mean label as `graded_mean` does, from checked columns."""
    labelled = np.isfinite(labels)
    grades, n = labels[labelled], int(np.count_nonzero(labelled))
    if n < 2:
        raise InputError("A graded mean needs at least two labels. Label a random sample.")
    least, most = float(grades.min()), float(grades.max())
    floor, ceiling = bounds or (min(0.0, least), max(1.0, most))
    if not (-inf < floor <= least and most <= ceiling < inf and floor < ceiling):
        raise InputError(
            f"The labels run from {least:g} to {most:g}, which `bounds` {bounds} do not contain. "
            "Give the lowest and the highest grade possible."
        )
    predicted = _predictions(scores, labels, ceiling - floor)
    residuals = grades - predicted[labelled]
    value = float(residuals.mean())  # predictions average zero over all rows
    residuals -= value
    freedom = max(1, n - 2)
    variance = float(residuals.var()) * n / freedom
    # The most that one label not yet seen could lie under, and over, its prediction.
    under = value + float(predicted.max()) - floor
    over = ceiling - value - float(predicted.min())
    z, tail = z_critical(level), (1 - level) / 2

    def reach(room: float, divisor: float) -> float:
        padded = room - padded_low(room, variance, under + over, n / divisor, tail)
        student = t_critical(freedom, level) * sqrt(variance * divisor / n)
        return sqrt(max(padded, student) ** 2 + z**2 * predicted.var() * divisor / len(labels))

    divisor = 1.0
    if groups is not None:
        contributions = predicted / len(labels)
        contributions[labelled] += residuals / n
        outcomes = (labelled & (labels > value), labelled & (labels < value))
        divisor = inflation(contributions, groups, outcomes, level, labelled)
    limits = floor, ceiling
    if divisor < inf:
        limits = value - reach(under, divisor), value + reach(over, divisor)
    value = min(ceiling, max(floor, value))
    if bounds or (floor, ceiling) == (0, 1):
        limits = clipped(limits, floor, ceiling)
    low, high = outer(limits, (value, value))
    note = "" if predicted.any() else "The scores add nothing here, so the labels alone are used."
    method = method_name(METHOD, groups)
    return Estimate(value=value, low=low, high=high, n=n, method=method, note=note)


def _predictions(scores: Floats, labels: Floats, span: float) -> Floats:
    """Return the centred scores times the weight that makes the variance least."""
    scored, labelled = np.isfinite(scores), np.isfinite(labels)
    if not scored.any() or np.count_nonzero(labelled) < _FEWEST_FOR_A_SLOPE:
        return np.zeros(len(scores))
    centred = np.where(scored, scores - scores[scored].mean(), 0.0)
    if np.ptp(scores[scored]) == 0 or np.ptp(centred[labelled]) == 0:
        return np.zeros(len(scores))
    sample = centred[labelled] - centred[labelled].mean()
    slope = float((sample * (labels[labelled] - labels[labelled].mean())).mean() / sample.var())
    # A slope from a few close scores must not predict grades that are off the scale.
    return centred * min(max(0.0, slope), span / float(np.ptp(centred)))
