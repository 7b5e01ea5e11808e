"""The pages of runs, reports and comparisons."""

from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

import evalhawk_analysis
import evalhawk_reports
from evalhawk import Run, Workspace
from evalhawk.internal import load_metrics
from evalhawk_kernel import Catalogue, InputError
from evalhawk_reports.internal import view_script

from ._responses import page

_LINKS = {"Runs": "/", "Compare": "/compare", "Label": "/label", "Adapters": "/adapters"}
# A report holds its own policy, which allows its inline script and style by their hashes.
_REPORT_HEADERS = {"content-security-policy": "frame-ancestors 'none'"}


class ResultRoutes:
    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        self._workspace, self._catalogue = workspace, catalogue

    def routes(self) -> list[Route]:
        return [
            Route("/", self._runs),
            Route("/report", self._report),
            Route("/compare", self._compare),
            Route("/comparison", self._comparison),
            Route("/report.css", _stylesheet),
            Route("/view.js", Response(view_script(), media_type="text/javascript")),
            Route("/favicon.ico", RedirectResponse("/static/icon.svg")),
        ]

    def _listed(self) -> list[dict[str, Any]]:
        return [_row(run) for run in reversed(self._workspace.runs())]

    def _runs(self, _: Request) -> Response:
        return page("runs", runs=self._listed())

    def _report(self, request: Request) -> Response:
        query = request.query_params
        run = self._workspace.run(query.get("run", "latest"))
        by = [column.strip() for column in query.get("by", "").split(",") if column.strip()]
        summary = run.summary(threshold=_threshold(request), by=by)
        return _served(evalhawk_reports.report_html(run, summary, links=_LINKS))

    def _compare(self, request: Request, problem: str = "") -> Response:
        query, runs = request.query_params, self._listed()
        names = [run["name"] for run in runs]
        usual = {"baseline": names[:2][-1], "candidate": "".join(names[:-1][:1])} if names else {}
        options = {
            field: sorted({name for run in runs for name in run[plural]})
            for field, plural in (
                ("judge", "judges"),
                ("dataset", "datasets"),
                ("criterion", "criteria"),
            )
        }
        return page(
            "compare",
            400 if problem else 200,
            names=names,
            options={"metric": load_metrics(self._catalogue).names(), **options},
            chosen={**usual, **query},
            problem=problem,
        )

    def _comparison(self, request: Request) -> Response:
        query = request.query_params
        names = [*query.getlist("baseline"), *query.getlist("candidate")]
        try:
            runs = [self._workspace.run(name) for name in names if name]
            if not runs:
                raise InputError("Choose a baseline.")
            comparison = evalhawk_analysis.compare(
                runs,
                metric=query.get("metric") or None,
                judges=list(filter(None, query.getlist("judge"))),
                dataset=query.get("dataset") or None,
                criterion=query.get("criterion") or None,
                threshold=_threshold(request),
                catalogue=self._catalogue,
            )
        except InputError as error:
            return self._compare(request, str(error))
        return _served(evalhawk_reports.comparison_html(comparison, runs, links=_LINKS))


def _served(html: str) -> Response:
    return HTMLResponse(html.encode(errors="replace"), headers=_REPORT_HEADERS)


def _stylesheet(_: Request) -> Response:
    return Response(evalhawk_reports.stylesheet(), media_type="text/css")


def _threshold(request: Request) -> float | None:
    if not (text := request.query_params.get("threshold")):
        return None
    try:
        if 0 <= (threshold := float(text)) <= 1:
            return threshold
    except ValueError:
        pass
    raise InputError(f"The threshold is '{text}'. Give a share from 0 to 1.")


def _row(run: Run) -> dict[str, Any]:
    started = f"{datetime.fromisoformat(run.started).astimezone():%d %b %Y, %H:%M}"
    return {**run.to_dict(), "name": run.name, "started": started}
