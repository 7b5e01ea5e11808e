"""Ratings on a scale, such as 1 to 5: their mean, its correction, and agreement with labels."""

from functools import partial
from math import atanh, inf, sqrt, tanh

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.labelling import allowing_for_open

from ._caveats import noting_stop, with_caveats
from ._changes import MOSTLY_PAIRED, bounded, change_of_shares, corrected_apart
from ._clusters import Flags, Floats, Groups, among, inflation, method_name
from ._columns import columns_of, ratings
from ._confusion import share
from ._designs import drawn, is_census, untuned
from ._graded import METHOD, powered_mean
from ._limits import Limits, outer
from ._mean import mean
from ._paired import Difference
from ._proportion import noted, undefined
from ._quantiles import LEVEL, t_critical

_info = partial(MetricInfo, criteria=("scale",))
_MOST_POINTS = 11  # of the grid that pads a table; finer scales get this many
_FEWEST_TO_COMPARE = 5
_UNSEEN = 4.0  # added to each side's sum of squared effects


class Ratings:
    """The judge's mean rating, and the mean that labellers would give."""

    def describe(self) -> dict[str, MetricInfo]:
        return {
            "corrected_mean": _info(title="Corrected mean", better="criterion", headline=70),
            "mean": _info(title="Uncorrected mean", better="criterion", headline=80, usual=True),
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        if not observations.criterion.scale:
            return {}
        judged, labels = _shares(observations)
        found = _mean(judged, observations)
        if found.n < len(judged):
            ends = [float(np.nan_to_num(judged, nan=end).mean()) for end in (0, 1)]
            worst, best = ends[::-1] if observations.criterion.good is False else ends
            found = evolve(found, worst=worst, best=best)
        estimates = {"mean": _on_scale(found, observations)}
        if np.isfinite(labels).any():
            estimates["corrected_mean"] = _corrected(untuned(observations)[0], LEVEL)
        return noting_stop(estimates, observations)

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        if name != "mean":
            before, after = untuned(before, after)
        (old, first), (new, second) = _shares(before), _shares(after)
        groups, every = columns_of(before).groups, np.ones(len(old), np.bool_)
        if name == "mean":
            found = change_of_shares((old, 0, 1), (new, 0, 1), every, groups, level)
        elif is_census(before) and is_census(after):
            found = change_of_shares((first, 0, 1), (second, 0, 1), every, groups, level)
        else:
            rows = drawn(before, ["random"]) | drawn(after, ["random"])
            paired = np.count_nonzero(rows & np.isfinite(second - first))
            if paired < max(2, MOSTLY_PAIRED * np.count_nonzero(rows)):

                def alone(side: Observations) -> Estimate:
                    return allowing_for_open(lambda s: {"": _corrected(s, level)}, side)[""]

                return corrected_apart(before, after, alone, span=inf)

            def change(first: Floats, second: Floats, rows: Flags) -> Difference:
                changes = np.where(rows, second - first, np.nan)
                found = powered_mean(new - old, changes, groups, (-1.0, 1.0), level)
                return Difference(found.value or 0.0, found.low or 0.0, found.high or 0.0)

            method = method_name(METHOD, groups)
            found = bounded(change, (first, 0, 1), (second, 0, 1), rows, method, "a label")
        return _on_scale(found, after, change=True)


class RatingAgreement:
    """How near the judge's ratings are to the labels."""

    def describe(self) -> dict[str, MetricInfo]:
        info = partial(_info, better="higher", against_labels=True)
        return {
            "quadratic_kappa": info(title="Quadratic kappa", headline=10, ranks=10, usual=True),
            "within_one": info(title="Within one point", unit="share", headline=20),
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns, scale = columns_of(observations), observations.criterion.scale
        if not scale or not columns.labelled.any():
            return {}
        (judged, labels), span = _shares(observations), scale[1] - scale[0]
        rows = columns.decided & columns.labelled
        points = _points(observations)
        near = np.abs(judged - labels) * span <= 1 + 1e-9
        within = share(near, rows, columns.groups, "No labelled row was decided.")
        kappa = _kappa(labels[rows], judged[rows], points, among(columns.groups, rows))
        if gaps := np.count_nonzero(columns.labelled & ~rows):
            hits, asked = np.count_nonzero(near), columns.labelled
            within = evolve(within, worst=hits / asked.sum(), best=(hits + gaps) / asked.sum())
            worst, best = (
                _kappa(labels[asked], np.where(rows, judged, filler)[asked], points, None).value
                for filler in (labels < 0.5, labels)
            )
            kappa = evolve(kappa, worst=worst, best=best)
        return with_caveats({"quadratic_kappa": kappa, "within_one": within}, observations)

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate | None:
        """Combine two kappas' own limits by MOVER. Groups and undecided rows are resampled."""
        old, new = columns_of(before), columns_of(after)
        rows = old.labelled
        is_whole = np.array_equal(rows, new.labelled) and (old.decided & new.decided)[rows].all()
        if name != "quadratic_kappa" or not is_whole or old.groups is not None:
            return None
        sides = [(labels[rows], judged[rows]) for judged, labels in map(_shares, (before, after))]
        a, b = (_kappa(*side, _points(after), None, level) for side in sides)
        if a.value is None or b.value is None or a.n < _FEWEST_TO_COMPARE:
            return None
        x, y = (_linearised(*side, np.ones(a.n))[1] for side in sides)
        # The added variance keeps judges that agree on a few rows from looking exactly equal.
        correlation = x @ y / sqrt((x @ x + _UNSEEN) * (y @ y + _UNSEEN))

        def reach(first: float, second: float) -> float:
            return sqrt(first**2 + second**2 - 2 * correlation * first * second)

        (a_low, a_high), (b_low, b_high) = ((e.low or 0.0, e.high or 0.0) for e in (a, b))
        value = b.value - a.value
        low = value - reach(b.value - b_low, a_high - a.value)
        high = value + reach(b_high - b.value, a.value - a_low)
        return Estimate(value=value, low=low, high=high, n=a.n, method="paired-mover")


def _points(observations: Observations) -> int:
    least, most = observations.criterion.scale or (0, 1)
    return min(_MOST_POINTS, round(most - least) + 1) if most - least > 1 else _MOST_POINTS


def _shares(observations: Observations) -> tuple[Floats, Floats]:
    """Return the judge's ratings and the labels, moved onto 0 to 1."""
    criterion = observations.criterion
    least, most = criterion.scale or (0, 1)
    judged = ratings(observations.decisions, "rating", criterion)
    labels = ratings(observations.labels, "label", criterion)
    return (judged - least) / (most - least), (labels - least) / (most - least)


def _on_scale(found: Estimate, observations: Observations, change: bool = False) -> Estimate:
    least, most = observations.criterion.scale or (0, 1)
    moved = {
        name: (0 if change else least) + (most - least) * value
        for name in ("value", "low", "high", "worst", "best")
        if (value := getattr(found, name)) is not None
    }
    return evolve(found, **moved)


def _mean(shares: Floats, observations: Observations) -> Estimate:
    rows = np.isfinite(shares)
    if not rows.any():
        return undefined("padded-beta", "No row was decided.")
    return mean(shares[rows], among(columns_of(observations).groups, rows), graded=True)


def _corrected(observations: Observations, level: float) -> Estimate:
    judged, labels = _shares(observations)
    groups, census = columns_of(observations).groups, is_census(observations)
    rows = np.isfinite(labels) & (census | drawn(observations, ["random"]))
    if np.count_nonzero(rows) < 2:
        why = "It needs labels on a random sample. Draw one, or state it with --design random."
        return undefined(METHOD, why)
    if census and level == LEVEL:
        found = noted(_mean(labels, observations), "Every row is labelled, so this is their mean.")
    else:
        found = powered_mean(judged, np.where(rows, labels, np.nan), groups, (0.0, 1.0), level)
    if unused := np.count_nonzero(np.isfinite(labels) & ~rows):
        found = noted(found, f"Labels left out because of how they were drawn: {unused:,}.")
    return _on_scale(found, observations)


def _kappa(
    labels: Floats, judged: Floats, points: int, groups: Groups, level: float = LEVEL
) -> Estimate:
    """Take the outer limits of the table as it is, padded evenly, and padded on its diagonal."""
    n, method = len(labels), method_name("padded-fisher-z", groups)
    if n == 0 or np.ptp(np.concatenate([labels, judged])) == 0:
        why = "Every rating is the same, so agreement cannot be told from chance."
        return undefined(method, why if n else "No labelled row was decided.", n)
    value, effects = _linearised(labels, judged, np.ones(n))
    divisor = 1.0 if groups is None else inflation(effects, groups, [labels != judged])
    grid = np.linspace(0, 1, points)
    paddings = (grid[:0], grid[:0]), (np.repeat(grid, points), np.tile(grid, points)), (grid, grid)

    def limits(extra: tuple[Floats, Floats]) -> Limits:
        weights = np.concatenate([np.full(n, 1 / divisor), np.ones_like(extra[0])])
        weights[n:] *= 2 / max(1, len(extra[0]))
        centre, effects = _linearised(
            np.concatenate([labels, extra[0]]), np.concatenate([judged, extra[1]]), weights
        )
        if abs(centre) > 1 - 1e-12:
            return round(centre), round(centre)
        error = sqrt(np.average(effects**2, weights=weights) / weights.sum()) / (1 - centre**2)
        reach = t_critical(n - 2, level) * error
        return tanh(atanh(centre) - reach), tanh(atanh(centre) + reach)

    low, high = -1.0, 1.0
    if n > 2 and divisor < inf:
        low, high = outer((value, value), *map(limits, paddings))
    return Estimate(value=value, low=float(low), high=float(high), n=n, method=method)


def _linearised(labels: Floats, judged: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return quadratic-weighted kappa, and each row's first-order effect on it."""
    average = partial(np.average, weights=weights)
    h, j = average(labels), average(judged)
    chance = average(labels**2 + judged**2) - 2 * h * j
    value = round(float(1 - average((labels - judged) ** 2) / chance), 12) + 0.0  # not -2e-16
    expected = labels**2 + judged**2 - 2 * labels * j - 2 * judged * h
    effects = ((1 - value) * expected - (labels - judged) ** 2) / chance
    return value, effects - average(effects)
