"""The mean of a column, with an interval that stays wide for small or constant samples."""

from math import frexp, inf, sqrt

from evalhawk_kernel import Estimate, Observations

from ._clusters import Floats, Groups, inflation, method_name
from ._limits import Limits, outer
from ._proportion import proportion
from ._quantiles import TAIL, beta_quantile, t_critical


def is_amount(observations: Observations, measure: str) -> bool:
    """Tell a measure of money or time, whose small values are not shares of one."""
    return observations.units.get(measure) in ("dollars", "seconds")


def mean(
    values: Floats, groups: Groups = None, amount: bool = False, *, graded: bool = False
) -> Estimate:
    """Estimate the mean of finite values. Unless an `amount`, 0 to 1 bounds those within it.

    Values that are all 0 or 1 are a proportion, unless they are `graded` and others can occur.
    """
    ones = values == 1
    if not graded and (ones | (values == 0)).all():
        return proportion(ones, groups)
    n, least, most = len(values), float(values.min()), float(values.max())
    bounded = least >= 0 and most <= 1 and not amount
    unit = 2.0 ** (frexp(max(1.0, most, -least))[1] - 1)  # keeps squares finite, and loses no bits
    values, least, most = values / unit, least / unit, most / unit
    floor, ceiling = min(0.0, least), max(0.0 if amount else 1 / unit, most)
    value = min(most, max(least, float(values.mean())))  # rounding can take it just outside
    variance = float(values.var())

    def limits(divisor: float) -> Limits:
        size = n / divisor
        padded = (
            floor + padded_low(value - floor, variance, most - floor, size),
            ceiling - padded_low(ceiling - value, variance, ceiling - least, size),
        )
        if bounded:
            return padded
        reach = t_critical(n - 1) * sqrt(variance * divisor / (n - 1))
        return outer(padded, (value - reach, value + reach))

    method = method_name("padded-beta" if bounded else "padded-t", groups)
    divisor = 1.0
    if groups is not None:
        divisor = inflation(values - value, groups, (values > value, values < value))
    if not bounded and (n == 1 or divisor == inf):
        note = "One independent value on an unknown scale gives no interval."
        return Estimate(value=value * unit, low=None, high=None, n=n, method=method, note=note)
    low, high = outer((value, value), limits(1.0), limits(divisor))
    return Estimate(value=value * unit, low=low * unit, high=high * unit, n=n, method=method)


def padded_low(value: float, variance: float, most: float, n: float, tail: float = TAIL) -> float:
    """Return a lower limit for the mean of values from 0 to `most`.

    The sample is padded with one zero, which stands for what it may have missed. A beta with the
    moments of the Bayesian bootstrap's mean then gives the quantile. For 0/1 values this is
    Clopper-Pearson.
    """
    if n == 0 or value <= 0:
        return 0.0
    centre = value / most * n / (n + 1)
    spread = (variance / most / most + (value / most) ** 2 / (n + 1)) * n / ((n + 1) * (n + 2))
    weight = centre * (1 - centre) / spread - 1
    return most * beta_quantile(tail, centre * weight, (1 - centre) * weight)
