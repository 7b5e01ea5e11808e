"""Awaits several calls at once. `asyncio.TaskGroup` would wrap their errors in a group."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

_T = TypeVar("_T")


async def gather_or_cancel(calls: Iterable[Awaitable[_T]]) -> list[_T]:
    """Return the results in order. When one call raises, the others are cancelled."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
