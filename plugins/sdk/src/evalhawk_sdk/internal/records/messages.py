"""Reads one chat message, in whichever service's shape it is written."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

from attrs import field, frozen

from .json_values import decode_cell

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "gpt", "chatgpt", "bot"), "assistant"),
    **dict.fromkeys(("aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("function_call", "tool-call", "tool_call", "reasoning"), "assistant"),
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "toolmessage", "tool-response"), "tool"),
    **dict.fromkeys(("functionmessage", "function_response", "tool_response", "ipython"), "tool"),
}
_CALL_TYPE = re.compile(r"(\w+_)?tool[_-](use|call)|\w+_call")
_RESULT_TYPE = re.compile(r"(\w+_)?tool[_-](result|return)|\w+_call_(output|response)")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking", "mcp_list_tools")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "file", "input_file",
          "document", "blob", "uri", "inline_data", "inlineData", "file_data", "fileData", "media",
          "video")  # fmt: skip
_BODIES = ("parts", "content", "contents", "value", "refusal", "text")
# Gemini and Bedrock tell a part's kind by its key, in camel case on the wire.
_CALL_KEYS = ("functionCall", "function_call", "toolUse", "toolCall", "tool_call",
              "executableCode", "executable_code")  # fmt: skip
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult", "toolResponse",
                "tool_response", "codeExecutionResult", "code_execution_result")  # fmt: skip
_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId")
_NAMES = ("name", "toolName", "tool_name", "tool")
_ARGUMENTS = ("arguments", "args", "input", "kwargs", "parameters", "input_parameters",
              "inputParameters", "tool_input", "action")  # fmt: skip
_OUTCOMES = ("response", "result", "tool_result", "output", "outputs", "results", "content",
             "server_tool_call_response")  # fmt: skip
_TAGGED = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.DOTALL)

PART_TYPES = ("text", "tool_call", "tool-call", "tool_use", "function_call", "tool_call_response",
              "tool_result", "tool-result", "function_call_output", *_MEDIA)  # fmt: skip


@frozen(kw_only=True)
class Part:
    """A piece of a message's content. Reasoning is left out."""

    kind: Literal["text", "call", "result", "media", "other"]
    source: Any = field(eq=False)  # as the service wrote it
    text: str = ""  # of a call, its arguments
    name: str = ""  # the tool's
    id: str = ""  # the call's
    error: str | None = None  # why the tool failed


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


def speaker_of(message: Mapping[str, Any]) -> str:
    """Return who speaks, in the message's own word."""
    name = message.get("role") or message.get("from") or message.get("type")
    if "lc" in message and isinstance(path := message.get("id"), list) and path:  # LangChain
        name = path[-1]
    return text_of(name).strip().casefold()


def role_of(message: Mapping[str, Any]) -> str:
    """Return system, user, assistant or tool, or "" for an unknown speaker."""
    if is_item(message):
        return "tool" if _RESULT_TYPE.fullmatch(message["type"]) else "assistant"
    return _ROLES.get(speaker_of(message), "")


def is_item(message: Mapping[str, Any]) -> bool:
    """In OpenAI's Responses API a call, a result or a thought is a message of its own."""
    kind = message.get("type")
    if not isinstance(kind, str) or (message.get("role") and first(message, *_BODIES)):
        return False
    return kind in _THOUGHTS or bool(_CALL_TYPE.fullmatch(kind) or _RESULT_TYPE.fullmatch(kind))


def has_body(message: Mapping[str, Any]) -> bool:
    """Tell whether a message has a field for content, even an empty one, or is a call."""
    message = _unwrapped(message)
    return any(key in message for key in _BODIES) or is_item(message) or bool(_called(message))


