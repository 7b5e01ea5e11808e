"""The `tool-calls` judge."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, get_args

from attrs import astuple

from evalhawk_checks.internal import names_in
from evalhawk_kernel import CallError, Case, Criterion, ExpectedCall, InputError, Verdict
from evalhawk_sdk.internal.records.tools import sent_name

from ._arguments import Arguments, Comparison
from ._pairing import Fits, in_order, most_pairs
from ._steps import CallRule, Names, Step, shown, verdict_of

Match = Literal["exact", "in-order", "unordered", "superset", "subset"]


class ToolCalls(CallRule):
    """Holds when the calls match the row's `expected_calls`, each paired at most once."""

    judge_id = "tool-calls"
    question = "Do the tool calls match the expected ones?"

    def __init__(
        self,
        *,
        match: Match = "unordered",
        arguments: Arguments = "exact",
        only: Sequence[str] | str = (),
        ignore_arguments: Sequence[str] | str = (),
        ignore_case: bool = False,
        criteria: Sequence[Criterion] = (),
    ) -> None:
        for option, value, kind in (("match", match, Match), ("arguments", arguments, Arguments)):
            if value not in get_args(kind):
                choices = ", ".join(get_args(kind))
                raise InputError(f"tool-calls: {option} is {value!r}. Choose one of {choices}.")
        self._match, self._only = match, Names(only, "only")
        self._comparison = Comparison(arguments, tuple(names_in(ignore_arguments)), ignore_case)
        settings = match, self._only.globs, astuple(self._comparison)
        super().__init__(criteria, *settings, needs=("expected_calls",), only=self._only.globs)

    def judge(self, case: Case, /) -> Verdict:
        if case.expected_calls is None:
            raise CallError("The row has no expected_calls. Write [] where no call is right.")
        steps = self._only.steps(case)
        expected = [each for each in case.expected_calls if each["name"] in self._only]

        @cache
        def fits(wanted: int, made: int) -> bool:
            return self._fits(steps[made], expected[wanted])

        pairs = most_pairs(len(expected), len(steps), fits)
        faults = [*self._unpaired(steps, expected, pairs)]
        if not faults and self._match in ("exact", "in-order"):
            faults = [*_out_of_order(steps, len(expected), fits)]
        measures = {
            name: len(pairs) / len(among)
            for name, among in (("call_recall", expected), ("call_precision", steps))
            if among
        }
        passed = f"Calls: {len(steps)} made, {len(expected)} expected, {len(pairs)} matched."
        return verdict_of(faults, passed, **measures)

    def _fits(self, step: Step, expected: ExpectedCall) -> bool:
        return _is_same_tool(step, expected) and not any(self._differences(step, expected))

    def _differences(self, step: Step, expected: ExpectedCall) -> Iterator[str]:
        return self._comparison.differences(step.call.arguments, expected)

    def _unpaired(
        self, steps: list[Step], expected: list[ExpectedCall], pairs: Mapping[int, int]
    ) -> Iterator[str]:
        """Explain what `match` does not allow to be left over. A near miss is one fault."""
        paired = set(pairs.values())
        spare = [step for index, step in enumerate(steps) if index not in paired]
        missing: list[str] = []
        for wanted in (each for index, each in enumerate(expected) if index not in pairs):
            near = [
                (list(self._differences(step, wanted)), step)
                for step in spare
                if _is_same_tool(step, wanted)
            ]
            if near:
                differences, step = min(near, key=lambda each: len(each[0]))
                spare.remove(step)
                yield f"{step} {', and '.join(differences[:3])}."
            elif self._match != "subset":
                arguments = wanted.get("accepted", wanted.get("arguments"))
                call = wanted["name"] + (f"({shown(arguments)})" if arguments else "")
                missing.append(f"The expected call {call} was not made.")
        if self._match not in ("superset", "in-order"):
            yield from (f"{step} was not expected." for step in spare)
        yield from missing


def _is_same_tool(step: Step, expected: ExpectedCall) -> bool:
    return step.call.name in (expected["name"], sent_name(expected["name"]))


def _out_of_order(steps: list[Step], expected: int, fits: Fits) -> Iterator[str]:
    if len(chosen := in_order(expected, len(steps), fits)) < expected:
        early = next(step for n, step in enumerate(steps) if fits(len(chosen), n))
        late = steps[chosen[-1]]
        yield f"{early} should come after tool call {late.number} ({late.call.name})."
