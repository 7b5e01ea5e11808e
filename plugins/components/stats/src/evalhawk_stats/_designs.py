"""Which labels support a correction, given how their rows were drawn."""

from collections.abc import Collection
from typing import NamedTuple, get_args

import numpy as np

from evalhawk_kernel import Design, InputError, Observations
from evalhawk_sdk.internal.measuring.observations import is_tuned, take

from ._arguments import check_aligned
from ._clusters import Codes, Flags
from ._columns import columns_of

WITHIN_VERDICTS: tuple[Design, ...] = ("random", "by-verdict")
WITHIN_CLASSES: tuple[Design, ...] = ("by-class", "other")


class Usable(NamedTuple):
    rows: Flags
    stratified: bool  # random within each verdict; otherwise they give only the error rates


def drawn(observations: Observations, designs: Collection[str]) -> Flags:
    """Flag the rows drawn in one of these ways, those whose label stayed open included."""
    rows, stated = len(observations.statuses), observations.designs
    if len(stated) == 0:
        return np.zeros(rows, np.bool_)
    if len(stated) != rows:
        raise InputError(
            f"The column 'designs' has {len(stated)} entries for {rows} rows. "
            "Give every column one entry a row."
        )
    if unknown := set(stated) - {None, *get_args(Design)}:
        raise InputError(
            f"{unknown.pop()!r} is not a design. Use one of {', '.join(get_args(Design))}."
        )
    return np.fromiter(map(frozenset(designs).__contains__, stated), np.bool_, rows)


def untuned(*sides: Observations) -> list[Observations]:
    """Keep only the held-out half of paired sides, if a judge was tuned on the other.

    It errs less on that half, so the held-out labels must not be applied to its verdicts there.
    """
    halves = [side.held_out for side in sides if is_tuned(side)]
    kept = np.flatnonzero(np.logical_and.reduce(halves)).tolist() if halves else []
    return [take(side, kept) if kept else side for side in sides]


def usable_labels(observations: Observations) -> Usable:
    """Choose the soundest labels there are. Picked ones, and those of no stated design, never."""
    labelled = columns_of(observations).labelled
    if not labelled.any():
        return Usable(labelled, stratified=False)
    rows = drawn(observations, WITHIN_VERDICTS) & labelled
    if rows.any():
        return Usable(rows, stratified=True)
    return Usable(drawn(observations, WITHIN_CLASSES) & labelled, stratified=False)


def verdict_strata(observations: Observations) -> Codes:
    """Number the rows' verdicts: 0 for unknown, 1 for an error, then each decision."""
    columns = columns_of(observations)
    strata = columns.decisions.astype(np.int32) + 2
    undecided = np.flatnonzero(~columns.decided)
    strata[undecided] = [observations.statuses[row] == "error" for row in undecided.tolist()]
    return strata


def is_census(observations: Observations) -> bool:
    """Tell whether every row was put to a labeller, even if some labels stayed open."""
    labelled = columns_of(observations).labelled
    return bool(labelled.all() or (labelled | drawn(observations, get_args(Design))).all())


def drawn_strata(observations: Observations) -> Codes:
    """Number the verdicts within which labels were drawn, which may have been another judge's."""
    if not len(observations.strata) or "by-verdict" not in observations.designs:
        return verdict_strata(observations)
    check_aligned(statuses=observations.statuses, strata=observations.strata)
    return crossed(np.asarray(observations.strata))


def crossed(*columns: Codes | Flags) -> Codes:
    """Number the combinations of codes that occur, from zero."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + own, return_inverse=True)[1]
    return codes


def correcting_strata(observations: Observations, labelled: Flags) -> Codes:
    """Split each drawn stratum by this judge's verdicts, if every piece keeps a label."""
    outer = drawn_strata(observations)
    if not len(observations.strata):
        return outer
    inner = crossed(outer, verdict_strata(observations))
    bare = np.bincount(inner, labelled)[inner] == 0
    return crossed(outer, np.where(np.isin(outer, outer[bare]), -1, inner))
