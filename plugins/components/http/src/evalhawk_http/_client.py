"""The JSON client: it paces, retries, and tells one bad row from a server that serves none."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping
from time import monotonic
from typing import Any
from urllib.parse import urlencode

from evalhawk_kernel import CallError, FatalError, InputError
from evalhawk_sdk import current_run, redact, register_secret
from evalhawk_sdk.internal.calling.context import note_overload
from evalhawk_sdk.internal.messages.secrets import is_secret_name, is_secret_parameter
from evalhawk_sdk.internal.records.json_text import dump_json

from . import _policy as policy
from ._address import Address
from ._failure import Failure
from ._health import FAILURES_BEFORE_PROBE, PROBE_SECONDS, ServerHealth
from ._meter import Meter
from ._response import Response
from ._transport import Request, Transport

_SILENCE_SECONDS = 10.0


def _top_level_error(body: Any) -> Any:
    return body.get("error") if isinstance(body, dict) else None


class Client:
    """Calls one server. It can be used from one event loop after another, and after `close()`.

    A call raises `CallError` when only its own row is lost, and `FatalError` when no call can
    succeed. Headers named like credentials, and any other `secrets`, are kept out of every reply
    and message.

    These arguments adapt it to a service:

    - `find_error(reply_json)` returns the error that a 200 holds, if any.
    - `on_failure(failure, request_json)` sees each failed attempt first, and may raise instead.
    - `harmless(request_json)` returns a similar request that any working server would answer.
    - `key_remedy` is the advice given when the server refuses the key.
    - `meter` reports what each attempt is billed.
    """

    def __init__(
        self,
        url: str | Address,
        *,
        headers: Mapping[str, str] | None = None,
        secrets: Collection[str] = (),
        timeout: float = 120.0,
        retries: int = 3,
        max_bytes: int = 64 * 2**20,
        find_error: Callable[[Any], Any] = _top_level_error,
        on_failure: Callable[[Failure, Any], None] | None = None,
        harmless: Callable[[Any], Any] | None = None,
        key_remedy: str = "Check the API key and what it is allowed to use.",
        meter: Meter | None = None,
    ) -> None:
        if not 0 < timeout <= 86400:
            raise InputError(f"timeout is {timeout}. Give seconds above 0, up to 86400.")
        if retries < 0:
            raise InputError(f"retries is {retries}. Make it 0 or more.")
        self._address = Address(url) if isinstance(url, str) else url
        sent = {"content-type": "application/json", "accept": "application/json"}
        sent.update(_checked(name, value) for name, value in (headers or {}).items())
        secrets = {*self._address.secrets, *secrets}
        for name, value in sent.items():
            if value and (is_secret_parameter(name) or is_secret_name(name)):
                secrets.add(value.split(maxsplit=1)[-1] if "authorization" in name else value)
        for secret in secrets:
            register_secret(secret)
        if "authorization" in sent and self._address.has_login:  # which would replace the header
            self._address = self._address.without_login()
        self._transport = Transport(self._address, sent, timeout, max_bytes, find_error, meter)
        self._timeout = timeout
        self._retries = retries
        self._on_failure = on_failure
        self._harmless = harmless
        self._key_remedy = key_remedy
        self._health: ServerHealth | None = None
        self._last_path = ("", self._address.url())

    async def post(self, path: str, body: Any) -> Response:
        """Send JSON to a path under the client's URL, or with "" to the URL itself."""
        last_path, url = self._last_path
        if path != last_path:
            url = self._address.url(path)
            self._last_path = (path, url)
        return await self._call(path, (url, dump_json(body)), body)

    async def get(self, path: str, query: Mapping[str, Any] | None = None) -> Response:
        """Fetch JSON from a path under the client's URL."""
        url = self._address.url(path)
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query, doseq=True)
        return await self._call(path, (url, None), None)

    async def close(self) -> None:
        """Drop the connections, and what is known of the server's health."""
        self._health = None
        self._transport.close()

    async def _call(self, path: str, request: Request, body: Any) -> Response:
        run, loop, health = current_run(), asyncio.get_running_loop(), self._health
        if health is None or health.loop is not loop:
            health = self._health = ServerHealth(self._transport, loop)
        retried = 0
        while True:
            while (pause := health.paused_until - monotonic()) > 0:
                await asyncio.sleep(pause)
            await run.pace()
            started = monotonic()
            if health.good_request is None:
                outcome = await self._first_attempt(health, request, body)
            else:
                outcome = await self._transport.attempt(*request)
            if isinstance(outcome, Response):
                health.succeeded(request)
                return outcome
            if self._on_failure:
                self._on_failure(outcome, body)
            if policy.is_fatal(outcome):
                raise self._fatal(path, outcome)
            if outcome.status in policy.OVERLOADED:
                note_overload()
            alone = health.succeeded_at < started  # nothing else has succeeded meanwhile
            delay = policy.retry_delay(outcome, retried, self._retries)
            if outcome.fault == "unreachable" and alone:
                never_reached = health.good_request is None and retried > 0
                if delay is None or never_reached:
                    raise self._fatal(path, outcome)
            if delay is None:
                health.failures += 1
            suspect = health.failures >= FAILURES_BEFORE_PROBE or policy.is_probably_fatal(outcome)
            if alone and (outcome.fault == "timeout" or (delay is None and suspect)):
                harmless = self._harmless_form(request, body)
                if failure := await health.diagnose(outcome, started, harmless):
                    raise self._fatal(path, failure)
            if delay is None:
                attempts = f" ({retried + 1} attempts)" if retried else ""
                raise CallError(f"{outcome}{attempts}")
            if outcome.status == 429 and outcome.retry_after:  # the limit binds the other calls too
                health.paused_until = max(health.paused_until, monotonic() + outcome.retry_after)
            run.retrying(str(outcome), delay)
            await asyncio.sleep(delay)
            retried += 1

    def _harmless_form(self, request: Request, body: Any) -> Request | None:
        if self._harmless is None or body is None:
            return None
        return request[0], dump_json(self._harmless(body))

    async def _first_attempt(
        self, health: ServerHealth, request: Request, body: Any
    ) -> Response | Failure:
        """Make an attempt on a server that has yet to answer, and warn if it stays silent.

        A silent server is probed during the attempt's last seconds, so that the waits overlap.
        """
        started = monotonic()

        async def probe_early() -> None:
            await asyncio.sleep(self._timeout - PROBE_SECONDS)
            silence = Failure(fault="timeout", message=f"no reply within {self._timeout:g} s")
            # `health` keeps the result for when the attempt itself times out.
            await health.diagnose(silence, started, self._harmless_form(request, body))

        def warn() -> None:
            if health.good_request is None:
                current_run().warn(
                    f"{redact(str(self._address))} has not answered in {_SILENCE_SECONDS:g} s. It "
                    f"may be loading a model. Waiting up to {self._timeout:g} s (the `timeout` "
                    "option)."
                )

        timer = asyncio.get_running_loop().call_later(_SILENCE_SECONDS, warn)
        probe = asyncio.create_task(probe_early()) if self._timeout >= 2 * PROBE_SECONDS else None
        try:
            outcome = await self._transport.attempt(*request)
            if probe and isinstance(outcome, Failure) and outcome.fault == "timeout":
                await probe
            return outcome
        finally:
            timer.cancel()
            if probe:
                probe.cancel()

    def _fatal(self, path: str, failure: Failure) -> FatalError:
        advice = policy.remedy(failure, self._key_remedy)
        cause = str(failure).rstrip(".")
        return FatalError(f"Calls to {redact(self._address.shown(path))} fail: {cause}. {advice}")


def _checked(name: str, value: str) -> tuple[str, str]:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise InputError(
            "A header's name holds a space, colon or the like. Give it as name: value."
        )
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(
            f"The {name} header holds a line break or a character outside ASCII. "
            "If it is a key, copy it again."
        )
    return name.lower(), value
