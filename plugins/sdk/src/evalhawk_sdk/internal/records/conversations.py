"""Turns any service's messages into ours, for files, traces, Python rows and targets' replies."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Answer, Case, Message, Tool, ToolCall

from .cells import as_text, quoted
from .envelopes import messages_in
from .json_values import cleaned
from .messages import (
    Part,
    Turn,
    as_object,
    first,
    has_body,
    is_item,
    read_turn,
    role_of,
    speaker_of,
)
from .tools import as_chat_call, read_tools

_TOOLS = ("tools", "functions", "toolConfig")


@attrs.frozen(kw_only=True)
class Conversation:
    messages: tuple[Message, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    tools: tuple[Tool, ...] = ()  # those that a request offers
    media: tuple[Any, ...] = ()  # images, sounds and files, as the service wrote them
    media_turns: tuple[int, ...] = ()  # the place in `messages` of each of those

    @property
    def input(self) -> str | None:
        """The last user text."""
        return next((m["content"] for m in reversed(self.messages) if m["role"] == "user"), None)

    @property
    def last_text(self) -> str:
        """The last thing that the assistant said, or ""."""
        said = (m["content"] for m in reversed(self.messages) if m["role"] == "assistant")
        return next(filter(None, said), "")

    @property
    def reply(self) -> "Conversation":
        """What follows the last user message."""
        return self._from(_after_user(self.messages))

    def reply_to(self, asked: Sequence[Message]) -> "Conversation":
        """Return what an app added to `asked`, which it may repeat whole, trimmed or reworded.

        Agents feed themselves observations in the user's name. Those are no user's turns.
        """
        reply = self._from(_reply_start(self.messages, asked))
        turns = [Message(role="tool", content=m["content"]) if m["role"] == "user" else m
                 for m in reply.messages]  # fmt: skip
        return attrs.evolve(reply, messages=tuple(turns))

    def _from(self, start: int) -> "Conversation":
        turns = self.messages[start:]
        earlier = len(self.tool_calls) - len(ToolCall.all_in(turns))
        return Conversation(messages=turns, tool_calls=self.tool_calls[earlier:])


def read_conversation(value: Any) -> Conversation:
    """Read a message, a list of them, a request, a response or a stream's chunks.

    They may be a client library's objects. Raises ValueError, with a cause fit for users.
    """
    value = cleaned(value)
    if (found := messages_in(value)) is None:
        raise ValueError('a conversation must be a list of {"role": ..., "content": ...} objects')
    builder = _Builder()
    for message in found:
        builder.add(*_checked(message))
    fields = as_object(value)
    offered = first(fields, *_TOOLS) or first(as_object(fields.get("config")), "tools")
    return attrs.evolve(builder.finish(), tools=read_tools(offered))


def join_turns(turns: Iterable[Turn]) -> Conversation:
    """Make a conversation of messages that `read_turn` has read one by one."""
    builder = _Builder()
    for turn in turns:
        builder.add(turn, continues=False)
    return builder.finish()


def without_reply(case: Case) -> Case:
    """Return the case as it stood when the user last spoke."""
    turns = case.messages[: _after_user(case.messages) or None]
    if case.output is not None and turns[-1:] == ({"role": "assistant", "content": case.output},):
        turns = turns[:-1]
    kept, calls = ToolCall.all_in(turns), case.tool_calls
    if [call.name for call in kept] == [call.name for call in calls[: len(kept)]]:
        kept = calls[: len(kept)]  # these know their failures too
    return attrs.evolve(case, output=None, messages=turns, tool_calls=kept)


def with_reply(case: Case, answer: Answer) -> Case:
    """Return the case as judges see it once a target has answered."""
    turns = answer.messages or ({"role": "assistant", "content": answer.output},)
    return attrs.evolve(
        case,
        output=answer.output,
        messages=(*case.messages, *turns),
        tool_calls=(*case.tool_calls, *(answer.tool_calls or ToolCall.all_in(turns))),
        contexts=answer.contexts or case.contexts,
    )


def _after_user(messages: Sequence[Message]) -> int:
    return max((n for n, turn in enumerate(messages, 1) if turn["role"] == "user"), default=0)


def _reply_start(messages: Sequence[Message], asked: Sequence[Message]) -> int:
    said = [turn["content"].strip() for turn in asked if turn["role"] == "user"] or [""]
    users = [(n, m["content"].strip()) for n, m in enumerate(messages, 1) if m["role"] == "user"]
    if same := [n for n, text in users if text == said[-1]]:
        return same[: said.count(said[-1])][-1]
    if not users or (messages[0]["role"] == "assistant" and messages[0] not in asked):
        return 0
    later = users[len(said) - 1 :] or users[-1:]
    start = next((n for n, text in later if said[-1] in text), None)
    if start is None:  # of several user turns, the question is the one that leads to a call
        calling = [
            n for n, turn in enumerate(messages) if n >= later[0][0] and "tool_calls" in turn
        ]
        start = _after_user(messages[: min(calling, default=None)])
    return start


def _checked(message: dict[str, Any]) -> tuple[Turn, bool]:
    fields = {key.strip().casefold(): value for key, value in message.items()} | message
    if "parts" in fields and not speaker_of(fields):  # Gemini's default
        fields["role"] = "user"
    if not role_of(fields):
        speaker = quoted(speaker_of(fields))
        raise ValueError(f"unknown role {speaker}; use system, user, assistant or tool")
    if not has_body(fields):
        raise ValueError("a turn of the conversation has no content")
    return read_turn(fields), is_item(fields) or speaker_of(fields) == "function_call"


class _Builder:
    """Gives each result a message of its own, and each call an id that its result repeats."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._media: list[Any] = []
        self._media_turns: list[int] = []
        self._count = 0
        self._waiting: list[tuple[int, str, Part, int]] = []  # number, id, call, and its message
        self._errors: dict[int, str] = {}

    def add(self, turn: Turn, continues: bool) -> None:
        """With `continues`, the turn is a further piece of the assistant's message."""
        last = self._messages[-1] if self._messages else None
        current = last if continues and last and last["role"] == "assistant" else None
        if not turn.parts and not continues:
            self._messages.append(Message(role=turn.role, content=turn.text))
        answered = False
        for part in turn.parts:
            if part.kind == "result":
                self._add_result(part)
                current, answered = None, True
                continue
            text = "" if part.kind in ("call", "media") else _text(part)
            joins_result = part.kind != "call" and not text and (answered or turn.role == "tool")
            if part.kind == "media":
                self._media.append(part.source)
                self._media_turns.append(len(self._messages) - bool(joins_result or current))
            if joins_result:
                continue
            if current is None:
                role = "assistant" if part.kind == "call" else turn.role
                self._messages.append(current := Message(role=role, content=""))
            if part.kind == "call":
                current.setdefault("tool_calls", []).append(self._call(part))
            current["content"] = "\n".join(filter(None, (current["content"], text)))

    def finish(self) -> Conversation:
        calls = list(ToolCall.all_in(self._messages))
        for number, error in self._errors.items():
            calls[number] = attrs.evolve(calls[number], error=error)
        return Conversation(
            messages=tuple(self._messages),
            tool_calls=tuple(calls),
            media=tuple(self._media),
            media_turns=tuple(self._media_turns),
        )

    def _call(self, call: Part) -> dict[str, Any]:
        if not call.name:
            raise ValueError(f"the call {quoted(call.source)} names no tool")
        place, call_id = len(self._messages), call.id
        if not call_id or any(each[1] == call_id and each[3] == place for each in self._waiting):
            call_id = f"call_{self._count + 1}"
        self._waiting.append((self._count, call_id, call, place))
        self._count += 1
        return as_chat_call(call_id, call.name, call.text)

    def _add_result(self, result: Part) -> None:
        """Pair it by id, or else by name and order, among the latest message's calls first."""
        message = Message(role="tool", content=result.text)
        self._messages.append(message)
        fitting = [each for each in self._waiting if result.id and each[2].id == result.id] or [
            each
            for each in self._waiting
            if not (result.id and each[2].id) and result.name in ("", each[2].name)
        ]
        if fitting:
            self._waiting.remove(asked := next(e for e in fitting if e[3] == fitting[-1][3]))
            message["tool_call_id"] = asked[1]
            if result.error:
                self._errors[asked[0]] = result.error


def _text(part: Part) -> str:
    """An object of no type is the user's own data, and is kept as JSON text."""
    source = part.source
    if not isinstance(source, dict):
        return as_text(source)
    if not (kind := as_text(source.get("type"))):
        return as_text(source.get("text", source))
    if part.kind != "text":
        raise ValueError(f"content parts of type {quoted(kind)} cannot be judged")
    return part.text
