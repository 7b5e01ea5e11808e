"""A judge's statistics, and their differences, from labels that were drawn by verdict.

Rows fall into cells by their verdicts. A cell's share comes from all rows, and what lies within it
from its labels. The limits are quantiles of a seeded Bayesian bootstrap of both.
"""

from collections.abc import Callable, Iterator, Sequence
from math import inf, isfinite
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from evalhawk_kernel import Estimate, Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict

from ._clusters import Codes, Flags, Floats, inflation, method_name
from ._columns import columns_of
from ._designs import crossed, drawn_strata, untuned, verdict_strata
from ._limits import Limits, outer
from ._proportion import noted, undefined
from ._quantiles import LEVEL
from ._sample import sample_of
from ._stratified import MISSED_BY_CHANCE, stratified_inflation
from ._weighted import Fill, of_decisions, of_scores

_METHOD = "reweighted-bootstrap"
OF_SCORES = ("auroc", "auprc", "brier")
_DRAWS = (300, 2000)  # the fewest and the most
_BUDGET = 400_000  # random numbers for one set of draws
_LEAN = 0.8  # of each cell's one prior row, the part that goes against the limit being sought
_STAND_INS = 20  # rows whose scores stand for a cell without labels
_UNCOVERED = (
    "Labels were drawn by verdict, and none covers a verdict that this depends on. "
    "Label some rows of every verdict."
)

_Statistics: TypeAlias = Callable[[Floats], dict[str, Floats]]


def reweighted(estimates: dict[str, Estimate], observations: Observations) -> dict[str, Estimate]:
    """Replace these unweighted estimates, when the labels were drawn by verdict."""
    if not is_by_verdict(observations):
        return estimates
    (observations,) = untuned(observations)
    if (sample := sample_of(observations)).weights is None:
        return estimates
    found = dict(estimates)
    for scores in (False, True):
        names = [n for n, e in found.items() if e.value is not None and (n in OF_SCORES) == scores]
        if names:
            cells = _cells([observations], sample.rows, scores, LEVEL)
            found |= _of_one_side({name: found[name] for name in names}, observations, cells)
    return found


def _of_one_side(
    estimates: dict[str, Estimate], side: Observations, cells: "_Cells"
) -> dict[str, Estimate]:
    def statistics(fill: Fill) -> _Statistics:
        return lambda mass: cells.statistics(mass, side, cells.rows, fill)

    values, right, wrong = (cells.values(statistics(fill)) for fill in ("out", "right", "wrong"))
    limits, found = cells.limits(statistics("out"), LEVEL), {}
    gaps = not cells.answered(side).all()
    for name, own in estimates.items():
        if name not in values:
            continue
        if (value := values[name]) is None:
            found[name] = undefined(cells.method, _UNCOVERED, own.n)
            continue
        low, high = outer(limits[name], (value, value))
        worst, best = (wrong[name], right[name]) if gaps else (None, None)
        own = evolve(own, value=value, low=low, high=high, worst=worst, best=best)
        found[name] = noted(evolve(own, method=cells.method), cells.note)
    return found


def reweighted_change(
    before: Observations, after: Observations, name: str, labelled: Flags, level: float
) -> Estimate:
    """Estimate after minus before, for two judges that share the labels of the `labelled` rows."""
    cells = _cells([before, after], labelled, name in OF_SCORES, level)
    both = cells.answered(before) & cells.answered(after)

    def change(old: Fill, new: Fill) -> _Statistics:
        def statistics(mass: Floats) -> dict[str, Floats]:
            mass = mass * both[cells.rows, None] if old == "out" else mass
            first = cells.statistics(mass, before, cells.rows, old)[name]
            return {name: cells.statistics(mass, after, cells.rows, new)[name] - first}

        return statistics

    n, value = int(np.count_nonzero(labelled & both)), cells.values(change("out", "out"))[name]
    if value is None:
        why = "The labels, which were drawn by verdict, do not define it on both sides."
        return undefined(cells.method, why, n)
    fills: list[tuple[Fill, Fill]] = [("right", "wrong"), ("wrong", "right")]
    extremes = [] if both.all() else [change(*each) for each in fills]
    limits = (cells.limits(each, level)[name] for each in (change("out", "out"), *extremes))
    low, high = outer((value, value), *limits)
    found = Estimate(value=value, low=low, high=high, n=n, method=cells.method, note=cells.note)
    if not extremes:
        return found
    ends = [end for each in extremes if (end := cells.values(each)[name]) is not None] or [value]
    return noted(
        evolve(found, worst=min(ends), best=max(ends)),
        f"{np.count_nonzero(~both):,} of {len(both):,} pairs lack an answer on one side or both; "
        "the interval allows for any that they could have had.",
    )


