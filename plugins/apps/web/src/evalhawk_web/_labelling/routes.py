"""The pages and requests of labelling. Past the start page, nothing names a run or a judge."""

import secrets
import threading
from typing import Any

from attrs import frozen
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from evalhawk import Run, Sheet, Workspace
from evalhawk.internal import load_metrics
from evalhawk_analysis.internal import counterpart
from evalhawk_kernel import InputError, StoreError

from .._offered import with_targets
from .._responses import action, as_json, page
from .draw import SYSTEM_PROMPT, Draw
from .images import served_image
from .labeller import remember, usual_name
from .progress import BLOCK, Progress
from .review import review_url, sheet_at
from .sessions import Session


@frozen(kw_only=True)
class Start:
    run: str
    labeller: str
    sheet: int = 0
    other_run: str = ""
    overlap: bool = False
    width: float = 0.1


@frozen(kw_only=True)
class Answer:
    turn: int
    answer: str
    note: str = ""


@frozen
class Undo:
    turn: int


@frozen
class Settle:
    pass


class LabellingRoutes:
    def __init__(self, workspace: Workspace, labeller: str) -> None:
        self._workspace, self._labeller = workspace, labeller
        self._lock = threading.Lock()
        self._draws: dict[tuple[Any, ...], Draw] = {}
        self._sessions: dict[str, Session] = {}
        self._reviews: dict[str, str] = {}  # each session's page of labels, which names its run

    def routes(self) -> list[Route]:
        return [
            Route("/label", self._start_page),
            Route("/label/{session}", self._page),
            Route("/label/{session}/review", self._review),
            Route("/label/{session}/images/{sha256}", self._image),
            Route("/api/label/{session}", self._state),
            Route("/api/label/{session}/progress", self._progress),
            action("/api/label", Start, self._start),
            action("/api/label/{session}/answer", Answer, self._answer),
            action("/api/label/{session}/undo", Undo, self._undo),
            action("/api/label/{session}/settle", Settle, self._settle),
        ]

    def _start_page(self, request: Request) -> Response:
        return page(
            "label_start",
            runs=with_targets(self._workspace),
            chosen=request.query_params.get("run"),
            other=request.query_params.get("other_run"),
            labeller=self._labeller or usual_name(),
        )

    def _start(self, start: Start) -> dict[str, str]:
        if not (labeller := start.labeller.strip()):
            raise InputError("Give your name, so that your labels can be told from others'.")
        if not 0.001 <= start.width < 1:
            raise InputError("Give a width from 0.1 to 99 percentage points.")
        chosen = self._chosen(start)
        key = tuple(
            (run.name, run.started, sheet.dataset, sheet.judge, sheet.fingerprint)
            for run, sheet in chosen
        )
        with self._lock:
            if key not in self._draws:
                self._draws[key] = Draw([sheet for _, sheet in chosen])
            draw, name = self._draws[key], secrets.token_hex(8)
            progress = Progress(draw, load_metrics(self._workspace.catalogue), start.width)
            self._sessions[name] = Session(draw, labeller, progress, overlap=start.overlap)
            self._reviews[name] = review_url(chosen[0][0].name, start.sheet)
            remember(labeller)
        return {"url": f"/label/{name}"}

    def _chosen(self, start: Start) -> list[tuple[Run, Sheet]]:
        run = self._workspace.run(start.run)
        chosen = [(run, sheet_at(run, start.sheet))]
        if start.other_run:
            other = self._workspace.run(start.other_run)
            if other.name == run.name:
                raise InputError("Choose two different runs, or no second version.")
            chosen.append((other, _second_version(chosen[0][1], other)))
        for each, sheet in chosen:
            is_growing = each.status == "incomplete" and each.config.get("stop_at_width")
            if is_growing or sheet.awaits_outputs:
                raise InputError(
                    f"'{each.name}' does not have all its rows and outputs yet, so no sample can "
                    "be drawn from it. Let it finish, or resume it."
                )
        return chosen

    def _session(self, name: str) -> Session:
        if name not in self._sessions:
            raise HTTPException(
                404, "The app has restarted. Your labels are saved: choose Label to go on."
            )
        return self._sessions[name]

    def _page(self, request: Request) -> Response:
        session = self._session(request.path_params["session"])
        draw = session.draw
        question, _, details = draw.sheets[0].question.partition("\n")
        return page(
            "label",
            criterion=draw.criterion,
            question=question,
            details=details,
            choices=session.choices,
            labeller=session.labeller,
            width=session.progress.width,
            paired=len(draw.sheets) > 1,
            hides_system=SYSTEM_PROMPT in draw.revealing,
            hidden=sorted(filter(None, draw.revealing)),
            block=BLOCK,
        )

    def _state(self, request: Request) -> Response:
        return as_json(self._session(request.path_params["session"]).state())

    def _progress(self, request: Request) -> Response:
        return as_json(self._session(request.path_params["session"]).report())

    def _review(self, request: Request) -> Response:
        self._session(name := request.path_params["session"])
        return RedirectResponse(self._reviews[name])

    def _settle(self, _: Settle, session: str) -> dict[str, Any]:
        return self._session(session).settle()

    def _answer(self, given: Answer, session: str) -> dict[str, Any]:
        try:
            return self._session(session).answer(given.turn, given.answer, given.note)
        except StoreError as error:
            raise StoreError(f"The label was not saved. {error}") from error

    def _undo(self, given: Undo, session: str) -> dict[str, Any]:
        return self._session(session).undo(given.turn)

    def _image(self, request: Request) -> Response:
        images = self._session(request.path_params["session"]).images
        if (image := images.get(request.path_params["sha256"])) is None:
            raise HTTPException(404, "No row that you were shown has this image.")
        return served_image(image)


def _second_version(sheet: Sheet, other: Run) -> Sheet:
    found = counterpart(sheet, other, any_judge=True)
    if (found.question_key, found.criterion.good) != (sheet.question_key, sheet.criterion.good):
        raise InputError(
            f"'{other.name}' does not ask '{sheet.criterion.name}' as the first run does. "
            "Choose runs of one criterion."
        )
    return found
