"""How much less dependent rows tell than as many independent ones."""

from collections.abc import Iterable
from math import inf
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._quantiles import LEVEL, t_critical, z_critical

Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.signedinteger]
Groups: TypeAlias = Codes | None  # small codes from zero; None when rows are independent

_ENOUGH_CLUSTERS = 10


def group_codes(hashes: NDArray) -> Groups:
    """Number the groups from zero, or return None when no two rows share one."""
    order = np.argsort(hashes)
    ordered = hashes[order]
    starts = ordered[1:] != ordered[:-1]
    if starts.all():
        return None
    codes = np.zeros(len(hashes), np.int32)
    codes[order[1:]] = np.cumsum(starts, dtype=np.int32)
    return codes


def among(groups: Groups, rows: Flags | Codes) -> Groups:
    """Return the groups of the chosen rows, or None when no two of them share one."""
    if groups is None:
        return None
    chosen = groups[rows]
    return chosen if np.bincount(chosen, minlength=1).max() > 1 else None


def inflation(
    contributions: Floats,
    groups: Codes,
    outcomes: Iterable[Flags],
    level: float = LEVEL,
    labelled: Flags | None = None,
) -> float:
    """Return D(t/z)², the number to divide counts by. One cluster alone gives infinity.

    `contributions` are the rows' first-order effects on the estimate, which sum to zero. The design
    effect D is the leave-one-cluster-out variance over that of independent rows. When one of the
    `outcomes` occurs in too few clusters to measure D, each cluster counts as copies of one row.
    That rule and the degrees of freedom count the `labelled` rows alone, when they are given.
    """
    n = len(groups)
    sizes = np.bincount(groups)
    clusters = int(np.count_nonzero(sizes))
    counted = sizes if labelled is None else np.bincount(groups[labelled])
    freedom = int(np.count_nonzero(counted)) - 1
    if freedom < 1:
        return inf
    effect = 1.0
    if independent := sum_of_squares(contributions):
        shifts = np.bincount(groups, contributions)[sizes > 0]
        shifts *= n / (n - sizes[sizes > 0])
        effect = max(effect, (clusters - 1) * float(shifts.var()) / independent)
        parts = [np.ones(n, np.bool_)] if labelled is None else [labelled, ~labelled]
        floor = sum(
            sum_of_squares(contributions[part]) * _size_effect(contributions[part], groups[part])
            for part in parts
            if part.any()
        )
        effect = max(effect, floor / independent)
    if any(np.count_nonzero(np.bincount(groups[rows])) < _ENOUGH_CLUSTERS for rows in outcomes):
        effect = max(effect, int(counted @ counted) / int(counted.sum()))
    return effect * (t_critical(freedom, level) / z_critical(level)) ** 2


def _size_effect(values: Floats, groups: Codes) -> float:
    """Return the design effect that the groups' sizes imply, with each group's correlation alike.

    Leaving one group out misses it when a few large groups happen to resemble each other.
    """
    sizes = np.bincount(groups)
    several, correlation = sizes > 1, 1.0
    if np.count_nonzero(several) >= _ENOUGH_CLUSTERS:
        m = sizes[several]
        means, squares = (np.bincount(groups, each)[several] / m for each in (values, values**2))
        within = float(((squares - means**2) * m / (m - 1)).mean())
        total = float(squares.mean() - means.mean() ** 2)
        if total > 1e-12 * squares.mean():
            correlation = min(1.0, max(0.0, 1 - within / total))
    return 1 + (int(sizes @ sizes) / len(groups) - 1) * correlation


def sum_of_squares(values: Floats) -> float:
    """Sum the squares without a copy, and without waking BLAS threads as `@` would."""
    return float(np.einsum("i,i", values, values))


def method_name(method: str, groups: Groups) -> str:
    """Mark a method that was widened for dependent rows."""
    return method if groups is None else f"clustered-{method}"
