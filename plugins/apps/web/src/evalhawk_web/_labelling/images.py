"""Reads the image of a stored row, if it is still the one that was judged."""

from collections.abc import Iterable

from starlette.exceptions import HTTPException
from starlette.responses import Response

from evalhawk_kernel import Attachment, Case
from evalhawk_reports.internal import read_stored_image


def served_image(image: Attachment) -> Response:
    if (found := read_stored_image(image)) is None:
        raise HTTPException(410, "The image has moved or changed since the run. Put it back.")
    return Response(found[0], media_type=image.media_type)


def image_among(cases: Iterable[Case], sha256: str | None) -> Response:
    for image in (each for case in cases for each in case.attachments):
        if image.modality == "image" and image.sha256 == sha256:
            return served_image(image)
    raise HTTPException(404, "That row has no such image.")
