"""Runs synchronous user code off the event loop.

The standard executor joins its threads at exit, so one hung call would hang the process, and it
wakes the loop once for every call. These threads are daemons and hand back results in bursts.
"""

import asyncio
import contextlib
import contextvars
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

# What a call returned, what it raised, and the seconds it took.
Outcome = tuple[Any, BaseException | None, float]
_Call = tuple[asyncio.Future[Outcome], contextvars.Context, Callable[..., Any], tuple[Any, ...]]


class _Channel:
    """What the threads share with one event loop. They hold no reference to the pool itself."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.calls: SimpleQueue[_Call | None] = SimpleQueue()
        self.finished: deque[tuple[asyncio.Future[Outcome], Outcome]] = deque()
        self.waking = False
        self.threads = 0
        self.unfinished = 0

    def serve(self) -> None:
        while (call := self.calls.get()) is not None:
            future, context, function, arguments = call
            started = time.perf_counter()
            try:
                result, error = context.run(function, *arguments), None
            except BaseException as raised:
                result, error = None, raised
            self.finished.append((future, (result, error, time.perf_counter() - started)))
            del call, function  # or an idle thread would keep the judge alive
            if not self.waking:
                self.waking = True
                with contextlib.suppress(RuntimeError):  # the loop closed while the call hung
                    self.loop.call_soon_threadsafe(self.hand_back)

    def hand_back(self) -> None:
        self.waking = False
        while self.finished:
            future, outcome = self.finished.popleft()
            self.unfinished -= 1
            if not future.done():
                future.set_result(outcome)

    def stop(self) -> None:
        for _ in range(self.threads):
            self.calls.put(None)
        self.threads = 0


class Threads:
    """As many threads as there are calls in flight. They end with `close`, or this object."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._channel = _Channel(self._loop)
        weakref.finalize(self, self._channel.stop)

    def call(self, function: Callable[..., Any], *arguments: Any) -> asyncio.Future[Outcome]:
        channel = self._channel
        future: asyncio.Future[Outcome] = self._loop.create_future()
        channel.calls.put((future, contextvars.copy_context(), function, arguments))
        channel.unfinished += 1
        if channel.unfinished > channel.threads:
            channel.threads += 1
            threading.Thread(target=channel.serve, name="evalhawk-call", daemon=True).start()
        return future

    def close(self) -> None:
        """End each thread once its call has returned."""
        self._channel.stop()