@frozen(kw_only=True, eq=False)
class _Cells:
    """`rows` stand for all others, in order of their cell. Most arrays have an entry for each."""

    scores: bool
    rows: Codes
    cell: Codes
    sizes: Floats  # the number of rows in each cell
    counts: Floats  # by row and label
    fallback: Floats  # the labels' shares in the row's drawn stratum; zeros if it has none
    decisions: list[Codes]  # of each side
    divisor: float  # for the labels' counts, when rows are dependent
    crowding: float  # the same for the cells' sizes
    method: str
    note: str

    @property
    def statistics(self) -> Callable[[Floats, Observations, Codes, Fill], dict[str, Floats]]:
        return of_scores if self.scores else of_decisions

    def answered(self, side: Observations) -> Flags:
        return columns_of(side).scored if self.scores else columns_of(side).decided

    def values(self, statistics: _Statistics) -> dict[str, float | None]:
        """Return each statistic, or None if a sizeable stratum without labels would move it."""
        bare = (np.bincount(self.cell, self.counts.sum(1)) == 0)[self.cell, None]
        unknown = bare & ~self.fallback.any(1, keepdims=True)
        known = np.where(bare, self.fallback, self.counts)
        unseen = self.sizes[np.unique(self.cell[unknown[:, 0]])].sum() / self.sizes.sum()
        guesses = [np.ones_like(known)]
        if unseen * self.counts.sum() > MISSED_BY_CHANCE:
            guesses += self._priors()
        mass = self._scaled(np.array([np.where(unknown, each, known) for each in guesses]), None)
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                name: float(each[0]) if isfinite(each[0]) and np.ptp(each) < 1e-9 else None
                for name, each in statistics(mass).items()
            }

    def limits(self, statistics: _Statistics, level: float) -> dict[str, Limits]:
        """Return the outer quantiles over priors that lean for and against each judge."""
        rng, tail = np.random.default_rng(0), (1 - level) / 2
        draws = sorted([*_DRAWS, _BUDGET // self.counts.size])[1]
        counted = rng.standard_gamma(self.counts / self.divisor, (draws, *self.counts.shape))
        shares = rng.standard_gamma(self.sizes / self.crowding + 0.5, (draws, len(self.sizes)))
        found: dict[str, Limits] = {}
        for prior in self._priors():
            mass = self._scaled(counted + rng.standard_gamma(prior, counted.shape), shares)
            with np.errstate(divide="ignore", invalid="ignore"):
                drawn = statistics(mass)
            for name, values in drawn.items():
                if len(values := values[np.isfinite(values)]):
                    ends = (0.0, 1.0) if self.divisor == inf else (tail, 1 - tail)
                    low, high = np.quantile(values, ends).tolist()
                    found[name] = outer((low, high), found.get(name, (low, high)))
        return found

    def _priors(self) -> Iterator[Floats]:
        classes = self.counts.shape[1]
        spread = 1 / np.bincount(self.cell)[self.cell, None]
        for decisions in self.decisions:
            right = np.maximum(decisions, 0)[:, None] == np.arange(classes)
            for lean in (_LEAN, 1 - _LEAN):
                yield spread * np.where(right, lean, (1 - lean) / (classes - 1))

    def _scaled(self, mass: Floats, shares: Floats | None) -> Floats:
        """Give each cell its share of the whole."""
        starts = np.searchsorted(self.cell, np.arange(len(self.sizes)))
        totals = np.add.reduceat(mass.sum(2), starts, 1)
        return mass * ((self.sizes if shares is None else shares) / totals)[:, self.cell, None]


def _cells(sides: Sequence[Observations], labelled: Flags, scores: bool, level: float) -> _Cells:
    columns = [columns_of(side) for side in sides]
    labels, classes = columns[0].labels[labelled], len(sides[0].criterion.classes) or 2
    strata = crossed(*(drawn_strata(side) for side in sides if "by-verdict" in side.designs))
    cell = crossed(strata, *map(verdict_strata, sides), *(each.scored for each in columns))
    sizes, seen = np.bincount(cell).astype(np.float64), np.bincount(cell, labelled)

    def tally(codes: Codes, size: int) -> Floats:
        cells = codes[labelled] * classes + labels
        return np.bincount(cells, minlength=size * classes).reshape(size, classes).astype(float)

    if scores:
        chosen = labelled.copy()
        for bare in np.flatnonzero(seen == 0):
            members = np.flatnonzero(cell == bare)
            chosen[members[:: max(1, len(members) // _STAND_INS)]] = True
        rows = np.flatnonzero(chosen)[np.argsort(cell[chosen], kind="stable")]
        counts = labelled[rows, None] * (columns[0].labels[rows, None] == np.arange(classes)) * 1.0
    else:
        rows, counts = np.unique(cell, return_index=True)[1], tally(cell, len(sizes))
    groups, divisors, crowding = columns[0].groups, [1.0], 1.0
    if groups is not None:
        common = cell == sizes.argmax()
        crowding = inflation(common - common.mean(), groups, (common, ~common), level)
        for each in columns:
            right = labelled & (each.decisions == each.labels)
            divisors.append(stratified_inflation(cell, labelled, right, groups, level))
    return _Cells(
        scores=scores,
        rows=rows,
        cell=cell[rows],
        sizes=sizes,
        counts=counts,
        fallback=tally(strata, int(strata.max()) + 1)[strata[rows]],
        decisions=[each.decisions[rows] for each in columns],
        divisor=max(divisors),
        crowding=crowding,
        method=method_name(_METHOD, groups),
        note=f"Reweighted from {len(labels):,} labels that were drawn by verdict.",
    )
