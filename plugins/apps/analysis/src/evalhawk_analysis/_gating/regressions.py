"""Checks that a run is no worse than its baseline, allowing for chance."""

from collections.abc import Sequence
from itertools import product
from math import inf

import attrs

from evalhawk.internal import ALL_PASS, is_corrected, judged_name
from evalhawk_kernel import Estimate, InputError
from evalhawk_sdk.internal.measuring.observations import extremes, undecided
from evalhawk_sdk.internal.messages.numbers import count, likely, number, signed

from .._comparing.changes import (
    Better,
    change_in,
    changed_judge,
    describe,
    good_way,
    no_good_way,
    row_caveats,
    shared_level,
    unlabelled_change,
    usual_metric,
    with_crashes_lost,
)
from .._comparing.flips import pass_rule
from .._comparing.pairing import Pairs
from .._comparing.sides import subject_of
from .limits import NO_SAMPLE, bearing_on, lacks_sample
from .records import Check
from .rounds import label_rounds, level_after, topped_up
from .rows import as_labelled, regressed_rows, rows_at


def check_regressions(
    every: Sequence[Pairs],
    joint: Sequence[Pairs],
    metrics: Sequence[str],
    margin: float | None,
    better: Better | None,
) -> list[Check]:
    """`joint` holds the criteria joined into one, if `all_pass` is among the metrics."""
    asked = [(pairs, metric) for pairs in every for metric in metrics or _usual_metrics(pairs)]
    asked = [each for each in asked if each[1] != ALL_PASS] + [(each, ALL_PASS) for each in joint]
    # Without a margin, any one check can fail an unchanged run by chance, so they share the risk.
    # With one, every check must be shown to hold, and more of them only make passing harder.
    level = shared_level(len(asked) if margin is None else 1)
    checks = [_check(pairs, metric, margin, better, level) for pairs, metric in asked]
    unnamed = [each for pairs in joint for each in pairs.members] if metrics else every
    for pairs in every:
        subject = subject_of(pairs.candidate.sheet)
        if pairs in unnamed and (why := unlabelled_change(pairs)):
            name = "the change can be corrected"
            checks.append(Check(subject=subject, name=name, passed=False, sentence=why))
        if margin is None and (crashed := pairs.crashed):
            checks.append(
                Check(
                    subject=subject,
                    name="no row has begun to crash",
                    passed=False,
                    sentence=f"{count(len(crashed), 'row')} began to crash. A margin allows a few.",
                    rows=rows_at(pairs.candidate, pairs.new_rows[crashed].tolist()),
                )
            )
    return checks


def _usual_metrics(pairs: Pairs) -> list[str]:
    usual = usual_metric([pairs])
    if usual in ("accuracy", "recall") and not pairs.after.criterion.classes:
        # Where few rows are unsafe, accuracy hardly moves when a guard misses half of them.
        return [m for m, label in (("recall", True), ("fpr", False)) if label in pairs.after.labels]
    if is_corrected(usual) and not pairs.is_regraded:
        # A few labels give a wide interval, which passes more.
        return [usual, judged_name(pairs.after.criterion)]
    return [usual]


def _check(
    pairs: Pairs, metric: str, margin: float | None, stated: Better | None, level: float
) -> Check:
    better = good_way(pairs, metric, stated)
    counted = with_crashes_lost(pairs, metric, better)
    rounds = 1
    if margin is not None:
        rounds = label_rounds([pairs.baseline, pairs.candidate], metric, pairs.metrics)
        level = level_after(rounds)
    change = change_in(counted, metric, level)
    if margin is not None and margin >= (whole := _greatest_loss(pairs, metric)):
        raise InputError(
            f"A margin of {margin:g} allows any loss in {metric}, since it is in the metric's own "
            f"units. For {margin:g}%, give {whole * margin / 100:g}."
        )
    if better is None:
        is_of_criterion = pairs.metrics.info(metric).better == "criterion"
        what = describe(pairs, metric)
        if is_of_criterion and pairs.of_judges:
            raise no_good_way(f"{what} of two judges, since only labels show which is right", None)
        raise no_good_way(what, pairs.after.criterion if is_of_criterion else None)
    passed, sentence = _ruling(counted, metric, change, better, margin, level)
    if why := changed_judge(pairs, metric):
        passed, sentence = False, why
    if rounds > 1:
        sentence += f" {topped_up(rounds)}"
    uses_labels = is_corrected(metric) or (metric == ALL_PASS and not pairs.of_judges)
    listed = as_labelled(pairs) if uses_labels and not passed else pairs
    worse = [] if passed else regressed_rows(listed, pass_rule(pairs, metric, better))
    return Check(
        subject=subject_of(pairs.candidate.sheet),
        name=f"{metric} has not regressed" + (f" by more than {margin:g}" if margin else ""),
        passed=passed,
        sentence=" ".join(filter(None, [sentence, change.note, *row_caveats(pairs)])),
        estimate=change,
        rows=bearing_on(metric, worse),
    )


def _greatest_loss(pairs: Pairs, metric: str) -> float:
    info, scale = pairs.metrics.info(metric), pairs.after.criterion.scale
    if scale and metric in ("mean", "corrected_mean"):
        return scale[1] - scale[0]
    is_fraction = info.against_labels and info.better == "higher"  # such as F1 or kappa
    return 1 if info.unit == "share" or is_fraction else inf


def _ruling(
    pairs: Pairs, metric: str, change: Estimate, better: Better, margin: float | None, level: float
) -> tuple[bool, str]:
    before, after, what = pairs.before, pairs.after, describe(pairs, metric)
    if change.value is None or change.low is None or change.high is None:
        return False, f"The change in {what} is undefined."
    stated = (
        f"{what[0].upper() + what[1:] if what != metric else what} changed by "
        f"{likely(change, signed)} over {count(change.n, 'paired row' if pairs.paired else 'row')}"
    )
    greatest_loss = -change.low if better == "higher" else change.high
    if _is_worse(change, better, margin or 0):
        return False, f"{stated}, which is a regression."
    if pairs.metrics.info(metric).against_labels and lacks_sample(before) and lacks_sample(after):
        return False, f"{stated}, {NO_SAMPLE}."
    if margin is not None:  # the interval already holds whatever the undecided rows were
        if greatest_loss <= margin:
            return True, f"{stated}, so it is no worse by more than {margin:g}."
        return False, f"{stated}, so a regression beyond {margin:g} is not ruled out."
    # Undecided rows widen the interval, which must not be what lets a run through.
    has_gaps = not is_corrected(metric) and bool(undecided(before) or undecided(after))
    if has_gaps:
        filled = product([*extremes(before)] or [before], [*extremes(after)] or [after])
        ways = (attrs.evolve(pairs, before=old, after=new) for old, new in filled)
        if any(_is_worse(change_in(each, metric, level), better, 0) for each in ways):
            return False, f"{stated}, but the undecided rows could hide a regression."
    elif (change.worst or 0) < 0 if better == "higher" else (change.best or 0) > 0:
        return False, f"{stated}, but missing scores or labels could hide a regression."
    if greatest_loss <= 0:
        return True, f"{stated}, which is no regression."
    return True, (
        f"{stated}: no regression is shown, though one of up to {number(greatest_loss)} is not "
        "ruled out (a margin sets a limit)."
    )


def _is_worse(change: Estimate, better: Better, margin: float) -> bool:
    if change.low is None or change.high is None:
        return False
    return change.high < -margin if better == "higher" else change.low > margin
