"""How often the intervals under `--at-fpr` hold the recall at that rate, and the gap in it.

Run `PYTHONPATH=tests python tests/studies/at_fpr.py [SAMPLES]`.
"""

import sys

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from evalhawk.internal import Threshold
from support.coverage import clustered, correlated, independent
from support.observations import build, observe

# The rate, the negatives and positives in each half, the rows in a group, and the step of scores.
CELLS = {
    "the fewest negatives allowed": (0.02, 250, 100, 1, 0),
    "many positives": (0.02, 250, 600, 1, 0),
    "many negatives": (0.02, 1000, 100, 1, 0),
    "a looser rate": (0.1, 100, 100, 1, 0),
    "groups of four": (0.02, 400, 200, 4, 0),
    "tied scores": (0.02, 400, 200, 1, 0.25),
}
BOLD, SHY = (2.0, 1.0), (3.0, 4.0)  # the classes' separation, and the logit that scores 0.5


def true_recall(guard, fpr, step):
    cut = ndtri(1 - fpr)
    return ndtr(guard[0] - (np.ceil(cut / step) * step if step else cut))


def study(cell, samples, seed=0):
    """Return the coverage of one guard's recall, of the gap, and of recall without the noise."""
    fpr, negatives, positives, size, step = CELLS[cell]
    labels = np.tile(np.repeat([False, True], [negatives, positives]), 2)
    held_out = np.repeat([False, True], negatives + positives).tolist()
    groups = clustered(len(labels) // size, [size]) if size > 1 else independent(len(labels))
    rng, picker, confusion = (
        np.random.default_rng(seed),
        build("recall-at-fpr", fpr),
        build("confusion"),
    )

    def read(guard, shared):
        logits = guard[0] * labels + (shared + correlated(rng, groups, 0.5)) / 2**0.5
        scores = ndtr((np.floor(logits / step) * step if step else logits) - guard[1])
        columns = {"held_out": held_out, "designs": [None] * len(labels)}
        rows = observe([True] * len(labels), labels.tolist(), scores, groups, **columns)
        value = picker.measure(rows)["threshold_at_fpr"].value
        rows = attrs.evolve(rows, decisions=(scores >= value).tolist(), threshold=value)
        return Threshold(value, fpr, is_picked=True).scoring(rows)

    truths, held = [true_recall(guard, fpr, step) for guard in (BOLD, SHY)], []
    for _ in range(samples):
        shared = correlated(rng, groups, 0.5)
        bold, shy = read(BOLD, shared), read(SHY, shared)
        found = [
            (confusion.measure(bold)["recall"], truths[0]),
            (confusion.compare(bold, shy, "recall", 0.95), truths[1] - truths[0]),
            (confusion.measure(attrs.evolve(bold, picked_on=None))["recall"], truths[0]),
        ]
        held.append([each.low <= truth <= each.high for each, truth in found])
    return np.mean(held, axis=0).tolist()


if __name__ == "__main__":
    for name in CELLS:
        print(name, *(f"{x:.3f}" for x in study(name, int([*sys.argv, 500][1]))), flush=True)
