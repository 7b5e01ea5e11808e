"""Awaits several calls at once. `asyncio.TaskGroup` would wrap their errors in a group."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

GRACE = 2.0  # seconds for calls in flight, which are already paid for, once another has failed
_T = TypeVar("_T")


async def gather_or_cancel(calls: Iterable[Awaitable[_T]]) -> list[_T]:
    """Return the results in order. When one call raises, the others are cancelled after `GRACE`."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    except Exception:
        await asyncio.wait(tasks, timeout=GRACE)
        raise
    finally:
        for task in tasks:
            task.cancel()
