"""Limits for the difference between two versions that were measured on the same rows."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from evalhawk_kernel import Estimate, InputError

from ._arguments import check_counts, check_nested, check_share
from ._clusters import Codes, Flags, Floats, Groups, inflation, sum_of_squares
from ._confusion import Table
from ._limits import Limits, clipped, outer
from ._quantiles import LEVEL, Z, t_critical, z_critical
from ._ranking import auroc_limits, share_below

# A pair's cell is 4 * (its cell before) + (its cell after). These differ in the decision alone.
_DISCORDANT = [1, 4, 11, 14]


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def paired_difference(*, gained: int, lost: int, pairs: int, level: float = LEVEL) -> Estimate:
    """Estimate a change in a rate from the pairs that gained and lost it, by Bonett-Price."""
    check_counts(gained=gained, lost=lost)
    check_nested(**{"gained + lost": gained + lost, "pairs": pairs})
    check_share(level=level)
    if pairs == 0:
        raise InputError("There are no pairs to compare. Give at least one.")
    value = (gained - lost) / pairs
    limits = padded_limits(gained - lost, gained + lost, pairs, z_critical(level))
    low, high = outer(limits, (value, value))
    return Estimate(value=value, low=low, high=high, n=pairs, method="bonett-price")


def padded_limits(total: float, squares: float, n: float, critical: float) -> Limits:
    """Return normal limits for changes from -1 to 1, after adding one of each extreme."""
    centre = total / (n + 2)
    reach = critical * sqrt(((squares + 2) / (n + 2) - centre**2) / (n + 2))
    return clipped((centre - reach, centre + reach), -1.0, 1.0)


def mean_change(changes: Floats, groups: Groups, level: float) -> Difference | None:
    """Estimate the mean of changes from -1 to 1. For whole numbers this is Bonett-Price."""
    n = len(changes)
    if n == 0:
        return None
    total, squares = float(changes.sum()), sum_of_squares(changes)
    whole = (changes == changes.round()).all()
    critical = z_critical(level) if whole else t_critical(n + 1, level)
    divisor = _divisor(changes - total / n, groups, changes != 0, level)
    limits = [padded_limits(total / d, squares / d, n / d, critical) for d in (1, divisor)]
    return _difference(total / n, *limits)


def table_change(
    name: str, before: Codes, after: Codes, groups: Groups, level: float
) -> Difference | None:
    """Estimate the change in a statistic of the two-by-two table, from each row's two cells."""

    def change(counts: Floats) -> float | None:
        joint = counts.reshape(4, 4)
        old, new = (Table(*joint.sum(axis).tolist()).values()[name] for axis in (1, 0))
        return None if old is None or new is None else new - old

    def linearised(counts: Floats) -> tuple[float, Floats, Floats]:
        counts = counts.copy()
        counts[_DISCORDANT] += 1
        centre, step = change(counts) or 0.0, 1e-4
        moved = np.array([change(counts + step * cell) for cell in np.eye(16)])
        return centre, (moved - centre) / step, counts

    def limits(counts: Floats) -> Limits:
        centre, gradient, padded = linearised(counts)
        reach = z_critical(level) * sqrt(float((gradient**2 * padded).sum()))
        return centre - reach, centre + reach

    cells = 4 * before + after
    counts = np.bincount(cells, minlength=16).astype(np.float64)
    if (value := change(counts)) is None:
        return None
    found = [limits(counts)]
    if groups is not None:
        effects = linearised(counts)[1][cells]
        divisor = _divisor(effects - effects.mean(), groups, before != after, level)
        found.append(limits(counts / divisor) if divisor < inf else (-inf, inf))
    return _difference(value, *found, span=2.0 if name == "mcc" else 1.0)


