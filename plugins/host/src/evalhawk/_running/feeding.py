"""Hands an executor a job's batches, each when its row is ready and the run's limits allow it."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from evalhawk_kernel import Batch

from .budget import Spending
from .pending import Call, PendingCalls, Wait
from .servers import Slots


class Changes:
    """Wakes every job that waits for a row, a slot or money, to look again."""

    def __init__(self) -> None:
        self._event: asyncio.Event | None = None  # there is one only while a job waits

    async def wait(self) -> None:
        self._event = self._event or asyncio.Event()
        await self._event.wait()

    def announce(self) -> None:
        if self._event:
            self._event.set()
            self._event = None


class Feed:
    """A job's `batches`, `more` and `deliver`. Once it has paused, only `more` starts it again."""

    def __init__(
        self,
        calls: PendingCalls,
        slots: Sequence[Slots],
        spending: Spending | None,
        changes: Changes,
    ) -> None:
        self._calls, self._slots, self._spending, self._changes = calls, slots, spending, changes
        self._source = calls.calls()
        self._next: Call | Wait | None = Wait.BRIEFLY  # None after the last
        self._is_paused = self._is_queueing = False
        self._in_flight = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        if self._is_paused or (call := self._admitted()) is None:
            self._is_paused = True
            raise StopIteration
        self._next = Wait.BRIEFLY
        self._in_flight += 1
        for each in self._slots:
            each.take()
        if self._spending:
            self._spending.start(call.batch)
        if self._is_queueing:
            self._leave_queues()
        self._calls.start(call)
        return call.batch

    async def more(self) -> bool:
        while self._admitted() is None:
            if self._next is None:
                return False
            if self._next is Wait.BRIEFLY:
                self._changes.announce()  # a target's reused outputs are ready for its judges
                await asyncio.sleep(0)
            else:
                await self._changes.wait()
        self._is_paused = False
        return True

    def deliver(self, batch: Batch, results: Sequence[Any]) -> None:
        self._in_flight -= 1
        for each in self._slots:
            each.give_back()
        if self._spending:
            self._spending.finish(results)
        self._calls.deliver(batch, results)
        self._changes.announce()

    @property
    def is_idle(self) -> bool:
        return not self._in_flight

    def stop(self) -> None:
        """Hand out no more batches. Results of those in flight are still saved."""
        self._next = None
        if self._is_queueing:
            self._leave_queues()
        self._changes.announce()

    def _admitted(self) -> Call | None:
        """Return the next call, if it may start now."""
        if not isinstance(call := self._next, Call):
            if call is not None:
                call = self._next = next(self._source, None)
            if not isinstance(call, Call):
                return None
        if self._spending and not self._spending.admits(call.batch):
            if self._is_queueing:
                self._leave_queues()
            return None
        for each in self._slots:
            if not each.is_free_for(self):
                self._join_queues()
                return None
        return call

    def _join_queues(self) -> None:
        # All at once, so that every queue has the jobs in one order and none waits in a circle.
        if not self._is_queueing:
            self._is_queueing = True
            for each in self._slots:
                each.waiting.append(self)

    def _leave_queues(self) -> None:
        self._is_queueing = False
        for each in self._slots:
            each.waiting.remove(self)
        self._changes.announce()