def read_turn(message: Mapping[str, Any], role: str = "user") -> Turn:
    """Read a message. `role` stands in for a speaker who is unknown."""
    role = role_of(message) or role
    parts = tuple(_parts_of(_unwrapped(message), role, speaker_of(message)))
    texts = [part.text for part in parts if part.kind in ("text", "other")]
    results = [part.text for part in parts if part.kind == "result"]
    calls = tuple((part.name, part.text) for part in parts if part.kind == "call")
    if results and not any(texts) and not calls:  # some services send these in the user's name
        role, texts = "tool", results
    return Turn(role=role, text="\n".join(filter(None, texts)), calls=calls, parts=parts)


def read_call(source: Any) -> Part:
    """Read a call. Its `text` is the arguments: JSON, or what the model wrote if that is none."""
    outer = as_object(_decoded(source)) or {"arguments": source}
    keys = ("function", "custom", "server_tool_call", *_CALL_KEYS)
    key = next((key for key in keys if as_object(outer.get(key))), "")
    inner = outer[key] if key else outer
    if as_object(inner.get("function")):  # Azure and OpenInference wrap OpenAI's shape
        return read_call(inner)
    name = first(inner, *_NAMES, "function")
    arguments = next((inner[key] for key in _ARGUMENTS if inner.get(key) is not None), None)
    if name is None:  # a tool that the provider runs is known by its type
        name = text_of(inner.get("type") or key).removesuffix("_call")
        if arguments is None:
            known = ("type", "id", "status", "error", *_IDS, *_OUTCOMES)
            arguments = {k: v for k, v in inner.items() if k not in known and v is not None}
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(arguments, parse_constant=int), dict):
                arguments = parsed
    call_id = first(outer, *_IDS) or first(inner, *_IDS, "id") or first(outer, "id")
    text = text_of(arguments) or "{}"
    return Part(kind="call", source=source, text=text, name=text_of(name), id=text_of(call_id))


def read_result(source: Mapping[str, Any], outcome: Any) -> Iterator[Part]:
    """Yield the result that `source` describes and `outcome` holds, then any media in it."""
    error = first(source, "error")
    status = text_of(first(source, "status", "outcome")).casefold()
    failed = first(source, "is_error", "isError") is True or status == "error"
    kind = text_of(as_object(outcome).get("type"))
    failed |= kind.startswith("error-") or kind.endswith("_result_error") or "failed" in status
    if kind in ("text", "json", "error-text", "error-json") and "value" in outcome:  # Vercel
        outcome = outcome["value"]
    blocks = [_block(each) for each in outcome] if isinstance(outcome, list) else []
    parts = [block for block in blocks if block]
    if parts and len(parts) == len(blocks):
        text = "\n".join(part.text for part in parts if part.text)
    else:  # the tool's own data
        text, parts = text_of(outcome), []
    cause = text_of(error) if error and error is not True else ""
    yield Part(
        kind="result",
        source=source,
        text=text or cause,
        name=text_of(first(source, *_NAMES)),
        id=text_of(first(source, *_IDS) or (None if "role" in source else source.get("id"))),
        error=(cause or text or "The call failed.") if error or failed else None,
    )
    yield from (part for part in parts if part.kind == "media")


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


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def outcome_of(fields: Mapping[str, Any]) -> Any:
    """Return what a tool gave, or None if these fields do not say. An empty list is an answer."""
    return next((fields[key] for key in _OUTCOMES if fields.get(key) is not None), None)


