"""Reads the image of a stored row, if it is still the one that was judged."""

from starlette.exceptions import HTTPException

from evalhawk_kernel import Attachment
from evalhawk_reports.internal import read_stored_image


def image_bytes(image: Attachment) -> bytes:
    if (found := read_stored_image(image)) is None:
        raise HTTPException(410, "The image has moved or changed since the run. Put it back.")
    return found[0]
