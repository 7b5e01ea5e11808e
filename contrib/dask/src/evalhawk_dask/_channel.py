"""An ordered, two-way stream of messages over a Dask connection.

| To a worker                        | To the run                               |
|------------------------------------|------------------------------------------|
| build(key, recipe)                 | done(number, results)                    |
| run(number, key, batch, slots)     | failed(number, error class, text)        |
| answer(question, value)            | ask(question, method, arguments)         |
| cancel(), release(key)             | tell(method, arguments)                  |
| close()                            | remember(request, reply)                 |

`ask` and `tell` name a method of the `RunContext`.
"""

import asyncio
import contextlib
import pickle
from collections import deque
from collections.abc import AsyncIterator
from typing import Any, TypeAlias

from distributed.comm.core import Comm

Message: TypeAlias = tuple[Any, ...]


class Channel:
    """Messages that are sent close together travel as one frame, which keeps each cheap."""

    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self._loop = asyncio.get_running_loop()
        self._outbox: deque[Message | None] = deque()
        self._has_messages = asyncio.Event()
        self._is_waking = False
        self._writer = asyncio.create_task(self._write())

    def send(self, *message: Any) -> None:
        """Queue a message, from any thread."""
        self._post(message)

    def finish(self) -> None:
        """Close once all that is queued has been sent, from any thread."""
        self._post(None)

    def abort(self) -> None:
        self._writer.cancel()
        self._comm.abort()

    async def frames(self) -> AsyncIterator[list[Message]]:
        """Yield what arrives until either end closes."""
        with contextlib.suppress(OSError):
            while True:
                frame: Any = await self._comm.read()
                yield pickle.loads(frame)

    def _post(self, message: Message | None) -> None:
        self._outbox.append(message)
        if not self._is_waking:
            self._is_waking = True
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._has_messages.set)

    async def _write(self) -> None:
        try:
            with contextlib.suppress(OSError):
                while True:
                    await self._has_messages.wait()
                    self._has_messages.clear()
                    self._is_waking = False
                    queued = [self._outbox.popleft() for _ in range(len(self._outbox))]
                    await self._comm.write(pickle.dumps([each for each in queued if each]))
                    if None in queued:
                        await self._comm.close()
                        return
        finally:
            self._comm.abort()
