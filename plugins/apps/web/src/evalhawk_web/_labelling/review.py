"""The page that shows a run's labels: who gave them, agreement, ties and notes."""

from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from evalhawk import Run, Sheet, Workspace
from evalhawk_analysis.internal import count_labels, labelled_row
from evalhawk_kernel import Attachment, InputError
from evalhawk_reports.internal import case_html

from .._browsing import number_in
from .._responses import page
from .choices import choices_for
from .images import image_among

_PAGE = 25


def sheet_at(run: Run, index: int) -> Sheet:
    if not 0 <= index < len(run.sheets):
        raise InputError(f"'{run.name}' has no such criterion. Reload the page.")
    return run.sheets[index]


def review_url(run: str, sheet: int) -> str:
    return f"/labels?{urlencode({'run': run, 'sheet': sheet})}"


class ReviewRoutes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def routes(self) -> list[Route]:
        return [Route("/labels", self._page), Route("/labels/image", self._image)]

    def _chosen(self, request: Request) -> tuple[Run, Sheet, int]:
        run = self._workspace.run(request.query_params.get("run", "latest"))
        index = number_in(request.query_params, "sheet", "0")
        return run, sheet_at(run, index), index

    def _page(self, request: Request) -> Response:
        run, sheet, index = self._chosen(request)
        url, start = review_url(run.name, index), number_in(request.query_params, "start", "0")

        def address(position: int, image: Attachment) -> str:
            return f"{url.replace('?', '/image?', 1)}&row={position}&image={image.sha256}"

        rows: list[dict[str, Any]] = []
        seen: set[str] = set()  # copies share one set of answers
        for position, row in enumerate(sheet.rows()):
            found = labelled_row(sheet, row)
            if not found or not (found.is_disputed or found.notes) or row.content in seen:
                continue
            if start <= len(seen) < start + _PAGE:
                rows.append(
                    {
                        "found": found,
                        "is_tied": found.label is None and bool({*found.answers.values()} - {None}),
                        "html": case_html(row.example.case, partial(address, position)),
                    }
                )
            seen.add(row.content)
        return page(
            "labels",
            run=run.name,
            sheet=sheet,
            listed=count_labels(run, sheet),
            rows=rows,
            total=len(seen),
            titles={each.value: each.title for each in choices_for(sheet.criterion)},
            earlier=f"{url}&start={max(0, start - _PAGE)}" if start else "",
            later=f"{url}&start={start + _PAGE}" if start + _PAGE < len(seen) else "",
        )

    def _image(self, request: Request) -> Response:
        query, (_, sheet, _) = request.query_params, self._chosen(request)
        position = number_in(query, "row")
        rows = islice(sheet.rows(), position, position + 1)
        return image_among((row.example.case for row in rows), query.get("image"))
