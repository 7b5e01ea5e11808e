"""Checks the tools that judges name against the data, since a misspelt one lets every row pass."""

from collections.abc import Sequence
from difflib import get_close_matches

from evalhawk_kernel import Answer, Case, InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.tools import is_named

from .judges import RunJudge

_NEARLY = 0.85


class ToolNames:
    """The tools that a run's rows offer, expect or call."""

    def __init__(self, judges: Sequence[RunJudge]) -> None:
        self._judges = {
            judge.name: able
            for judge in judges
            if (able := judge.adapted.capabilities).named_tools or able.needed_tools
        }
        self._seen: set[str] = set()
        self._has_definitions = False
        self._answered = self._failed = 0
        self._first_failure = ""

    def see(self, case: Case) -> None:
        if self._judges:
            self._has_definitions |= bool(case.tools)
            self._seen.update(each["name"] for each in (*case.tools, *(case.expected_calls or ())))
            self._seen.update(call.name for call in case.tool_calls)

    def see_answer(self, case: Case, answer: Answer) -> None:
        self.see(case)
        if answer.error:
            self._failed += 1
            self._first_failure = self._first_failure or answer.reason or answer.error
        else:
            self._answered += 1

    def check(self, *, awaits_calls: bool = False) -> None:
        """Refuse a glob that matches no tool. Without definitions, a target may yet call one."""
        if awaits_calls and not self._has_definitions:
            return
        if self._failed and not self._answered:
            return  # no row can pass, and the target's errors are what to report
        for judge, able in self._judges.items():
            for glob in (*able.needed_tools, *able.named_tools):
                if any(is_named(name, glob) for name in self._seen):
                    continue
                is_needed = glob in able.needed_tools
                if self._has_definitions or is_needed or self._is_near(glob, able.named_tools):
                    raise InputError(
                        f"The judge '{judge}' names '{glob}', which matches no tool that was "
                        f"offered, expected or called. {did_you_mean(glob, sorted(self._seen))} "
                        "If the tool exists, list it in the rows' `tools`. If not, leave it out."
                        + self._failures()
                    )

    def _failures(self) -> str:
        if not self._failed:
            return ""
        return (
            f" It may also be that a target would have called it in the {self._failed:,} row(s) "
            f"where it failed. The first error: {self._first_failure}"
        )

    def _is_near(self, glob: str, globs: Sequence[str]) -> bool:
        """A forbidden tool is never seen if all goes well, so only a likeness tells of a slip."""
        others = [name for name in self._seen if not any(is_named(name, each) for each in globs)]
        stem = glob.casefold().removesuffix("*")
        ends = range(len(stem) - 1, len(stem) + 2) if glob.endswith("*") else [None]
        starts = [name.casefold()[:end] for name in others for end in ends]
        return bool(get_close_matches(stem, starts, cutoff=_NEARLY))
