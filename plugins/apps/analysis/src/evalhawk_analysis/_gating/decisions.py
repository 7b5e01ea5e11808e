"""Checks a run against what a decision file expects of its judge."""

import os
from collections.abc import Iterator
from pathlib import Path

import attrs

from evalhawk import Run
from evalhawk.internal import Decision, revision_of, sent_prompt_of
from evalhawk_kernel import Estimate, InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.unpaired import subtract
from evalhawk_sdk.internal.messages.numbers import count, number, score, signed

from .._comparing.sides import LoadedSheet, subject_of
from .._selection import Selection, option, refuse_several
from .limits import NO_SAMPLE, lacks_sample
from .records import Check

_SLACK = 0.1  # how far past the expected interval a run's may reach, so that few rows cannot pass


def of_decision(
    selection: Selection, run: Run, decision: Decision, path: str | os.PathLike[str]
) -> Selection:
    """Choose the file's criterion, and its judge, whether that ran by name or from the file."""
    judges = {sheet.judge for sheet in run.sheets}
    named = next((name for name in (Path(path).stem, decision.name) if name in judges), None)
    chosen = attrs.evolve(
        selection, judge=selection.judge or named, criterion=decision.criterion["name"]
    )
    refuse_several(run, chosen.sheets(run), ("judge",))
    return chosen


def check_decision(
    side: LoadedSheet, decision: Decision, metrics: MetricSet, margin: float | None
) -> Iterator[Check]:
    subject, read = subject_of(side.sheet), side.described
    found = {
        "revision": (revision_of(side.run, side.sheet), decision.revision),
        "threshold": (read.threshold if read.has_scores else None, decision.threshold),
    }
    for what, (now, then) in found.items():
        if then is not None:
            new, old = (score(v) if isinstance(v, float) else v and f"'{v}'" for v in (now, then))
            yield Check(
                subject=subject,
                name=f"the {what} is the decision's",
                passed=now == then,
                sentence=f"The {what} is {old}, as decided."
                if now == then
                else f"The {what} is {new or 'not known'}, and the decision was for {old}.",
            )
    if decision.prompt:
        passed, sentence = _prompt_ruling(side, decision)
        yield Check(
            subject=subject, name="the prompt is the decision's", passed=passed, sentence=sentence
        )
    for name, expected in decision.expected.items():
        now = metrics.estimate(side.observations, name)
        sign = -1 if metrics.info(name).better == "lower" else 1
        passed, sentence = _ruling(name, expected, now, sign, margin)
        if passed and lacks_sample(side.observations):
            passed, sentence = False, f"{name} is as expected, {NO_SAMPLE}."
        yield Check(
            subject=subject,
            name=f"{name} is as expected",
            passed=passed,
            sentence=sentence,
            estimate=now,
        )


def _prompt_ruling(side: LoadedSheet, decision: Decision) -> tuple[bool, str]:
    try:
        if sent_prompt_of(decision, side.run, side.sheet):
            return True, "The prompt is as decided."
    except InputError as error:
        return False, f"Nothing shows which prompt was sent. {error}"
    return False, "The requests differ from the file's `prompt`, so its threshold may not suit."


def _ruling(
    name: str, expected: Estimate, now: Estimate | None, sign: int, margin: float | None
) -> tuple[bool, str]:
    """Rule as against an unpaired baseline, with the undecided rows counted as mistakes."""
    if now is None or now.value is None or now.low is None or now.high is None:
        return False, f"{name} is undefined on these rows. Label rows of both classes."
    stated = f"{name} is {number(now.value)} over {count(now.n, 'row')}"
    if now.worst is not None and now.worst != now.value:
        stated += f", or {number(now.worst)} with undecided rows as mistakes"
    change, limits = subtract(_at_worst(expected), _at_worst(now))
    if not limits:
        return False, f"The decision gives no interval for {name}. Write the file again."
    stated += (
        f", and {number(expected.value)} was expected: a change of {signed(change)} (likely "
        f"between {signed(limits[0])} and {signed(limits[1])})"
    )
    least_loss, greatest_loss = sorted(-sign * each for each in limits)
    if least_loss > (margin or 0):
        return False, f"{stated}, which is a regression."
    if margin is not None and greatest_loss > margin:
        return False, f"{stated}, so a regression beyond {margin:g} is not ruled out."
    if margin is None and _worst_end(expected, sign) - _worst_end(now, sign) > _SLACK:
        return False, (
            f"{stated}. These rows cannot rule out a value more than {_SLACK:g} outside the "
            f"expected interval. Label more rows, or set {option('margin')}."
        )
    return True, f"{stated}, which is within what is allowed."


def _worst_end(found: Estimate, sign: int) -> float:
    """Return the bad end of the interval, signed so that higher is better."""
    found = _at_worst(found)
    return min(sign * end for end in (found.low, found.high) if end is not None)


def _at_worst(found: Estimate) -> Estimate:
    if found.worst is None or found.value is None or found.low is None or found.high is None:
        return found
    shift = found.worst - found.value
    return attrs.evolve(found, value=found.worst, low=found.low + shift, high=found.high + shift)
