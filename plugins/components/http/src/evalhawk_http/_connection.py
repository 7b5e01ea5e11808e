"""Sends bytes to one server through pyreqwest. Loopback never goes through a proxy."""

import re
from collections.abc import Mapping
from datetime import timedelta

from evalhawk_kernel import FatalError

from ._address import Address
from ._failure import Failure, excerpt
from ._pyreqwest import BuilderError, Client, ClientBuilder, PyreqwestError, RequestTimeoutError

_CONNECT_SECONDS = 5.0
_CHUNK = 65536
_TLS_TROUBLE = re.compile(r"certificate|corrupt message|fatal alert|peer is incompatible", re.I)

# A reply's status, its headers by lower-case name, and its body.
Exchange = tuple[int, Mapping[str, str], bytes]


class Connection:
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
            .connect_timeout(timedelta(seconds=_CONNECT_SECONDS))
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
        """POST the payload, or GET without one, within the limits on time and size."""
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
                        message = f"the reply exceeds {self._max_bytes / 2**20:g} MiB"
                        return Failure(fault="oversize", message=message)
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
            fault = "tls" if _TLS_TROUBLE.search(causes[-1]) else "unreachable"
            return Failure(fault=fault, message=f"cannot connect ({causes[-1]})")
        if isinstance(error, RequestTimeoutError) or "timed out" in causes[-1]:
            return Failure(fault="timeout", message=f"no complete reply within {self._timeout:g} s")
        return Failure(fault="broken", message=f"the connection broke ({causes[-1]})")

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()


def _causes(error: Exception) -> list[str]:
    causes = (getattr(error, "details", None) or {}).get("causes") or [{"message": str(error)}]
    return [excerpt(cause["message"]) for cause in causes]
