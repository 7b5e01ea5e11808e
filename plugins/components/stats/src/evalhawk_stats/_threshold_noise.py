"""Allows for a threshold that was picked from a sample of negatives, and so is itself uncertain."""

from math import ceil, floor, hypot, sqrt
from typing import TypeAlias

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, Observations
from evalhawk_sdk.internal.measuring.observations import is_tuned

from ._clusters import among, inflation
from ._columns import Columns, columns_of

Noise: TypeAlias = tuple[float, float]  # how far a figure may fall, and how far it may rise


def with_tuning_labels(observations: Observations) -> Columns:
    """Labels that tuned the judge may choose its threshold too, since they confirm nothing."""
    if not is_tuned(observations):
        return columns_of(observations)
    pairs = zip(observations.labels, observations.tuning_labels, strict=True)
    labels = [hidden if label is None else label for label, hidden in pairs]
    return columns_of(evolve(observations, labels=labels))


def recall_noise(
    rows: Observations, picked_on: Observations, threshold: float, target: float, level: float
) -> Noise:
    """Return how far held-out recall may move at the threshold that truly gives `target`."""
    own, columns = columns_of(rows), with_tuning_labels(picked_on)
    positives = own.scores[np.asarray(rows.held_out, np.bool_) & own.scored & (own.labels == 1)]
    if not len(positives):
        return 0.0, 0.0
    negatives = ~np.asarray(picked_on.held_out, np.bool_) & columns.scored & (columns.labels == 0)
    falling = np.concatenate([[np.inf], np.sort(columns.scores[negatives])[::-1], [-np.inf]])
    n, tail, steps = len(falling) - 2, (1 - level) / 2, np.arange(1, len(falling) - 1)
    # Binomial(n, target): the number of these negatives that lie above the true threshold.
    logs = np.log(np.concatenate([[1], (n - steps + 1) / steps * target / (1 - target)])).cumsum()
    chances = np.exp(logs + n * np.log1p(-target)).cumsum()
    counts = np.searchsorted(chances, [tail, 1 - tail]).astype(np.float64)
    if (groups := among(columns.groups, negatives)) is not None:
        flagged = columns.scores[negatives] >= threshold
        divisor = min(n * n, inflation(flagged - flagged.mean(), groups, [flagged], level))
        counts = n * target + (counts - n * target) * sqrt(divisor)
    fewest, most = max(0, floor(counts[0])), min(n, ceil(counts[1]))
    recall = (positives >= threshold).mean()
    down = recall - (positives > falling[fewest]).mean()
    up = (positives >= falling[most + 1]).mean() - recall
    return max(0.0, float(down)), max(0.0, float(up))


def own_noise(rows: Observations, name: str, level: float) -> Noise | None:
    """Return the noise in recall or FNR, if the rows' own threshold was picked for an FPR."""
    if name not in ("recall", "fnr") or rows.picked_on is None or rows.target_fpr is None:
        return None
    down, up = recall_noise(rows, rows.picked_on, rows.threshold, rows.target_fpr, level)
    return (down, up) if name == "recall" else (up, down)


def noise_of_change(before: Noise | None, after: Noise | None) -> Noise | None:
    if before is None and after is None:
        return None
    (old_down, old_up), (new_down, new_up) = before or (0, 0), after or (0, 0)
    return hypot(new_down, old_up), hypot(new_up, old_down)


def widened(found: Estimate, noise: Noise | None, least: float = 0.0) -> Estimate:
    """Add the threshold's noise to limits that took the threshold as given."""
    if noise is None or found.value is None or found.low is None or found.high is None:
        return found
    return evolve(
        found,
        low=max(least, found.value - hypot(found.value - found.low, noise[0])),
        high=min(1.0, found.value + hypot(found.high - found.value, noise[1])),
        method=f"{found.method}-with-threshold",
    )
