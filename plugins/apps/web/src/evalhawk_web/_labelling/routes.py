"""The pages and requests of labelling. Past the start page, nothing names a run or a judge."""

import secrets
import threading
from typing import Any

from attrs import frozen
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from evalhawk import Run, Sheet, Workspace
from evalhawk.internal import person
from evalhawk_analysis.internal import counterpart
from evalhawk_kernel import InputError, StoreError

from .._responses import action, as_json, page
from .draw import Draw
from .images import image_bytes
from .progress import BLOCK
from .sessions import Session, SharedDraw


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
    key: str
    answer: str
    note: str = ""


@frozen
class Undo:
    pass


class LabellingRoutes:
    def __init__(self, workspace: Workspace, labeller: str) -> None:
        self._workspace, self._labeller = workspace, labeller
        self._lock = threading.Lock()
        self._draws: dict[tuple[Any, ...], SharedDraw] = {}
        self._sessions: dict[str, Session] = {}

    def routes(self) -> list[Route]:
        return [
            Route("/label", self._start_page),
            Route("/label/{session}", self._page),
            Route("/label/{session}/images/{sha256}", self._image),
            Route("/api/label/{session}", self._state),
            Route("/api/label/{session}/progress", self._progress),
            action("/api/label", Start, self._start),
            action("/api/label/{session}/answer", Answer, self._answer),
            action("/api/label/{session}/undo", Undo, self._undo),
        ]

    def _start_page(self, request: Request) -> Response:
        return page(
            "label_start",
            runs=self._workspace.runs()[::-1],
            chosen=request.query_params.get("run"),
            other=request.query_params.get("other_run"),
            labeller=self._labeller,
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
                self._draws[key] = SharedDraw(Draw([sheet for _, sheet in chosen]))
            shared = self._draws[key]
            for name, session in self._sessions.items():
                if (session.shared, person(session.labeller)) == (shared, person(labeller)):
                    session.overlap, session.width = start.overlap, start.width
                    return {"url": f"/label/{name}"}
            name = secrets.token_hex(8)
            self._sessions[name] = Session(
                shared, labeller, overlap=start.overlap, width=start.width
            )
        return {"url": f"/label/{name}"}

    def _chosen(self, start: Start) -> list[tuple[Run, Sheet]]:
        run = self._workspace.run(start.run)
        if not 0 <= start.sheet < len(run.sheets):
            raise InputError(f"'{run.name}' has no such criterion. Reload the page.")
        chosen = [(run, run.sheets[start.sheet])]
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
        draw = session.shared.draw
        return page(
            "label",
            criterion=draw.criterion,
            question=draw.sheets[0].question,
            choices=session.choices,
            labeller=session.labeller,
            width=session.width,
            paired=len(draw.sheets) > 1,
            hides_system=draw.hides_system,
            block=BLOCK,
        )

    def _state(self, request: Request) -> Response:
        return as_json(self._session(request.path_params["session"]).state())

    def _progress(self, request: Request) -> Response:
        session = self._session(request.path_params["session"])
        return as_json(session.shared.progress.report(session.width))

    def _answer(self, given: Answer, session: str) -> dict[str, Any]:
        try:
            return self._session(session).answer(given.key, given.answer, given.note)
        except StoreError as error:
            raise StoreError(f"The label was not saved. {error}") from error

    def _undo(self, _: Undo, session: str) -> dict[str, Any]:
        return self._session(session).undo()

    def _image(self, request: Request) -> Response:
        images = self._session(request.path_params["session"]).images
        if (image := images.get(request.path_params["sha256"])) is None:
            raise HTTPException(404, "No row that you were shown has this image.")
        return Response(image_bytes(image), media_type=image.media_type)


def _second_version(sheet: Sheet, other: Run) -> Sheet:
    found = counterpart(sheet, other, any_judge=True)
    if (found.question_key, found.criterion.good) != (sheet.question_key, sheet.criterion.good):
        raise InputError(
            f"'{other.name}' does not ask '{sheet.criterion.name}' as the first run does. "
            "Choose runs of one criterion."
        )
    return found
