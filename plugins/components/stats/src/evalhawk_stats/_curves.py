"""Points of the ROC and precision-recall curves."""

import numpy as np
from attrs import frozen

from evalhawk_kernel import InputError, Observations

from ._sample import graded_columns, sample_of


@frozen(kw_only=True)
class CurvePoint:
    """What flagging every score of at least `threshold` gives."""

    threshold: float
    recall: float
    fpr: float
    precision: float


def curve_points(observations: Observations, *, most: int = 200) -> list[CurvePoint]:
    """Return at most `most` points by falling threshold, over the rows behind `auroc`.

    There are none unless scored rows of both classes exist.
    """
    if most < 2:
        raise InputError(f"`most` is {most!r}. A curve needs two points or more.")
    columns, sample = graded_columns(observations), sample_of(observations)
    rows = columns.scored & columns.labelled
    labels = columns.labels[rows]
    if observations.criterion.classes or len(np.unique(labels)) < 2:
        return []
    negated, places = np.unique(-columns.scores[rows], return_inverse=True)
    tp, fp = (np.bincount(places, sample.weights_of(rows) * (labels == c)).cumsum() for c in (1, 0))
    thresholds, recall, fpr = 0.0 - negated, tp / tp[-1], fp / fp[-1]
    kept = np.arange(len(thresholds))
    if len(kept) > most:
        travelled = recall + fpr  # even steps along the curve keep a rare class's detail
        kept = np.unique(np.searchsorted(travelled, np.linspace(travelled[0], 2.0, most)))
    points = np.stack([thresholds, recall, fpr, tp / (tp + fp)], 1)[kept].tolist()
    return [CurvePoint(threshold=t, recall=r, fpr=f, precision=p) for t, r, f, p in points]
