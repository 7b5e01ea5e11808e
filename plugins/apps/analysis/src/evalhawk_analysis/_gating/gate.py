"""Applies a gate's conditions to every selected result of a run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Literal, Unpack

from evalhawk import Run, Sheet
from evalhawk_kernel import InputError, Metric
from evalhawk_sdk.internal.measuring.metric_set import MetricSet

from .._arguments import as_list, check_choice
from .._comparing.differences import Better
from .._comparing.pairing import LoadedSheet, pair
from .._selection import RunLike, RunOptions, Selection, counterpart, warn
from .limits import Limit, check_limit
from .records import Check, Gate
from .regressions import Regression, check_regressions


def gate(
    run: RunLike = "latest",
    *,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    baseline: RunLike | None = None,
    metrics: str | Sequence[str] = (),
    margin: float | None = None,
    better: Better | None = None,
    allow_missing_rows: bool = False,
    extra_metrics: Sequence[Metric | str] = (),
    **options: Unpack[RunOptions],
) -> Gate:
    """Rule on whether the run is sound and meets every condition. `passed` holds the ruling.

    `min` and `max` bound metrics by name. Against a `baseline`, `metrics` must not regress.
    """
    limits = [*_limits("min", min), *_limits("max", max)]
    check_choice("better", better, Better)
    if baseline is None and (metrics or margin is not None or better or allow_missing_rows):
        raise InputError("--metric, --margin, --better and --allow-missing-rows need --baseline.")
    if margin is not None and not margin >= 0:
        raise InputError(f"--margin is {margin:g}. Give the largest loss to accept, such as 0.02.")
    regression = Regression(
        metrics=as_list(metrics),
        margin=margin,
        better=better,
        allow_missing_rows=allow_missing_rows,
    )
    selection = Selection(**options)
    with selection.open(*([run] if baseline is None else [run, baseline])) as (stored, *earlier):
        ruling = _rule(
            stored,
            earlier[0] if earlier else None,
            selection.sheets(stored),
            stored.metrics(extra_metrics),
            limits,
            regression,
        )
    warn(*ruling.warnings)
    return ruling


def _limits(kind: Literal["min", "max"], given: Mapping[str, float] | None) -> Iterator[Limit]:
    for metric, value in (given or {}).items():
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"The {kind} of {metric} is {value!r}. Give a number, such as 0.9.")
        yield Limit(kind=kind, metric=metric, value=float(value))


def _rule(
    run: Run,
    baseline: Run | None,
    sheets: Sequence[Sheet],
    metrics: MetricSet,
    limits: Sequence[Limit],
    regression: Regression,
) -> Gate:
    checks, warnings = [_soundness(run, "the run is sound")], []
    if baseline:
        checks.append(_soundness(baseline, "the baseline is sound"))
        if (baseline.name, baseline.started) == (run.name, run.started):
            warnings.append(f"The run '{run.name}' is its own baseline, so it cannot regress.")
    elif not limits and checks[0].passed:  # a broken run fails any gate
        raise InputError("No condition was given. Add --min, --max or --baseline.")
    for sheet in sheets:
        subject = f"{sheet.judge} on {sheet.dataset}, '{sheet.criterion}'"
        if limits:
            observations = sheet.observations()
            checks += [check_limit(subject, limit, observations, metrics) for limit in limits]
        if baseline:
            before = LoadedSheet(baseline, counterpart(sheet, baseline))
            pairs = pair(before, LoadedSheet(run, sheet), metrics)
            warnings += pairs.warnings
            checks += check_regressions(subject, pairs, regression)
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
        warnings=list(dict.fromkeys([*warnings, *_tuning_warnings(run, sheets)])),
    )


def _soundness(run: Run, name: str) -> Check:
    problem = run.summary().problem
    sentence = problem or "It finished, with no more errors than --max-errors allows."
    return Check(subject=run.name, name=name, passed=not problem, sentence=sentence)


def _tuning_warnings(run: Run, sheets: Sequence[Sheet]) -> list[str]:
    """Return a warning for each judge that the run scores on rows that may have tuned it."""
    return [
        f"'{sheet.judge}' may be flattered in the run '{run.name}': {evidence}. "
        "Score it on rows that tuning never saw, as with `run --split held-out`."
        for sheet in sheets
        for split, evidence in sheet.tuned_on().items()
        if split == "all" or run.split != "held-out"
    ]
