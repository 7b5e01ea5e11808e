"""The change in each built-in metric between paired rows, allowing for the undecided ones."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evalhawk_kernel import Estimate, Observations
from evalhawk_sdk.internal.measuring.unpaired import unpaired_difference

from ._caveats import STOPPED, with_caveats
from ._clusters import Flags, Floats, Groups, among, method_name
from ._columns import Columns, columns_of
from ._designs import (
    WITHIN_VERDICTS,
    crossed,
    drawn,
    drawn_strata,
    is_census,
    untuned,
    verdict_strata,
)
from ._paired import (
    Difference,
    auroc_change,
    corrected_change,
    mean_change,
    subtract,
    table_change,
)
from ._proportion import noted, undefined
from ._reweighting import reweighted_change
from ._sample import sample_of

MOSTLY_PAIRED = 0.9

# Values with NaN gaps, what lowers the metric most in a gap, and what raises it most.
Side: TypeAlias = tuple[Floats, Floats | float, Floats | float]
# Takes a value for each row before and after, and the rows to use.
_Change: TypeAlias = Callable[[Floats, Floats, Flags], Difference | None]
_Measure: TypeAlias = Callable[[Observations], dict[str, Estimate]]
_Corrected: TypeAlias = Callable[[Observations], Estimate]


def change_of_mean(
    before: Observations,
    after: Observations,
    values: Callable[[Observations], Floats],
    level: float,
    amount: bool = False,
) -> Estimate:
    """Estimate the change in the mean of a column, which is NaN where a row has no value."""
    found = _means(values(before), values(after), columns_of(before), level, amount)
    return _noting_stop(found, before, after)


def change_by_verdict(
    before: Observations, after: Observations, name: str, level: float, measure: _Measure
) -> Estimate | None:
    """Estimate a change from labels that were drawn by verdict, or return None for others."""
    before, after = untuned(before, after)
    samples = sample_of(before), sample_of(after)
    if all(sample.weights is None for sample in samples):
        return None
    old, new = columns_of(before), columns_of(after)
    rows = np.logical_or.reduce([each.rows for each in samples if each.weights is not None])
    if (old.labels == new.labels)[rows].all():
        return _noting_stop(reweighted_change(before, after, name, rows, level), before, after)
    return unpaired_difference(lambda side: measure(side).get(name), before, after, level)


def change_against_labels(
    before: Observations, after: Observations, name: str, level: float, measure: _Measure
) -> Estimate:
    """Estimate the change in AUROC, or in a statistic of the two-by-two table."""
    if found := change_by_verdict(before, after, name, level, measure):
        return found
    found = _against_labels(columns_of(before), columns_of(after), name, level)
    for side in (before, after):
        if "Some labels" not in found.note:
            found = with_caveats({name: found}, side)[name]
    return _noting_stop(found, before, after)


def change_of_corrected_rate(
    before: Observations, after: Observations, level: float, corrected: _Corrected
) -> Estimate:
    """Estimate the change in the labellers' rate. `corrected` estimates it for one side alone."""
    before, after = untuned(before, after)
    return _noting_stop(_corrected(before, after, level, corrected), before, after)


def _noting_stop(found: Estimate, before: Observations, after: Observations) -> Estimate:
    stopped = before.stopped_on_width or after.stopped_on_width
    if stopped and found.value is not None and STOPPED not in found.note:
        return noted(found, STOPPED)
    return found


def change_of_shares(
    before: Side, after: Side, rows: Flags, groups: Groups, level: float
) -> Estimate:
    """Estimate the change in the mean of values from 0 to 1, over the chosen rows."""

    def change(old: Floats, new: Floats, rows: Flags) -> Difference | None:
        return mean_change((new - old)[rows], among(groups, rows), level)

    whole = all(np.isin(side[0][~np.isnan(side[0])], (0, 1)).all() for side in (before, after))
    method = method_name("bonett-price" if whole else "padded-paired-t", among(groups, rows))
    return bounded(change, before, after, rows, method)


def _means(
    old: Floats, new: Floats, columns: Columns, level: float, amount: bool = False
) -> Estimate:
    seen = np.concatenate([old[~np.isnan(old)], new[~np.isnan(new)]])
    least, most = float(seen.min(initial=0.0)), float(seen.max(initial=0.0))
    if least == most or (least >= 0 and most <= 1 and not amount):
        least, most = 0.0, 1.0
    elif np.ptp(seen):
        least, most = float(seen.min()), float(seen.max())

    def change(old: Floats, new: Floats, rows: Flags) -> Difference | None:
        span = most - least
        found = mean_change((new - old)[rows] / span, among(columns.groups, rows), level)
        return found and Difference(*(span * each for each in found))

    method = "bonett-price" if np.isin(seen, (0, 1)).all() else "padded-paired-t"
    everything = np.ones(len(old), np.bool_)
    method = method_name(method, columns.groups)
    return bounded(change, (old, least, most), (new, least, most), everything, method)


