"""Precision, recall and F1 averaged over classes, each class counting equally."""

from math import sqrt

import numpy as np

from evalhawk_kernel import Estimate

from ._caveats import small_class_notes
from ._clusters import Codes, Floats, Groups, inflation, method_name, sum_of_squares
from ._confusion import jaccard_to_f1
from ._limits import Limits, jeffreys, outer
from ._proportion import undefined
from ._quantiles import Z

# Each statistic is hits / (a * rows labelled so + b * rows judged so).
_WEIGHTS = {"precision": (0.0, 1.0), "recall": (1.0, 0.0), "f1": (0.5, 0.5)}


def macro(name: str, labels: Codes, decisions: Codes, classes: int, groups: Groups) -> Estimate:
    """Average the statistic over the classes that define it, and combine their limits by MOVER."""
    if len(labels) == 0:
        return undefined("mover", "No labelled row was decided.")
    right = labels == decisions
    hits, labelled, judged = (
        np.bincount(codes, minlength=classes) for codes in (labels[right], labels, decisions)
    )
    a, b = _WEIGHTS[name]
    sizes = a * labelled + b * judged
    defined = sizes > 0
    sizes[~defined] = 1
    values = hits / sizes
    # A row moves the statistic of its label's class and, when wrong, that of its decision's too.
    by_label = (right - (a + b * right) * values[labels]) / sizes[labels]
    by_decision = (-b * values / sizes)[decisions] * ~right
    apart = sum_of_squares(by_label) + sum_of_squares(by_decision)
    contributions = np.add(by_label, by_decision, out=by_label)
    divisor = 1.0
    trials = sizes
    if name == "f1":
        trials = labelled + judged - hits
        divisor = sum_of_squares(contributions) / apart if apart else 2.0  # 2 is the most it can be
    limits = _mover(name, hits[defined] / divisor, trials[defined] / divisor, values[defined])
    if groups is not None:
        members = decisions if name == "precision" else labels
        outcomes = (
            (members == code) & rows for code in np.flatnonzero(defined) for rows in (right, ~right)
        )
        divisor *= inflation(contributions, groups, outcomes)
        widened = _mover(name, hits[defined] / divisor, trials[defined] / divisor, values[defined])
        limits = outer(limits, widened)
    notes = []
    if not defined.all():
        notes.append(f"Only {defined.sum()} of {classes} classes define it.")
    notes += small_class_notes(int(labelled[defined].min()), "labels")
    return Estimate(
        value=float(values[defined].mean()),
        low=limits[0],
        high=limits[1],
        n=len(labels),
        method=method_name("mover", groups),
        note=" ".join(notes),
    )


def _mover(name: str, hits: Floats, trials: Floats, values: Floats) -> Limits:
    if not trials.any():
        return 0.0, 1.0
    below = above = variance = 0.0
    for count, n, value in zip(hits.tolist(), trials.tolist(), values.tolist(), strict=True):
        low, high = jeffreys(count, n)
        share, slope = count / n, 1.0
        if name == "f1":
            low, high, slope = jaccard_to_f1(low), jaccard_to_f1(high), 2 / (1 + share) ** 2
        below += (value - low) ** 2
        above += (high - value) ** 2
        variance += slope**2 * share * (1 - share) / max(1, n - 1)
    # Over many small classes the mean is close to normal, and MOVER alone is too narrow.
    down, up = (sqrt(max(side, Z**2 * variance)) / len(values) for side in (below, above))
    mean = float(values.mean())
    return max(0.0, mean - down), min(1.0, mean + up)