def auroc_change(
    before: tuple[Floats, Flags], after: tuple[Floats, Flags], groups: Groups, level: float
) -> Difference | None:
    """Estimate the change in AUROC from (scores, labels), by MOVER with DeLong's correlation."""
    sizes = [(int(labels.sum()), int((~labels).sum())) for _, labels in (before, after)]
    fewest = min(*sizes[0], *sizes[1])
    if fewest == 0:
        return None
    (old, old_effects), (new, new_effects) = _placements(*before), _placements(*after)
    variances = sum_of_squares(old_effects), sum_of_squares(new_effects)
    correlation = 0.0
    if all(variances):
        correlation = float((old_effects * new_effects).sum()) / sqrt(variances[0] * variances[1])
        correlation *= fewest / (fewest + 2)  # a few rows can agree perfectly by luck
    effects = new_effects - old_effects
    divisor = _divisor(effects, groups, effects != 0, level) * (z_critical(level) / Z) ** 2
    if divisor == inf:
        return Difference(new - old, -1.0, 1.0)
    sides = (
        Difference(value, *auroc_limits(value, variance, n1, n0, divisor))
        for value, variance, (n1, n0) in zip((old, new), variances, sizes, strict=True)
    )
    return subtract(*sides, correlation=correlation)


def _placements(scores: Floats, labels: Flags) -> tuple[float, Floats]:
    """Return AUROC and each row's first-order effect on it."""
    positives, negatives = scores[labels], scores[~labels]
    beaten = share_below(np.sort(negatives), positives)
    value, effects = float(beaten.mean()), np.empty(len(scores))
    effects[labels] = (beaten - value) / len(positives)
    effects[~labels] = (1 - share_below(np.sort(positives), negatives) - value) / len(negatives)
    return value, effects


def subtract(
    old: Difference, new: Difference, *, correlation: float = 0.0, span: float = 1.0
) -> Difference:
    """Combine two estimates' limits into those of new minus old, by MOVER."""

    def reach(a: float, b: float) -> float:
        return sqrt(max(0.0, a * a + b * b - 2 * correlation * a * b))

    value = new.value - old.value
    down = reach(new.value - new.low, old.high - old.value)
    up = reach(new.high - new.value, old.value - old.low)
    return _difference(value, (value - down, value + up), span=span)


def corrected_change(
    strata: Codes, labelled: Flags, changes: Floats, groups: Groups, level: float
) -> Difference:
    """Estimate the mean change of the labels, stratified by what the judge said of each pair."""
    total, rows = len(strata), np.bincount(strata)
    weights = rows / total
    padding = np.maximum(0.25, weights)
    counts = np.array(
        [
            np.bincount(strata[chosen], minlength=len(rows))
            for chosen in (labelled, labelled & (changes > 0), labelled & (changes < 0))
        ]
    )

    def limits(divisor: float) -> Difference:
        pairs, gained, lost = counts / divisor
        size = pairs + 2 * padding
        up, down = (gained + padding) / size, (lost + padding) / size
        centre = float((weights * (up - down)).sum())
        within = (weights**2 * (up + down - (up - down) ** 2) / size).sum()
        between = (weights * (up - down - centre) ** 2).sum() * divisor / total
        reach = z_critical(level) * sqrt(within + between)
        return Difference(centre, centre - reach, centre + reach)

    value, *found = limits(1.0)
    widened = found
    if groups is not None:
        pairs = np.maximum(counts[0], 1)
        means = ((counts[1] - counts[2]) / pairs)[strata]
        effects = means - means.mean() + labelled * (rows / pairs)[strata] * (changes - means)
        divisor = inflation(effects, groups, [labelled & (changes != 0)], level, labelled)
        widened = limits(divisor)[1:] if divisor < inf else (-1.0, 1.0)
    return _difference(value, (found[0], found[1]), (widened[0], widened[1]))


def _divisor(effects: Floats, groups: Groups, changed: Flags, level: float) -> float:
    return 1.0 if groups is None else inflation(effects, groups, [changed], level)


def _difference(value: float, *limits: Limits, span: float = 1.0) -> Difference:
    return Difference(value, *clipped(outer((value, value), *limits), -span, span))
