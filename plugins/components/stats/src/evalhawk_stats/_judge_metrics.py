"""The metric components that need no labels: what the judge itself said."""

import numpy as np
from attrs import evolve

from evalhawk_kernel import Criterion, Estimate, MetricInfo, Observations

from ._caveats import noting_stop
from ._changes import change_of_mean
from ._clusters import Flags, Floats, Groups, among
from ._columns import columns_of
from ._confusion import share
from ._correction import CorrectedRate
from ._designs import usable_labels
from ._label_metrics import Confusion, Ranking
from ._mean import is_amount, mean
from ._operating import PrecisionAtPrevalence, RecallAtFpr
from ._proportion import noted
from ._report_card import Agreement
from ._scales import RatingAgreement, Ratings

_UNCORRECTED = "Uncorrected: this is what the judge said, mistakes included."


class Rate:
    """The uncorrected share of decided rows on which the criterion holds, or in each class."""

    def describe(self) -> dict[str, MetricInfo]:
        return {
            "rate": MetricInfo(
                title="Uncorrected rate",
                better="criterion",
                unit="share",
                criteria=("yes-no",),
                headline=80,
                usual=True,
                reweights=True,
            )
        }

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        def holds(observations: Observations) -> Floats:
            columns = columns_of(observations)
            return np.where(columns.decided, columns.decisions, np.nan)

        return change_of_mean(before, after, holds, level)

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns, criterion = columns_of(observations), observations.criterion
        codes = {f"rate[{name}]": code for code, name in enumerate(criterion.classes)}
        correctable = not columns.labelled.all() and usable_labels(observations).rows.any()
        anytime = observations.stopped_on_width
        estimates = {}
        for name, code in (codes or {"rate": 1}).items():
            holds = columns.decisions == code
            found = share(holds, columns.decided, columns.groups, "No row was decided.", anytime)
            if correctable:
                found = noted(found, _UNCORRECTED)
            estimates[name] = _with_extremes(found, len(holds), criterion)
        return estimates


class Means:
    """The mean score, and the mean of each measure that the judge reports."""

    def describe(self) -> dict[str, MetricInfo]:
        return {
            "mean_score": MetricInfo(
                title="Mean score",
                better="criterion",
                criteria=("yes-no", "classes", "scale"),
                reweights=True,
            ),
            # Measures that a judge may report. They suit no criterion in general.
            "cost": MetricInfo(title="Cost", better="lower", unit="dollars", criteria=()),
            "latency": MetricInfo(title="Latency", better="lower", unit="seconds", criteria=()),
        }

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        measure = (_measure_names(before) | _measure_names(after)).get(name)

        def values(observations: Observations) -> Floats:
            columns = columns_of(observations)
            if measure is None:
                return np.where(columns.scored, columns.scores, np.nan)
            column = np.asarray(observations.measures.get(measure, np.nan), np.float64)
            return np.where(np.isfinite(column), column, np.full(len(columns.scores), np.nan))

        return change_of_mean(before, after, values, level, is_amount(after, measure or ""))

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns = columns_of(observations)
        estimates = {}
        if columns.scored.any():
            found = _mean_of(columns.scores, columns.scored, columns.groups)
            estimates["mean_score"] = _with_extremes(
                found, len(columns.scores), observations.criterion
            )
        for name, measure in _measure_names(observations).items():
            values = np.asarray(observations.measures[measure], np.float64)
            amount = is_amount(observations, measure)
            estimates[name] = _mean_of(values, np.isfinite(values), columns.groups, amount)
        return noting_stop(estimates, observations)


_BUILT_IN = {
    name
    for metric in (
        *(Confusion(), Ranking(), CorrectedRate(), Rate(), Means()),
        *(Agreement(), RecallAtFpr(), PrecisionAtPrevalence(0.5)),
    )
    for name, info in metric.describe().items()
    if info.criteria
}
_OF_SCALES = {*Ratings().describe(), *RatingAgreement().describe()}


def _measure_names(observations: Observations) -> dict[str, str]:
    """Map each mean's name to its measure. A judge's own `f1` must not replace the built-in one."""
    names, taken = {}, _BUILT_IN | (_OF_SCALES if observations.criterion.scale else set())
    for measure in observations.measures:
        name = measure
        while name.partition("[")[0] in taken or (
            name != measure and name in observations.measures
        ):
            name = f"mean_{name}"
        names[name] = measure
    return names


def _mean_of(values: Floats, present: Flags, groups: Groups, amount: bool = False) -> Estimate:
    found = mean(values[present], among(groups, present), amount)
    if found.n == len(values):
        return found
    note = f"{found.n} of {len(values)} rows have a value. {found.note}"
    return evolve(found, note=note.strip())


def _with_extremes(found: Estimate, rows: int, criterion: Criterion) -> Estimate:
    """Add the means that result when every row left out counts as 0, and as 1."""
    if found.n == rows:
        return found
    total = (found.value or 0.0) * found.n
    least, most = total / rows, (total + (rows - found.n)) / rows
    worst, best = (least, most) if criterion.good else (most, least)
    return evolve(found, worst=worst, best=best)