def _decoded(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            return decode_cell(value)
    return value


def _unwrapped(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """LangChain keeps a message's fields under `kwargs` or `data`."""
    if "lc" in message or ("data" in message and not any(key in message for key in _BODIES)):
        return as_object(first(message, "kwargs", "data"))
    return message


def _called(message: Mapping[str, Any]) -> list[Any]:
    """Return the calls beside the content. LangChain repeats them in `additional_kwargs`."""
    names = ("tool_calls", "toolCalls", "toolcalls", "function_call")
    found = [first(message, *names), first(message, "invalid_tool_calls")]
    if not any(found):
        found = [first(as_object(message.get("additional_kwargs")), *names)]
    if not any(found) and (name := message.get("function_call_name")):  # OpenInference
        return [{"name": name, "arguments": message.get("function_call_arguments_json")}]
    return [call for calls in found for call in as_list(_decoded(calls))]


def _parts_of(message: Mapping[str, Any], role: str, speaker: str) -> Iterator[Part]:
    if is_item(message):
        yield from _parts(dict(message))
        return
    content = first(message, *_BODIES)
    if speaker in ("function_call", "tool-call", "tool_call") and isinstance(content, str):
        yield from map(read_call, as_list(_decoded(content)))  # ShareGPT
        return
    for call in map(as_object, as_list(message.get("tools_called"))):  # DeepEval's, with results
        yield from _parts({**call, "type": "tool_call"})
    called = _called(message)
    is_share_gpt = role == "assistant" and "from" in message and isinstance(content, str)
    if is_share_gpt and (tagged := _TAGGED.findall(content)):  # as Hermes writes calls
        called, content = [*called, *tagged], _TAGGED.sub("", content).strip()
    parts = [part for each in as_list(content) for part in _parts(each)]
    if role == "tool" and not any(part.kind == "result" for part in parts):
        outcome = message.get("content") if content is None else content
        yield from read_result({**message, "role": role}, outcome)
        return
    if role == "tool" and len(parts) == 1 and not parts[0].id:  # Azure's id is on the message
        yield from read_result({**message, **parts[0].source}, parts[0].text)
        return
    calls = [read_call(call) for call in called]
    repeated = {call.id or call for call in calls}
    yield from (part for part in parts if part.kind != "call" or (part.id or part) not in repeated)
    yield from calls


def _parts(source: Any) -> Iterator[Part]:
    if not isinstance(source, dict):
        yield Part(kind="text", source=source, text=text_of(source))
        return
    kind = text_of(source.get("type") or source.get("part_kind"))
    if kind in _THOUGHTS or source.get("thought") is True:
        return
    if not kind and first(source, "reasoningContent", "cachePoint"):  # Bedrock
        return
    if _RESULT_TYPE.fullmatch(kind):
        yield from read_result(source, outcome_of(source))
    elif result := as_object(first(source, *_RESULT_KEYS)):
        outcome = outcome_of(result)
        if {"output", "error"} & as_object(result.get("response")).keys():  # Gemini
            result, outcome = {**result, "error": outcome.get("error")}, outcome.get("output")
        yield from read_result(result, outcome)
        yield from (part for each in as_list(result.get("parts")) for part in _parts(each))
    elif _CALL_TYPE.fullmatch(kind) or as_object(first(source, *_CALL_KEYS)):
        yield (call := read_call(source))
        if (outcome := outcome_of(source)) is not None or source.get("error"):  # both halves
            yield from read_result({**source, "call_id": call.id}, outcome)
    elif kind in _MEDIA or (not kind and first(source, *_MEDIA)):
        yield Part(kind="media", source=source)
    elif {"text", "content", "refusal"} & source.keys():
        text = text_of(first(source, "text", "content", "refusal"))
        yield Part(kind="text", source=source, text=text)
    else:
        yield Part(kind="other", source=source, text=text_of(source))


def _block(source: Any) -> Part | None:
    """Return a block of a tool's result, or None for an item of the tool's own data."""
    fields = {key: value for key, value in as_object(source).items() if value is not None}
    kind = fields.get("type") or (next(iter(fields)) if len(fields) == 1 else "")
    if kind in ("text", "input_text", "output_text", "json") and fields.keys() <= _BLOCK_KEYS:
        body = fields.get("json", first(fields, "text", "content"))
        return Part(kind="text", source=source, text=text_of(body))
    if kind in _MEDIA and any(key in fields for key in ("source", "data", "image_url")):
        return Part(kind="media", source=source)
    if kind in _MEDIA and "source" in as_object(fields.get(kind)):  # Bedrock
        return Part(kind="media", source=source)
    return None


_BLOCK_KEYS = {"type", "text", "content", "json", "annotations", "citations", "cache_control", "id"}
