"""Keeps a job's calls in flight on this process's event loop."""

import asyncio
from typing import Any

from evalhawk_kernel import Job, Worker
from evalhawk_sdk.internal.calling.gathering import GRACE


class LocalExecutor:
    """Each slot takes its next batch as soon as it is free, so a slow call holds up no other."""

    overlaps = True

    async def execute(self, job: Job, /) -> None:
        async with job.open_worker() as worker:
            state = _Slots(job, worker)
            slots = [asyncio.create_task(state.fill()) for _ in range(job.context.concurrency)]
            try:
                done, busy = await asyncio.wait(slots, return_when=asyncio.FIRST_EXCEPTION)
                if busy := busy - state.waiting:
                    await asyncio.wait(busy, timeout=GRACE)
                for slot in done:
                    slot.result()
            finally:
                for slot in slots:
                    slot.cancel()
                await asyncio.gather(*slots, return_exceptions=True)


class _Slots:
    def __init__(self, job: Job, worker: Worker) -> None:
        self._job, self._worker = job, worker
        self._has_failed = False
        self._first_in_line = asyncio.Lock()  # so that one more batch wakes one slot, and not all
        self.waiting: set[asyncio.Task[Any] | None] = set()

    async def fill(self) -> None:
        job, worker = self._job, self._worker
        try:
            while not self._has_failed:
                if (batch := next(job.batches, None)) is None:
                    if await self._more():
                        continue
                    return
                job.deliver(batch, await worker(batch, job.context))
                await asyncio.sleep(0)  # or a worker that never waits would keep the loop to itself
        except Exception:
            self._has_failed = True
            raise

    async def _more(self) -> bool:
        self.waiting.add(slot := asyncio.current_task())
        try:
            async with self._first_in_line:
                return await self._job.more()
        finally:
            self.waiting.remove(slot)
