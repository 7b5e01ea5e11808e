"""Reads a row's images and text files, refusing what a judge could not be shown."""

import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from attrs import evolve, frozen

from evalhawk_kernel import Attachment

from ..cells import as_text, is_empty, quoted
from ..conversations import Conversation
from ..images import SUFFIXES, confined, read_file, read_image
from ..messages import as_list, as_object, first
from .lists import as_items

ReadImage: TypeAlias = Callable[[str], Attachment]

_TEXT_BYTES = 10_000_000
_IMAGE_TYPES = ("image", "image_url", "input_image", "media")
_IMAGE_KEYS = ("bytes", "image_url", "media", "source", "image", "url", "uri", "path")


@frozen(kw_only=True)
class AttachmentReader:
    """Its methods raise ValueError, with a cause fit for users."""

    folder: Path
    encoding: str | None
    trusts_images: bool  # records of images come from a plugin, which has checked them
    allow_outside_paths: bool
    allow_urls: bool

    def images(self, cell: Any) -> tuple[Attachment, ...]:
        """Read an image's location, an object that describes one, or a list of these."""
        return tuple(_image(item, self._image) for item in _items(cell))

    def media(self, conversation: Conversation) -> tuple[Attachment, ...]:
        """Read a conversation's images and text files. Sounds and other files are refused."""
        media = (_medium(part, self._image) for part in conversation.media)
        return tuple(
            evolve(medium, turn=turn) if medium.modality == "image" else medium
            for medium, turn in zip(media, conversation.media_turns, strict=True)
        )

    def listed(self, cell: Any) -> tuple[Attachment, ...]:
        """Read paths and `Attachment` records."""
        return tuple(self._listed(item) for item in _items(cell))

    def _listed(self, item: Any) -> Attachment:
        if isinstance(item, str):
            return self._image(item) if _is_image(item) else self._text(item.strip())
        try:
            given = {k: v for k, v in item.items() if v is not None}
            given.setdefault("modality", "image" if _is_image(given.get("uri", "")) else "text")
            found = Attachment(**given)
        except (TypeError, AttributeError) as error:
            raise ValueError(f"its attachments are malformed ({error})") from None
        if found.modality not in ("text", "image") or not isinstance(found.text, str):
            raise ValueError(f"the attachment {quoted(item)} is neither a text nor an image")
        if found.modality == "text":
            return self._text(found.uri) if found.uri and not found.text else found
        return found if self.trusts_images else evolve(self._image(found.uri), turn=found.turn)

    def _image(self, location: str) -> Attachment:
        return read_image(
            location,
            self.folder,
            allow_outside_paths=self.allow_outside_paths,
            allow_urls=self.allow_urls,
        )

    def _text(self, location: str) -> Attachment:
        """The attachment has no name, since file names often give the label away."""
        file = confined(location, self.folder, self.allow_outside_paths)
        subject = f"the attachment {quoted(location)}"
        content = io.BytesIO(read_file(file, subject, _TEXT_BYTES))
        with suppress(UnicodeError):
            text = io.TextIOWrapper(content, self.encoding or "utf-8-sig").read()
            if "\0" not in text and not text.startswith("%PDF-"):
                return Attachment(modality="text", text=text)
        raise ValueError(
            f"{subject} is not {self.encoding or 'UTF-8'} text; attach its text, or pass "
            "--data-option encoding=NAME"
        )


def names_files(cells: Iterable[Any], folder: Path) -> bool:
    """Tell whether any cell is an attachment's record, or the path of a file."""
    for cell in cells:
        with suppress(ValueError, OSError):
            for item in _items(cell):
                if as_object(item).keys() & {"text", "uri"} or _may_be_file(item, folder):
                    return True
    return False


def _may_be_file(item: Any, folder: Path) -> bool:
    """One outside the folder is not looked for, since reading it may not be allowed."""
    if not isinstance(item, str):
        return False
    path = confined(item.strip(), folder, allow_outside=True)
    return path.is_file() if path.is_relative_to(folder.resolve()) else bool(path.suffix)


def _is_image(location: str) -> bool:
    return location.strip().lower().endswith(SUFFIXES) or location.startswith("data:image")


def _items(cell: Any) -> list[Any]:
    items = as_list(as_items(cell, of_anything=True))
    return [item for item in items if not is_empty(item)]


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
