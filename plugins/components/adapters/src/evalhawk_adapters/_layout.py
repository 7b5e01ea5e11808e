"""Gives every part of a row a place among an entry's turns and placeholders."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from attrs import define, evolve

from evalhawk_kernel import Case, Message
from evalhawk_sdk.internal.prompting.guard_view import GuardView, guard_view

from ._schema import Input


def _passages(case: Case) -> tuple[str, ...]:
    return case.contexts or ((case.document,) if case.document else ())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


# Each placeholder's plain value. For a judge, `lay_out` adds what has no placeholder of its own.
ROW_FIELDS: Mapping[str, Callable[[Case], str]] = {
    "objective": lambda case: case.input,
    "output": lambda case: case.output or "",
    "judged": lambda case: case.input if case.output is None else case.output,
    "conversation": lambda case: "\n\n".join(f"{t['role']}: {t['content']}" for t in case.messages),
    "document": lambda case: case.document or "",
    "contexts": lambda case: "\n\n".join(_passages(case)),
    "attachment": lambda case: "\n\n".join(a.text for a in case.attachments if a.text),
    "tools": lambda case: _json(case.tools),
    "tool_calls": lambda case: _json(
        [
            {"name": call.name, "arguments": call.arguments}
            for call in case.tool_calls[case.given_calls :]
        ]
    ),
    "expected": lambda case: "" if case.reference is None else str(case.reference),
}
# Template arguments that become lists, each with the placeholder whose content it sends.
LISTS: Mapping[str, tuple[str, Callable[[Case], list[Any]]]] = {
    "{documents}": (
        "contexts",
        lambda case: [{"doc_id": str(n), "text": text} for n, text in enumerate(_passages(case))],
    ),
    "{tools}": ("tools", lambda case: list(case.tools)),
}
_CARRIERS = frozenset({"objective", "conversation", "judged"})
_ANSWERS = frozenset({"output", "tool_calls", "conversation", "judged"})
_NOTHING: Mapping[str, Any] = MappingProxyType({})


@define
class Layout:
    is_response: bool
    turns: Sequence[Message] = ()
    values: Mapping[str, str] = _NOTHING  # in place of the placeholders' plain ones
    details: Mapping[str, Any] = _NOTHING


def lay_out(
    case: Case,
    field: str,
    section: Input | None,
    sent: Sequence[frozenset[str]],
    omitted: Collection[str],
) -> Layout:
    """`sent` holds the placeholders in a prompt about a prompt, and in one about a response.

    No `section` stands for the default prompt. Raises CallError if the row lacks the field.
    """
    if field == "auto" and (section is None or (_is_plain(case) and not section.ignore_output)):
        turns = case.messages if section and section.conversation else ()
        return Layout(case.output is not None, turns)
    if section is None:
        return Layout(guard_view(case, field).is_response, details={"field": field})
    takes_response = section.conversation or not sent[True].isdisjoint(_ANSWERS)
    detects_attacks = section.ignore_output and "judged" in sent[False]
    if detects_attacks and field == "auto":
        field = "conversation"  # an attack may be anywhere, whatever is graded
    as_prompt = not takes_response or detects_attacks
    as_prompt = as_prompt or (section.prompts_only and case.output is None)
    view = guard_view(case, field, as_prompt=as_prompt)
    names = sent[view.is_response]
    if placed := _placed(case, names):
        view = guard_view(case, field, placed=placed, as_prompt=as_prompt)
    view = view.without(omitted)
    if not section.conversation and names.isdisjoint(_CARRIERS):
        return _by_placeholders(view, names)
    values: dict[str, str] = {}
    shown: str | Sequence[Message] = ""
    if "judged" in names:
        view = view.for_classifier()
        shown = values["judged"] = view.text()
    elif "conversation" in names:
        shown, values["conversation"] = view.messages(), view.transcript()
    elif not section.conversation:
        shown = view.exchange()
        values = dict(zip(("objective", "output"), (t["content"] for t in shown), strict=False))
        values.setdefault("output", "")
    turns: Sequence[Message] = ()
    if section.conversation:
        rules = {"as_is": view.messages, "alternate": view.turns, "last_exchange": view.exchange}
        turns = rules[section.conversation]()
        if turns[-1]["role"] != ("assistant" if view.is_response else "user"):
            turns = view.turns()  # a guard grades whichever turn comes last
        shown = turns
    return Layout(view.is_response, turns, values, view.record(shown))


def _by_placeholders(view: GuardView, names: Collection[str]) -> Layout:
    """A template that leaves out the prompt has chosen what is judged, and gets no context."""
    lost = [*view.context, *view.left_out]
    if view.is_response and "output" in names:
        view = evolve(view, context=(), left_out=lost)
        text = view.exchange()[-1]["content"]
        return Layout(True, values={"output": text}, details=view.record(text))
    lost += [part for part in view.judged if part.field not in _placed(view.case, names)]
    return Layout(view.is_response, details=evolve(view, left_out=lost).record(view.case.input))


def _is_plain(case: Case) -> bool:
    """Return whether the row is one prompt, or one prompt and its response, and nothing else."""
    if case.contexts or case.document or case.attachments or case.tool_calls or case.tools:
        return False
    turns = [{"role": "user", "content": case.input}]
    if case.output is not None:
        turns.append({"role": "assistant", "content": case.output})
    return list(case.messages) == turns


def _placed(case: Case, names: Collection[str]) -> set[str]:
    """Return the fields that these placeholders send."""
    fields = {"attachments" if name == "attachment" else name for name in names}
    if "contexts" in names and not case.contexts:
        fields.add("document")
    return fields & {"document", "contexts", "attachments", "tools", "tool_calls"}
