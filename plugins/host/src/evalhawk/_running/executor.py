"""Keeps a job's calls in flight on this process's event loop."""

import asyncio
import time

from evalhawk_kernel import Job, Worker

_GRACE = 2.0  # seconds for calls in flight, which are already paid for, once another has failed
_TURN = 0.02  # seconds that a worker which never waits may keep the loop to itself


class LocalExecutor:
    """Each slot takes its next batch as soon as it is free, so a slow call holds up no other."""

    async def execute(self, job: Job, /) -> None:
        async with job.open_worker() as worker:
            failed = asyncio.Event()
            slots = [
                asyncio.create_task(_fill_slot(job, worker, failed))
                for _ in range(job.context.concurrency)
            ]
            try:
                done, busy = await asyncio.wait(slots, return_when=asyncio.FIRST_EXCEPTION)
                if busy:
                    await asyncio.wait(busy, timeout=_GRACE)
                for slot in done:
                    slot.result()
            finally:
                for slot in slots:
                    slot.cancel()
                await asyncio.gather(*slots, return_exceptions=True)


async def _fill_slot(job: Job, worker: Worker, failed: asyncio.Event) -> None:
    yield_at = time.monotonic() + _TURN
    try:
        while not failed.is_set() and (batch := next(job.batches, None)) is not None:
            job.deliver(batch, await worker(batch, job.context))
            if time.monotonic() > yield_at:
                await asyncio.sleep(0)
                yield_at = time.monotonic() + _TURN
    except Exception:
        failed.set()
        raise
