"""Finds conversation turns in the payloads of OpenAI, Anthropic, Gemini, LangChain and GenAI."""

from typing import Any

from attrs import frozen

from ._values import as_object, as_text, decoded, first

_ROLES = {
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "function", "toolmessage", "tool-response"), "tool"),
    **dict.fromkeys(("function_call", "tool-call", "reasoning"), "assistant"),
    "function_call_output": "tool",
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "tool-result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "file", "input_file",
          "document", "blob", "uri", "inline_data", "inlineData", "file_data")  # fmt: skip
_QUESTION_KEYS = ("question", "query", "input", "user_input", "user_message", "message", "prompt",
                  "task", "text")  # fmt: skip
_ANSWER_KEYS = ("answer", "final_output", "output", "response", "result", "completion", "text",
                "content")  # fmt: skip
_DOCUMENT_KEYS = ("page_content", "pageContent", "document.content", "content", "text")
_WRAPPINGS = 6  # how far a conversation may lie inside other objects


@frozen(kw_only=True)
class Turn:
    role: str
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()  # each tool's name and arguments
    media: bool = False  # it held an image, sound or file, which is not read

    @property
    def content(self) -> str:
        calls = (f"{name}({arguments})" for name, arguments in self.calls)
        return "\n".join(filter(None, (self.text, *calls)))


def said(role: str, content: Any) -> list[Turn]:
    """Return the turn that holds this text or these parts, unless it is empty."""
    turn = read_turn({"role": role, "content": content})
    return [turn] if turn.content else []


def read_turn(message: dict[str, Any], role: str = "user") -> Turn:
    role = _role(message) or role
    if "lc" in message or ("data" in message and "content" not in message):  # LangChain
        message = as_object(first(message, "kwargs", "data"))
    if message.get("type") in (*_CALLS, *_RESULTS, *_THOUGHTS):  # an item of the Responses API
        parts = [message]
    else:
        content = first(message, "parts", "content", "contents", "refusal", "text")
        parts = _parts(content)
    called = first(message, "tool_calls", "function_call") or []
    calls = [_call(each) for each in (called if isinstance(called, list) else [called])]
    texts: list[str] = []
    results: list[str] = []
    media = False
    for part in parts:
        fields = as_object(part)
        kind = fields.get("type") or fields.get("part_kind")
        if kind in _THOUGHTS or fields.get("thought") is True:
            continue
        if call := first(fields, "function_call", "functionCall") or (kind in _CALLS and fields):
            calls.append(_call(call))
        elif result := first(fields, "function_response", "functionResponse") or (
            kind in _RESULTS and fields
        ):
            results.append(as_text(first(as_object(result), "response", "result", *_ANSWER_KEYS)))
        elif kind in _MEDIA or (not kind and first(fields, *_MEDIA)):
            media = True
        elif {"text", "content", "refusal"} & fields.keys():
            texts.append(as_text(first(fields, "text", "content", "refusal")))
        else:
            texts.append(as_text(part))
    if results and not any(texts):  # Anthropic and Gemini send these in the user's name
        role, texts = "tool", results
    return Turn(role=role, text="\n".join(filter(None, texts)), calls=tuple(calls), media=media)


def _parts(content: Any) -> list[Any]:
    if isinstance(content, str) and content.startswith("[{"):  # OpenLLMetry encodes parts as JSON
        parts = decoded(content)
        known = ("text", *_CALLS, *_RESULTS, *_MEDIA)
        if isinstance(parts, list) and all(as_object(p).get("type") in known for p in parts):
            return parts
    return content if isinstance(content, list) else [content]


def _call(call: Any) -> tuple[str, str]:
    fields = as_object(as_object(call).get("function") or call)
    arguments = first(fields, "arguments", "args", "input")
    return as_text(first(fields, "name", "toolName")), as_text(arguments)


def _role(message: dict[str, Any]) -> str:
    name = message.get("role") or message.get("type")
    if "lc" in message and isinstance(path := message.get("id"), list) and path:
        name = path[-1]
    return _ROLES.get(as_text(name).strip().lower(), "")


def _is_message(value: Any) -> bool:
    """Tell a message from an app's own object that happens to have a `role` or `type`."""
    bodies = {"content", "contents", "parts", "tool_calls", "kwargs", "data", "refusal", "call_id"}
    fields = as_object(value)
    return "parts" in fields or bool(_role(fields) and bodies & fields.keys())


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
        return Turn(role="assistant", text=as_text(value)) if value.strip() else None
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
    return read_reply(payload) or Turn(role="assistant", text=as_text(payload))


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
    return tuple(as_text(text) for text in texts if text)
