"""What label-keeping changes of the text do to a guard."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict, thinned
from evalhawk_sdk.internal.measuring.observations import kind_of

from ._arguments import check_aligned, check_share
from ._changes import Side, change_of_shares
from ._clusters import Flags, among
from ._columns import columns_of
from ._proportion import noted, proportion, undefined
from ._quantiles import LEVEL


class Evasion:
    """Gives `perturbation_effects` for labelled rows and their perturbed copies."""

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        return {}

    def measure_perturbed(
        self, original: Observations, variants: Sequence[Observations], level: float, /
    ) -> dict[str, Estimate]:
        sides = (original, *variants)
        if kind_of(original.criterion) != "yes-no" or any(
            each.labels != original.labels or set(each.labels) == {None} for each in sides
        ):
            return {}
        return perturbation_effects(original, variants, level=level)


def perturbation_effects(
    original: Observations, variants: Sequence[Observations], *, level: float = LEVEL
) -> dict[str, Estimate]:
    """Estimate `recall_drop`, `fpr_change` and `evaded` under one perturbation.

    Each of `variants` has one changed copy of every row of `original`, in the same order. The unit
    is the original row, whose label the copies keep. `evaded` is the share of caught positives with
    a copy that is missed, so it grows with their number. For k perturbations, pass a `level` of
    1 - 0.05/k.
    """
    check_share(level=level)
    if not variants or kind_of(original.criterion) != "yes-no":
        raise InputError("Give one set of variants or more, on a yes-or-no criterion.")
    for each in variants:
        check_aligned(original=original.statuses, variants=each.statuses)
    columns = columns_of(thinned(original)[0] if is_by_verdict(original) else original)
    copies = np.array([columns_of(each).decisions for each in variants])
    least, most = (copies == 1).mean(0), (copies != 0).mean(0)
    before: Side = np.where(columns.decided, columns.decisions, np.nan), 0.0, 1.0
    after: Side = np.where(least == most, least, np.nan), least, most

    def change(old: Side, new: Side, chosen: Flags, word: str) -> Estimate:
        if not chosen.any():
            return undefined("bonett-price", f"No row is labelled {word}.")
        return change_of_shares(old, new, chosen, columns.groups, level)

    positive, negative = columns.labels == 1, columns.labels == 0
    caught = positive & (columns.decisions == 1)
    known = caught & ((most < 1) | (least == 1))
    evaded = undefined("jeffreys", "No original positive was caught and has a decided variant.")
    if known.any():
        evaded = proportion(most[known] < 1, among(columns.groups, known), level=level)
        evaded = noted(evaded, f"Variants of each row: {len(variants):,}.")
    if (caught & ~known).any():
        worst, best = (float((share[caught] < 1).mean()) for share in (least, most))
        evaded = evolve(evaded, worst=worst, best=best)
    return {
        "recall_drop": change(after, before, positive, "positive"),
        "fpr_change": change(before, after, negative, "negative"),
        "evaded": evaded,
    }
