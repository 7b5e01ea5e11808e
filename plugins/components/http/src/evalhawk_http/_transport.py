"""Makes one HTTP attempt, bounded in time and size, and returns its JSON or its failure."""

import asyncio
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any
from urllib.parse import urljoin

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.json_text import parse_json

from ._address import Address
from ._connection import Connection, Exchange
from ._failure import Failure, excerpt, read_failure
from ._meter import Meter
from ._response import Response

_MOST_REDIRECTS = 5

Request = tuple[str, bytes | None]  # a URL, and the body of a POST


class Transport:
    def __init__(
        self,
        address: Address,
        headers: Mapping[str, str],
        timeout: float,
        max_bytes: int,
        find_error: Callable[[Any], Any],
        meter: Meter | None,
    ) -> None:
        self._address = address
        self._connection = Connection(address, headers, timeout, max_bytes)
        self._find_error = find_error
        self._meter = meter

    async def attempt(self, url: str, payload: bytes | None) -> Response | Failure:
        """POST the payload, or GET without one, and report what that is billed."""
        meter, outcome = self._meter, None
        is_paid = meter is not None and await meter.open()
        try:
            # The pause makes calls leave together, so the client's thread is woken once for all.
            await asyncio.sleep(0)
            started = perf_counter()
            exchange = await self._connection.exchange(url, payload)
            if isinstance(exchange, Exchange) and 300 <= exchange.status < 400:
                exchange = await self._follow(exchange, url, payload)
            outcome = self._read(exchange, perf_counter() - started)
            return outcome
        finally:  # also when the call is cancelled
            if meter is not None:
                meter.report(outcome, payload or url.encode(), was_open=is_paid)

    def _read(self, exchange: Exchange | Failure, latency: float) -> Response | Failure:
        if isinstance(exchange, Failure):
            return exchange
        status = exchange.status
        text = exchange.body.decode(errors="replace").removeprefix("\ufeff")
        try:
            body = parse_json(text)
        except (ValueError, RecursionError):
            if status >= 300:
                return read_failure(status, text, None, exchange.headers)
            return Failure(fault="not-json", message=f"the reply is not JSON: '{excerpt(text)}'")
        if status >= 300:
            return read_failure(status, body, body, exchange.headers)
        if error := self._find_error(body):
            return read_failure(status, error, body, exchange.headers)
        return Response(body, latency)

    async def _follow(
        self, exchange: Exchange, url: str, payload: bytes | None, redirects: int = 0
    ) -> Exchange | Failure:
        """Follow redirects within the server. Neither keys nor rows go anywhere else."""
        if not (300 <= exchange.status < 400 and (location := exchange.headers.get("location"))):
            return exchange
        try:
            target = Address(urljoin(url, location))
        except (InputError, ValueError):
            return Failure(fault="moved", message="it redirects to a malformed URL")
        keeps_method = payload is None or exchange.status in (307, 308)
        if (
            target.origin != self._address.origin
            or not keeps_method
            or redirects == _MOST_REDIRECTS
        ):
            return Failure(fault="moved", message=f"it redirects to {excerpt(str(target))}")
        if isinstance(moved := await self._connection.exchange(target.url(), payload), Failure):
            return moved
        return await self._follow(moved, target.url(), payload, redirects + 1)

    def close(self) -> None:
        self._connection.close()
