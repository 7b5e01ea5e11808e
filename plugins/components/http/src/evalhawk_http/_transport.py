"""Makes one HTTP attempt, bounded in time and size, and returns its JSON or its failure."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from time import perf_counter
from typing import Any
from urllib.parse import urljoin

from attrs import frozen

from evalhawk_kernel import Charge, InputError
from evalhawk_sdk.internal.records.json_text import parse_json

from ._address import Address
from ._connection import Connection, headers_of
from ._failure import Failure, excerpt, read_failure

_MOST_REDIRECTS = 5

Request = tuple[str, bytes | None]  # a URL, and the body of a POST


@frozen(slots=False)
class Response:
    """A successful reply."""

    json: Any
    latency: float  # seconds that the successful attempt took
    charge: Charge | None = None  # if the client has a meter, and the reply tells


_Attempt = Awaitable[Response | Failure]


class Transport:
    def __init__(
        self,
        address: Address,
        headers: Mapping[str, str],
        timeout: float,
        max_bytes: int,
        find_error: Callable[[Any], Any],
        watch: Callable[[Callable[[], _Attempt], bytes], _Attempt] | None = None,
    ) -> None:
        self._address = address
        self._connection = Connection(address, headers, timeout, max_bytes)
        self._find_error = find_error
        self._watch = watch

    def attempt(self, url: str, payload: bytes | None) -> Awaitable[Response | Failure]:
        """POST the payload, or GET without one."""
        send = partial(self._attempt, url, payload)
        return self._watch(send, payload or url.encode()) if self._watch else send()

    async def _attempt(
        self, url: str, payload: bytes | None, redirects: int = 0
    ) -> Response | Failure:
        # The two pauses make calls send together, and then read together. The client's thread is
        # then woken once for them all, and the processor's caches hold one step's code at a time.
        await asyncio.sleep(0)
        started = perf_counter()
        outcome = await self._connection.exchange(url, payload)
        if isinstance(outcome, Failure):
            return outcome
        latency = perf_counter() - started
        await asyncio.sleep(0)
        reply, raw = outcome
        status = reply.status.as_int()
        if 300 <= status < 400 and (location := headers_of(reply).get("location")):
            keeps_method = payload is None or status in (307, 308)
            return await self._follow(url, location, payload, redirects, keeps_method)
        text = raw.decode(errors="replace").removeprefix("\ufeff")
        try:
            body = parse_json(text)
        except (ValueError, RecursionError):
            if status >= 300:
                return read_failure(status, text, None, headers_of(reply))
            return Failure(fault="not-json", message=f"the reply is not JSON: '{excerpt(text)}'")
        if status >= 300:
            return read_failure(status, body, body, headers_of(reply))
        if error := self._find_error(body):
            return read_failure(status, error, body, headers_of(reply))
        return Response(body, latency)

    async def _follow(
        self, url: str, location: str, payload: bytes | None, redirects: int, keeps_method: bool
    ) -> Response | Failure:
        """Follow a redirect within the server. Neither keys nor rows go anywhere else."""
        try:
            target = Address(urljoin(url, location))
        except (InputError, ValueError):
            return Failure(fault="moved", message="it redirects to a malformed URL")
        if target.origin == self._address.origin and keeps_method and redirects < _MOST_REDIRECTS:
            return await self._attempt(target.url(), payload, redirects + 1)
        return Failure(fault="moved", message=f"it redirects to {excerpt(str(target))}")

    def close(self) -> None:
        self._connection.close()
