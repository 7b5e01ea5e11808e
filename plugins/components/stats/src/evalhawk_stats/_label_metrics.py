"""The metric components that compare a judge with labels."""

from functools import partial
from statistics import fmean

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, MetricInfo, Observations

from ._caveats import small_class_notes, with_caveats
from ._changes import change_against_labels, change_by_verdict
from ._clusters import Flags, among
from ._columns import Columns
from ._confusion import NEED_BOTH_CLASSES, ONE_CLASS, mcc, retrieval, share, tabulate
from ._macro import macro
from ._proportion import undefined
from ._quantiles import LEVEL
from ._ranking import AUPRC_METHOD, AUROC_METHOD, auprc, auprc_bounds, auroc, auroc_bounds, rank
from ._reweighting import reweighted
from ._sample import graded_columns
from ._threshold_noise import noise_of_change, own_noise, widened

_NONE_DECIDED = "No labelled row was decided."

_of_judge = partial(MetricInfo, better="higher", against_labels=True, reweights=True)
_yes_no = partial(_of_judge, criteria=("yes-no",))
_classes = partial(_of_judge, criteria=("classes",))
_TABLE = {
    "accuracy": _of_judge(title="Accuracy", unit="share", headline=50, ranks=20, usual=True),
    "precision": _yes_no(title="Precision", unit="share"),
    "recall": _yes_no(title="Recall", unit="share", headline=20),
    "f1": _yes_no(title="F1", headline=10, ranks=10),
    "fpr": _yes_no(title="False positive rate", unit="share", better="lower", headline=30),
    "fnr": _yes_no(title="False negative rate", unit="share", better="lower"),
    "mcc": _yes_no(title="MCC"),
}
_AVERAGES = {
    "macro_precision": _classes(title="Macro precision", unit="share"),
    "macro_recall": _classes(title="Macro recall", unit="share"),
    "macro_f1": _classes(title="Macro F1", headline=60),
    "micro_precision": _classes(title="Micro precision", unit="share"),
    "micro_recall": _classes(title="Micro recall", unit="share"),
    "micro_f1": _classes(title="Micro F1"),
}


class Confusion:
    """Accuracy, precision, recall and their kin, over the decided, labelled rows."""

    def describe(self) -> dict[str, MetricInfo]:
        return _TABLE | _AVERAGES

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate | None:
        name = "accuracy" if name.startswith("micro_") else name
        if name in _TABLE:
            found = change_against_labels(before, after, name, level, self.measure)
            noise = noise_of_change(own_noise(before, name, level), own_noise(after, name, level))
            return widened(found, noise, -1.0)
        return change_by_verdict(before, after, name, level, self.measure)

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns, classes = graded_columns(observations), observations.criterion.classes
        if not columns.labelled.any():
            return {}
        anytime = observations.stopped_on_width
        estimates = _by_class(columns, classes, anytime) if classes else yes_or_no(columns, anytime)
        estimates = {
            name: widened(found, own_noise(observations, name, LEVEL))
            for name, found in reweighted(estimates, observations).items()
        }
        return with_caveats(estimates, observations)


class Ranking:
    """AUROC and AUPRC, over the labelled rows that have scores."""

    def describe(self) -> dict[str, MetricInfo]:
        return {"auroc": _yes_no(title="AUROC", headline=40), "auprc": _yes_no(title="AUPRC")}

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate | None:
        change = change_against_labels if name == "auroc" else change_by_verdict
        return change(before, after, name, level, self.measure)

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns = graded_columns(observations)
        if observations.criterion.classes or not columns.labelled.any():
            return {}
        return with_caveats(reweighted(_areas(columns), observations), observations)


def yes_or_no(columns: Columns, anytime: bool) -> dict[str, Estimate]:
    """Estimate the statistics of the two-by-two table, every labelled row counting equally."""
    rows = columns.decided & columns.labelled
    labels, decisions = columns.labels[rows] == 1, columns.decisions[rows] == 1
    groups = among(columns.groups, rows)
    estimates = {
        "accuracy": share(
            labels == decisions, np.ones_like(labels), groups, _NONE_DECIDED, anytime
        ),
        **retrieval(labels, decisions, groups, "positive", anytime),
        "fpr": share(decisions, ~labels, groups, "No decided row is labelled negative.", anytime),
        "fnr": share(~decisions, labels, groups, "No decided row is labelled positive.", anytime),
        "mcc": mcc(labels, decisions, groups),
    }
    if len(labels) and (labels.all() or not labels.any()):
        for name in NEED_BOTH_CLASSES:
            estimates[name] = undefined(estimates[name].method, ONE_CLASS, len(labels))
    undecided = columns.labels[columns.labelled & ~columns.decided]
    return _with_extremes(estimates, labels, decisions, undecided == 1)


