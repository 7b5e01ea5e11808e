"""Decides whether a run may ship. Whatever cannot be shown to hold fails."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Literal

import attrs

import evalhawk_stats as stats
from evalhawk import Run, Sheet
from evalhawk_kernel import Catalogue, Estimate, InputError, Observations
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._differences import Better, describe, for_metric, good_way, usual_metric
from ._observations import Meter, undecided
from ._pairing import Contender, Pairs, pair
from ._selection import Selection, facet
from ._what_if import extremes
from ._wording import count, number, signed, some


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


@attrs.frozen(kw_only=True)
class Regression:
    """What counts as a regression against a baseline."""

    baseline: Run
    metrics: Sequence[str]
    margin: float | None
    better: Better | None
    allow_missing_rows: bool


@attrs.frozen(kw_only=True)
class Check:
    subject: str
    name: str
    passed: bool
    sentence: str
    estimate: Estimate | None = None


@attrs.frozen(kw_only=True)
class Gate:
    run: str
    baseline: str | None
    passed: bool
    sentence: str
    checks: Sequence[Check]
    warnings: Sequence[str]


def decide(
    run: Run,
    selection: Selection,
    limits: Sequence[Limit],
    regression: Regression | None,
    catalogue: Catalogue,
) -> Gate:
    """Apply every condition to every sheet that is selected."""
    checks, warnings = [_soundness(run, "the run is sound")], []
    if regression:
        checks.append(_soundness(regression.baseline, "the baseline is sound"))
        if regression.baseline.name == run.name:
            warnings.append(f"The run '{run.name}' is its own baseline, so it cannot regress.")
    elif not limits and checks[0].passed:  # a broken run fails any gate
        raise InputError("No condition was given. Add --min, --max or --baseline.")
    meter = Meter(catalogue, [*_own_metrics(run), "agreement"])
    for sheet in selection.sheets(run):
        subject = f"{sheet.judge} on {sheet.dataset}, '{sheet.criterion}'"
        if limits:
            observations = sheet.observations()
            checks += [_within(subject, limit, observations, meter) for limit in limits]
        if regression:
            baseline = regression.baseline
            pairs = pair(
                Contender(baseline.name, baseline, _counterpart(baseline, sheet), None),
                Contender(run.name, run, sheet, None),
            )
            warnings += pairs.warnings
            checks += _against_baseline(subject, pairs, regression)
    failed = sum(not check.passed for check in checks)
    return Gate(
        run=run.name,
        baseline=regression.baseline.name if regression else None,
        passed=not failed,
        sentence=(
            f"The run '{run.name}' fails the gate: {failed} of {len(checks)} checks failed."
            if failed
            else f"The run '{run.name}' passes the gate: all {len(checks)} checks hold."
        ),
        checks=checks,
        warnings=list(dict.fromkeys(warnings)),
    )


def _own_metrics(run: Run) -> list[object]:
    given = run.config.get("metrics") or []
    specs = given if isinstance(given, list) else [given]
    return [spec for spec in specs if isinstance(spec, str | Mapping)]


def _soundness(run: Run, name: str) -> Check:
    problem = run.summary().problem
    sentence = problem or "It finished, with no more errors than --max-errors allows."
    return Check(subject=run.name, name=name, passed=not problem, sentence=sentence)


def _within(subject: str, limit: Limit, observations: Observations, meter: Meter) -> Check:
    metric = limit.metric
    bound = f"{'at least' if limit.kind == 'min' else 'at most'} {limit.value:g}"
    found = meter.measure(observations, metric)

    def check(passed: bool, sentence: str) -> Check:
        name = f"{metric} is {bound}"
        return Check(subject=subject, name=name, passed=passed, sentence=sentence, estimate=found)

    if found is None:
        unlabelled = " No row has a label." * all(label is None for label in observations.labels)
        advice = did_you_mean(metric, meter.names(observations))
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
    # A corrected rate already has a stratum for the undecided rows.
    filled = () if metric.startswith("corrected_rate") else extremes(observations)
    ends = [limit.nearer_end(e) if (e := meter.measure(each, metric)) else None for each in filled]
    ends += [value for value in (found.worst, found.best) if value is not None]
    if not all(map(limit.admits, ends)):
        rows = count(undecided(observations), "undecided row") if undecided(observations) else ""
        return check(
            False, f"{stated}, but {rows or 'rows without a score'} could change the outcome."
        )
    return check(True, f"{stated}, which is {bound}.")


def _counterpart(baseline: Run, sheet: Sheet) -> Sheet:
    """Find the baseline's sheet by criterion, then by dataset and judge while it has several."""
    sheets = Selection(criterion=sheet.criterion.name).sheets(baseline)
    for name in ("dataset", "judge"):
        known = {facet(each, name) for each in sheets}
        if len(known) > 1:
            sheets = [each for each in sheets if facet(each, name) == facet(sheet, name)]
        if not sheets:
            raise InputError(
                f"The baseline '{baseline.name}' has no {name} '{facet(sheet, name)}'. "
                f"It has {some(sorted(known))}: choose one that both runs have with --{name}."
            )
    return sheets[0]


