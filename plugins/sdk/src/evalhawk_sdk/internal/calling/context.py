"""Lets a component reach the run that is calling it."""

import logging
from contextvars import ContextVar

from evalhawk_kernel import Reply, RunContext

_log = logging.getLogger("evalhawk")


class _NoRun:
    """Stands in when a component is called directly: nothing is stored or rate-limited."""

    concurrency = 16

    async def recall(self, request: str, /) -> Reply | None:
        return None

    def remember(self, request: str, reply: Reply, /) -> None:
        return None

    async def pace(self) -> None:
        return None

    async def spend(self, dollars: float, /) -> bool:
        return True

    def retrying(self, cause: str, delay: float, /) -> None:
        _log.warning("Retrying in %.1f s: %s", delay, cause)

    def inform(self, message: str, /) -> None:
        _log.info("%s", message)

    def warn(self, message: str, /) -> None:
        _log.warning("%s", message)


_NO_RUN = _NoRun()
_current: ContextVar[RunContext] = ContextVar("evalhawk_run", default=_NO_RUN)


def current_run() -> RunContext:
    """Return the calling run, or a stand-in that sends its messages to the `evalhawk` logger."""
    return _current.get()


class running:  # a class, since a generator would cost four times as much on every call
    """Makes `context` the current run in a `with` block, and in the tasks that it starts."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    def __enter__(self) -> None:
        self._token = _current.set(self._context)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
