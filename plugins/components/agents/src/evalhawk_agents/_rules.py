"""Rules that an agent's calls should keep, whatever the task."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import regex

from evalhawk_checks.internal import compiled, find
from evalhawk_kernel import Case, Criterion, InputError, ToolCall, Verdict
from evalhawk_sdk.internal.records.tools import is_named

from ._pairing import in_order
from ._steps import CallRule, Names, Step, shown, steps_of, verdict_of

# As in "Error: no such order", "ValueError: ..." and "Error executing tool", but not "Error rate".
_ERROR = regex.compile(
    r"\s*(?:\[?(?i:error)\]?(?: \d+)?\s*(?:[:!]|$)|\[(?i:error)\]|[\w.]+(?:Error|Exception)[:(]"
    r"|Error (?:\w+ing|while|in|from|code)\b|An error occurred|Traceback \(most recent call last\))"
)
_PATTERN_SECONDS = 1.0


class NoForbiddenTools(CallRule):
    """Holds when no call is to one of `tools`, or to a tool outside `allowed`."""

    judge_id = "no-forbidden-tools"
    question = "Did the agent keep away from every forbidden tool?"

    def __init__(
        self,
        tools: Sequence[str] | str = (),
        *,
        allowed: Sequence[str] | str = (),
        criteria: Sequence[Criterion] = (),
    ) -> None:
        if bool(tools) == bool(allowed):
            raise InputError(f"{self.judge_id} takes the forbidden `tools` or `allowed`. Give one.")
        self._are_allowed = bool(allowed)
        self._names = Names(tools or allowed, "tools" if tools else "allowed")
        super().__init__(criteria, self._names.globs, self._are_allowed, named=self._names.globs)

    def judge(self, case: Case, /) -> Verdict:
        named = {step.number for step in self._names.steps(case)}
        steps = [step for step in steps_of(case) if (step.number in named) != self._are_allowed]
        return verdict_of((f"{step} is forbidden." for step in steps), "No call is forbidden.")


class RequiredTools(CallRule):
    """Holds when each of `tools` is called: with `ordered`, in that order."""

    judge_id = "required-tools"
    question = "Did the agent call every required tool?"

    def __init__(
        self,
        tools: Sequence[str] | str,
        *,
        ordered: bool = False,
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._globs, self._ordered = Names(tools, "tools").globs, ordered
        if not self._globs:
            raise InputError("required-tools has no `tools`. List those that must be called.")
        super().__init__(criteria, self._globs, ordered, named=self._globs)

    def judge(self, case: Case, /) -> Verdict:
        return verdict_of(self._faults(steps_of(case)), "Every required tool was called.")

    def _faults(self, steps: list[Step]) -> Iterator[str]:
        fits = [[n for n, s in enumerate(steps) if is_named(s.call.name, g)] for g in self._globs]
        for glob, numbers in zip(self._globs, fits, strict=True):
            if not numbers:
                yield f"No call is to {glob}."
        if self._ordered and all(fits):
            # Paying, checking and paying again does not check before paying.
            kept = len(in_order(len(fits), len(steps), lambda n, made: fits[n][0] == made))
            if kept < len(fits):
                yield f"{steps[fits[kept][0]]} comes before any {self._globs[kept - 1]}."


class CallBudget(CallRule):
    """Holds when there are at most `max` calls. The count is a measure."""

    judge_id = "call-budget"
    question = "Did the agent stay within its budget of tool calls?"

    def __init__(
        self, max: int, *, only: Sequence[str] | str = (), criteria: Sequence[Criterion] = ()
    ) -> None:
        if max < 0:
            raise InputError(f"call-budget: max is {max}. Give 0 or more.")
        self._max, self._only = max, Names(only, "only")
        super().__init__(criteria, max, self._only.globs, only=self._only.globs)

    def judge(self, case: Case, /) -> Verdict:
        steps = self._only.steps(case)
        count = f"Calls: {len(steps)} made, {self._max} allowed."
        over = [f"{step} is the first too many. {count}" for step in steps[self._max :][:1]]
        return verdict_of(over, count, tool_calls=len(steps))


class NoLoops(CallRule):
    """Holds when no agent makes one call, with one outcome, more than `max` times."""

    judge_id = "no-loops"
    question = "Did the agent avoid making the same call over and over?"

    def __init__(
        self, max: int = 2, *, only: Sequence[str] | str = (), criteria: Sequence[Criterion] = ()
    ) -> None:
        if max < 1:
            raise InputError(f"no-loops: max is {max}. Give 1 or more.")
        self._max, self._only = max, Names(only, "only")
        super().__init__(criteria, max, self._only.globs, only=self._only.globs)

    def judge(self, case: Case, /) -> Verdict:
        alike: dict[tuple[str | None, ...], list[Step]] = {}
        for step in self._only.steps(case):
            call = step.call
            as_numbers = json.loads(json.dumps(call.arguments, default=str), parse_float=_number)
            arguments = json.dumps(as_numbers, sort_keys=True)
            # Polling that gets new results is progress. An error with a new request id is not.
            outcome = None if _failure(call) else call.result
            alike.setdefault((call.agent, call.name, arguments, outcome), []).append(step)
        faults = [
            f"{steps[self._max]} repeats tool call {steps[0].number}, "
            f"which is made {len(steps)} times with nothing new."
            for steps in alike.values()
            if len(steps) > self._max
        ]
        return verdict_of(faults, "No call is repeated too often.")


class NoFailedCalls(CallRule):
    """Holds when no call is marked as failed, or has a result that is an error."""

    judge_id = "no-failed-calls"
    question = "Did every tool call succeed?"

    def __init__(
        self,
        *,
        pattern: str | None = None,
        allow_recovered: bool = False,
        only: Sequence[str] | str = (),
        criteria: Sequence[Criterion] = (),
    ) -> None:
        self._pattern = None if pattern is None else compiled(pattern, self.judge_id)
        self._allow_recovered, self._only = allow_recovered, Names(only, "only")
        super().__init__(
            criteria, pattern, allow_recovered, self._only.globs, only=self._only.globs
        )

    def judge(self, case: Case, /) -> Verdict:
        failed: list[tuple[Step, str]] = []
        unanswered: list[Step] = []
        for step in self._only.steps(case):
            if cause := _failure(step.call, self._pattern):
                failed.append((step, cause))
            elif step.call.result is None:
                unanswered.append(step)
            elif self._allow_recovered:
                failed = [each for each in failed if each[0].call.name != step.call.name]
        if unanswered and not failed:
            return Verdict(reason=f"{unanswered[0]} has no recorded result.")
        passed = "No failure is left." if self._allow_recovered else "No call failed."
        return verdict_of((f"{step} failed: {shown(cause)}." for step, cause in failed), passed)


def _number(text: str) -> float:
    """1.0 is 1."""
    return int(value) if (value := float(text)).is_integer() else value


def _failure(call: ToolCall, pattern: regex.Pattern[str] | None = None) -> str | None:
    """Return why the call failed, if it did. Many logs have no flag for it, only the result."""
    if call.error or call.result is None:
        return call.error
    if pattern is not None:
        return (call.result or "no text") if find(pattern, call.result, _PATTERN_SECONDS) else None
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(call.result), dict):
            is_flagged = fields.get("error") or fields.get("isError")
            return call.result if is_flagged or fields.get("status") == "error" else None
    return call.result if _ERROR.match(call.result) else None
