"""Reads a row's images and text files, refusing what a judge could not be shown."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import Attachment

from ..cells import as_text, is_empty, quoted
from ..conversations import Conversation
from ..messages import as_object, first

ReadImage: TypeAlias = Callable[[str], Attachment]

_IMAGE_TYPES = ("image", "image_url", "input_image", "media")
_IMAGE_KEYS = ("bytes", "image_url", "media", "source", "image", "url", "uri", "path")


def read_media(conversation: Conversation, read: ReadImage) -> tuple[Attachment, ...]:
    """Read a conversation's images and text files. Sounds and other files are refused."""
    media = (_medium(part, read) for part in conversation.media)
    return tuple(
        attrs.evolve(medium, turn=turn) if medium.modality == "image" else medium
        for medium, turn in zip(media, conversation.media_turns, strict=True)
    )


def _medium(part: dict[str, Any], read: ReadImage) -> Attachment:
    kind = as_text(part.get("type")) or next(key for key, value in part.items() if value)
    inner = as_object(first(part, kind, "source")) or part
    source = as_object(inner.get("source")) or inner
    mime = as_text(first(source, "mime_type", "mimeType", "media_type"))
    if kind == "document" and (source.get("type") == "text" or source.get("text")):
        return Attachment(modality="text", text=as_text(first(source, "data", "text")))
    if part.get("type") in _IMAGE_TYPES:
        return _image(part, read)
    if kind in _IMAGE_TYPES or mime.startswith("image/"):
        data = as_text(first(source, "data", "bytes", "content"))
        if data and not data.startswith("data:"):
            return read(f"data:;base64,{data}")
        return _image(
            data or first(source, "fileUri", "file_uri") or first(part, kind, "uri"), read
        )
    raise ValueError(
        f"content parts of type {quoted(as_text(part.get('type')) or 'file')} cannot be judged"
    )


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
