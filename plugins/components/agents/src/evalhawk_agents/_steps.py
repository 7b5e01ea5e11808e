"""What the judges of calls share: choosing steps by their tool, and naming them in a reason."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs

from evalhawk_checks.internal import Rule, names_in
from evalhawk_kernel import Case, Criterion, InputError, ToolCall, Verdict
from evalhawk_sdk.internal.records.tools import is_named

_VERSION = 3  # raise it when the logic of any judge of calls changes
_MOST_FAULTS = 3
_LONGEST_VALUE = 80


class Step(NamedTuple):
    """A call with its place among all the row's calls, from 1, as reports number them."""

    number: int
    call: ToolCall

    def __str__(self) -> str:
        by = f", by {self.call.agent}" if self.call.agent else ""
        return f"Tool call {self.number} ({self.call.name}{by})"


class Names:
    """Globs of tool names, in any letter case. With no glob, every name matches."""

    def __init__(self, globs: Sequence[str] | str, option: str) -> None:
        self.globs = names_in(globs)
        if globs and not self.globs:
            raise InputError(f"`{option}` holds a blank name. List tools' names or globs.")

    def __contains__(self, name: str) -> bool:
        return not self.globs or any(is_named(name, glob) for glob in self.globs)

    def steps(self, case: Case) -> list[Step]:
        """Return the steps that call these tools."""
        return [step for step in steps_of(case) if step.call.name in self]


class CallRule(Rule):
    """A rule about a row's calls. Keeping it is a PASS."""

    def __init__(
        self,
        criteria: Sequence[Criterion],
        *settings: Any,
        needs: tuple[str, ...] = (),
        named: Sequence[str] = (),
        only: Sequence[str] = (),
    ) -> None:
        if bad := [each for each in criteria if each.good is False]:
            raise InputError(
                f"{self.judge_id} cannot answer '{bad[0]}', for which a yes is a FAIL: its own "
                f"question is '{self.question}' Give it `criterion: {self.judge_id}`."
            )
        super().__init__(criteria, (_VERSION, *settings), (*needs, "tool_calls"))
        self.capabilities = attrs.evolve(
            self.capabilities, named_tools=tuple(named), needed_tools=tuple(only)
        )


def steps_of(case: Case) -> list[Step]:
    """Return the calls that the agent answers for, which those in its given history are not."""
    return [Step(*each) for each in enumerate(case.tool_calls, 1)][case.given_calls :]


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def verdict_of(faults: Iterable[str], passed: str, **measures: float) -> Verdict:
    """Return a FAIL that gives the first faults, or a PASS if there is none."""
    faults = list(faults)
    more = f" And {len(faults) - _MOST_FAULTS} more." if len(faults) > _MOST_FAULTS else ""
    reason = " ".join(faults[:_MOST_FAULTS]) + more or passed
    return Verdict(value=not faults, reason=reason, measures=measures)
