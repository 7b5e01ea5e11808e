"""The metric components that need no labels: what the judge itself said."""

import re

import numpy as np
from attrs import evolve

from evalhawk_kernel import Criterion, Estimate, Observations

from ._caveats import noting_stop
from ._clusters import Flags, Floats, Groups, among
from ._columns import columns_of
from ._confusion import share
from ._designs import usable_labels
from ._mean import is_amount, mean
from ._proportion import noted

_BUILT_IN = re.compile(
    r"(macro_|micro_)?(precision|recall|f1|rate)(\[.*\])?|accuracy|fpr|fnr|mcc|auroc|auprc|mean_score"
    r"|corrected_rate(\[.*\])?|sensitivity|specificity|kappa|brier|calibration_error"
    r"|(threshold|recall)_at_fpr|achieved_fpr|precision_at_prevalence"
)
_UNCORRECTED = "Uncorrected: this is what the judge said, mistakes included."


class Rate:
    """The uncorrected share of decided rows on which the criterion holds, or in each class."""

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

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        columns = columns_of(observations)
        estimates = {}
        if columns.scored.any():
            found = _mean_of(columns.scores, columns.scored, columns.groups)
            estimates["mean_score"] = _with_extremes(
                found, len(columns.scores), observations.criterion
            )
        for name, column in observations.measures.items():
            values = np.asarray(column, np.float64)
            key = name
            # A judge's own "f1" must not replace the F1 against labels.
            while _BUILT_IN.fullmatch(key) or (key != name and key in observations.measures):
                key = f"mean_{key}"
            estimates[key] = _mean_of(values, np.isfinite(values), columns.groups, is_amount(name))
        return noting_stop(estimates, observations)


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
