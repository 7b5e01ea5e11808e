"""Lets tasks that want the same thing at the same time share one call."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class InFlight(Generic[_Result]):
    """The calls under way, by key. `reused` marks a result for a task that only waited for it."""

    def __init__(self, reused: Callable[[_Result], _Result]) -> None:
        self._reused = reused
        # For each event loop and key, the tasks that wait for its call.
        self._calls: dict[tuple[object, str], list[asyncio.Future[Mapping[str, _Result]]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return InFlight, (self._reused,)  # another process cannot wait for this one's calls

    async def share_one(self, key: str, call: Callable[[], Awaitable[_Result]]) -> _Result:
        """As `share`, for a single key."""
        place = (asyncio.get_running_loop(), key)
        while place in self._calls:
            if key in (results := await self._wait_for(place)):
                return self._reused(results[key])
        self._calls[place] = []
        own: dict[str, _Result] = {}
        try:
            own[key] = await call()
        finally:
            self._end(place, own)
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
            others = {key: self._wait_for((loop, key)) for key in missing if (loop, key) in calls}
            if own := [key for key in missing if key not in others]:
                results: Mapping[str, _Result] = {}
                calls.update({(loop, key): [] for key in own})
                try:
                    results = await call(own)
                finally:
                    for key in own:
                        self._end((loop, key), results)
                found.update((key, results[key]) for key in own)
            for key, ended in others.items():
                if key in (results := await ended):
                    found[key] = self._reused(results[key])
        return found

    def _wait_for(self, place: tuple[object, str]) -> asyncio.Future[Mapping[str, _Result]]:
        self._calls[place].append(ended := asyncio.get_running_loop().create_future())
        return ended

    def _end(self, place: tuple[object, str], results: Mapping[str, _Result]) -> None:
        for ended in self._calls.pop(place):
            if not ended.cancelled():
                ended.set_result(results)
