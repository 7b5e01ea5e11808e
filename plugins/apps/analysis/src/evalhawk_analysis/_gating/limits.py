"""Checks that a metric's whole interval is on the right side of a limit."""

from typing import Literal

import attrs

from evalhawk_kernel import Estimate, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import (
    extremes,
    undecided,
)
from evalhawk_sdk.internal.messages.numbers import count, number
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._comparing.differences import is_corrected
from .records import Check


@attrs.frozen(kw_only=True)
class Limit:
    kind: Literal["min", "max"]
    metric: str
    value: float

    def admits(self, value: float | None) -> bool:
        if value is None:
            return False
        return value >= self.value if self.kind == "min" else value <= self.value

    def nearer_end(self, estimate: Estimate) -> float | None:
        return estimate.low if self.kind == "min" else estimate.high


def check_limit(
    subject: str, limit: Limit, observations: Observations, metrics: MetricSet
) -> Check:
    metric = limit.metric
    bound = f"{'at least' if limit.kind == 'min' else 'at most'} {limit.value:g}"
    found = metrics.estimate(observations, metric)

    def check(passed: bool, sentence: str) -> Check:
        name = f"{metric} is {bound}"
        return Check(subject=subject, name=name, passed=passed, sentence=sentence, estimate=found)

    if found is None:
        is_labelled = any(label is not None for label in observations.labels)
        unlabelled = "" if is_labelled else " No row has a label."
        advice = did_you_mean(metric, metrics.names(observations))
        return check(False, f"The run has no metric '{metric}'.{unlabelled} {advice}")
    if found.value is None or limit.nearer_end(found) is None:
        return check(False, f"{metric} is undefined, or has no interval. {found.note}".strip())
    stated = (
        f"{metric} is {number(found.value)} "
        f"(likely between {number(found.low)} and {number(found.high)})"
    )
    if not limit.admits(found.value):
        return check(False, f"{stated}, and must be {bound}.")
    if not limit.admits(limit.nearer_end(found)):
        return check(False, f"{stated}: too few rows to show that it is {bound}.")
    filled = () if is_corrected(metric) else extremes(observations)
    ends = [
        limit.nearer_end(e) if (e := metrics.estimate(each, metric)) else None for each in filled
    ]
    ends += [value for value in (found.worst, found.best) if value is not None]
    if not all(map(limit.admits, ends)):
        rows = count(undecided(observations), "undecided row") if undecided(observations) else ""
        return check(
            False, f"{stated}, but {rows or 'rows without a score'} could change the outcome."
        )
    return check(True, f"{stated}, which is {bound}.")
