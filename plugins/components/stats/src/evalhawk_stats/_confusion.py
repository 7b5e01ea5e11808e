"""Statistics of a two-by-two table of decisions against labels."""

from math import atanh, sqrt, tanh
from typing import NamedTuple

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate

from ._clusters import Flags, Floats, Groups, among, inflation, method_name
from ._limits import Limits, outer
from ._proportion import proportion, undefined
from ._quantiles import Z

_REVERSED = (
    "The verdicts go against the labels more than chance would. Check that True means the same "
    "to the judge and in the labels."
)
# With one class, precision is 1 or 0 whatever the judge does, and F1 inherits that.
NEED_BOTH_CLASSES = ("precision", "f1")
ONE_CLASS = "The labels are all of one class, and it needs both."


class Table(NamedTuple):
    """Cell counts, in the order of the code 2 * label + decision."""

    tn: float
    fp: float
    fn: float
    tp: float

    def with_undecided(self, positives: int, negatives: int, *, right: bool) -> "Table":
        """Return the table had the judge got all these further rows right, or all wrong."""
        if right:
            return self._replace(tp=self.tp + positives, tn=self.tn + negatives)
        return self._replace(fn=self.fn + positives, fp=self.fp + negatives)

    def values(self) -> dict[str, float | None]:
        """Return each statistic, or None where the table does not define it."""
        tn, fp, fn, tp = self
        fractions = {
            "accuracy": (tp + tn, tp + tn + fp + fn),
            "precision": (tp, tp + fp),
            "recall": (tp, tp + fn),
            "f1": (2 * tp, 2 * tp + fp + fn),
            "fpr": (fp, fp + tn),
            "fnr": (fn, fn + tp),
            "mcc": (tp * tn - fp * fn, sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        }
        if not (tp + fn and tn + fp):
            fractions |= dict.fromkeys(NEED_BOTH_CLASSES, (0, 0))
        return {
            name: max(-1.0, min(1.0, above / below)) if below else None
            for name, (above, below) in fractions.items()
        }


def tabulate(labels: Flags, decisions: Flags) -> Table:
    """Count the four cells."""
    tp, positives, flagged = (
        int(np.count_nonzero(rows)) for rows in (labels & decisions, labels, decisions)
    )
    return Table(len(labels) - positives - flagged + tp, flagged - tp, positives - tp, tp)


def share(
    hits: Flags, rows: Flags, groups: Groups, why_undefined: str, anytime: bool = False
) -> Estimate:
    """Estimate the share of hits among the chosen rows."""
    if not rows.any():
        return undefined("jeffreys", why_undefined)
    return proportion(hits[rows], among(groups, rows), anytime)


def retrieval(
    labels: Flags, decisions: Flags, groups: Groups, name: str, anytime: bool
) -> dict[str, Estimate]:
    """Estimate precision, recall and F1 for the class called `name`."""
    neither = f"No decided row was labelled or judged {name}."
    overlap = share(labels & decisions, labels | decisions, groups, neither, anytime)
    value, low, high = (
        None if j is None else jaccard_to_f1(j) for j in (overlap.value, overlap.low, overlap.high)
    )
    return {
        "precision": share(
            labels, decisions, groups, f"No labelled row was judged {name}.", anytime
        ),
        "recall": share(decisions, labels, groups, f"No decided row is labelled {name}.", anytime),
        "f1": evolve(overlap, value=value, low=low, high=high),
    }


def jaccard_to_f1(overlap: float) -> float:
    """Map TP / (TP + FP + FN), which is a proportion, to F1, which is not."""
    return 2 * overlap / (1 + overlap)


def mcc(labels: Flags, decisions: Flags, groups: Groups) -> Estimate:
    """Estimate Matthews' correlation, by the delta method on Fisher's scale."""
    table, n = tabulate(labels, decisions), len(labels)
    value = table.values()["mcc"]
    if value is None:
        return undefined("fisher-z", "It needs both classes among the labels and the verdicts.", n)
    limits = outer((value, value), _mcc_limits(table))
    if groups is not None:
        cells = 2 * labels.astype(np.int8) + decisions
        outcomes = (labels, ~labels, labels == decisions, labels != decisions)
        divisor = inflation(_mcc_gradient(table)[cells], groups, outcomes)
        limits = outer(limits, _mcc_limits(Table(*(count / divisor for count in table))))
    method = method_name("fisher-z", groups)
    note = _REVERSED if limits[1] < 0 else ""
    return Estimate(value=value, low=limits[0], high=limits[1], n=n, method=method, note=note)


def _mcc_limits(table: Table) -> Limits:
    if sum(table) == 0:
        return -1.0, 1.0
    # Smoothing alone pulls a good judge's upper limit too low; raw counts alone can give no width.
    low, high = outer(_fisher_limits(table), _fisher_limits(Table(*(n + 0.5 for n in table))))
    # With few errors the upper limit moves in steps, so it also allows for half an error less.
    kept = max(0.0, 1 - 0.5 / ((table.fp + table.fn) or 1))
    fewer = table._replace(fp=table.fp * kept, fn=table.fn * kept)
    return low, max(high, _fisher_limits(fewer)[1])


def _fisher_limits(table: Table) -> Limits:
    centre = table.values()["mcc"]
    if centre is None:
        return -1.0, 1.0
    if abs(centre) > 1 - 1e-12:
        return centre, centre
    reach = Z * sqrt(float(_mcc_gradient(table) ** 2 @ np.array(table))) / (1 - centre**2)
    return tanh(atanh(centre) - reach), tanh(atanh(centre) + reach)


def _mcc_gradient(table: Table) -> Floats:
    """Return the effect on MCC of one more row in each cell."""
    tn, fp, fn, tp = table
    by_label = np.array([tn + fp, tn + fp, fn + tp, fn + tp], np.float64)
    by_decision = np.array([tn + fn, fp + tp, tn + fn, fp + tp], np.float64)
    scale = sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    margins = (tp * tn - fp * fn) * (1 / by_label + 1 / by_decision) / 2
    return (np.array([tp, -fn, -fp, tn]) - margins) / scale
