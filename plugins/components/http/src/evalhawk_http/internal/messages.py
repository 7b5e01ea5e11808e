"""The pieces from which backends build their service's messages, and read its tool calls."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from evalhawk_kernel import Attachment, CallError, Tool, ToolCall
from evalhawk_sdk.internal.records.conversations import read_conversation

from .._prompts import data_url
from .._prompts import text_of as text_of


def tool_definitions(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """Return the tools in OpenAI's shape, which Ollama shares."""
    return [{"type": "function", "function": dict(tool)} for tool in tools]


def arguments_of(call: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of a message's call, for a service that takes only an object."""
    (read,) = ToolCall.all_in([{"role": "assistant", "content": "", "tool_calls": [dict(call)]}])
    if not isinstance(read.arguments, dict):
        raise CallError(
            f"The row's call to {read.name} has arguments that are no JSON object, which this "
            "service cannot be sent."
        )
    return read.arguments


def calls_in(message: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    """Return the calls in a reply's message. Raises ValueError if they cannot be read."""
    blocks = message.get("content")
    blocks = [b for b in blocks if "tool" in b.get("type", "")] if isinstance(blocks, list) else []
    if not (blocks or message.get("tool_calls") or message.get("function_call")):
        return ()
    beside = {key: message[key] for key in ("tool_calls", "function_call") if message.get(key)}
    return read_conversation({"role": "assistant", "content": blocks, **beside}).tool_calls


def image_bytes(image: Attachment) -> tuple[str, str]:
    """Return an image's media type, and its bytes in base64."""
    header, _, data = data_url(image).removeprefix("data:").partition(",")
    if not header.endswith(";base64"):
        data = base64.b64encode(unquote_to_bytes(data)).decode()
    return header.partition(";")[0], data
