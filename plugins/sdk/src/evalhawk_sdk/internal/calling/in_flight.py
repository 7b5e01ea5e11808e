"""Lets tasks that want the same thing at the same time share one call."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class InFlight(Generic[_Result]):
    """The calls under way, by key. `reused` marks a result for a task that only waited for it."""

    def __init__(self, reused: Callable[[_Result], _Result]) -> None:
        self._reused = reused
        self._calls: dict[tuple[object, str], asyncio.Future[Mapping[str, _Result]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return InFlight, (self._reused,)  # another process cannot wait for this one's calls

    async def share_one(self, key: str, call: Callable[[], Awaitable[_Result]]) -> _Result:
        """As `share`, for a single key."""
        loop = asyncio.get_running_loop()
        while (done := self._calls.get((loop, key))) is not None:
            if key in (results := await asyncio.shield(done)):
                return self._reused(results[key])
        done = self._calls[loop, key] = loop.create_future()
        own: dict[str, _Result] = {}
        try:
            own[key] = await call()
        finally:
            del self._calls[loop, key]
            done.set_result(own)
        return own[key]

    async def share(
        self, keys: Collection[str], call: Callable[[list[str]], Awaitable[Mapping[str, _Result]]]
    ) -> dict[str, _Result]:
        """Return a result for each distinct key, calling only for those not already in flight.

        If a call raises or is cancelled, the tasks that waited for it make their own.
        """
        loop, calls = asyncio.get_running_loop(), self._calls
        found: dict[str, _Result] = {}
        while missing := [key for key in keys if key not in found]:
            others = {key: calls[loop, key] for key in missing if (loop, key) in calls}
            if own := [key for key in missing if key not in others]:
                done, results = loop.create_future(), {}
                for key in own:
                    calls[loop, key] = done
                try:
                    results = await call(own)
                finally:
                    for key in own:
                        del calls[loop, key]
                    done.set_result(results)
                found.update((key, results[key]) for key in own)
            for key, done in others.items():
                if key in (results := await asyncio.shield(done)):
                    found[key] = self._reused(results[key])
        return found
