"""The paired difference of any statistic, by resampling the groups of rows."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from random import Random
from statistics import NormalDist, stdev
from typing import TypeAlias

import attrs

from evalhawk_kernel import Estimate, Observations

from .observations import extremes, take

_METHOD = "padded-paired-bootstrap"
_FEWEST_GROUPS = 5
_RESAMPLES = (50, 300)  # the fewest and the most
_ROW_BUDGET = 1_000_000  # large runs are resampled less often, and the interval allows for it

Statistic: TypeAlias = Callable[[Observations], Estimate | None]
_Pair: TypeAlias = tuple[Observations, Observations]


def resampled_difference(
    statistic: Statistic, before: Observations, after: Observations, level: float
) -> Estimate:
    """Estimate after minus before. The interval allows for any answers of the undecided rows."""
    statuses = enumerate(zip(before.statuses, after.statuses, strict=True))
    decided = [position for position, both in statuses if both == ("decided", "decided")]
    complete, n = (take(before, decided), take(after, decided)), len(decided)
    value = _change(statistic, complete) if decided else None
    if value is None:
        why = "The pairs that are decided on both sides do not define it."
        return Estimate(value=None, low=None, high=None, n=n, method=_METHOD, note=why)
    own = [statistic(side) for side in complete]
    used = min(n, max(each.n for each in own if each))  # a metric may use only the labelled rows
    found = Estimate(value=value, low=None, high=None, n=used, method=_METHOD)
    pairs = [complete]
    if gaps := len(before.statuses) - n:
        filled = product([*extremes(before)] or [before], [*extremes(after)] or [after])
        changes = [(c, pair) for pair in filled if (c := _change(statistic, pair)) is not None]
        changes = sorted(changes, key=lambda each: each[0]) or [(value, complete)]
        pairs += [changes[0][1], changes[-1][1]]
        note = (
            f"{gaps:,} of {n + gaps:,} pairs lack an answer on one side or both; "
            "the interval allows for any that they could have had."
        )
        found = attrs.evolve(found, worst=changes[0][0], best=changes[-1][0], note=note)
    limits = [_limits(statistic, pair, level, falls=value < 0) for pair in pairs]
    if not all(limits):
        return attrs.evolve(found, note="Too few independent rows define it to give an interval.")
    ends = [value, *(end for each in limits for end in each)]
    found = attrs.evolve(found, low=min(ends), high=max(ends))
    # A metric may leave out decided rows too, as AUPRC does those without a score.
    old, new = map(_range, own)
    down, up = min(new) - max(old) - value, max(new) - min(old) - value
    if not (down or up):
        return found
    return attrs.evolve(
        found,
        low=min(ends) + down,
        high=max(ends) + up,
        worst=(value if found.worst is None else found.worst) + down,
        best=(value if found.best is None else found.best) + up,
        note=f"{found.note} The interval allows for decided rows that it leaves out.".strip(),
    )


def _range(found: Estimate | None) -> list[float]:
    values = (found.value, found.worst, found.best) if found else ()
    return [each for each in values if each is not None]


def _change(statistic: Statistic, pair: _Pair) -> float | None:
    old, new = (found and found.value for found in map(statistic, pair))
    return new - old if old is not None and new is not None and math.isfinite(new - old) else None


def _limits(statistic: Statistic, pair: _Pair, level: float, falls: bool) -> Sequence[float]:
    """Return Student's limits from the bootstrap's standard error, or none."""
    members: dict[int, list[int]] = {}
    for position, group in enumerate(pair[0].groups):
        members.setdefault(group, []).append(position)
    if len(members) < _FEWEST_GROUPS:
        return ()
    rows, padded = len(pair[0].statuses), _padded(pair, falls)
    groups = [*members.values(), *([extra] for extra in range(rows, len(padded[0].statuses)))]

    def change_on(drawn: Sequence[list[int]]) -> float | None:
        positions = [position for group in drawn for position in group]
        # A group that is drawn twice counts as two.
        numbers = [number for number, group in enumerate(drawn) for _ in group]
        old, new = (attrs.evolve(take(side, positions), groups=numbers) for side in padded)
        return _change(statistic, (old, new))

    random, resamples = Random(0), sorted([*_RESAMPLES, _ROW_BUDGET // rows])[1]
    drawn = (change_on(random.choices(groups, k=len(groups))) for _ in range(resamples))
    changes, centre = [each for each in drawn if each is not None], change_on(groups)
    if centre is None or 2 * len(changes) < resamples:
        return ()
    error = stdev(changes) * math.sqrt(len(members) / (len(members) - 1))
    reach = _t_critical(min(len(members), len(changes)) - 1, level) * error
    return centre - reach, centre + reach


def _padded(pair: _Pair, falls: bool) -> _Pair:
    """Add one gained and one lost pair for each label, for the changes that a sample can miss.

    Without them, two versions that agree on a few rows would be shown to be exactly equal. Their
    order follows whether the metric `falls`, so that swapping the sides mirrors the interval.
    """
    rows = len(pair[0].statuses)
    last = {label: position for position, label in enumerate(pair[0].labels)}
    if pair[0].criterion.scale and (rated := [float(x) for x in last if x is not None]):
        last = {end: last[end] for end in (min(rated), max(rated))}  # ratings may all differ
    copied = list(last.values())
    count = len(copied)
    sides = []
    for side, swap in zip(pair, (falls, not falls), strict=True):
        longer = take(side, [*range(rows), *copied])
        blank = attrs.evolve(
            longer,
            statuses=[*side.statuses, *["unknown"] * count],
            measures={name: [*each, *[math.nan] * count] for name, each in side.measures.items()},
        )
        right, wrong, *_ = extremes(blank)
        first, second = (wrong, right) if swap else (right, wrong)
        sides.append(_joined(first, take(second, range(rows, rows + count))))
    return sides[0], sides[1]


def _joined(first: Observations, second: Observations) -> Observations:
    columns = {
        name: [*column, *getattr(second, name)]
        for name, column in attrs.asdict(first, recurse=False).items()
        if isinstance(column, list)
    }
    measures = {name: [*column, *second.measures[name]] for name, column in first.measures.items()}
    return attrs.evolve(first, **columns, measures=measures)


def _t_critical(freedom: int, level: float) -> float:
    """Approximate Student's quantile by Fisher's expansion, within 1% at 95% from 4 degrees."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
