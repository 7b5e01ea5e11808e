"""Reads one chat message, as OpenAI, Anthropic, Gemini, LangChain or ShareGPT writes it."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "gpt", "chatgpt", "bot"), "assistant"),
    **dict.fromkeys(("aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("function_call", "tool-call", "reasoning"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "toolmessage", "tool-response"), "tool"),
    "function_call_output": "tool",
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "tool-result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "file", "input_file",
          "document", "blob", "uri", "inline_data", "inlineData", "file_data", "media")  # fmt: skip
_BODIES = ("parts", "content", "contents", "value", "refusal", "text")
_RESULT_KEYS = ("response", "result", "answer", "final_output", "output", "completion", "text",
                "content")  # fmt: skip

PART_TYPES = ("text", *_CALLS, *_RESULTS, *_MEDIA)


@frozen
class Part:
    """A piece of a message's content. Reasoning is left out."""

    kind: Literal["text", "call", "result", "media", "other"]
    source: Any  # as the service wrote it
    text: str = ""


@frozen(kw_only=True)
class Turn:
    role: str
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()  # each tool's name and arguments
    parts: tuple[Part, ...] = field(default=(), eq=False)  # in order

    @property
    def media(self) -> bool:
        """Whether it holds an image, a sound or a file."""
        return any(part.kind == "media" for part in self.parts)

    @property
    def content(self) -> str:
        calls = (f"{name}({arguments})" for name, arguments in self.calls)
        return "\n".join(filter(None, (self.text, *calls)))


def speaker_of(message: Mapping[str, Any]) -> str:
    """Return who speaks, in the message's own word."""
    name = message.get("role") or message.get("from") or message.get("type")
    if "lc" in message and isinstance(path := message.get("id"), list) and path:  # LangChain
        name = path[-1]
    return text_of(name).strip().casefold()


def role_of(message: Mapping[str, Any]) -> str:
    """Return system, user, assistant or tool, or "" for an unknown speaker."""
    return _ROLES.get(speaker_of(message), "")


def has_body(message: Mapping[str, Any]) -> bool:
    """Tell whether a message has a field for content, even an empty one, or is a call."""
    message = _unwrapped(message)
    return any(key in message for key in _BODIES) or _is_item(message) or bool(_called(message))


def read_turn(message: Mapping[str, Any], role: str = "user") -> Turn:
    """Read a message. `role` stands in for a speaker who is unknown."""
    role = role_of(message) or role
    message = _unwrapped(message)
    content = message if _is_item(message) else first(message, *_BODIES)
    parts = [part for each in _listed(content) if (part := _part(each))]
    called = _called(message)
    calls = [*map(_call, _listed(called)), *(_call(p.source) for p in parts if p.kind == "call")]
    texts = [part.text for part in parts if part.kind in ("text", "other")]
    results = [part.text for part in parts if part.kind == "result"]
    if results and not any(texts):  # Anthropic and Gemini send these in the user's name
        role, texts = "tool", results
    if called:
        parts.append(Part("call", called))
    text = "\n".join(filter(None, texts))
    return Turn(role=role, text=text, calls=tuple(calls), parts=tuple(parts))


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """Return the first of these fields that holds something, or None."""
    for name in names:
        if (value := fields.get(name)) not in (None, "", [], {}):
            return value
    return None


def text_of(value: Any) -> str:
    """Return text as it is, nothing as "", and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _unwrapped(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """LangChain keeps a message's fields under `kwargs` or `data`."""
    if "lc" in message or ("data" in message and not any(key in message for key in _BODIES)):
        return as_object(first(message, "kwargs", "data"))
    return message


def _is_item(message: Mapping[str, Any]) -> bool:
    """In OpenAI's Responses API a call, a result or a thought is a message of its own."""
    return message.get("type") in (*_CALLS, *_RESULTS, *_THOUGHTS)


def _called(message: Mapping[str, Any]) -> Any:
    return first(message, "tool_calls", "function_call")


def _part(source: Any) -> Part | None:
    if not isinstance(source, dict):
        return Part("text", source, text_of(source))
    kind = source.get("type") or source.get("part_kind")
    if kind in _THOUGHTS or source.get("thought") is True:
        return None
    if kind in _CALLS or first(source, "function_call", "functionCall"):
        return Part("call", source)
    if (result := first(source, "function_response", "functionResponse")) or kind in _RESULTS:
        return Part("result", source, text_of(first(as_object(result or source), *_RESULT_KEYS)))
    if kind in _MEDIA or (not kind and first(source, *_MEDIA)):
        return Part("media", source)
    if {"text", "content", "refusal"} & source.keys():
        return Part("text", source, text_of(first(source, "text", "content", "refusal")))
    return Part("other", source, text_of(source))


def _call(call: Any) -> tuple[str, str]:
    fields = as_object(first(as_object(call), "function", "function_call", "functionCall") or call)
    arguments = first(fields, "arguments", "args", "input")
    return text_of(first(fields, "name", "toolName")), text_of(arguments)
