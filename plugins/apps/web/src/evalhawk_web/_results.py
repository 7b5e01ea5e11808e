"""The list of runs, and each run's report."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

import evalhawk_reports
from evalhawk import Run, Workspace
from evalhawk_kernel import InputError
from evalhawk_reports.internal import (
    JudgedRow,
    Served,
    judged_rows,
    report_page,
    typed_share,
    view_script,
    without_flags,
)
from evalhawk_sdk import inert

from ._browsing import LINKS, RowRoutes, served_page, source_of, thresholds_of
from ._responses import as_json, page


class ResultRoutes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._healths: dict[tuple[str, str], dict[str, Any]] = {}  # of runs that can change no more

    def routes(self) -> list[Route]:
        return [
            Route("/", self._runs),
            Route("/api/health", self._health),
            Route("/report", self._report),
            *RowRoutes("report", self._rows).routes(),
            Route("/report.css", Response(evalhawk_reports.stylesheet(), media_type="text/css")),
            Route("/view.js", Response(view_script(), media_type="text/javascript")),
            Route("/favicon.ico", RedirectResponse("/static/icon.svg")),
        ]

    def _run(self, query: QueryParams) -> Run:
        return self._workspace.run(query.get("run", "latest"))

    def _rows(self, query: QueryParams) -> Iterator[JudgedRow]:
        """The report names each sheet's threshold, so that turning a page picks none again."""
        run = self._run(query)
        thresholds = [typed_share("threshold", text) for text in query.getlist("at")]
        if len(thresholds) not in (0, len(run.sheets)):
            raise InputError("The run has changed. Open its report again.")
        return judged_rows(run, thresholds or [run.threshold] * len(run.sheets))

    def _runs(self, _: Request) -> Response:
        return page("runs", runs=[_listed(run) for run in reversed(self._workspace.runs())])

    def _health(self, request: Request) -> Response:
        """It reads the whole run, so the list asks for it once the page is shown."""
        run = self._run(request.query_params)
        if health := self._healths.get((run.name, run.started)):
            return as_json(health)
        summary = run.summary()
        health = {
            "problem": inert(without_flags(summary.problem or "")),
            **{
                name: sum(result.counts[name] for result in summary.results)
                for name in ("rows", "errors", "unknown")
            },
        }
        if run.status == "complete":
            self._healths[run.name, run.started] = health
        return as_json(health)

    def _report(self, request: Request) -> Response:
        query = request.query_params
        run, by = self._run(query), list(filter(None, query.getlist("by")))
        threshold, at_fpr = thresholds_of(query)
        summary = run.summary(threshold=threshold, at_fpr=at_fpr, by=by)
        source = {"run": run.name, "at": [result.threshold for result in summary.results]}
        served = Served(
            rows=f"/api/report/rows?{urlencode(source, doseq=True)}",
            label=f"/label?{urlencode({'run': run.name})}",
            query=str(source_of(query)),
            by=by,
            thresholds=threshold,
        )
        return served_page(report_page(run, summary, LINKS, served))


def _listed(run: Run) -> dict[str, Any]:
    started = f"{datetime.fromisoformat(run.started).astimezone():%d %b %Y, %H:%M}"
    return {**run.to_dict(), "name": run.name, "started": started}
