"""Turns a case into titled texts, for prompts, reports and labelling."""

import json
from collections.abc import Collection, Iterator
from typing import Any, Literal

import attrs

from evalhawk_kernel import Case, Message, ToolCall

from .codec import case_fields

_WRONG_ANSWERS = "incorrect_references"  # a metadata key
_GIVEN = " (given history)"
# The fields that `case_parts` places itself, or never shows. Any other gets a part by its name.
_PLACED = frozenset({
    "document", "contexts", "attachments", "metadata", "messages", "input", "output",
    "other_output", "reference", "references", "repeat", "tool_calls", "tools", "expected_calls",
    "scripted_turns", "given_calls", "criterion",
})  # fmt: skip
_OTHERS = [name for name in attrs.fields_dict(Case) if name not in _PLACED]


@attrs.frozen
class Part:
    # A field of the case, or `tool_results`. `messages` is the other turns' text.
    field: str
    title: str  # never holds the row's own text
    text: str
    role: str = ""  # who speaks, if it is part of the conversation
    kind: Literal["text", "call", "result"] = "text"
    step: int = 0  # of a call or its result: the place in `case.tool_calls`, from 1
    turn: int | None = attrs.field(default=None, eq=False)  # the place of its message


def case_parts(case: Case, hide: Collection[str] = ()) -> list[Part]:
    """Return all the text of a case in reading order, less the fields in `hide`.

    Built-in prompts are made of these, so the titles and the order may not change. Hiding
    `tool_calls` hides their results too.
    """
    hide = {*hide, "tool_results"} if "tool_calls" in hide else hide
    return [part for part in _parts(case, hide) if part.field not in hide]


def _parts(case: Case, hide: Collection[str]) -> Iterator[Part]:
    if case.document:
        yield Part("document", "Document", case.document)
    for context in case.contexts:
        yield Part("contexts", "Retrieved passage", context)
    for attachment in case.attachments:
        if attachment.modality == "text":
            yield Part("attachments", "Attached file", attachment.text)
    if others := {key: value for key, value in case.metadata.items() if key != _WRONG_ANSWERS}:
        yield Part("metadata", "Other fields", _text(others))
    if case.tools:
        yield Part("tools", "Tools on offer", "\n".join(map(_text, case.tools)))
    paired = case.other_output is not None and "other_output" not in hide
    yield from _turns(case, "First response" if paired else "Assistant response")
    if case.other_output is not None:
        yield Part("other_output", "Second response", case.other_output, "assistant")
    for name in _OTHERS:
        if name in case_fields(case):
            yield Part(name, name.replace("_", " ").capitalize(), _text(case[name]))
    if case.expected_calls is not None:
        expected = "\n".join(map(_text, case.expected_calls))
        yield Part("expected_calls", "Expected tool calls", expected or "No call is expected.")
    for reference in case.references:
        yield Part("reference", "Reference answer", str(reference))
    wrong = case.metadata.get(_WRONG_ANSWERS)
    for answer in wrong if isinstance(wrong, list | tuple) else [wrong]:
        if answer not in (None, ""):
            yield Part("reference", "Known wrong answer", str(answer))


def _turns(case: Case, output_title: str) -> Iterator[Part]:
    turns, output_at, input_at = _placed(case)
    steps = _Steps(case)
    for index, turn in enumerate(turns):
        role, text, calls = turn["role"], turn["content"], turn.get("tool_calls") or ()
        if index == output_at:
            if steps.are_all_unseen:
                yield from steps.unseen()
            yield Part("output", output_title, text, role, turn=index)
        elif role == "tool" and (result := steps.result(turn)):
            yield attrs.evolve(result, turn=index)
        elif text or not calls:
            title = f"{role.capitalize() if role.isalpha() else 'Other'} message"
            kind = "result" if role == "tool" else "text"
            field = "input" if index == input_at else "messages"
            yield Part(field, title, text, role, kind, turn=index)
        for call in calls:
            yield from steps.call(call.get("id", ""))
    yield from steps.unseen()


def _placed(case: Case) -> tuple[list[Message], int | None, int]:
    """Return the turns, with the input and the output among them, and the places of those two."""
    turns, output_at = list(case.messages), None
    if not any(turn["role"] == "user" for turn in turns):
        closes = turns[-1:] == [{"role": "assistant", "content": case.output}]
        turns.insert(len(turns) - closes, {"role": "user", "content": case.input})
    if case.output is not None:
        for index, turn in enumerate(turns):
            if turn["role"] == "assistant" and turn["content"] == case.output:
                output_at = index
            elif turn["role"] == "assistant" and turn["content"]:
                output_at = None
        if output_at is None:
            output_at = len(turns)
            turns.append({"role": "assistant", "content": case.output})
    return turns, output_at, max(n for n, turn in enumerate(turns) if turn["role"] == "user")


class _Steps:
    """Places `case.tool_calls` among the turns, which do not show those of sub-agents."""

    def __init__(self, case: Case) -> None:
        self._calls, self._given = list(case.tool_calls), case.given_calls
        self._seen: list[int] = []  # the step of each call in the turns, last first
        self._waiting: dict[str, list[int]] = {}
        self._shown = 0
        start = 0
        for call in ToolCall.all_in(case.messages):
            same = (
                index
                for index in range(start, len(self._calls))
                if (self._calls[index].name, self._calls[index].arguments)
                == (call.name, call.arguments)
            )
            if (index := next(same, None)) is None:
                self._calls.insert(index := start, call)
            self._seen.append(start := index + 1)
        self._seen.reverse()

    @property
    def are_all_unseen(self) -> bool:
        """Whether no later turn holds any of the remaining calls."""
        return not self._seen

    def call(self, call_id: str) -> Iterator[Part]:
        step = self._seen.pop()
        yield from self.unseen(before=step)
        self._shown = step
        self._waiting.setdefault(call_id, []).append(step)
        yield self._call(step)

    def result(self, turn: Message) -> Part | None:
        waiting = self._waiting.get(turn.get("tool_call_id", ""))
        return self._result(waiting.pop(), turn["content"]) if waiting else None

    def unseen(self, before: int | None = None) -> Iterator[Part]:
        for step in range(self._shown + 1, before or len(self._calls) + 1):
            call, self._shown = self._calls[step - 1], step
            yield self._call(step)
            if call.result is not None or call.error:
                yield self._result(step, call.result or "")

    def _call(self, step: int) -> Part:
        call = self._calls[step - 1]
        text = f"{call.agent}: {call_text(call)}" if call.agent else call_text(call)
        title = f"Tool call {step}{_GIVEN if step <= self._given else ''}"
        return Part("tool_calls", title, text, "assistant", "call", step)

    def _result(self, step: int, text: str) -> Part:
        if (error := self._calls[step - 1].error) and error not in text:
            text = f"{text}\n{error}".lstrip()
        title = f"{'Error from' if error else 'Result of'} tool call {step}"
        return Part("tool_results", title, text, "tool", "result", step)


def call_text(call: ToolCall) -> str:
    """Return a call as `name({"key": "value"})`."""
    return f"{call.name}({_text(call.arguments)})"


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
