"""Reads the image of a stored row, if it is still the one that was judged."""

import base64
import hashlib
from pathlib import Path

from starlette.exceptions import HTTPException

from evalhawk_kernel import Attachment

# No SVG, which can hold scripts.
_TYPES = {f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp", "tiff", "avif")}
_LARGEST = 2**27


def image_bytes(image: Attachment) -> bytes:
    if image.media_type not in _TYPES:
        raise HTTPException(415, "This kind of image is not shown.")
    try:
        if image.uri[:5].lower() == "data:":
            data = base64.b64decode(image.uri.partition(",")[2])
        elif (path := Path(image.uri)).is_file() and path.stat().st_size <= _LARGEST:
            data = path.read_bytes()
        else:
            data = b""
    except (OSError, ValueError):
        data = b""
    if not data or hashlib.sha256(data).hexdigest() != image.sha256:
        raise HTTPException(410, "The image has moved or changed since the run. Put it back.")
    return data
