"""The `palace` metric: each label's first class against the rest, and averages across labels."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

import attrs

from evalhawk_kernel import Catalogue, Criterion, Estimate, Metric, MetricInfo, Observations, Status
from evalhawk_sdk.internal.measuring.observations import one_against_rest

_STATISTICS = ("precision", "recall", "f1", "fpr", "fnr")
_MACRO = "mean-of-limits"


class LabelMetrics:
    """Recasts the rows as yes/no questions, and has the `confusion` metric measure those."""

    def __init__(self, *, catalogue: Catalogue) -> None:
        self._confusion: Metric = catalogue.build("metric", "evalhawk-stats/confusion")

    def describe(self) -> dict[str, MetricInfo]:
        """Describe the two averages that the usual metrics lack."""
        return {
            f"{average}_{name}": MetricInfo(
                title=f"{average.capitalize()} {name.upper()}",
                better="lower",
                unit="share",
                criteria=(),  # they are measured across criteria only
                against_labels=True,
            )
            for average in ("macro", "micro")
            for name in ("fpr", "fnr")
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        if not (classes := observations.criterion.classes):
            return {}  # the usual metrics already say it all
        binary = _first_against_rest(observations)
        if not (found := self._confusion.measure(binary)):
            return {}
        cells = Counter(zip(binary.decisions, binary.labels, strict=True))
        note = (
            f"'{classes[0]}' is positive: tp {cells[True, True]}, fp {cells[True, False]}, "
            f"tn {cells[False, False]}, fn {cells[False, True]}."
        )
        estimates = {name: found[name] for name in _STATISTICS}
        estimates["f1"] = attrs.evolve(found["f1"], note=f"{note} {found['f1'].note}".strip())
        return estimates

    def measure_across(self, labels: Sequence[Observations], /) -> dict[str, Estimate]:
        """Measure one judge's criteria together. Their rows must be aligned."""
        labelled = [each for each in labels if any(truth is not None for truth in each.labels)]
        if len(labelled) < 2:
            return {}
        binary = [_first_against_rest(each) for each in labelled]
        apart = [self._confusion.measure(each) for each in binary]
        pooled = self._confusion.measure(_pooled(binary))
        return {
            "accuracy": self._confusion.measure(_all_match(labelled))["accuracy"],
            **{f"macro_{name}": _macro([each[name] for each in apart]) for name in _STATISTICS},
            **{f"micro_{name}": pooled[name] for name in _STATISTICS},
        }


def _first_against_rest(label: Observations) -> Observations:
    classes = label.criterion.classes
    return one_against_rest(label, classes[0]) if classes else label


def _pooled(labels: Sequence[Observations]) -> Observations:
    """Stack the labels. A task's rows share its group, so intervals allow for their dependence."""
    columns = ("statuses", "decisions", "scores", "labels", "groups")
    stacked: Mapping[str, list] = {
        name: [cell for each in labels for cell in getattr(each, name)] for name in columns
    }
    designs = [design for each in labels for design in each.designs]
    return attrs.evolve(labels[0], **stacked, designs=designs, held_out=(), measures={})


def _all_match(labels: Sequence[Observations]) -> Observations:
    """A task is right when all its labels are, wrong when any is, and else undecided."""
    statuses: list[Status] = []
    decisions: list[bool | None] = []
    truths: list[bool | None] = []
    for row in range(len(labels[0].statuses)):
        known = [each for each in labels if each.labels[row] is not None]
        decided = [each for each in known if each.decisions[row] is not None]
        wrong = any(each.decisions[row] != each.labels[row] for each in decided)
        settled = wrong or len(decided) == len(known)
        statuses.append("decided" if settled else "error")
        decisions.append(not wrong if settled else None)
        truths.append(True if known else None)
    return attrs.evolve(
        labels[0],
        criterion=Criterion("all-labels"),
        statuses=statuses,
        decisions=decisions,
        labels=truths,
        scores=[math.nan] * len(truths),
        measures={},
    )


def _macro(estimates: Sequence[Estimate]) -> Estimate:
    """Average values and limits alike, as if the labels' errors were perfectly correlated."""
    defined = [each for each in estimates if each.value is not None]
    if not defined:
        note = "No label defines it."
        return Estimate(value=None, low=None, high=None, n=0, method=_MACRO, note=note)

    def mean(field: str, among: Sequence[Estimate] = defined) -> float | None:
        cells = (getattr(each, field) for each in among)
        found = [e.value if c is None else c for e, c in zip(among, cells, strict=True)]
        present = [each for each in found if each is not None]
        return fmean(present) if present else None

    undecided = any(each.worst is not None or each.best is not None for each in estimates)
    partly = f"Only {len(defined)} of {len(estimates)} labels define it."
    return Estimate(
        value=mean("value"),
        low=mean("low"),
        high=mean("high"),
        n=max(each.n for each in defined),
        method=_MACRO,
        worst=mean("worst", estimates) if undecided else None,
        best=mean("best", estimates) if undecided else None,
        note=partly if len(defined) < len(estimates) else "",
    )
