"""What the judges of calls share: choosing steps by their tool, and naming them in a reason."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from evalhawk_checks.internal import Rule, names_in
from evalhawk_kernel import Case, Criterion, InputError, ToolCall, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean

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
        self._option = option
        self._seen: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return not self.globs or any(is_named(name, glob) for glob in self.globs)

    def steps(self, case: Case) -> list[Step]:
        """Return the steps that call these tools."""
        self._seen.update(each["name"] for each in (*case.tools, *(case.expected_calls or ())))
        self._seen.update(call.name for call in case.tool_calls)
        return [step for step in steps_of(case) if step.call.name in self]

    def warn_of_unmatched(self, judge: str, *, only_near: bool = False) -> None:
        """A misspelt name would let every row pass."""
        for glob in self.globs:
            among = get_close_matches(glob, self._seen, cutoff=0.85) if only_near else self._seen
            if among and not any(is_named(name, glob) for name in self._seen):
                current_run().warn(
                    f"{judge}: '{glob}' in `{self._option}` matches no tool that was offered, "
                    f"expected or called. {did_you_mean(glob, sorted(self._seen))}"
                )


class CallRule(Rule):
    """A rule about a row's calls. Keeping it is a PASS."""

    def __init__(
        self, criteria: Sequence[Criterion], *settings: Any, needs: tuple[str, ...] = ()
    ) -> None:
        if bad := [each for each in criteria if each.good is False]:
            raise InputError(
                f"{self.judge_id} cannot answer '{bad[0]}', for which a yes is a FAIL: its own "
                f"question is '{self.question}' Give it `criterion: {self.judge_id}`."
            )
        super().__init__(criteria, (_VERSION, *settings), (*needs, "tool_calls"))


def steps_of(case: Case) -> list[Step]:
    """Return the calls that the agent answers for, which those in its given history are not."""
    return [Step(*each) for each in enumerate(case.tool_calls, 1)][case.given_calls :]


def is_named(name: str, glob: str) -> bool:
    name, glob = (sent_name(each).replace(" ", "_").casefold() for each in (name, glob))
    return name == glob or fnmatchcase(name, glob)


def sent_name(name: str) -> str:
    """Services refuse a dot in a tool's name, so `math.sum` is offered and called as `math_sum`."""
    return name.replace(".", "_")


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def verdict_of(faults: Iterable[str], passed: str, **measures: float) -> Verdict:
    """Return a FAIL that gives the first faults, or a PASS if there is none."""
    faults = list(faults)
    more = f" And {len(faults) - _MOST_FAULTS} more." if len(faults) > _MOST_FAULTS else ""
    reason = " ".join(faults[:_MOST_FAULTS]) + more or passed
    return Verdict(value=not faults, reason=reason, measures=measures)