def _with_extremes(
    estimates: dict[str, Estimate], labels: Flags, decisions: Flags, undecided_labels: Flags
) -> dict[str, Estimate]:
    if len(undecided_labels) == 0:
        return estimates
    positives = int(np.count_nonzero(undecided_labels))
    table, negatives = tabulate(labels, decisions), len(undecided_labels) - positives
    worst = table.with_undecided(positives, negatives, right=False).values()
    best = table.with_undecided(positives, negatives, right=True).values()
    return {
        name: evolve(estimate, worst=worst[name], best=best[name])
        for name, estimate in estimates.items()
    }


def _by_class(columns: Columns, classes: tuple[str, ...], anytime: bool) -> dict[str, Estimate]:
    rows = columns.decided & columns.labelled
    labels, decisions = columns.labels[rows], columns.decisions[rows]
    groups = among(columns.groups, rows)
    undecided = columns.labels[columns.labelled & ~columns.decided]
    right = labels == decisions
    accuracy = share(right, np.ones_like(right), groups, _NONE_DECIDED, anytime)
    if len(undecided):
        hits, total = int(np.count_nonzero(right)), len(right) + len(undecided)
        accuracy = evolve(accuracy, worst=hits / total, best=(hits + len(undecided)) / total)
    each: dict[str, dict[str, Estimate]] = {}
    for code, name in enumerate(classes):
        labelled, judged = labels == code, decisions == code
        found = retrieval(labelled, judged, groups, repr(name), anytime)
        each[name] = _with_extremes(found, labelled, judged, undecided == code)
    estimates = {"accuracy": accuracy}
    statistics = ("precision", "recall", "f1")
    for statistic in statistics:
        estimates[f"macro_{statistic}"] = evolve(
            macro(statistic, labels, decisions, len(classes), groups),
            worst=_mean_of_defined([found[statistic].worst for found in each.values()]),
            best=_mean_of_defined([found[statistic].best for found in each.values()]),
        )
    # With one label and one decision a row, every micro average is the accuracy.
    estimates |= {f"micro_{statistic}": accuracy for statistic in statistics}
    for name, found in each.items():
        estimates |= {f"{statistic}[{name}]": found[statistic] for statistic in statistics}
    return estimates


def _mean_of_defined(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _areas(columns: Columns) -> dict[str, Estimate]:
    positive, negative = columns.labels == 1, columns.labels == 0
    ranked = rank(
        columns.scores, positive & columns.scored, negative & columns.scored, columns.groups
    )
    n1, n0 = len(ranked.positives), len(ranked.negatives)
    if not columns.scored.any():
        return _no_areas("The judge gave no scores.", 0)
    if n1 and n0:
        roc, pr = auroc(ranked), auprc(ranked)
    else:
        roc, pr = _no_areas("It needs scored rows of both classes.", n1 + n0).values()
    if roc.value is not None:
        notes = []
        if (decided := int(np.count_nonzero(columns.decided & columns.labelled))) > n1 + n0:
            notes.append(
                f"Only {n1 + n0} of {decided} decided, labelled rows have scores; "
                "the rest are left out."
            )
        notes += small_class_notes(min(n1, n0), "rows")
        ends = {*ranked.positives[[0, -1]].tolist(), *ranked.negatives[[0, -1]].tolist()}
        if len(ends) == 1:
            notes.append("Every score is the same, so the scores rank nothing.")
        roc, pr = (evolve(estimate, note=" ".join(notes)) for estimate in (roc, pr))
    unscored = int(np.count_nonzero(positive)) - n1, int(np.count_nonzero(negative)) - n0
    if any(unscored) and positive.any() and negative.any():
        worst, best = auroc_bounds(ranked, roc.value, *unscored)
        roc = evolve(roc, worst=worst, best=best)
        worst, best = auprc_bounds(ranked, *unscored)
        pr = evolve(pr, worst=worst, best=best)
    return {"auroc": roc, "auprc": pr}


def _no_areas(why: str, n: int) -> dict[str, Estimate]:
    return {"auroc": undefined(AUROC_METHOD, why, n), "auprc": undefined(AUPRC_METHOD, why, n)}
