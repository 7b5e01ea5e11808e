"""Finds the messages, the tools or the documents in a traced step's input and output."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from attrs import evolve, frozen

from evalhawk_kernel import Tool
from evalhawk_sdk.internal.records.envelopes import is_conversation, is_reply, messages_in
from evalhawk_sdk.internal.records.json_values import decode_cell
from evalhawk_sdk.internal.records.messages import (
    PART_TYPES,
    Part,
    Turn,
    as_list,
    as_object,
    first,
    read_turn,
    speaker_of,
    text_of,
)
from evalhawk_sdk.internal.records.tools import read_tools

from ._damage import damage_in, damage_in_text
from ._values import decoded

_QUESTION_KEYS = ("messages", "contents", "new_message", "question", "query", "input", "user_input",
                  "user_message", "message", "prompt", "task", "text", "inputs", "kwargs",
                  "args")  # fmt: skip
_ANSWER_KEYS = ("answer", "final_output", "output", "response", "result", "completion", "text",
                "content", "outputs")  # fmt: skip
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_DOCUMENT_KEYS = ("page_content", "pageContent", "document.content", "content", "text")
_BLOCKS = ({"text"}, {"toolUse"}, {"toolResult"})  # Bedrock's
_WRAPPINGS = 6  # how far a conversation may lie inside other objects


@frozen
class Recorded:
    """What a step was given, or what it returned. It is false when it holds no turn."""

    turns: Sequence[Turn] = ()
    tools: tuple[Tool, ...] = ()
    lost: str = ""  # why the turns that the tracer wrote cannot be used

    def __bool__(self) -> bool:
        return bool(self.turns)

    @property
    def asks(self) -> bool:
        return last_question(self.turns) >= 0

    def or_else(self, other: "Recorded") -> "Recorded":
        """Choose between two records of the same thing."""
        best = other if not self or (other.asks and not self.asks) else self
        lost = "" if best else self.lost or other.lost
        return Recorded(best.turns, self.tools or other.tools, lost)


def last_question(turns: Sequence[Turn]) -> int:
    """Return the position of the last user turn that has text, or -1."""
    asking = (n for n, turn in enumerate(turns) if turn.role == "user" and turn.text.strip())
    return max(asking, default=-1)


def read_messages(messages: Iterable[Any], role: str) -> Recorded:
    """Read each message. `role` stands in where none is named."""
    turns: list[Turn] = []
    tools: list[Any] = []
    for message in map(_with_parts, messages_in(list(messages)) or ()):
        speaker, content = speaker_of(message), as_object(message.get("content"))
        is_definition = "input_schema" in content or content.get("type") == "function"
        if speaker == "tool" and is_definition and "tool_call_id" not in message:
            tools.append(content)  # Langfuse's LangChain handler lists the tools as messages
        elif speaker != "reasoning":
            # An unknown speaker, such as another agent, is kept but never taken for the user.
            turns.append(read_turn(message, "tool" if speaker else role))
    parts = (part for turn in turns for part in turn.parts)
    causes = (damage_in_text(part.text) for part in parts)
    lost = next(filter(None, causes), "")
    return Recorded(() if lost else _without_wrong_ids(turns), offered(tools), lost)


def said(role: str, content: Any) -> list[dict[str, Any]]:
    """Return the message that holds this text or these parts, unless there is none."""
    return [{"role": role, "content": content}] if text_of(content).strip() else []


def offered(definitions: Any) -> tuple[Tool, ...]:
    with suppress(ValueError):  # cut short, or an app's own field of that name
        listed = map(decoded, as_list(decoded(definitions)))
        return read_tools([each for each in listed if isinstance(each, dict)])
    return ()


def read_prompt(payload: Any, *, is_json: bool = False) -> Recorded:
    """Read a request, which has no turns if its shape is unknown."""
    if lost := damage_in(payload, is_json=is_json):
        return Recorded(lost=lost)
    value = _parsed(payload)
    prompt = read_messages(_asked(value, _WRAPPINGS), "user")
    settings = as_object(as_object(value).get("config")) | as_object(value)
    tools = offered(first(settings, "tools", "functions", "toolConfig"))
    return evolve(prompt, tools=tools or prompt.tools)


def read_reply(payload: Any, *, is_json: bool = False, by_key: bool = False) -> Recorded:
    """Read the turns that a response adds, of which there are none if its shape is unknown.

    With `by_key`, fields such as `answer` count too. They never do in a model's own output,
    where they are part of the answer.
    """
    if lost := damage_in(payload, is_json=is_json):
        return Recorded(lost=lost)
    messages = _answered(_parsed(payload), _WRAPPINGS if by_key else 0)
    if messages and all("finish_reason" in message for message in messages):
        messages = messages[:1]  # the others are further samples
    reply = read_messages(messages, "assistant")
    turns = reply.turns[last_question(reply.turns) + 1 :]
    return evolve(reply, turns=turns or [Turn(role="assistant")] * bool(reply))


def read_completion(payload: Any, *, is_json: bool = False) -> Recorded:
    """Read what a model said. Output of an unknown shape is itself the answer."""
    if payload in (None, "", "{}", "[]", "null", {}, []):
        return Recorded()
    reply = read_reply(payload, is_json=is_json)
    return (
        reply if reply or reply.lost else Recorded([Turn(role="assistant", text=text_of(payload))])
    )


def read_documents(payload: Any) -> tuple[str, ...]:
    """Return the texts that a retriever gave, in rank order."""
    value = decoded(payload)
    if isinstance(value, dict):
        lists = ("documents", "docs", "results", "context", "contexts", "output")
        value = next((value[key] for key in lists if key in value), value)
    texts = (
        first(as_object(as_object(item).get("kwargs") or item), *_DOCUMENT_KEYS) or item
        for item in as_list(value)
    )
    return tuple(text_of(text) for text in texts if text)


def _asked(value: Any, wrappings: int) -> list[Any]:
    if isinstance(value, str):
        return said("user", value)
    if isinstance(value, list) and is_conversation(value):
        return messages_in(value) or []
    if not wrappings:
        return []
    if isinstance(value, list):
        return _asked(_parsed(value[0]), wrappings - 1) if len(value) == 1 else []
    fields = as_object(value)
    if "parts" in fields or messages_in(fields) == [fields]:
        return [fields]
    system = decoded(first(as_object(fields.get("config")) | fields, *_SYSTEM_KEYS))
    history = first(fields, "chat_history", "history")
    for key in _QUESTION_KEYS:
        if key in fields and (found := _asked(_parsed(fields[key]), wrappings - 1)):
            earlier = messages_in(history) or [] if is_conversation(history) else []
            return [*said("system", as_object(system).get("parts", system)), *earlier, *found]
    return []


def _answered(value: Any, wrappings: int) -> list[Any]:
    if isinstance(value, str):
        return said("assistant", value)
    if is_reply(value) or (isinstance(value, list) and is_conversation(value)):
        return messages_in(value) or []
    fields = as_object(value)
    if is_conversation(message := first(fields, "content", "messages")):  # Google's ADK, LangGraph
        return messages_in(message) or []
    if fields.get("object") == "chat.completion":
        return [{"role": "assistant", "content": ""}]
    for key in _ANSWER_KEYS if wrappings else ():
        if key in fields and (found := _answered(_parsed(fields[key]), wrappings - 1)):
            return found
    return []


def _parsed(payload: Any) -> Any:
    """Decode JSON, and messages that an app recorded as Python prints them."""
    value = decoded(payload)
    if isinstance(value, str) and value.startswith(("{'", "[{'")):
        with suppress(ValueError):
            if is_conversation(literal := decode_cell(value)):
                return literal
    return value


def _without_wrong_ids(turns: list[Turn]) -> list[Turn]:
    """OpenLLMetry repeats a Responses call under its item's id, which no result points to."""
    answered = {part.id for turn in turns for part in turn.parts if part.kind == "result"}

    def mended(part: Part) -> Part:
        return (
            evolve(part, id="") if part.id.startswith("fc_") and part.id not in answered else part
        )

    return [evolve(t, parts=tuple(map(mended, t.parts))) if t.calls else t for t in turns]


def _with_parts(message: dict[str, Any]) -> dict[str, Any]:
    """An attribute holds no objects, so tracers encode a message's parts as JSON."""
    content = message.get("content")
    is_list = isinstance(content, str) and content.startswith("[{")
    if is_list and isinstance(parts := decoded(content), list):
        fields = list(map(as_object, parts))
        if all(each.get("type") in PART_TYPES or each.keys() in _BLOCKS for each in fields):
            return {**message, "content": parts}
    return message
