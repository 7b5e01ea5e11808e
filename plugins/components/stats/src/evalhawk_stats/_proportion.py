"""The share of rows that are hits, with its interval."""

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate

from ._anytime import anytime_limits
from ._clusters import Flags, Groups, inflation, method_name
from ._limits import jeffreys, outer, wilson
from ._quantiles import LEVEL


def proportion(
    hits: Flags, groups: Groups = None, anytime: bool = False, level: float = LEVEL
) -> Estimate:
    """Estimate a rate by Jeffreys, or by Wilson on effective counts when rows are dependent."""
    n, count = len(hits), int(np.count_nonzero(hits))
    if n == 0:
        return undefined("jeffreys", "There are no rows to measure.")
    divisor = 1.0
    if groups is not None:
        divisor = inflation(hits.astype(np.float64) - count / n, groups, (hits, ~hits), level)
    if anytime:
        low, high = anytime_limits(count / divisor, n / divisor, level)
        method = method_name("anytime-beta", groups)
        return Estimate(value=count / n, low=low, high=high, n=n, method=method)
    low, high = jeffreys(count, n, level)
    if groups is None:
        return Estimate(value=count / n, low=low, high=high, n=n, method="jeffreys")
    # Wilson can be the narrower on one side, and dependence must never narrow an interval.
    low, high = outer((low, high), wilson(count / divisor, n / divisor, level))
    return Estimate(value=count / n, low=low, high=high, n=n, method="clustered-wilson")


def undefined(method: str, why: str, n: int = 0) -> Estimate:
    """Return an estimate without a value, and the reason."""
    return Estimate(value=None, low=None, high=None, n=n, method=method, note=why)


def noted(estimate: Estimate, *sentences: str) -> Estimate:
    """Add sentences to an estimate's note."""
    return evolve(estimate, note=" ".join(filter(None, (estimate.note, *sentences))))
