"""Finds the conversation, the reply or the documents in a traced step's input and output."""

from typing import Any

from evalhawk_sdk.internal.records import messages
from evalhawk_sdk.internal.records.messages import (
    PART_TYPES,
    Turn,
    as_object,
    first,
    role_of,
    text_of,
)

from ._values import decoded

_QUESTION_KEYS = ("question", "query", "input", "user_input", "user_message", "message", "prompt",
                  "task", "text")  # fmt: skip
_ANSWER_KEYS = ("answer", "final_output", "output", "response", "result", "completion", "text",
                "content")  # fmt: skip
_DOCUMENT_KEYS = ("page_content", "pageContent", "document.content", "content", "text")
_WRAPPINGS = 6  # how far a conversation may lie inside other objects


def said(role: str, content: Any) -> list[Turn]:
    """Return the turn that holds this text or these parts, unless it is empty."""
    turn = read_turn({"role": role, "content": content})
    return [turn] if turn.content else []


def read_turn(message: dict[str, Any], role: str = "user") -> Turn:
    """Read a message, whose parts OpenLLMetry may have encoded as JSON."""
    if isinstance(content := message.get("content"), str) and content.startswith("[{"):
        parts = decoded(content)
        if isinstance(parts, list) and all(as_object(p).get("type") in PART_TYPES for p in parts):
            message = {**message, "content": parts}
    return messages.read_turn(message, role)


def _is_message(value: Any) -> bool:
    """Tell a message from an app's own object that happens to have a `role` or `type`."""
    bodies = {"content", "contents", "parts", "tool_calls", "kwargs", "data", "refusal", "call_id"}
    fields = as_object(value)
    return "parts" in fields or bool(role_of(fields) and bodies & fields.keys())


def _conversation(value: Any, role: str) -> list[Turn]:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # LangChain's batch of one
    items = value if isinstance(value, list) else [value]
    if not any(map(_is_message, items)):
        return []
    # A speaker of an unknown role, such as another agent, is kept but never taken for the user.
    return [read_turn(i, role if _is_message(i) else "tool") for i in items if isinstance(i, dict)]


def read_prompt(payload: Any, wrappings: int = _WRAPPINGS) -> list[Turn]:
    """Return the turns of a request, or nothing if its shape is unknown."""
    value = decoded(payload)
    if isinstance(value, str):
        return said("user", value)
    if (turns := _conversation(value, "user")) or not wrappings:
        return turns
    if isinstance(value, list):
        return read_prompt(value[0], wrappings - 1) if len(value) == 1 else []
    fields = as_object(value)
    settings = {**as_object(fields.get("config")), **fields}
    system = first(settings, "system", "instructions", "system_instruction", "systemInstruction")
    for key in ("messages", "contents", "new_message", *_QUESTION_KEYS, "inputs", "kwargs", "args"):
        if key in fields and (turns := read_prompt(fields[key], wrappings - 1)):
            history = _conversation(first(fields, "chat_history", "history"), "user")
            return [*said("system", as_object(system).get("parts", system)), *history, *turns]
    return []


def read_reply(payload: Any, *, by_key: bool = False, wrappings: int = _WRAPPINGS) -> Turn | None:
    """Return the assistant's turn in a response, or None if its shape is unknown.

    With `by_key`, fields such as `answer` count too. They never do in a model's own output,
    where they are part of the answer.
    """
    value = decoded(payload)
    if isinstance(value, str):
        return Turn(role="assistant", text=text_of(value)) if value.strip() else None
    if turns := _conversation(value, "assistant"):
        return _last_reply(turns, alternatives="finish_reason" in as_object(_head(value)))
    if not wrappings or not (fields := as_object(value)):
        return None
    if choice := as_object(_head(_head(first(fields, "choices", "candidates", "generations")))):
        body = first(choice, "message", "content")
        message = body if isinstance(body, dict) else {"content": first(choice, "text", "content")}
        return read_turn(message, "assistant")
    for key in ("messages", "message", "content", "output"):
        if turns := _conversation(fields.get(key), "assistant"):
            return _last_reply(turns, alternatives=False)
    if fields.get("object") in ("response", "chat.completion"):
        return Turn(role="assistant")
    for key in (*_ANSWER_KEYS, "outputs") if by_key else ():
        if reply := read_reply(fields.get(key), by_key=True, wrappings=wrappings - 1):
            return reply
    return None


def read_completion(payload: Any) -> Turn | None:
    """Return what a model said. Output of an unknown shape is itself the answer."""
    if payload in (None, "", "{}", "[]", "null", {}, []):
        return None
    return read_reply(payload) or Turn(role="assistant", text=text_of(payload))


def _head(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _last_reply(turns: list[Turn], *, alternatives: bool) -> Turn:
    """Join the assistant's closing turns, or take the first of several sampled answers."""
    if alternatives and all(turn.role == "assistant" for turn in turns):
        return turns[0]
    start = len(turns)
    while start and turns[start - 1].role == "assistant":
        start -= 1
    closing = turns[start:]
    text = next((turn.text for turn in reversed(closing) if turn.text), "")
    return Turn(role="assistant", text=text, calls=tuple(c for t in closing for c in t.calls))


def read_documents(payload: Any) -> tuple[str, ...]:
    """Return the texts that a retriever gave, in rank order."""
    value = decoded(payload)
    if isinstance(value, dict):
        lists = ("documents", "docs", "results", "context", "contexts", "output")
        value = next((value[key] for key in lists if key in value), value)
    items = value if isinstance(value, list) else [value]
    texts = (
        first(as_object(as_object(item).get("kwargs") or item), *_DOCUMENT_KEYS) or item
        for item in items
    )
    return tuple(text_of(text) for text in texts if text)