def _against_baseline(subject: str, pairs: Pairs, regression: Regression) -> Iterator[Check]:
    if pairs.only_baseline and not regression.allow_missing_rows:
        yield Check(
            subject=subject,
            name="the run has the baseline's rows",
            passed=False,
            sentence=f"It lacks {count(pairs.only_baseline, 'row')} of the baseline, which could "
            "hide a regression. If that is meant, pass --allow-missing-rows.",
        )
    metrics = regression.metrics or [usual_metric([pairs])]
    if not regression.metrics and "corrected_rate" in metrics:
        metrics = [*metrics, "rate"]  # or adding a few labels would blunt the gate
    for metric in metrics:
        yield _no_regression(subject, pairs, metric, regression)


def _no_regression(subject: str, pairs: Pairs, metric: str, regression: Regression) -> Check:
    before, after, name = for_metric(pairs, metric)
    better, margin = good_way(pairs, metric) or regression.better, regression.margin
    change = stats.compare(before, after, name)
    what = describe(pairs, metric)

    def check(passed: bool, sentence: str) -> Check:
        title = f"{metric} has not regressed" + f" by more than {margin or 0:g}" * bool(margin)
        return Check(subject=subject, name=title, passed=passed, sentence=sentence, estimate=change)

    if better is None:
        return check(False, f"Nothing says which way is good for {what}. Say so with --better.")
    if change.value is None or change.low is None or change.high is None:
        return check(False, f"The change in {what} is undefined. {change.note}")
    stated = (
        f"{what[0].upper() + what[1:] if what != metric else what} changed by "
        f"{signed(change.value)} (likely between {signed(change.low)} and {signed(change.high)})"
    )
    greatest_loss = -change.low if better == "higher" else change.high
    if _is_worse(change, better, margin or 0):
        return check(False, f"{stated}, which is a regression.")
    if margin is not None:  # the interval already holds whatever the undecided rows were
        if greatest_loss <= margin:
            return check(True, f"{stated}, so it is no worse by more than {margin:g}.")
        return check(False, f"{stated}, so a regression beyond {margin:g} is not ruled out.")
    # Undecided rows widen the interval, which must not be what lets a run through.
    if name != "corrected_rate":
        filled = product([*extremes(before)] or [before], [*extremes(after)] or [after])
        if any(_is_worse(stats.compare(old, new, name), better, 0) for old, new in filled):
            return check(False, f"{stated}, but the undecided rows could hide a regression.")
    could_lose = (change.worst or 0) < 0 if better == "higher" else (change.best or 0) > 0
    if could_lose and (name == "corrected_rate" or not (undecided(before) or undecided(after))):
        return check(False, f"{stated}, but missing scores or labels could hide a regression.")
    if greatest_loss <= 0:
        return check(True, f"{stated}, which is no regression.")
    return check(
        True,
        f"{stated}: no regression is shown, though one of up to {number(greatest_loss)} is not "
        "ruled out (--margin sets a limit).",
    )


def _is_worse(change: Estimate, better: Better, margin: float) -> bool:
    if change.low is None or change.high is None:
        return False
    return change.high < -margin if better == "higher" else change.low > margin
