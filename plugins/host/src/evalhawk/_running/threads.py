"""Runs the blocking pipeline for a caller who is inside an event loop."""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from .pipeline import Runner

_T = TypeVar("_T")


def is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def without_blocking(work: Callable[[Runner], _T]) -> _T:
    """Do `work` on a thread, and give it a runner that makes its calls on this event loop."""
    runner = _LoopRunner(asyncio.get_running_loop())
    # Not the loop's own pool, which many long runs would fill while their judges wait for it.
    pool = ThreadPoolExecutor(1, "evalhawk-run")
    result = asyncio.wrap_future(pool.submit(contextvars.copy_context().run, work, runner))
    pool.shutdown(wait=False)
    try:
        return await asyncio.shield(result)
    except asyncio.CancelledError:
        if runner.cancel():
            await asyncio.gather(result, return_exceptions=True)  # it saves the calls in flight
        result.cancel()
        raise


class _LoopRunner:
    """Lets another thread run a coroutine on a loop, until the loop's side cancels it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._task: asyncio.Task[Any] | None = None
        self._is_cancelled = False

    def __call__(self, calls: Coroutine[Any, Any, None]) -> None:
        with contextlib.closing(calls):
            if self._is_cancelled:  # the loop may be gone
                raise asyncio.CancelledError
            asyncio.run_coroutine_threadsafe(self._run(calls), self._loop).result()

    async def _run(self, calls: Coroutine[Any, Any, None]) -> None:
        if self._is_cancelled:
            raise asyncio.CancelledError
        self._task = asyncio.current_task()
        await calls

    def cancel(self) -> bool:
        """Stop the calls, and return whether they had begun."""
        self._is_cancelled = True
        if self._task is not None:
            self._task.cancel()
        return self._task is not None


def on_another_loop(work: Callable[[Runner], _T]) -> _T:
    """Do `work` and wait for it, although this thread's loop is running, as a notebook's is."""
    started: Future[asyncio.Task[_T]] = Future()

    async def main() -> None:
        task = asyncio.create_task(without_blocking(work))
        started.set_result(task)
        await asyncio.wait([task])

    thread = threading.Thread(target=lambda: asyncio.run(main()), name="evalhawk-loop")
    thread.start()
    task = started.result()
    try:
        thread.join()
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # it has just ended
            task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
        raise
    return task.result()
