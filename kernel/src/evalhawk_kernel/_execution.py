"""How the run loop hands calls to an executor."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeAlias

from attrs import frozen

from ._cases import Case
from ._exchanges import Reply


class RunContext(Protocol):
    """What a component can ask of the run that calls it, however deeply it is wrapped."""

    @property
    def concurrency(self) -> int: ...

    async def recall(self, request: str, /) -> Reply | None:
        """Return the stored reply to the request with this key."""
        ...

    def remember(self, request: str, reply: Reply, /) -> None: ...

    async def pace(self) -> None:
        """Wait until the run's rate limit allows one more request."""
        ...

    async def spend(self, dollars: float, /) -> bool:
        """Count a charge that no verdict or backend reports. Say if the cost limit still holds."""
        ...

    def retrying(self, cause: str, delay: float, /) -> None: ...

    def inform(self, message: str, /) -> None: ...

    def warn(self, message: str, /) -> None:
        """Tell the user, once however often the message recurs."""
        ...


@frozen(kw_only=True)
class Batch:
    """The cases of one call."""

    cases: tuple[Case, ...]
    keys: tuple[str, ...]  # under which their results are stored
    fresh: bool = False  # the user wants them asked again, so stored replies do not count


Worker: TypeAlias = Callable[[Batch, RunContext], Awaitable[Sequence[Any]]]


async def _no_more() -> bool:
    return False


@frozen(kw_only=True)
class Job:
    """A stream of batches for one judge or target."""

    open_worker: Callable[[], AbstractAsyncContextManager[Worker]]  # picklable; once per process
    batches: Iterator[Batch]  # take one only when a slot is free: it pauses at a limit
    deliver: Callable[[Batch, Sequence[Any]], None]  # call it on the event loop, once a batch
    context: RunContext
    more: Callable[[], Awaitable[bool]] = _no_more  # waits, and says whether `batches` goes on


class Executor(Protocol):
    """Keeps `job.context.concurrency` batches in flight until none is left or a worker raises.

    It may have `async release(open_worker)`, which is called after a judge's last job. One
    that sets `overlaps = True` is given several jobs at once, and its free slots await `job.more()`
    whenever `job.batches` runs out.
    """

    async def execute(self, job: Job, /) -> None: ...
