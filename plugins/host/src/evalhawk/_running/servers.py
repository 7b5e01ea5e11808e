"""Which of a run's judges and targets may work at once, and the limits that they share."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence

from evalhawk_sdk.internal.calling.optional import memory_of

from .components import RunComponent


class Slots:
    """Limits the calls in flight, and serves those who wait in their order.

    The limit halves when the server asks for patience, and grows by one for each round of calls.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._taken = 0
        self._unheeded = 0  # calls that began before the last halving, and say nothing of it
        self.waiting: deque[object] = deque()

    def is_free_for(self, taker: object) -> bool:
        return self._taken + 1 <= self._limit and (not self.waiting or self.waiting[0] is taker)

    def take(self) -> None:
        self._taken += 1

    def give_back(self) -> None:
        self._taken -= 1
        if self._unheeded:
            self._unheeded -= 1
        elif self._limit < self._most:
            self._limit = min(self._most, self._limit + 1 / self._limit)

    def back_off(self) -> None:
        if not self._unheeded:
            self._limit = max(1.0, math.floor(self._limit / 2))
            self._unheeded = self._taken


class RateLimit:
    """Spaces requests evenly on each server. With no `rpm` its interval is 0."""

    def __init__(self, rpm: float | None, components: Sequence[RunComponent]) -> None:
        self.interval = 60 / rpm if rpm else 0.0  # seconds
        self._next_turns: dict[str, float] = {}
        # Code that does not say what it calls may call any of the servers.
        self._is_shared = not all(_servers(each) or _is_check(each) for each in components)

    async def wait(self, component: RunComponent) -> None:
        servers = ("",) if self._is_shared else _servers(component)
        now = time.monotonic()
        turn = max([now, *(self._next_turns.get(each, 0.0) for each in servers)])
        self._next_turns.update(dict.fromkeys(servers, turn + self.interval))
        await asyncio.sleep(turn - now)


def shared_slots(
    components: Sequence[RunComponent], concurrency: int
) -> dict[RunComponent, list[Slots]]:
    """Give each component the slots of the servers that it calls."""
    by_server = {server: Slots(concurrency) for each in components for server in _servers(each)}
    return {each: [by_server[server] for server in _servers(each)] for each in components}


def turn_groups(component: RunComponent) -> set[str]:
    """Name what the component needs to itself. Two that name the same thing take turns."""
    capabilities = component.adapted.capabilities
    if _is_check(component):
        return {"the processor"}  # checks gain nothing from overlapping, and each holds threads
    if component.kind == "target" and not (
        capabilities.servers or capabilities.memory or capabilities.max_concurrency
    ):
        return {"the user's app"}  # its versions may share state; a judge has none of it
    return set(memory_of(capabilities))


def _servers(component: RunComponent) -> Sequence[str]:
    return list(dict.fromkeys(component.adapted.capabilities.servers))


def _is_check(component: RunComponent) -> bool:
    return component.adapted.identity.is_deterministic
