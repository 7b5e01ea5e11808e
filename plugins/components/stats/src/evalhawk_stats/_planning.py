"""How many rows or labels a question needs, from each method's limits at expected counts."""

from collections.abc import Callable, Hashable, Sequence
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np

from evalhawk_kernel import Estimate, InputError

from ._arguments import check_aligned, check_counts, check_nested, check_share
from ._clusters import group_codes, inflation
from ._limits import jeffreys
from ._paired import padded_limits
from ._quantiles import LEVEL, t_critical, z_critical
from ._stratified import Stratum, stratified_limits

_MOST_ROWS = 10**9
_TOO_SMALL = "That would take over a billion rows. Ask for a larger width or effect."


def design_effect(values: Sequence[float], groups: Sequence[Hashable]) -> float:
    """Return how many of these rows tell as much about the values' mean as one independent row."""
    check_aligned(values=values, groups=groups)
    codes = group_codes(np.fromiter(map(hash, groups), np.int64)) if len(groups) > 1 else None
    if codes is None:
        return 1.0
    if not (freedom := int(codes.max())):
        return float(len(codes))
    found = np.array(values, np.float64)
    distinct, counts = np.unique(found, return_counts=True)
    is_usual = found == distinct[counts.argmax()]
    widened = inflation(found - found.mean(), codes, [is_usual, ~is_usual])
    return max(1.0, widened * (z_critical(LEVEL) / t_critical(freedom, LEVEL)) ** 2)


def labels_for_width(
    width: float,
    *,
    rate: float = 0.5,
    sensitivity: float = 0.9,
    specificity: float = 0.9,
    rows: int | None = None,
    design_effect: float = 1.0,
) -> int:
    """Return the random labels that bring a corrected rate's interval to `width`, end to end.

    `rows` is the number of judged rows; without it they are taken to be plentiful.
    `design_effect` is that of those rows, if they are grouped.
    """
    check_share(width=width, rate=rate)
    check_share(closed=True, sensitivity=sensitivity, specificity=specificity)
    total = _MOST_ROWS if rows is None else rows
    check_counts(rows=total)
    flagged = rate * sensitivity + (1 - rate) * (1 - specificity)
    shares = (flagged, rate * sensitivity), (1 - flagged, rate * (1 - sensitivity))

    def enough(n: int) -> bool:
        # Random labels share a group more often as they cover more of the rows.
        worth, judged = n / (1 + (design_effect - 1) * n / total), total / design_effect
        worth = min(worth, judged)
        strata = [
            Stratum(judged * share, worth * share, worth * hits) for share, hits in shares if share
        ]
        low, high = stratified_limits(strata, LEVEL)
        return high - low <= width

    if rows is None:
        return _fewest(enough, total, _TOO_SMALL)
    needed = ceil(design_effect * rows_for_width(width, rate=rate))
    too_few = (
        f"Even labelling all {rows:,} rows gives an interval wider than {width:g}. "
        f"Judge well over {needed:,} rows, or accept a wider one."
    )
    return _fewest(enough, total, too_few)


def second_phase(
    *, rows: Sequence[int], labelled: Sequence[int], positive: Sequence[int], more: int
) -> list[int]:
    """Share `more` labels among the verdicts, after a first phase that was drawn at random.

    The counts are those of `corrected_rate`. Verdicts whose labels vary get more. Draw each share
    at random among that verdict's unlabelled rows, and pool both phases as `by-verdict` labels.
    """
    check_aligned(rows=rows, labelled=labelled, positive=positive)
    check_counts(more=more)
    for size, labels, hits in zip(rows, labelled, positive, strict=True):
        check_nested(positive=hits, labelled=labels, rows=size)
    sizes, done = np.array(rows, np.float64), np.array(labelled, np.float64)
    room = sizes - done
    if more >= room.sum():
        return room.astype(int).tolist()
    rates = (np.array(positive) + 0.5) / (done + 1)
    spread = sizes * np.sqrt(rates * (1 - rates))
    shortfall = np.maximum(0.0, (done.sum() + more) * spread / spread.sum() - done)
    # A quarter stays proportional, since the first phase can miss a verdict's mistakes.
    shares = 0.75 * shortfall / (shortfall.sum() or 1) + 0.25 * sizes / sizes.sum()
    given = np.minimum(room, np.floor(more * shares))
    for _ in range(more - int(given.sum())):
        given[np.argmax(np.where(given < room, shares / (given + 0.5), -1.0))] += 1
    return given.astype(int).tolist()


def rows_for_width(width: float, *, rate: float = 0.5) -> int:
    """Return the independent rows that bring a proportion's interval to `width`, end to end."""
    check_share(width=width)
    check_share(closed=True, rate=rate)

    def enough(n: int) -> bool:
        low, high = jeffreys(n * rate, n)
        return high - low <= width

    return _fewest(enough, _MOST_ROWS, _TOO_SMALL)


def rows_for_effect(
    effect: float, *, changed: float = 0.2, power: float = 0.8, level: float = LEVEL
) -> int:
    """Return the pairs that detect a change of `effect` in a rate with probability `power`.

    `changed` is the share of rows on which the two versions differ, in either direction.
    """
    effect = abs(effect)
    check_share(effect=effect, power=power, level=level)
    check_share(closed=True, changed=changed)
    if changed < effect:
        raise InputError(
            f"A rate cannot move by {effect:g} when only {changed:g} of the rows change. "
            f"Set `changed` to at least {effect:g}."
        )
    margin = NormalDist().inv_cdf(power) * sqrt(changed - effect**2)

    def enough(n: int) -> bool:
        low, _ = padded_limits(n * effect, n * changed, n, z_critical(level))
        return low >= margin / sqrt(n)

    return _fewest(enough, _MOST_ROWS, _TOO_SMALL)


def rows_to_settle(difference: Estimate, *, level: float = LEVEL) -> int | None:
    """Return the further rows that give an 80% chance to settle a comparison made at `level`.

    It takes the difference to be as observed. None means that no number of rows would do.
    """
    check_share(level=level)
    value, low, high = difference.value, difference.low, difference.high
    if value is None or low is None or high is None:
        return None
    if low > 0 or high < 0:
        return 0
    if value > 0:
        sure = value if difference.worst is None else difference.worst
        reach = sure - low
    else:
        sure = -(value if difference.best is None else difference.best)
        reach = sure + high
    if sure <= 1e-12:
        return None
    shrinkage = reach / sure * (1 + NormalDist().inv_cdf(0.8) / z_critical(level))
    return max(1, ceil(difference.n * (shrinkage**2 - 1)))


def _fewest(enough: Callable[[int], bool], most: int, refusal: str) -> int:
    low, high = 0, min(1, most)
    while high == 0 or not enough(high):
        if high >= most:
            raise InputError(refusal)
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
