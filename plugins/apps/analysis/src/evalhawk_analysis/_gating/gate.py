"""Applies a gate's conditions to every selected result of a run."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Literal, Unpack

import attrs

from evalhawk import Result, Run, Summary
from evalhawk.internal import (
    ALL_PASS,
    Decision,
    GivenThresholds,
    Thresholds,
    read_decision,
    summary_at,
)
from evalhawk_kernel import InputError, Metric
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.messages.numbers import count

from .._arguments import as_list, check_choice
from .._comparing.changes import Better, check_one_way, left_out
from .._comparing.joining import all_pass_metrics, joined_pairs, joined_sides
from .._comparing.pairing import Pairs, pair
from .._comparing.sides import LoadedSheet, alone, line_up, subject_of
from .._selection import RunLike, RunOptions, Selection, option, warn
from .decisions import check_decision, of_decision
from .limits import Limit, check_limit, check_meant
from .records import Check, Gate
from .regressions import check_regressions
from .rows import check_all_pass, check_no_regressions, rows_at
from .usage import check_usage, is_of_usage


@attrs.frozen(kw_only=True)
class _Conditions:
    limits: Sequence[Limit]
    all_pass: bool
    anytime: bool
    better: Better | None
    allow_missing_rows: bool
    decision: Decision | None
    # The rest are about a baseline.
    no_regressions: bool
    metrics: Sequence[str]
    margin: float | None
    paired: bool | None
    same_judge: bool

    def check(self, has_baseline: bool) -> None:
        check_choice("better", self.better, Better)
        if self.margin is not None and not (
            isinstance(self.margin, Real) and 0 <= self.margin < math.inf
        ):
            raise InputError(
                f"The margin is {self.margin!r}. Give the largest loss to accept, such as 0.02."
            )
        if self.decision and (self.margin or 0) >= 1:
            raise InputError(f"A margin of {self.margin:g} allows any loss. For 2%, give 0.02.")
        given = {
            "A margin": self.margin is not None and not self.decision,
            "A metric that must not regress": self.metrics,
            "Looking for regressions": self.no_regressions,
            "Vouching for the judge": self.same_judge,
            "Pairing": self.paired is not None,
            "Saying which way is good": self.better and not self.all_pass,
        }
        if self.anytime and has_baseline:
            raise InputError("Anytime intervals are for limits. Gate on the baseline separately.")
        if not has_baseline and (what := next(filter(given.get, given), None)):
            raise InputError(f"{what} needs a baseline. Name one with {option('baseline')}.")


def gate(
    run: RunLike = "latest",
    *,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    all_pass: bool = False,
    baseline: RunLike | None = None,
    decision: str | os.PathLike[str] | None = None,
    no_regressions: bool = False,
    metrics: str | Sequence[str] = (),
    margin: float | None = None,
    better: Better | None = None,
    threshold: GivenThresholds = None,
    at_fpr: float | None = None,
    anytime: bool = False,
    paired: bool | None = None,
    same_judge: bool = False,
    allow_missing_rows: bool = False,
    extra_metrics: Sequence[Metric | str] = (),
    **options: Unpack[RunOptions],
) -> Gate:
    """Rule on whether the run is sound and meets every condition. `passed` holds the ruling.

    `min` and `max` bound metrics, cost and latency by name. Against a `baseline`, `metrics` must
    not regress. `all_pass` and `no_regressions` rule on the rows themselves. With `anytime`, limits
    use intervals that hold even if labels were added until the gate passed. A gate that cannot
    rule, as when nothing says which way is good, raises InputError. `threshold` and `at_fpr` are as
    in `Run.summary`. Against a `decision` file, recall and FPR must be no worse than it expects.
    """
    conditions = _Conditions(
        limits=[*_limits("min", min), *_limits("max", max)],
        all_pass=all_pass,
        anytime=anytime,
        better=better,
        no_regressions=no_regressions,
        metrics=as_list(metrics),
        margin=margin,
        paired=paired,
        same_judge=same_judge,
        allow_missing_rows=allow_missing_rows,
        decision=None if decision is None else read_decision(decision),
    )
    conditions.check(baseline is not None)
    if at_fpr is not None and (all_pass or no_regressions or anytime):
        raise InputError(
            "A threshold picked for a false-positive rate moves with the labels, so it suits "
            f"neither rules on single rows nor anytime intervals. "
            f"Fix it with {option('threshold')}."
        )
    selection = Selection(**options)
    with selection.open(*([run] if baseline is None else [run, baseline])) as (stored, *earlier):
        measures = stored.metrics(extra_metrics)
        if decision is not None and conditions.decision:
            if threshold not in (None, {}) or at_fpr is not None:
                raise InputError("The decision file sets the threshold. Give no other.")
            selection = of_decision(selection, stored, conditions.decision, decision)
            threshold = conditions.decision.threshold
        thresholds = Thresholds([stored, *earlier], threshold, at_fpr)
        ruling = _rule(
            stored, next(iter(earlier), None), selection, thresholds, measures, conditions
        )
    warn(*ruling.warnings)
    return ruling


def _limits(kind: Literal["min", "max"], given: Mapping[str, float] | None) -> Iterator[Limit]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{kind} is {given!r}. Give limits by metric, such as {{'recall': 0.9}}.")
    for metric, value in (given or {}).items():
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"The {kind} of {metric} is {value!r}. Give a number, such as 0.9.")
        yield Limit(kind=kind, metric=metric, value=float(value))


def _rule(
    run: Run,
    baseline: Run | None,
    selection: Selection,
    thresholds: Thresholds,
    metrics: MetricSet,
    conditions: _Conditions,
) -> Gate:
    if baseline and (baseline.name, baseline.started) == (run.name, run.started):
        raise InputError(
            f"The run '{run.name}' is its own baseline, so it cannot regress. Name two different "
            "runs, and check that the newer one was made."
        )
    summary = summary_at(run, thresholds)
    if baseline:
        lineup = line_up([baseline, run], selection, thresholds)
    else:
        lineup = alone(run, selection, thresholds)
    unmatched = [side for side in lineup.alone if side.run is run]
    own = list(dict.fromkeys([*(new for _, new in lineup.matchups), *unmatched]))
    is_on_rows = conditions.all_pass or conditions.no_regressions
    check_one_way(conditions.better, own, metrics, () if is_on_rows else conditions.metrics)
    checks = [_soundness(summary, "the run is sound", own)]
    warnings = list(summary.warnings)
    if baseline:
        checks.append(_soundness(baseline.summary(), "the baseline is sound", ()))
    elif not (conditions.limits or conditions.all_pass or conditions.decision or summary.problem):
        raise InputError(
            f"No condition was given. Add {option('min')}, {option('max')}, "
            f"{option('all_pass')} or {option('baseline')}."
        )
    results = [side.result_in(summary) for side in own]
    warnings += [f"{subject_of(each)}: {warning}" for each in results for warning in each.warnings]
    if not conditions.allow_missing_rows:
        checks += _left_out(summary, results, 0 if conditions.all_pass else summary.max_errors)
    for limit in conditions.limits:
        if is_of_usage(limit, results):
            checks += check_usage(limit, summary, results)
            continue
        is_joint = limit.metric == ALL_PASS
        sides, measures = (
            (joined_sides(own), all_pass_metrics(metrics)) if is_joint else (own, metrics)
        )
        checks += [check_limit(side, limit, measures, conditions.anytime) for side in sides]
        check_meant(limit, conditions.limits, measures.info(limit.metric))
    if decision := conditions.decision:
        checks += [c for s in own for c in check_decision(s, decision, metrics, conditions.margin)]
    if conditions.all_pass:
        checks += [check_all_pass(side, conditions.better) for side in own]
    if baseline:
        every = [
            pair(old, new, metrics, conditions.paired, conditions.same_judge)
            for old, new in lineup.matchups
        ]
        dropped = [side for side in lineup.alone if side.run is not run]
        checks += _against_baseline(every, dropped, conditions)
        warnings += [warning for pairs in every for warning in pairs.warnings]
        warnings += [
            f"The baseline lacks {subject_of(side.sheet)}, so that cannot regress."
            for side in unmatched
        ]
    failed = sum(not check.passed for check in checks)
    return Gate(
        run=run.name,
        baseline=baseline.name if baseline else None,
        passed=not failed,
        sentence=(
            f"The run '{run.name}' fails the gate: {failed} of {len(checks)} checks failed."
            if failed
            else f"The run '{run.name}' passes the gate: all {len(checks)} checks hold."
        ),
        checks=checks,
        sides=[side.described for side in dict.fromkeys([*own, *lineup.sides])],
        warnings=list(dict.fromkeys(warnings)),
    )


def _against_baseline(
    every: Sequence[Pairs], dropped: Sequence[LoadedSheet], conditions: _Conditions
) -> Iterator[Check]:
    lacking = [(side, side.sheet.size) for side in dropped]
    lacking += [(pairs.candidate, pairs.only_baseline) for pairs in every if pairs.only_baseline]
    for side, rows in () if conditions.allow_missing_rows else lacking:
        yield Check(
            subject=subject_of(side.sheet),
            name="the run has the baseline's rows",
            passed=False,
            sentence=f"The run lacks {count(rows, 'row')} of the baseline, which could hide a "
            f"regression. If that is meant, set {option('allow_missing_rows')}.",
        )
    if conditions.no_regressions:
        yield from (check_no_regressions(pairs, conditions.better) for pairs in every)
    if conditions.metrics or conditions.margin is not None or not conditions.no_regressions:
        joint = joined_pairs(every, conditions.same_judge) if ALL_PASS in conditions.metrics else ()
        yield from check_regressions(
            every, joint, conditions.metrics, conditions.margin, conditions.better
        )


def _soundness(summary: Summary, name: str, sides: Sequence[LoadedSheet]) -> Check:
    errors = [
        (side, {row for row, status in enumerate(side.observations.statuses) if status == "error"})
        for side in sides
    ]
    worst = max(errors, key=lambda each: len(each[1]), default=None)
    total = max(result.counts["errors"] for result in summary.results)
    sound = f"It finished with {count(total, 'error')}, no more than --max-errors allows."
    return Check(
        subject=summary.run,
        name=name,
        passed=not summary.problem,
        sentence=summary.problem or (sound if total else "It finished with no errors."),
        rows=rows_at(*worst) if worst and summary.problem else [],
    )


def _left_out(summary: Summary, results: Sequence[Result], allowed: float) -> Iterator[Check]:
    """Rows that could not be read may be the worst ones, so they are held to the errors' limit."""
    for dataset in dict.fromkeys(each.dataset for each in results):
        share, found = left_out(summary, dataset)
        if share:
            passed = share <= allowed
            yield Check(
                subject=dataset,
                name="few rows were left out",
                passed=passed,
                sentence=f"{found}, no more than --max-errors allows."
                if passed
                else f"{found}. Mend them, or set {option('allow_missing_rows')}.",
            )
