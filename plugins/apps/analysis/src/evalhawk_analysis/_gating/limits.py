"""Checks that a metric's whole interval is on the right side of a limit."""

from collections.abc import Sequence
from typing import Literal

import attrs

from evalhawk.internal import corrected_name, is_corrected
from evalhawk_kernel import Estimate, InputError, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import extremes, undecided
from evalhawk_sdk.internal.measuring.unpaired import stretch_to
from evalhawk_sdk.internal.messages.numbers import count, likely, number
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._comparing.changes import is_flattered, is_labelled
from .._comparing.flips import PassRule
from .._comparing.sides import LoadedSheet, subject_of
from .._selection import option
from .records import Check, FailingRow
from .rounds import label_rounds, level_after, topped_up
from .rows import failing_rows, rule_of

NO_SAMPLE = "but its labels are no random sample of these rows. Label one"


@attrs.frozen(kw_only=True)
class Limit:
    kind: Literal["min", "max"]
    metric: str
    value: float

    @property
    def side(self) -> str:
        return "at least" if self.kind == "min" else "at most"

    @property
    def title(self) -> str:
        return f"{self.metric} is {self.side} {self.value:g}"

    def admits(self, value: float | None) -> bool:
        if value is None:
            return False
        return value >= self.value if self.kind == "min" else value <= self.value

    def nearer_end(self, estimate: Estimate) -> float | None:
        return estimate.low if self.kind == "min" else estimate.high


def check_meant(limit: Limit, every: Sequence[Limit], info: MetricInfo) -> None:
    """Refuse a limit that the worst run would meet, since it can only be a slip."""
    if info.unit == "share" and (limit.value > 1 or (limit.value, limit.kind) == (1, "max")):
        raise InputError(
            f"{limit.metric} is a share from 0 to 1, so {limit.value:g} is no limit on it. "
            f"For {limit.value:g}%, give {limit.value / 100:g}."
        )
    usual = {"higher": "min", "lower": "max"}.get(info.better or "")
    if usual and not any((each.metric, each.kind) == (limit.metric, usual) for each in every):
        raise InputError(
            f"{limit.metric} is better when {info.better}, so the worst run would meet "
            f"'{limit.title}'. Use {option(usual)}, or give both limits for a range."
        )


def lacks_sample(rows: Observations) -> bool:
    """Tell whether only some rows have labels, and none of them was drawn from these rows."""
    designs = {d for d, label in zip(rows.designs, rows.labels, strict=True) if label is not None}
    return None in rows.labels and bool(designs) and designs <= {"picked", "other"}


def check_limit(side: LoadedSheet, limit: Limit, metrics: MetricSet, anytime: bool) -> Check:
    rows = attrs.evolve(side.observations, stopped_on_width=True) if anytime else side.observations
    found = metrics.estimate(rows, limit.metric)
    passed, sentence = _ruling(found, limit, rows, metrics)
    if passed and anytime and found and "anytime" not in found.method:
        passed, sentence = False, f"{limit.metric} has no anytime interval."
    if passed and found and (doubt := _doubt(side, found, limit, metrics)):
        passed, sentence = False, f"{sentence} {doubt}"
    return Check(
        subject=subject_of(side.sheet),
        name=limit.title,
        passed=passed,
        sentence=f"{sentence} {found.note if found else ''}".strip(),
        estimate=found,
        rows=[] if passed or found is None else _rows_against(side, limit, metrics),
    )


def _doubt(side: LoadedSheet, found: Estimate, limit: Limit, metrics: MetricSet) -> str:
    """Say why an interval that meets the limit does not settle the matter."""
    if limit.metric in ("rate", "mean") and not rule_of(side, None).by_labels:
        own = metrics.estimate(side.observations, corrected_name(limit.metric))
        if own and is_flattered(found, own, None) and not limit.admits(own.value):
            return f"But the labels put it at {number(own.value)}, so the judge is mistaken."
    rounds = 1 if "anytime" in found.method else label_rounds([side], limit.metric, metrics)
    value, end = found.value or 0.0, limit.nearer_end(found) or 0.0
    if rounds > 1 and not limit.admits(value + (end - value) * stretch_to(level_after(rounds))):
        return f"But that could be luck. {topped_up(rounds)}"
    return ""


def _ruling(
    found: Estimate | None, limit: Limit, rows: Observations, metrics: MetricSet
) -> tuple[bool, str]:
    metric, bound = limit.metric, f"{limit.side} {limit.value:g}"
    if found is None:
        unlabelled = "" if is_labelled(rows) else " No row has a label."
        known = metrics.names(rows)
        advice = "" if metric in known else did_you_mean(metric, known)
        return False, f"The run has no metric '{metric}'.{unlabelled} {advice}"
    if found.value is None or limit.nearer_end(found) is None:
        return False, f"{metric} is undefined, or has no interval."
    stated = f"{metric} is {likely(found)} over {count(found.n, 'row')}"
    if not limit.admits(found.value):
        return False, f"{stated}, and must be {bound}."
    if not limit.admits(limit.nearer_end(found)):
        return False, f"{stated}: too few rows to show that it is {bound}."
    if metrics.info(metric).against_labels and lacks_sample(rows):
        return False, f"{stated}, {NO_SAMPLE}."
    filled = () if is_corrected(metric) else extremes(rows)
    ends = [
        limit.nearer_end(e) if (e := metrics.estimate(each, metric)) else None for each in filled
    ]
    ends += [value for value in (found.worst, found.best) if value is not None]
    if not all(map(limit.admits, ends)):
        gaps = count(undecided(rows), "undecided row") if undecided(rows) else ""
        return (
            False,
            f"{stated}, but {gaps or 'missing scores or labels'} could change the outcome.",
        )
    return True, f"{stated}, which is {bound}."


def _rows_against(side: LoadedSheet, limit: Limit, metrics: MetricSet) -> list[FailingRow]:
    info = metrics.info(limit.metric)
    if info.against_labels:
        return bearing_on(limit.metric, failing_rows(side, PassRule(by_labels=True)))
    good = limit.kind == "min" if info.better == "criterion" else None
    return failing_rows(side, PassRule(by_labels=False, good=good, limit=limit.value))


def bearing_on(metric: str, rows: list[FailingRow]) -> list[FailingRow]:
    """Keep the rows that can move the metric: a false alarm is nothing to recall."""
    label = {"recall": True, "fnr": True, "fpr": False}.get(metric)
    return rows if label is None else [row for row in rows if row.label is label]
