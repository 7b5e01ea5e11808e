"""Puts the app together, and serves it on loopback."""

import secrets
import socket
from collections.abc import Collection
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from evalhawk import Workspace
from evalhawk_kernel import Catalogue, EvalhawkError, InputError

from ._access import AccessCheck
from ._adapters.routes import AdapterRoutes
from ._comparing import CompareRoutes
from ._labelling.review import ReviewRoutes
from ._labelling.routes import LabellingRoutes
from ._responses import explain
from ._results import ResultRoutes

_LOOPBACK = "127.0.0.1"


class Server:
    """Listens from the moment it is made, so `link` can be opened before `run` is called."""

    def __init__(
        self,
        workspace: Workspace,
        catalogue: Catalogue,
        *,
        port: int = 0,
        labeller: str = "",
        key_variables: Collection[str] = (),
    ) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. "
                "Give another --port, or none for a free one."
            ) from error
        # Small replies would otherwise wait 40 ms each for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(32)
        self.link = f"http://{_LOOPBACK}:{port}/?token={token}"
        # For a browser's command line, which other users can read for as long as it is open.
        single_use = secrets.token_urlsafe(32)
        self.single_use_link = f"http://{_LOOPBACK}:{port}/?token={single_use}"
        app = Starlette(
            routes=[
                *ResultRoutes(workspace).routes(),
                *CompareRoutes(workspace, catalogue).routes(),
                *LabellingRoutes(workspace, labeller).routes(),
                *ReviewRoutes(workspace).routes(),
                *AdapterRoutes(workspace, catalogue, key_variables).routes(),
                Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            ],
            exception_handlers=dict.fromkeys((EvalhawkError, HTTPException, Exception), explain),
        )
        self._server = uvicorn.Server(
            uvicorn.Config(
                AccessCheck(app, port, token, single_use),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # it would hold the token
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=2,
            )
        )

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
