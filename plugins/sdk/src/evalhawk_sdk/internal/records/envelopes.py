"""Finds the messages in a request, a response or a stream of chunks."""

from typing import Any

from .messages import as_list, as_object, first, has_body, is_item, role_of, text_of

_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction")
_WRAPPERS = ("messages", "conversations", "conversation", "contents", "message", "output",
             "response", "body")  # fmt: skip


def messages_in(value: Any) -> list[Any] | None:
    """Return the messages, each still in its service's shape, or None if `value` holds none."""
    if isinstance(value, list):
        if value and all(isinstance(item, list) for item in value):  # BFCL's turns
            value = [message for turn in value for message in turn]
        if not value or not all(isinstance(item, dict) for item in value):
            return None
        return _streamed(value) or [_nested(item) for item in value]
    if not isinstance(value, dict):
        return None
    fields = _nested(value)
    if _is_message(fields):
        return [fields]
    if choices := first(fields, "choices", "candidates", "generations"):
        choice = as_object(next(iter(as_list(as_list(choices)[0])), None))
        if isinstance(body := first(choice, "message", "content"), dict):
            return [body if role_of(body) else {**body, "role": "assistant"}]
        if isinstance(choice.get("text"), str) and ("finish_reason" in choice or "model" in fields):
            return [{"role": "assistant", "content": choice["text"]}]
    is_response = fields.get("object") == "response"  # which repeats the request's instructions
    system = None if is_response else first({**as_object(fields.get("config")), **fields}, *_SYSTEM)
    opening = [{"role": "system", "content": as_object(system).get("parts", system)}]
    for key in (*_WRAPPERS, *(() if is_response else ("input",))):
        if (found := messages_in(fields.get(key))) and any(map(_is_message, found)):
            return [*opening, *found] if system else found
    return [{"role": "assistant", "content": ""}] if is_response else None


def is_reply(value: Any) -> bool:
    """Tell an assistant's messages from an answer that happens to be JSON."""
    found = messages_in(value) or ()
    speaks = any(role_of(message) == "assistant" and _is_plain(message) for message in found)
    return speaks and all(map(_is_message, found))


def is_conversation(value: Any) -> bool:
    """Tell whether `value` holds any message."""
    return any(map(_is_message, messages_in(value) or ()))


def _is_plain(message: dict[str, Any]) -> bool:
    """Tell a service's message from an answer such as `{"type": "model", "value": "X5"}`."""
    if message.get("role") == "assistant" or "lc" in message:
        return True
    if is_item(message):
        return bool({"call_id", "arguments", "args", "input", "summary"} & message.keys())
    bodies = {"value"} if "from" in message else {"content", "parts", "data", "tool_calls"}
    return bool(bodies & message.keys())


def _is_message(fields: dict[str, Any]) -> bool:
    if is_item(fields):
        return first(fields, "id", "call_id", "arguments", "input") is not None
    return bool(role_of(fields)) and has_body(fields)


def _nested(message: dict[str, Any]) -> dict[str, Any]:
    """Undo OpenInference's flattening, as in `message.tool_calls.0.tool_call.id`."""
    if "message.role" not in message and message.keys() != {"message"}:
        return message
    nested = as_object(_unflattened(message).get("message"))
    if isinstance(contents := nested.get("contents"), list):
        nested["contents"] = [
            part if "tool_call" in part else part.get("message_content", part)
            for part in map(as_object, contents)
        ]
    return nested or message


def _unflattened(value: Any) -> Any:
    if isinstance(value, list):
        return [_unflattened(item) for item in value]
    if not isinstance(value, dict):
        return value
    groups: dict[str, Any] = {}
    for key, item in value.items():
        head, dot, rest = key.partition(".")
        if item is None and rest not in ("", "content"):  # a table pads each row with every key
            continue
        groups[head] = {**as_object(groups.get(head)), rest: item} if dot else item
    if groups and all(map(str.isdecimal, groups)):
        return [_unflattened(groups[key]) for key in sorted(groups, key=int)]
    return {k: v if k == "arguments" else _unflattened(v) for k, v in groups.items()}


def _streamed(chunks: list[dict[str, Any]]) -> list[Any]:
    """Join the pieces of OpenAI's or Anthropic's stream into its one message."""
    text, calls, is_stream = "", dict[str, dict[str, str]](), False
    for chunk in chunks:
        choice = as_object(next(iter(as_list(chunk.get("choices"))), None))
        delta = {} if choice.get("index") else as_object(choice.get("delta") or chunk.get("delta"))
        block = as_object(chunk.get("content_block"))
        is_stream |= bool(delta or block)
        text += text_of(first(delta, "content", "text") or block.get("text"))
        pieces = list(map(as_object, as_list(delta.get("tool_calls"))))
        if "name" in block or "partial_json" in delta:
            function = {"name": block.get("name"), "arguments": delta.get("partial_json")}
            pieces = [{"index": chunk.get("index"), "id": block.get("id"), "function": function}]
        for piece in pieces:
            call = calls.setdefault(text_of(piece.get("index")), {})
            call["id"] = call.get("id") or text_of(piece.get("id"))
            for key in ("name", "arguments"):
                call[key] = call.get(key, "") + text_of(as_object(piece.get("function")).get(key))
    message = {"role": "assistant", "content": text, "tool_calls": list(calls.values())}
    return [message] if is_stream else []
