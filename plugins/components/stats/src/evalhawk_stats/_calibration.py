"""How well scores serve as probabilities: the Brier score, calibration error and its table."""

from math import pi, sqrt

import numpy as np
from attrs import evolve, frozen

from evalhawk_kernel import Estimate, InputError, Observations

from ._caveats import with_caveats
from ._clusters import Codes, Flags, Floats, Groups, among, inflation, method_name, sum_of_squares
from ._columns import columns_of
from ._limits import Limits, clipped, jeffreys, outer
from ._proportion import proportion
from ._quantiles import Z
from ._sample import sample_of

_BINS = 10


@frozen(kw_only=True)
class CalibrationBin:
    """The labelled rows whose scores lie from `low` up to `high`."""

    low: float
    high: float
    rows: int
    mean_score: float
    observed: Estimate  # the share labelled positive


def calibration_table(observations: Observations, *, bins: int = _BINS) -> list[CalibrationBin]:
    """Set scores against labels in bins of equal width. Empty bins are left out."""
    if bins < 1:
        raise InputError(f"`bins` is {bins!r}. Give one or more.")
    if observations.criterion.classes or observations.criterion.scale:
        return []
    columns, sample = columns_of(observations), sample_of(observations)
    scored = sample.rows & columns.scored
    places = _places(np.where(scored, columns.scores, 0.0), bins)
    table = []
    for place in np.unique(places[scored]).tolist():
        rows = scored & (places == place)
        labels, weights = columns.labels[rows] == 1, sample.weights_of(rows)
        groups = among(columns.groups, rows)
        observed = proportion(labels, groups)
        if np.ptp(weights):  # the threshold cuts this bin
            value, n = _weighted(labels.astype(np.float64), weights, groups)
            low, high = outer((value, value), jeffreys(value * n, n))
            observed = evolve(observed, value=value, low=low, high=high, method="weighted-jeffreys")
        table.append(
            CalibrationBin(
                low=place / bins,
                high=(place + 1) / bins,
                rows=len(labels),
                mean_score=float(np.average(columns.scores[rows], weights=weights)),
                observed=with_caveats({"": observed}, observations)[""],
            )
        )
    return table


def _places(scores: Floats, bins: int) -> Codes:
    return np.searchsorted(np.arange(1, bins) / bins, scores, "right")


def _weighted(values: Floats, weights: Floats, groups: Groups) -> tuple[float, float]:
    """Return a weighted mean, and the number of equal, independent rows that it is worth."""
    value = float(np.average(values, weights=weights))
    n = float(weights.sum()) ** 2 / sum_of_squares(weights)
    if groups is not None:
        n /= inflation(weights * (values - value), groups, (values > value, values < value))
    return value, n


def calibration_error(scores: Floats, labels: Flags, weights: Floats, groups: Groups) -> Estimate:
    """Estimate the mean, over rows, of the gap between their bin's score and its labels."""
    places = np.unique(_places(scores, _BINS), return_inverse=True)[1]
    weights = weights / weights.sum()
    gaps = np.bincount(places, weights * (labels - scores))
    value = float(np.abs(gaps).sum())
    sizes = np.bincount(places)
    rates = (np.bincount(places, labels) + 1) / (sizes + 2)
    noise = np.bincount(places, weights**2) * rates * (1 - rates)
    shares = np.bincount(places, weights)
    between = sum_of_squares(weights * ((np.abs(gaps) / shares)[places] - value))
    divisor = 1.0
    if groups is not None:
        effects = weights * (np.sign(gaps)[places] * (labels - scores) - value)
        divisor = inflation(effects, groups, (labels, ~labels))
    reach = Z * sqrt((float(noise.sum()) + between) * divisor)
    # Noise inflates every bin's absolute gap, so the lower limit is moved down by that bias.
    bias = sqrt(2 / pi * divisor) * float(np.sqrt(noise).sum())
    limits: Limits = clipped((value - bias - reach, value + reach), 0.0, 1.0)
    method = method_name("binned-normal", groups)
    return Estimate(value=value, low=limits[0], high=limits[1], n=len(scores), method=method)
