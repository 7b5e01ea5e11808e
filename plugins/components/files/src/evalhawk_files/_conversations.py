"""Reads conversations in the OpenAI, Anthropic and ShareGPT shapes, with their images."""

from collections.abc import Callable
from typing import Any, TypeAlias

from attrs import frozen

from evalhawk_kernel import Attachment, Message

from ._cells import as_text, is_empty, quoted

ReadImage: TypeAlias = Callable[[str], Attachment]

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "ai", "bot", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
    "function_call": "assistant",
}
_IMAGE_KEYS = ("bytes", "image_url", "media", "source", "image", "url", "uri", "path")


@frozen(kw_only=True)
class Conversation:
    messages: tuple[Message, ...]
    input: str  # the last user text
    output: str | None  # the assistant's last turn, when the conversation ends with one
    attachments: tuple[Attachment, ...]


def read_conversation(turns: Any, read: ReadImage) -> Conversation:
    """Raises ValueError, with a cause fit for users."""
    if isinstance(turns, dict):
        turns = turns.get("messages")
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise ValueError('a conversation must be a list of {"role": ..., "content": ...} objects')
    images: list[dict[str, Any]] = []
    messages = tuple(_message(turn, images) for turn in turns)
    asked = [message["content"] for message in messages if message["role"] == "user"]
    if not asked:
        raise ValueError("the conversation has no user turn")
    last = messages[-1]
    output = last["content"] if last["role"] == "assistant" else None
    return Conversation(
        messages=messages, input=asked[-1], output=output, attachments=read_images(images, read)
    )


def _message(turn: dict[str, Any], images: list[dict[str, Any]]) -> Message:
    turn = {key.strip().casefold(): value for key, value in turn.items()}
    speaker = as_text(turn.get("role") or turn.get("from")).strip().casefold()
    if speaker not in _ROLES:
        raise ValueError(f"unknown role {quoted(speaker)}; use system, user, assistant or tool")
    texts = [turn[key] for key in ("content", "value", "text", "refusal") if key in turn]
    calls = turn.get("tool_calls") or turn.get("function_call")
    if not texts and not calls:
        raise ValueError("a turn of the conversation has no content")
    content = next((text for text in texts if text is not None), "")
    parts = content if isinstance(content, list) else [content]
    pieces = [*(_part(part, images) for part in parts), as_text(calls or None)]
    role = _ROLES[speaker]
    if parts and all(isinstance(p, dict) and p.get("type") == "tool_result" for p in parts):
        role = "tool"  # Anthropic sends these in the user's name
    return Message(role=role, content="\n".join(piece for piece in pieces if piece))


def _part(part: Any, images: list[dict[str, Any]]) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    kind = as_text(part.get("type"))
    if kind in ("", "text", "input_text", "output_text") and "text" in part:
        return as_text(part["text"])
    if kind == "refusal":
        return as_text(part.get("refusal"))
    if kind in ("image", "image_url", "input_image", "media"):
        images.append(part)
        return ""
    if kind in ("thinking", "redacted_thinking"):
        return ""
    if kind in ("", "tool_use", "tool_result"):
        return as_text(part)
    raise ValueError(f"content parts of type {quoted(kind)} cannot be judged")


def read_images(cell: Any, read: ReadImage) -> tuple[Attachment, ...]:
    """Read a cell that holds an image's location, an object that describes one, or a list."""
    items = cell if isinstance(cell, list) else [cell]
    return tuple(_image(item, read) for item in items if not is_empty(item))


def _image(part: Any, read: ReadImage) -> Attachment:
    if isinstance(part, str) and part.strip():
        return read(part)
    if not isinstance(part, dict):
        raise ValueError(f"{quoted(part)} is not the path of an image")
    if (modality := part.get("modality", "image")) != "image":
        raise ValueError(f"media of modality {quoted(modality)} cannot be judged")
    if part.get("data"):
        return read(f"data:;base64,{part['data']}")
    place = next((part[key] for key in _IMAGE_KEYS if part.get(key)), None)
    if place is None:
        raise ValueError("an image has no path, link or data")
    image = _image(place, read)
    if part.get("sha256") and as_text(part["sha256"]).lower() != image.sha256:
        raise ValueError("an image does not have the sha256 that its row states")
    return image
