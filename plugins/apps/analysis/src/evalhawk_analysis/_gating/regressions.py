"""Checks that a run is no worse than its baseline."""

from collections.abc import Iterator, Sequence
from itertools import product

import attrs

from evalhawk_kernel import Estimate
from evalhawk_sdk.internal.measuring.observations import (
    extremes,
    undecided,
)
from evalhawk_sdk.internal.messages.numbers import count, number, signed

from .._comparing.differences import (
    Better,
    change_in,
    describe,
    good_way,
    is_corrected,
    usual_metric,
)
from .._comparing.pairing import Pairs
from .records import Check


@attrs.frozen(kw_only=True)
class Regression:
    """What counts as a regression against a baseline."""

    metrics: Sequence[str]
    margin: float | None
    better: Better | None
    allow_missing_rows: bool


def check_regressions(subject: str, pairs: Pairs, regression: Regression) -> Iterator[Check]:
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
        metrics = [*metrics, "rate"]  # a few labels give a wide interval, which passes more
    for metric in metrics:
        yield _no_regression(subject, pairs, metric, regression)


def _no_regression(subject: str, pairs: Pairs, metric: str, regression: Regression) -> Check:
    before, after, change = pairs.before, pairs.after, change_in(pairs, metric)
    better, margin = good_way(pairs, metric) or regression.better, regression.margin
    what = describe(pairs, metric)

    def check(passed: bool, sentence: str) -> Check:
        title = f"{metric} has not regressed" + (f" by more than {margin:g}" if margin else "")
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
    if not is_corrected(metric) and (undecided(before) or undecided(after)):
        filled = product([*extremes(before)] or [before], [*extremes(after)] or [after])
        changes = (pairs.metrics.difference(old, new, metric) for old, new in filled)
        if any(_is_worse(each, better, 0) for each in changes):
            return check(False, f"{stated}, but the undecided rows could hide a regression.")
    could_lose = (change.worst or 0) < 0 if better == "higher" else (change.best or 0) > 0
    if could_lose and (is_corrected(metric) or not (undecided(before) or undecided(after))):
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
