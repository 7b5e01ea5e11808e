"""Reads a row's conversation and its images, refusing what a judge could not be shown."""

from collections.abc import Callable
from typing import Any, TypeAlias

from attrs import frozen

from evalhawk_kernel import Attachment, Message

from ..cells import as_text, is_empty, quoted
from ..messages import Part, has_body, read_turn, role_of, speaker_of

ReadImage: TypeAlias = Callable[[str], Attachment]

_IMAGE_TYPES = ("image", "image_url", "input_image", "media")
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


def _message(fields: dict[str, Any], images: list[dict[str, Any]]) -> Message:
    fields = {key.strip().casefold(): value for key, value in fields.items()}
    if not role_of(fields):
        speaker = quoted(speaker_of(fields))
        raise ValueError(f"unknown role {speaker}; use system, user, assistant or tool")
    if not has_body(fields):
        raise ValueError("a turn of the conversation has no content")
    turn = read_turn(fields)
    texts = [_text(part, images) for part in turn.parts]
    return Message(role=turn.role, content="\n".join(filter(None, texts)))


def _text(part: Part, images: list[dict[str, Any]]) -> str:
    """Calls, results and plain objects are kept as JSON text. Images go to `images`."""
    source = part.source
    if part.kind in ("call", "result") or not isinstance(source, dict):
        return as_text(source)
    kind = as_text(source.get("type"))
    if kind in _IMAGE_TYPES:
        images.append(source)
        return ""
    if not kind and {"inline_data", "inlineData", "file_data", "fileData"}.isdisjoint(source):
        return as_text(source.get("text", source))
    if part.kind != "text":
        raise ValueError(f"content parts of type {quoted(kind or 'file')} cannot be judged")
    return part.text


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