def _against_labels(old: Columns, new: Columns, metric: str, level: float) -> Estimate:
    rows = old.labelled & new.labelled
    if metric in ("recall", "fnr", "fpr") and (old.labels == new.labels)[rows].all():
        rows &= old.labels == (0 if metric == "fpr" else 1)
        method = "bonett-price"
    else:
        method = {"accuracy": "bonett-price", "auroc": "mover-delong"}.get(metric, "padded-delta")
    errs = metric in ("fpr", "fnr")  # it rises with mistakes

    def side(columns: Columns) -> Side:
        if metric == "auroc":
            last = np.where(columns.labels == 1, -np.inf, np.inf)
            return np.where(columns.scored, columns.scores, np.nan), last, -last
        counts = (columns.decisions == columns.labels) != errs
        return np.where(columns.decided, counts, np.nan), 0.0, 1.0

    def change(first: Floats, second: Floats, rows: Flags) -> Difference | None:
        groups = among(old.groups, rows)
        if method == "bonett-price":
            return mean_change((second - first)[rows], groups, level)
        sides = (first[rows], old.labels[rows] == 1), (second[rows], new.labels[rows] == 1)
        if metric == "auroc":
            return auroc_change(*sides, groups, level)
        cells = [2 * labels + (((values == 1) != errs) == labels) for values, labels in sides]
        return table_change(metric, cells[0], cells[1], groups, level)

    name = method_name(method, among(old.groups, rows))
    return bounded(change, side(old), side(new), rows, name)


def bounded(
    change: _Change,
    before: Side,
    after: Side,
    rows: Flags,
    method: str,
    missing: str = "an answer",
) -> Estimate:
    """Estimate a change on the complete pairs, with limits that hold whatever fills the gaps."""
    complete = rows & ~np.isnan(before[0]) & ~np.isnan(after[0])
    n, gaps = int(np.count_nonzero(complete)), int(np.count_nonzero(rows & ~complete))
    found = change(before[0], after[0], complete) if n else None
    if found is None:
        why = "The pairs that have what this metric needs on both sides do not define it."
        return undefined(method, why, n)
    if not gaps:
        return Estimate(value=found.value, low=found.low, high=found.high, n=n, method=method)
    old_low, old_high, new_low, new_high = (
        np.where(np.isnan(values), extreme, values)
        for values, *extremes in (before, after)
        for extreme in extremes
    )
    least, most = change(old_high, new_low, rows), change(old_low, new_high, rows)
    least, most = least or found, most or found
    return Estimate(
        value=found.value,
        low=min(found.low, least.low),
        high=max(found.high, most.high),
        n=n,
        method=method,
        worst=least.value,
        best=most.value,
        note=f"{gaps:,} of {n + gaps:,} pairs lack {missing} on one side or both; "
        "the interval allows for any that they could have had.",
    )


def _corrected(
    before: Observations, after: Observations, level: float, corrected: _Corrected
) -> Estimate:
    old, new = columns_of(before), columns_of(after)
    first, second = (np.where(side.labelled, side.labels, np.nan) for side in (old, new))
    if is_census(before) and is_census(after):
        return _means(first, second, old, level)
    # Rows labelled on one side only stay in, as gaps. Unchanged outputs share their labels, so
    # the fully labelled pairs alone would understate a change.
    rows = drawn(before, WITHIN_VERDICTS) | drawn(after, WITHIN_VERDICTS)
    paired = np.count_nonzero(rows & old.labelled & new.labelled)
    if not paired or paired < MOSTLY_PAIRED * np.count_nonzero(rows):
        return corrected_apart(before, after, corrected)
    if "by-verdict" in {*before.designs, *after.designs}:
        strata = crossed(
            *(of(side) for of in (drawn_strata, verdict_strata) for side in (before, after))
        )
    else:
        strata = (new.decisions == 1).astype(np.int32) - (old.decisions == 1) + 1

    def change(first: Floats, second: Floats, rows: Flags) -> Difference:
        changes = np.where(rows, second - first, 0.0)
        return corrected_change(strata, rows, changes, old.groups, level)

    method = method_name("stratified-bonett-price", old.groups)
    return bounded(change, (first, 0.0, 1.0), (second, 0.0, 1.0), rows, method, "a label")


def corrected_apart(
    before: Observations, after: Observations, corrected: _Corrected, span: float = 1.0
) -> Estimate:
    """Subtract two corrected figures, each of which rests on its own labels."""
    method, sides, n = "unpaired-mover", [], 0
    for name, side in (("first", before), ("second", after)):
        found = corrected(side)
        if found.value is None or found.low is None or found.high is None:
            return undefined(method, f"The {name} version has no corrected figure. {found.note}")
        if "rogan-gladen" in found.method and "other" in side.designs:
            return undefined(
                method,
                f"The {name} version's labels come from another population, and a judge's errors "
                "can differ between versions. Label both outputs of a random sample.",
            )
        sides.append(Difference(found.value, found.low, found.high))
        n += found.n
    value, low, high = subtract(*sides, span=span)
    note = "Each version was corrected alone; labelling both outputs of the same rows is sharper."
    return Estimate(value=value, low=low, high=high, n=n, method=method, note=note)
