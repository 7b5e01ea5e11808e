"""Lets tasks that want the same thing at the same time share one call."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class InFlight(Generic[_Result]):
    """The calls under way, by key. `reused` marks a result for a task that only waited for it."""

    def __init__(self, reused: Callable[[_Result], _Result]) -> None:
        self._reused = reused
        self._calls: dict[tuple[int, str], asyncio.Future[Mapping[str, _Result]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return InFlight, (self._reused,)  # another process cannot wait for this one's calls

    async def share(
        self, keys: Collection[str], call: Callable[[list[str]], Awaitable[Mapping[str, _Result]]]
    ) -> dict[str, _Result]:
        """Return a result for each distinct key, calling only for those not already in flight.

        If a call raises or is cancelled, the tasks that waited for it make their own.
        """
        loop = asyncio.get_running_loop()
        calls, loop_id = self._calls, id(loop)
        found: dict[str, _Result] = {}
        while missing := [key for key in keys if key not in found]:
            others = {key: calls[loop_id, key] for key in missing if (loop_id, key) in calls}
            if own := [key for key in missing if key not in others]:
                done, results = loop.create_future(), {}
                for key in own:
                    calls[loop_id, key] = done
                try:
                    results = await call(own)
                finally:
                    for key in own:
                        del calls[loop_id, key]
                    done.set_result(results)
                found.update((key, results[key]) for key in own)
            for key, done in others.items():
                if key in (results := await asyncio.shield(done)):
                    found[key] = self._reused(results[key])
        return found
