"""Agreement beyond chance: Cohen's kappa for a judge, Krippendorff's alpha for labellers."""

from collections.abc import Hashable, Iterable
from math import inf, sqrt

import numpy as np

from evalhawk_kernel import Estimate

from ._arguments import check_share
from ._clusters import Codes, Floats, Groups, inflation, method_name
from ._limits import Limits, clipped, outer
from ._proportion import undefined
from ._quantiles import LEVEL, Z, z_critical

_ONE_ANSWER = "Every answer is the same, so agreement cannot be told from chance."


def kappa(labels: Codes, decisions: Codes, classes: int, groups: Groups) -> Estimate:
    """Estimate Cohen's kappa, by the delta method on a table padded with four rows."""
    n, method = len(labels), method_name("padded-delta", groups)
    cells = labels.astype(np.int64) * classes + decisions
    table = np.bincount(cells, minlength=classes**2).reshape(classes, classes).astype(np.float64)
    if table.diagonal().max() == n:
        return undefined(method, _ONE_ANSWER if n else "No labelled row was decided.", n)
    padding = np.where(np.eye(classes), 2 / classes, 2 / (classes * (classes - 1)))

    def limits(divisor: float) -> Limits:
        padded = table / divisor + padding
        centre, effects = _linearised_kappa(padded)
        reach = Z * sqrt(float((effects**2 * padded).sum()))
        return (centre - reach, centre + reach) if divisor < inf else (-1.0, 1.0)

    value, effects = _linearised_kappa(table)
    found = [(value, value), limits(1.0)]
    if groups is not None:
        outcomes = labels == decisions, labels != decisions
        found.append(limits(inflation(effects.ravel()[cells], groups, outcomes)))
    low, high = clipped(outer(*found), -1.0, 1.0)
    return Estimate(value=value, low=low, high=high, n=n, method=method)


def _linearised_kappa(table: Floats) -> tuple[float, Floats]:
    """Return kappa, and the effect on it of one more row in each cell."""
    n = table.sum()
    by_label, by_decision = table.sum(1) / n, table.sum(0) / n
    chance = float((by_label * by_decision).sum())
    value = (float(table.trace() / n) - chance) / (1 - chance)
    slopes = np.eye(len(table)) - (1 - value) * (by_decision[:, None] + by_label[None, :])
    return value, (slopes - (slopes * table).sum() / n) / (n * (1 - chance))


def labeller_agreement(
    ratings: Iterable[Iterable[Hashable | None]],
    *,
    scale: tuple[float, float] | None = None,
    level: float = LEVEL,
) -> Estimate:
    """Estimate Krippendorff's alpha from each row's answers. None is no answer.

    It is the nominal alpha, or with a `scale` the interval one, which squares the gap between two.
    """
    check_share(level=level)
    method, codes = "krippendorff", {}
    answered = ([answer for answer in row if answer is not None] for row in ratings)
    rows = [[codes.setdefault(a, len(codes)) for a in row] for row in answered if len(row) > 1]
    if len(codes) < 2:
        why = _ONE_ANSWER if rows else "No row has answers from two labellers."
        return undefined(method, why, len(rows))
    counts = np.array([np.bincount(row, minlength=len(codes)) for row in rows], np.float64)
    single = np.eye(len(codes))
    distances = 1 - single
    if scale:
        points = np.array(list(codes), np.float64) / (scale[1] - scale[0])
        distances = np.subtract.outer(points, points) ** 2
    value, _ = _linearised_alpha(counts, np.ones(len(rows)), distances)
    # As for kappa, two rows of agreement and two of disagreement give a perfect sample some width.
    padded = np.concatenate([counts, 2 * single, single + np.roll(single, 1, axis=1)])
    weights = np.concatenate([np.ones(len(rows)), np.full(2 * len(codes), 2 / len(codes))])
    centre, variance = _linearised_alpha(padded, weights, distances)
    reach = z_critical(level) * sqrt(variance)
    low, high = clipped(outer((value, value), (centre - reach, centre + reach)), -1.0, 1.0)
    return Estimate(value=value, low=low, high=high, n=len(rows), method=method)


def _linearised_alpha(counts: Floats, weights: Floats, distances: Floats) -> tuple[float, float]:
    """Return alpha and its delta-method variance, from each row's count of each answer."""
    sizes = counts.sum(1)
    clashes = (counts @ distances * counts).sum(1) / (sizes - 1)
    totals = (weights[:, None] * counts).sum(0)
    n, observed = totals.sum(), (weights * clashes).sum()
    expected = totals @ distances @ totals
    growth = 2 * counts @ distances @ totals
    effects = ((n - 1) * (clashes - observed * growth / expected) + observed * sizes) / expected
    effects -= np.average(effects, weights=weights)
    return float(1 - (n - 1) * observed / expected), float((weights * effects**2).sum())
