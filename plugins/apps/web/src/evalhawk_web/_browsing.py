"""Serves the rows of a report or comparison a page at a time, holding no more than that page."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from urllib.parse import urlencode

import attrs
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from evalhawk_kernel import Attachment, InputError
from evalhawk_reports.internal import JudgedRow, RowFilter, drawn_row, typed_share, typed_thresholds

from ._labelling.images import image_among
from ._responses import as_json

LINKS = {"Runs": "/", "Compare": "/compare", "Label": "/label", "Adapters": "/adapters"}
_LARGEST_PAGE = 100


class RowRoutes:
    """The query's `row.` fields filter the rows, and the others say whose they are."""

    def __init__(self, name: str, read: Callable[[QueryParams], Iterator[JudgedRow]]) -> None:
        self._path, self._read = f"/api/{name}", read

    def routes(self) -> list[Route]:
        return [Route(f"{self._path}/rows", self._rows), Route(f"{self._path}/image", self._image)]

    def _rows(self, request: Request) -> Response:
        query = request.query_params
        fields = attrs.fields_dict(RowFilter)
        chosen = RowFilter(**{name: query.get(f"row.{name}", "") for name in fields})
        rows = self._read(source := source_of(query))
        if "row.counts" in query:
            total, choices = chosen.counts(rows)
            listed = {name: list(counts.items()) for name, counts in choices.items()}
            return as_json({"total": total, "choices": listed})

        def address(row: JudgedRow, image: Attachment) -> str:
            which = urlencode({"row.start": row.position, "row.image": image.sha256})
            return f"{self._path}/image?{source}&{which}"

        start, size = (
            number_in(query, "row.start"),
            min(number_in(query, "row.size"), _LARGEST_PAGE),
        )
        wanted = islice(filter(chosen.verdicts, rows), start, start + size)
        return as_json([drawn_row(row, partial(address, row)) for row in wanted])

    def _image(self, request: Request) -> Response:
        query = request.query_params
        position = number_in(query, "row.start")
        rows = islice(self._read(source_of(query)), position, position + 1)
        cases = (each.row.example.case for row in rows for each in row.verdicts)
        return image_among(cases, query.get("row.image"))


def source_of(query: QueryParams) -> QueryParams:
    return QueryParams([each for each in query.multi_items() if not each[0].startswith("row.")])


def served_page(html: str) -> Response:
    # A report holds its own policy, which allows its inline script and style by their hashes.
    headers = {"content-security-policy": "frame-ancestors 'none'"}
    return HTMLResponse(html.encode(errors="replace"), headers=headers)


def thresholds_of(query: QueryParams) -> tuple[dict[str, float], float | None]:
    """Return the thresholds, from `threshold` and `threshold.JUDGE`, and `at_fpr`."""
    typed = [
        f"{name.partition('.')[2]}={text}"
        for name, text in query.multi_items()
        if name.partition(".")[0] == "threshold" and text
    ]
    given = typed_thresholds(typed)
    if not (fpr := query.get("at_fpr")):
        return given, None
    given.pop("*", None)  # the form always sends one, and the rate is to replace it
    return given, typed_share("false-positive rate", fpr)


def number_in(query: QueryParams, name: str, otherwise: str = "") -> int:
    text = query.get(name, otherwise)
    if not (text.isdecimal() and len(text) < 16):
        raise InputError("There is no such page of rows. Go back to the first.")
    return int(text)
