"""Reads the images of stored rows, if they are still the ones that were judged."""

import base64
import hashlib
from pathlib import Path

from evalhawk_kernel import Attachment
from evalhawk_sdk.internal.records.images import as_data_url, media_type

_LARGEST = 2**27


def read_stored_image(image: Attachment) -> tuple[bytes, str] | None:
    """Return its bytes and media type. None when it has moved or changed, or may hold a script."""
    try:
        if image.uri[:5].lower() == "data:":
            data = base64.b64decode(image.uri.partition(",")[2])
        elif (path := Path(image.uri)).is_file() and path.stat().st_size <= _LARGEST:
            data = path.read_bytes()
        else:
            return None
        kind = media_type(data, "the image")
    except (OSError, ValueError):
        return None
    return (data, kind) if hashlib.sha256(data).hexdigest() == image.sha256 else None


class EmbeddedImages:
    """Gives images as `data:` addresses, until a file's room for them is used up."""

    def __init__(self, room: int = 20_000_000) -> None:
        self._room = room
        self.left_out = 0

    def __call__(self, image: Attachment) -> str | None:
        found = read_stored_image(image)
        if found is None or len(found[0]) > self._room:
            self.left_out += 1
            return None
        self._room -= len(found[0])
        return as_data_url(found[0])
