"""Makes one HTTP attempt, bounded in time and size, and returns its JSON or its failure."""

import re
from collections.abc import Callable, Collection, Mapping
from time import perf_counter
from typing import Any
from urllib.parse import urljoin

from attrs import frozen

from evalhawk_kernel import InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.records.json_text import parse_json

from ._address import Address
from ._connection import Connection
from ._failure import Failure, excerpt, read_failure

_MOST_REDIRECTS = 5
_SHORTEST_SECRET = 8  # shorter ones are placeholders, such as "EMPTY"

Request = tuple[str, bytes | None]  # a URL, and the body of a POST


@frozen
class Response:
    """A successful reply."""

    json: Any
    latency: float  # seconds that the successful attempt took
    redacted: bool = False  # it echoed a secret, which has been masked


class Transport:
    def __init__(
        self,
        address: Address,
        headers: Mapping[str, str],
        secrets: Collection[str],
        timeout: float,
        max_bytes: int,
        find_error: Callable[[Any], Any],
    ) -> None:
        self._address = address
        self._connection = Connection(address, headers, timeout, max_bytes)
        self._find_error = find_error
        # JSON may escape a secret's punctuation, so replies are searched for its longest plain run.
        self._secret_fragments = {
            max(re.split(r"[^\w-]", secret, flags=re.ASCII), key=len).encode()
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
        }

    async def attempt(
        self, url: str, payload: bytes | None, redirects: int = 0
    ) -> Response | Failure:
        """POST the payload, or GET without one."""
        started = perf_counter()
        outcome = await self._connection.exchange(url, payload)
        if isinstance(outcome, Failure):
            return outcome
        latency = perf_counter() - started
        status, headers, raw = outcome
        if 300 <= status < 400 and (location := headers.get("location")):
            keeps_method = payload is None or status in (307, 308)
            return await self._follow(url, location, payload, redirects, keeps_method)
        redacted = False
        text = raw.decode("utf-8-sig", errors="replace")
        try:
            body = parse_json(text)
            for fragment in self._secret_fragments:
                if fragment in raw and (masked := _masked(body)) != body:
                    body, redacted = _without_tokens(masked), True
        except (ValueError, RecursionError):
            if status >= 300:
                return read_failure(status, text, None, headers)
            return Failure(fault="not-json", message=f"the reply is not JSON: '{excerpt(text)}'")
        if status >= 300:
            return read_failure(status, body, body, headers)
        if error := self._find_error(body):
            return read_failure(status, error, body, headers)
        return Response(body, latency, redacted)

    async def _follow(
        self, url: str, location: str, payload: bytes | None, redirects: int, keeps_method: bool
    ) -> Response | Failure:
        """Follow a redirect within the server. Neither keys nor rows go anywhere else."""
        try:
            target = Address(urljoin(url, location))
        except (InputError, ValueError):
            return Failure(fault="moved", message="it redirects to a malformed URL")
        if target.origin == self._address.origin and keeps_method and redirects < _MOST_REDIRECTS:
            return await self.attempt(target.url(), payload, redirects + 1)
        return Failure(fault="moved", message=f"it redirects to {excerpt(str(target))}")

    async def close(self) -> None:
        await self._connection.close()


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if isinstance(value, dict):
        return {redact(key): _masked(item) for key, item in value.items()}
    return value


def _without_tokens(value: Any) -> Any:
    """Log-probabilities spell an echoed secret in pieces, which no mask would find."""
    if isinstance(value, list):
        return [_without_tokens(item) for item in value]
    if isinstance(value, dict):
        return {k: None if k == "logprobs" else _without_tokens(v) for k, v in value.items()}
    return value
