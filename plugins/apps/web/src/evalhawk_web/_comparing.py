"""The Compare form, and the page of a comparison."""

import re

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import evalhawk_analysis
from evalhawk import Run, Workspace
from evalhawk.internal import load_metrics
from evalhawk_analysis import Comparison
from evalhawk_kernel import Catalogue, InputError
from evalhawk_reports.internal import Served, comparison_page, flipped_rows, without_flags

from ._browsing import LINKS, RowRoutes, served_page, source_of, thresholds_of
from ._offered import with_targets
from ._responses import page

_BOXES = {"judge": "Judge", "dataset": "Dataset", "criterion": "Criterion", "better": "Better is"}
_FLAG = re.compile(rf"--({'|'.join(_BOXES)})\b")
_IN_PYTHON = re.compile(r", or in Python with [^.]*")


class CompareRoutes:
    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        self._workspace, self._catalogue = workspace, catalogue
        # The comparison last made, so that turning a page of its rows does not make it again.
        self._latest: tuple[QueryParams, tuple[Comparison, list[Run]]] | None = None

    def routes(self) -> list[Route]:
        return [
            Route("/compare", self._form),
            Route("/comparison", self._page),
            *RowRoutes("comparison", lambda query: flipped_rows(*self._kept(query))).routes(),
        ]

    def _form(self, request: Request, problem: str = "") -> Response:
        runs = [run.to_dict() for run in with_targets(self._workspace)]
        names = [run.name for run in reversed(self._workspace.runs())]
        usual = {"baseline": names[:2][-1], "candidate": "".join(names[:-1][:1])} if names else {}
        metrics = load_metrics(self._catalogue)
        return page(
            "compare",
            400 if problem else 200,
            runs=runs,
            metrics={name: metrics.info(name).title for name in metrics.names()},
            chosen={**usual, **request.query_params},
            problem=problem,
        )

    def _page(self, request: Request) -> Response:
        query = source_of(request.query_params)
        try:
            comparison, runs = self._compare(query)
        except InputError as error:
            named = _FLAG.sub(lambda flag: f"“{_BOXES[flag[1]]}”", _IN_PYTHON.sub("", str(error)))
            return self._form(request, without_flags(named))
        served = Served(rows=f"/api/comparison/rows?{query}")
        return served_page(comparison_page(comparison, runs, LINKS, served))

    def _kept(self, query: QueryParams) -> tuple[Comparison, list[Run]]:
        latest = self._latest
        return latest[1] if latest and latest[0] == query else self._compare(query)

    def _compare(self, query: QueryParams) -> tuple[Comparison, list[Run]]:
        names = [*query.getlist("baseline"), *query.getlist("candidate")]
        runs = [self._workspace.run(name) for name in names if name]
        if not runs:
            raise InputError("Choose a baseline.")
        judges = [query.get(f"{side}_judge", "") for side in ("baseline", "candidate")]
        if any(judges) and not all(judges):
            raise InputError("Choose a judge for both sides, or for neither.")
        threshold, at_fpr = thresholds_of(query)
        comparison = evalhawk_analysis.compare(
            runs,
            metric=query.get("metric") or None,
            judges=list(filter(None, judges)),
            dataset=query.get("dataset") or None,
            criterion=query.get("criterion") or None,
            threshold=threshold,
            at_fpr=at_fpr,
            better=query.get("better") or None,  # pyright: ignore[reportArgumentType]
            catalogue=self._catalogue,
        )
        self._latest = query, (comparison, runs)
        return comparison, runs
