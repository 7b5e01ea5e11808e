"""Sends bytes to one server. Loopback never goes through a proxy.

The client is wreq, since its thread needs no interpreter lock. The others either take the lock
for every reply or do their work in Python, which costs as much as all the rest of a row.
"""

import os
import re
import string
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import wassima
import wreq

from evalhawk_kernel import FatalError

from ._address import Address
from ._failure import Failure, excerpt

_CONNECT_SECONDS = 5.0
_CONNECT_ERRORS = (wreq.ConnectionError, wreq.ProxyConnectionError, wreq.TlsError)
# An error's text is a dump of nested records, whose innermost cause is quoted or is a bare name.
_CAUSE = re.compile(
    r'(?:message|reason|error): "([^"]+)"|(?:source: |error: |\()([A-Z]\w+)[ )]+[,}]'
)
_PLAIN_CAUSES = {
    "Error(Parse(": "the reply is not valid HTTP",
    "SYSCALL (5), cause: None": "the server hung up during the TLS handshake",
}


class Exchange:
    """A server's whole reply to one request."""

    def __init__(self, reply: wreq.Response, body: bytes) -> None:
        self._reply, self.status, self.body = reply, reply.status.as_int(), body

    @property
    def headers(self) -> dict[str, str]:
        """By lower-case name."""
        pairs = self._reply.headers
        return {str(name, "ascii"): str(value, "utf-8", "replace") for name, value in pairs}


class Connection:
    """Its connections live on wreq's own thread, so any event loop can use them."""

    def __init__(
        self, address: Address, headers: Mapping[str, str], timeout: float, max_bytes: int
    ) -> None:
        self._address, self._headers = address, headers
        self._timeout, self._max_bytes = timeout, max_bytes
        self._client: wreq.Client | None = None

    def _open(self) -> wreq.Client:
        is_plain = self._address.loopback and self._address.origin[0] == "http"
        try:
            self._client = wreq.Client(
                runtime=wreq.Runtime(workers=1, work_steal=False),
                user_agent="evalhawk",
                headers=self._headers,
                redirect=wreq.Policy.none(),
                timeout=timedelta(seconds=self._timeout),
                connect_timeout=timedelta(seconds=_CONNECT_SECONDS),
                http1_only=True,
                no_proxy=self._address.loopback,
                dns_options=wreq.DnsOptions(system_dns=True),
                tls_verify=is_plain or _trusted_certificates(),
            )
        except (OSError, wreq.TlsError) as error:
            where = os.environ.get("SSL_CERT_FILE") or "the system's store"
            cause = error if isinstance(error, OSError) else _cause(error)
            raise FatalError(
                f"Cannot read the CA certificates in {where}: {cause}. "
                "Point SSL_CERT_FILE at a PEM file that holds them."
            ) from None
        return self._client

    async def exchange(self, url: str, payload: bytes | None) -> Exchange | Failure:
        """POST the payload, or GET without one, within the limits on time and size."""
        client = self._client or self._open()
        if not url.isascii():  # wreq would send the bytes as they are, which servers refuse
            url = quote(url, string.punctuation, errors="replace")
        try:
            reply = await (client.get(url) if payload is None else client.post(url, body=payload))
            size = reply.content_length  # None if the body is compressed or comes in chunks
            if size is not None and size <= self._max_bytes:
                return Exchange(reply, bytes(await reply.bytes()))
            return await self._read_in_chunks(reply)
        except Exception as error:  # wreq's errors have no base class of their own
            return self._failure(error)

    def _failure(self, error: Exception) -> Failure:
        cause = _cause(error)
        if isinstance(error, wreq.BuilderError):
            if cause != "too long":
                raise FatalError(f"Cannot call {self._address}: {cause}. Check the URL.") from None
            return Failure(fault="unsent", message="the URL is over 64 KiB. Send rows in a body")
        if cause == "proxy auth required":
            return Failure(status=407, message=cause)
        if isinstance(error, _CONNECT_ERRORS):
            fault = "tls" if "SSL routines" in str(error) else "unreachable"
            whom = " through the proxy" if isinstance(error, wreq.ProxyConnectionError) else ""
            return Failure(fault=fault, message=f"cannot connect{whom} ({cause})")
        if cause == "timed out":
            return Failure(fault="timeout", message=f"no complete reply within {self._timeout:g} s")
        return Failure(fault="broken", message=f"the connection broke ({cause})")

    async def _read_in_chunks(self, reply: wreq.Response) -> Exchange | Failure:
        body = bytearray()
        async with reply.stream() as chunks:
            async for chunk in chunks:
                if isinstance(chunk, memoryview):  # and not the headers that may follow the body
                    body += chunk
                if len(body) > self._max_bytes:
                    message = f"the reply exceeds {self._max_bytes / 2**20:g} MiB"
                    return Failure(fault="oversize", message=message)
        return Exchange(reply, bytes(body))

    def close(self) -> None:
        """The connections and their thread end with the last call that uses them."""
        self._client = None


def _trusted_certificates() -> Path | wreq.CertStore:
    file, has_folder = os.environ.get("SSL_CERT_FILE"), bool(os.environ.get("SSL_CERT_DIR"))
    if file and not has_folder:
        return Path(file)
    system = None if file else wassima.root_der_certificates()
    return wreq.CertStore(system, default_paths=has_folder)  # those are what both variables name


def _cause(error: Exception) -> str:
    chain = re.sub(r"uri: \S+", "", str(error)).partition("connect_info")[0]  # a URL may hold a key
    if plain := next((words for mark, words in _PLAIN_CAUSES.items() if mark in chain), None):
        return plain
    quoted, name = (_CAUSE.findall(chain) or [("", type(error).__name__)])[-1]
    words = quoted.replace("_", " ") or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return excerpt(words.lower())
