"""Fits a case to a target, and its output to the judges, as the user's I/O adapter says."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_adapters import Adapter, resolve_adapter
from evalhawk_kernel import Answer, Case, Catalogue, Message
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.target_answers import as_asked

_FOR_JUDGES = ("system", "messages", "conversation", "template_arguments", "response_template")


class Shaping:
    """Uses an explicit adapter, or the user's entry for `name`. A guard's own never applies."""

    def __init__(
        self, name: str, explicit: Mapping[str, Any] | None, catalogue: Catalogue | None
    ) -> None:
        found = resolve_adapter(name, catalogue, explicit=explicit)
        chosen = found.source in ("explicit", "user") and isinstance(found.adapter, Adapter)
        self._adapter: Any = found.adapter if chosen else None
        self._choice = found.describe(f"the target {name}")
        self.section: Mapping[str, Any] = (self._adapter.entry.get("input") or {}) if chosen else {}
        self.fingerprint: str = self._adapter.fingerprint if chosen else ""

    @property
    def has_template(self) -> bool:
        return bool(self.section.get("template"))

    @property
    def sends_conversation(self) -> bool:
        return "{conversation}" in (self.section.get("template") or "")

    def question(self, case: Case) -> Case:
        """Return the case less any recorded answer, with the template as its last turn."""
        case = as_asked(case)
        turns = case.messages or (Message(role="user", content=case.input),)
        case = attrs.evolve(case, messages=turns)
        if self._adapter is None:
            return case
        run = current_run()
        run.inform(self._choice)
        if unused := [key for key in _FOR_JUDGES if self.section.get(key)]:
            run.warn(f"A target ignores input.{unused[0]} of its I/O adapter.")
        if (text := self._adapter.adapt_input(case)) is None:
            return case
        asked = Message(role="user", content=text)
        if self.sends_conversation:
            return attrs.evolve(case, input=text, messages=(asked,))
        last = last_user_turn(turns)
        return attrs.evolve(case, input=text, messages=(*turns[:last], asked, *turns[last + 1 :]))

    def answer(self, answer: Answer) -> Answer:
        """Return the answer with its output rewritten."""
        if self._adapter is None or answer.error:
            return answer
        output = self._adapter.adapt_output(answer.output)
        turns = [turn.copy() for turn in answer.messages]
        for turn in turns:
            if (turn["role"], turn["content"]) == ("assistant", answer.output):
                turn["content"] = output
        return attrs.evolve(answer, output=output, messages=tuple(turns))

    @property
    def reads_output(self) -> bool:
        return self._adapter is not None and bool(self._adapter.entry.get("output"))


def last_user_turn(turns: Sequence[Mapping[str, Any]]) -> int:
    return max(
        (n for n, turn in enumerate(turns) if turn["role"] == "user"), default=len(turns) - 1
    )
