"""Reaches any server, with TLS and proxies, through pyreqwest."""

import re
from collections.abc import Mapping
from datetime import timedelta

from pyreqwest.client import Client, ClientBuilder
from pyreqwest.exceptions import BuilderError, PyreqwestError, RequestTimeoutError

from evalhawk_kernel import FatalError

from ._address import Address
from ._failure import Failure, excerpt
from ._wire import CONNECT_SECONDS, Exchange, broken, oversize, timed_out, unreachable

_CHUNK = 65536
_TLS_TROUBLE = re.compile(r"certificate|corrupt message|fatal alert|peer is incompatible", re.I)


class RemoteWire:
    """Its connections live on pyreqwest's own thread, so any event loop can use them."""

    def __init__(
        self, address: Address, headers: Mapping[str, str], timeout: float, max_bytes: int
    ) -> None:
        self._address, self._headers = address, headers
        self._timeout, self._max_bytes = timeout, max_bytes
        self._client: Client | None = None

    def _open(self) -> Client:
        builder = (
            ClientBuilder()
            .user_agent("evalhawk")
            .default_headers(self._headers)
            .follow_redirects(False)
            .timeout(timedelta(seconds=self._timeout))
            .connect_timeout(timedelta(seconds=CONNECT_SECONDS))
        )
        try:
            self._client = (builder.no_proxy() if self._address.loopback else builder).build()
        except (PyreqwestError, ValueError) as error:
            raise FatalError(
                f"Cannot set up connections to {self._address}: {_causes(error)[-1]}. Install the "
                "system's CA certificates, or point SSL_CERT_FILE at a file that holds some."
            ) from None
        return self._client

    async def exchange(self, url: str, payload: bytes | None) -> Exchange | Failure:
        client = self._client or self._open()
        try:
            request = client.get(url) if payload is None else client.post(url).body_bytes(payload)
            async with request.build_streamed() as reply:
                reader = reply.body_reader
                chunks, size = [], 0
                while (chunk := await reader.read(_CHUNK)) is not None:
                    chunks.append(chunk)
                    size += len(chunk)
                    if size > self._max_bytes:
                        return oversize(self._max_bytes)
        except BuilderError as error:
            raise FatalError(
                f"Cannot call {self._address}: {_causes(error)[-1]}. Check the URL."
            ) from None
        except PyreqwestError as error:
            return self._network_failure(error)
        return reply.status, reply.headers, b"".join(chunks)

    def _network_failure(self, error: PyreqwestError) -> Failure:
        causes = _causes(error)
        if "client error (Connect)" in causes:
            failure = unreachable(causes[-1])
            is_tls = _TLS_TROUBLE.search(causes[-1])
            return Failure(fault="tls", message=failure.message) if is_tls else failure
        if isinstance(error, RequestTimeoutError) or "timed out" in causes[-1]:
            return timed_out(self._timeout)
        return broken(causes[-1])

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()


def _causes(error: Exception) -> list[str]:
    causes = (getattr(error, "details", None) or {}).get("causes") or [{"message": str(error)}]
    return [excerpt(cause["message"]) for cause in causes]
