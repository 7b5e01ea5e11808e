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
    if any(np.count_nonzero(np.bincount(groups[rows])) < _ENOUGH_CLUSTERS for rows in outcomes):
        effect = max(effect, int(counted @ counted) / int(counted.sum()))
    return effect * (t_critical(freedom, level) / z_critical(level)) ** 2


def sum_of_squares(values: Floats) -> float:
    """Sum the squares without a copy, and without waking BLAS threads as `@` would."""
    return float(np.einsum("i,i", values, values))


def method_name(method: str, groups: Groups) -> str:
    """Mark a method that was widened for dependent rows."""
    return method if groups is None else f"clustered-{method}"
