"""Reaches a plain HTTP server on this machine, on the caller's own event loop.

A local guard can answer faster than a general client can ask: aiohttp spends more time on a call
than all the rest of a run, and pyreqwest's thread fights the run loop for the interpreter. Here
there is no TLS or proxy to handle, so llhttp's parser and a list of idle connections will do.
"""

import asyncio
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from ._address import Address
from ._failure import Failure, excerpt
from ._wire import CONNECT_SECONDS, Exchange, broken, oversize, timed_out, unreachable


@lru_cache(maxsize=64)
def _request_target(url: str) -> bytes:
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return quote(target, safe="%/?&=:;,+@!$'()*[]", errors="replace").encode()


class LocalWire:
    def __init__(
        self, address: Address, headers: Mapping[str, str], timeout: float, max_bytes: int
    ) -> None:
        _, self._host, self._port = address.origin
        host = f"[{self._host}]" if ":" in self._host else self._host
        sent = {"host": f"{host}:{self._port}", "user-agent": "evalhawk", **headers}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in sent.items()).encode()
        self._timeout, self._max_bytes = timeout, max_bytes
        self._loop: asyncio.AbstractEventLoop | None = None
        self._idle: list[_Connection] = []
        self._unsent: list[tuple[_Connection, bytes]] = []

    async def exchange(self, url: str, payload: bytes | None) -> Exchange | Failure:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._idle, self._unsent = loop, [], []
        idle = self._idle
        while idle and idle[-1].transport.is_closing():
            idle.pop()
        try:
            connection = idle.pop() if idle else await self._connect(loop)
        except OSError as error:
            return unreachable(excerpt(str(error)) or "no answer")
        target = _request_target(url)
        if payload is None:
            request = b"GET %b HTTP/1.1\r\n%b\r\n" % (target, self._headers)
        else:
            form = b"POST %b HTTP/1.1\r\n%bcontent-length: %d\r\n\r\n%b"
            request = form % (target, self._headers, len(payload), payload)
        if not self._unsent:
            loop.call_soon(_send_all, self._unsent)
        self._unsent.append((connection, request))
        try:
            outcome = await connection.expect_reply()
        except asyncio.CancelledError:
            connection.transport.abort()  # or its late reply would answer the next request
            raise
        idle.append(connection)
        return outcome

    async def _connect(self, loop: asyncio.AbstractEventLoop) -> "_Connection":
        connection = _Connection(loop, self._timeout, self._max_bytes)
        async with asyncio.timeout(CONNECT_SECONDS):
            await loop.create_connection(lambda: connection, self._host, self._port)
        return connection

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        if self._loop is asyncio.get_running_loop():
            for connection in idle:
                connection.transport.abort()
            await asyncio.sleep(0)


def _send_all(unsent: list[tuple["_Connection", bytes]]) -> None:
    """One turn's requests go together, since waking the server for each costs more than writing."""
    for connection, request in unsent:
        connection.send(request)
    unsent.clear()


class _Connection(asyncio.Protocol):
    """Carries one exchange at a time. The `on_` methods are the parser's callbacks."""

    transport: Any

    def __init__(self, loop: asyncio.AbstractEventLoop, timeout: float, max_bytes: int) -> None:
        self._loop, self._timeout, self._max_bytes = loop, timeout, max_bytes
        self._parser = HttpResponseParser(self)
        self._outcome: asyncio.Future[Exchange | Failure] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._has_asked = False

    def expect_reply(self) -> asyncio.Future[Exchange | Failure]:
        self._outcome = outcome = self._loop.create_future()
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []
        self._received, self._ends_at_close = 0, False
        self._deadline = self._loop.time() + self._timeout
        if self._timer is None:  # one timer serves many quick exchanges
            self._timer = self._loop.call_at(self._deadline, self._check_time)
        return outcome

    def send(self, request: bytes) -> None:
        if self.transport.is_closing():
            self._finish(broken("the server closed it"))
        else:
            self._has_asked = True
            self.transport.write(request)

    def _check_time(self) -> None:
        self._timer = None
        if self._outcome is not None and self._loop.time() < self._deadline:
            self._timer = self._loop.call_at(self._deadline, self._check_time)
        else:
            self._finish(timed_out(self._timeout))

    def _finish(self, outcome: Exchange | Failure, *, reusable: bool = False) -> None:
        waiting, self._outcome, self._has_asked = self._outcome, None, False
        if waiting is not None and not waiting.done():
            waiting.set_result(outcome)
        if not reusable:
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        if not self._has_asked:
            self.transport.abort()
            return
        self._received += len(data)
        if self._received > self._max_bytes:
            self._finish(oversize(self._max_bytes))
            return
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self._finish(broken("the reply is not plain HTTP; should the URL start with https?"))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._outcome is not None and self._ends_at_close and exc is None:
            self._finish(self._reply())
        else:
            self._finish(broken(exc or "the server closed it before the reply's end"))

    def on_message_begin(self) -> None:
        if self._outcome is None:
            self.transport.abort()  # a second reply to one request
            self._headers = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        headers = self._headers
        self._ends_at_close = "content-length" not in headers and "transfer-encoding" not in headers

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        if self._parser.get_status_code() < 200:  # the real reply follows
            self._headers, self._ends_at_close = {}, False
        else:
            self._finish(self._reply(), reusable=self._parser.should_keep_alive())

    def _reply(self) -> Exchange | Failure:
        body = b"".join(self._chunks)
        if "content-encoding" in self._headers:  # though none was asked for
            with suppress(zlib.error):
                body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, self._max_bytes + 1)
            if len(body) > self._max_bytes:
                return oversize(self._max_bytes)
        return self._parser.get_status_code(), self._headers, body
