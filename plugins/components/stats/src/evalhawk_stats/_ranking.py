"""AUROC and average precision, with ties handled and no curve built."""

from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import frozen

from evalhawk_kernel import Estimate

from ._caveats import FEW
from ._clusters import Flags, Floats, Groups, among, inflation, method_name, sum_of_squares
from ._limits import Limits, jeffreys, logit_normal, outer, wilson
from ._quantiles import Z

AUROC_METHOD = "delong-newcombe"
AUPRC_METHOD = "logit-jeffreys"


@frozen(kw_only=True, eq=False)
class Ranked:
    """Each class's scores in rising order. `groups` lists the positives, then the negatives."""

    positives: Floats
    negatives: Floats
    groups: Groups


def rank(scores: Floats, positive: Flags, negative: Flags, groups: Groups) -> Ranked:
    """Sort the scores of the chosen rows."""
    if groups is None:
        return Ranked(
            positives=np.sort(scores[positive]), negatives=np.sort(scores[negative]), groups=None
        )
    rows = [np.flatnonzero(flags)[np.argsort(scores[flags])] for flags in (positive, negative)]
    return Ranked(
        positives=scores[rows[0]],
        negatives=scores[rows[1]],
        groups=among(groups, np.concatenate(rows)),
    )


def auroc(ranked: Ranked) -> Estimate:
    """Estimate the chance that a positive outscores a negative. Both classes must be present."""
    n1, n0 = len(ranked.positives), len(ranked.negatives)
    contributions = np.empty(n1 + n0)
    of_positives, of_negatives = contributions[:n1], contributions[n1:]
    of_positives[:] = share_below(ranked.negatives, ranked.positives)
    of_negatives[:] = 1 - share_below(ranked.positives, ranked.negatives)
    value = float(of_positives.mean())
    variance = 0.0
    for placements in (of_positives, of_negatives):
        size = len(placements)
        placements -= value
        placements /= size
        variance += sum_of_squares(placements) * size / max(1, size - 1)

    limits = partial(auroc_limits, value, variance, n1, n0)
    return _estimate(value, limits, contributions, ranked, AUROC_METHOD)


def auroc_limits(value: float, variance: float, n1: int, n0: int, divisor: float) -> Limits:
    """Return the outer of logit-DeLong and Newcombe's limits, with the counts divided."""
    limits = outer(logit_normal(value, variance * divisor), _newcombe(value, n1, n0, divisor))
    fewest = min(n1, n0)
    # A handful of rows in a class shows little of its spread, so take it to be the widest.
    return outer(limits, wilson(value * fewest, fewest)) if fewest < FEW else limits


def share_below(others: Floats, scores: Floats) -> Floats:
    """Return the share of `others` under each score, a tie counting as half."""
    doubled = np.searchsorted(others, scores, "left")
    doubled += np.searchsorted(others, scores, "right")
    return doubled / (2 * len(others))


def _newcombe(value: float, n1: int, n0: int, divisor: float) -> Limits:
    k = max(0.0, (n1 + n0) / divisor / 2 - 1)
    pairs = max(1.0, n1 / divisor) * max(1.0, n0 / divisor)

    def edge(outside: float) -> float:
        inside = value
        for _ in range(50):
            a = (inside + outside) / 2
            variance = a * (1 - a) * (1 + k * ((1 - a) / (2 - a) + a / (1 + a))) / pairs
            inside, outside = (a, outside) if (value - a) ** 2 <= Z**2 * variance else (inside, a)
        return outside

    return edge(0.0), edge(1.0)


def auprc(ranked: Ranked) -> Estimate:
    """Estimate average precision. Both classes must be present."""
    positives, negatives = ranked.positives, ranked.negatives
    n1 = len(positives)
    flagged = (n1 - np.searchsorted(positives, positives)).astype(np.float64)
    precision = flagged.copy()
    flagged += len(negatives) - np.searchsorted(negatives, positives)
    precision /= flagged
    value = float(precision.mean())

    def felt_by_lower_positives(effects: Floats, scores: Floats) -> Floats:
        totals = np.zeros(n1 + 1)
        np.cumsum(effects, out=totals[1:])
        return totals[np.searchsorted(positives, scores, "right")]

    # A row changes the precision at every positive that it ties with or outscores.
    contributions = np.empty(n1 + len(negatives))
    contributions[:n1] = felt_by_lower_positives((1 - precision) / flagged, positives)
    contributions[:n1] += precision - value
    contributions[n1:] = felt_by_lower_positives(-precision / flagged, negatives)
    contributions /= n1
    variance = sum_of_squares(contributions)

    def limits(divisor: float) -> Limits:
        binomial = jeffreys(value * n1 / divisor, n1 / divisor)
        # Allow for one unseen negative above every positive, which would lower the value most.
        padded = float((precision * flagged / (flagged + divisor)).mean())
        lowered = logit_normal(padded, variance * divisor)[0]
        return outer(logit_normal(value, variance * divisor), binomial, (lowered, value))

    return _estimate(value, limits, contributions, ranked, AUPRC_METHOD)


def _estimate(
    value: float,
    limits: Callable[[float], Limits],
    contributions: Floats,
    ranked: Ranked,
    method: str,
) -> Estimate:
    low, high = limits(1.0)
    if ranked.groups is not None:
        divisor = inflation(contributions, ranked.groups, _misordered(ranked))
        low, high = outer((low, high), limits(divisor) if divisor < np.inf else (0.0, 1.0))
    method = method_name(method, ranked.groups)
    return Estimate(value=value, low=low, high=high, n=len(contributions), method=method)


def _misordered(ranked: Ranked) -> tuple[Flags, Flags]:
    """Flag the positives, then the negatives, that lie among the other class's scores."""
    positives, negatives = ranked.positives, ranked.negatives
    return (
        np.concatenate([positives <= negatives[-1], np.zeros(len(negatives), np.bool_)]),
        np.concatenate([np.zeros(len(positives), np.bool_), negatives >= positives[0]]),
    )


def auroc_bounds(ranked: Ranked, value: float | None, positives: int, negatives: int) -> Limits:
    """Return the least and most AUROC can be once this many unscored rows get scores."""
    n1, n0 = len(ranked.positives), len(ranked.negatives)
    pairs = (n1 + positives) * (n0 + negatives)
    won = (value or 0.0) * n1 * n0
    return won / pairs, (won + (pairs - n1 * n0)) / pairs


def auprc_bounds(ranked: Ranked, positives: int, negatives: int) -> Limits:
    """Bound average precision, whatever scores this many unscored rows get."""
    n1, n0 = len(ranked.positives), len(ranked.negatives)
    false_alarms = n0 - np.searchsorted(ranked.negatives, ranked.positives)
    caught = n1 + positives - np.searchsorted(ranked.positives, ranked.positives)
    best = positives + float((caught / (caught + false_alarms)).sum())
    # Break ties against the judge, since with ties last place is not always the worst.
    ahead = np.concatenate([false_alarms[::-1], np.full(positives, n0)]) + negatives
    caught = np.arange(1, n1 + positives + 1)
    return float((caught / (caught + ahead)).mean()), best / (n1 + positives)
