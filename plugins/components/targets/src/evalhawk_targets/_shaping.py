"""Fits a case to a target, and its output to the judges, as the user's I/O adapter says."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_adapters import Adapter, resolve_adapter
from evalhawk_kernel import Case, Catalogue, Message
from evalhawk_sdk import current_run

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

    def question(self, case: Case) -> Case:
        """Return the case less any recorded answer, with the template as its last turn."""
        users = [index for index, turn in enumerate(case.messages) if turn["role"] == "user"]
        asked = Message(role="user", content=case.input)
        turns = case.messages[: users[-1] + 1] if users else (asked,)
        case = attrs.evolve(case, output=None, messages=turns)
        if self._adapter is None:
            return case
        run = current_run()
        run.inform(self._choice)
        if unused := [key for key in _FOR_JUDGES if self.section.get(key)]:
            run.warn(f"A target ignores input.{unused[0]} of its I/O adapter.")
        if (text := self._adapter.adapt_input(case)) is None:
            return case
        earlier = () if "{conversation}" in self.section["template"] else turns[:-1]
        last = Message(role="user", content=text)
        return attrs.evolve(case, input=text, messages=(*earlier, last))

    def output(self, text: str) -> str:
        return text if self._adapter is None else self._adapter.adapt_output(text)
