"""Calls one method of a user's component, sync or async, within its concurrency limit."""

import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from evalhawk_kernel import CallError, EvalhawkError, FatalError

from ..messages.secrets import redact
from .context import current_run
from .threads import Threads
from .unawaited import dropped, listen_for_unawaited

# All wrappers of a component share its limit. The key's ids cannot be reused while a caller lives.
_shared_slots = WeakValueDictionary[tuple[int, int, int], asyncio.Semaphore]()
_PER_LOOP = ("_slots", "_threads", "_hung_calls")


class Caller:
    """Turns whatever the method raises into a `CallError`, unless it must stop the run."""

    def __init__(
        self, method: Callable[..., Any], *, owner: str, limit: int | None, paced: bool
    ) -> None:
        self._method = method
        self._is_async = inspect.iscoroutinefunction(method)
        self._owner = owner
        self._limit = limit
        self._paced = paced
        self._bound_to: tuple[asyncio.AbstractEventLoop, int] | None = None

    def _bind(self, loop: asyncio.AbstractEventLoop, concurrency: int) -> None:
        self._bound_to = (loop, concurrency)
        self._slots = asyncio.Semaphore(min(concurrency, self._limit or concurrency))
        if self._limit is not None:
            component = getattr(self._method, "__self__", self._method)
            key = (id(component), id(loop), concurrency)
            self._slots = _shared_slots.setdefault(key, self._slots)
        listen_for_unawaited()
        self._threads = Threads()
        self._hung_calls: set[asyncio.Future[Any]] = set()
        self._timed_out_waiting = False

    def close(self) -> None:
        """Give the threads back. A later call starts new ones."""
        if self._bound_to is not None:
            self._bound_to = None
            self._threads.close()

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in _PER_LOOP}
        return {**state, "_bound_to": None}

    async def __call__(self, *arguments: Any) -> tuple[Any, float]:
        """Return the method's result and the seconds it took."""
        run = current_run()
        binding = (asyncio.get_running_loop(), run.concurrency)
        if binding != self._bound_to:
            self._bind(*binding)
        slots, in_thread = self._slots, None
        self._refuse_if_stuck()
        await slots.acquire()
        self._timed_out_waiting = False
        unawaited: list[str] = []
        outer = dropped.get()
        dropped.set(unawaited)
        try:
            if self._paced:
                await run.pace()
            try:
                if self._is_async:
                    result, seconds = self._method(*arguments), 0.0
                else:
                    called = self._threads.call(self._method, *arguments)
                    if self._limit is not None:  # a thread cannot be stopped, only waited for
                        in_thread, called = called, asyncio.shield(called)
                    result, error, seconds = await called
                    if isinstance(error, asyncio.CancelledError):
                        raise self._failure(error)
                    if error is not None:
                        raise error
                if self._is_async or hasattr(result, "__await__"):
                    started = time.perf_counter()
                    result = await result
                    seconds += time.perf_counter() - started
                if unawaited:
                    raise FatalError(
                        f"{self._owner} never awaited {unawaited[0]}, which is async. Make its own "
                        "method `async def` and `await` the call; `evalhawk_sdk.adapt` gives any "
                        "judge that shape."
                    )
                return result, seconds
            except EvalhawkError:
                raise
            except (Exception, SystemExit) as error:
                raise self._failure(error) from error
            except asyncio.CancelledError as error:
                task = asyncio.current_task()
                if task is None or task.cancelling():
                    raise
                raise self._failure(
                    error
                ) from error  # the method raised it; the run did not cancel
        finally:
            if dropped.get() is unawaited:  # an abandoned call is closed from another context
                dropped.set(outer)
            if in_thread is None or in_thread.done():
                slots.release()
            else:
                self._hung_calls.add(in_thread)
                in_thread.add_done_callback(self._hung_calls.discard)
                in_thread.add_done_callback(lambda _: slots.release())

    def _refuse_if_stuck(self) -> None:
        """Stop the run when calls that outlasted two timeouts hold every slot."""
        is_stuck = self._limit is not None and len(self._hung_calls) >= self._limit
        if is_stuck and self._timed_out_waiting:
            raise FatalError(
                f"{self._owner} has not returned from a call that timed out, and its "
                "max_concurrency allows no other. Mend it, or raise --timeout."
            )
        self._timed_out_waiting = is_stuck

    def _failure(self, error: BaseException) -> CallError:
        frame = error.__traceback__
        while frame is not None and frame.tb_next is not None:
            frame = frame.tb_next
        where = f" ({frame.tb_frame.f_code.co_filename}:{frame.tb_lineno})" if frame else ""
        cause = redact(str(error))[:2000]
        return CallError(f"{self._owner} raised {type(error).__name__}: {cause}{where}")
