"""Points of the ROC and precision-recall curves."""

import numpy as np
from attrs import frozen

from evalhawk_kernel import InputError, Observations

from ._columns import columns_of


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
    columns = columns_of(observations)
    positives, negatives = (
        np.sort(columns.scores[columns.scored & (columns.labels == code)]) for code in (1, 0)
    )
    if observations.criterion.classes or not (len(positives) and len(negatives)):
        return []
    thresholds = np.unique(np.concatenate([positives, negatives]))[::-1]
    tp, fp = (len(side) - np.searchsorted(side, thresholds) for side in (positives, negatives))
    recall, fpr = tp / len(positives), fp / len(negatives)
    kept = np.arange(len(thresholds))
    if len(kept) > most:
        travelled = recall + fpr  # even steps along the curve keep a rare class's detail
        kept = np.unique(np.searchsorted(travelled, np.linspace(travelled[0], 2.0, most)))
    points = np.stack([thresholds, recall, fpr, tp / (tp + fp)], 1)[kept].tolist()
    return [CurvePoint(threshold=t, recall=r, fpr=f, precision=p) for t, r, f, p in points]
