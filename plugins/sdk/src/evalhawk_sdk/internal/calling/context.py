"""Lets a component reach the run that is calling it."""

import logging
from contextvars import ContextVar

from evalhawk_kernel import Reply, RunContext

_log = logging.getLogger("evalhawk")
# A key for `recall`, which only a probe answers: the call that asks a server for its model's name
# before a run is resumed. A probe that was asked for it keeps its replies and drops its verdicts.
SKIP_SETUP = "skip setup"


class BaseContext:
    """The context outside a run: it stores nothing, limits nothing and logs its messages.

    Subclass it to change only some of that.
    """

    concurrency = 16

    async def recall(self, request: str, /) -> Reply | None:
        return None

    def remember(self, request: str, reply: Reply, /) -> None:
        return None

    async def pace(self) -> None:
        return None

    async def spend(self, dollars: float, /) -> bool:
        return True

    def reusing(self, what: str, ground: str, number: int, /) -> None:
        return None

    def retrying(self, cause: str, delay: float, /) -> None:
        self.warn(f"Retrying in {delay:.1f} s: {cause}")

    def inform(self, message: str, /) -> None:
        _log.info("%s", message)

    def warn(self, message: str, /) -> None:
        _log.warning("%s", message)


class WarningCollector(BaseContext):
    """Keeps each distinct warning in `warnings`, and shows none."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warn(self, message: str, /) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


class NoReplyCache:
    """The given run, except that it recalls no reply of an earlier command."""

    def __init__(self, run: RunContext) -> None:
        self.inner = run
        self.concurrency = run.concurrency
        self.pace, self.spend, self.retrying = run.pace, run.spend, run.retrying
        self.inform, self.warn = run.inform, run.warn
        self.overloaded = getattr(run, "overloaded", None)
        self.opening, self.charged = getattr(run, "opening", None), getattr(run, "charged", None)

    async def recall(self, request: str, /) -> Reply | None:
        return await self.inner.recall(request) if getattr(self.inner, "is_fresh", False) else None

    def remember(self, request: str, reply: Reply, /) -> None:
        self.inner.remember(request, reply)


_NO_RUN = BaseContext()
_current: ContextVar[RunContext] = ContextVar("evalhawk_run", default=_NO_RUN)


def current_run() -> RunContext:
    """Return the calling run, or a stand-in that sends its messages to the `evalhawk` logger."""
    return _current.get()


def note_reuse(what: str, ground: str, number: int = 1) -> None:
    """Tell the run, if it keeps count, that so many "verdicts" or "replies" were reused."""
    if number and (reusing := getattr(current_run(), "reusing", None)):
        reusing(what, ground, number)


def note_overload() -> None:
    """Tell the run, if it limits calls, that the server wants fewer of them at once."""
    if overloaded := getattr(current_run(), "overloaded", None):
        overloaded()


def wants_fresh() -> bool:
    """Say whether the call under way must take nothing that is stored."""
    return isinstance(current_run(), NoReplyCache)


async def recall_setup(request: str) -> Reply | None:
    """Recall work that all rows share, which asking one of them afresh must not repeat."""
    run = current_run()
    return await (run.inner if isinstance(run, NoReplyCache) else run).recall(request)


async def skips_setup() -> bool:
    """Say whether the call is a probe. It sees no stored work, so it would pay for all again."""
    return wants_fresh() and await recall_setup(SKIP_SETUP) is not None


class running:  # a class, since a generator would cost four times as much on every call
    """Makes `context` the current run in a `with` block, and in the tasks that it starts."""

    def __init__(self, context: RunContext) -> None:
        self._context = context

    def __enter__(self) -> None:
        self._token = _current.set(self._context)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
