"""The JSON client: it paces, retries, and tells one bad row from a server that serves none."""

import asyncio
import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any
from urllib.parse import urlencode

from evalhawk_kernel import CallError, FatalError, InputError
from evalhawk_sdk import current_run, redact, register_secret

from . import _policy as policy
from ._address import SECRET_NAME, Address
from ._failure import Failure
from ._transport import Response, Transport, encode

_STREAK = 5  # calls that fail in a row before the server is tested
_STREAK_WITHOUT_TEST = 20  # or before it is given up on, when there is nothing to test it with
_TEST_RETRIES = 2
_TEST_SECONDS = 15.0
_SILENCE_SECONDS = 10.0

_Request = tuple[str, bytes | None]


class _Health:
    """What the calls on one event loop have learnt about the server."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self.loop = loop
        self.good_request: _Request | None = None
        self.succeeded_at = -math.inf
        self.streak = 0
        self.paused_until = 0.0
        self.testing = asyncio.Lock()
        self.tested_at = -math.inf
        self.test_failure: Failure | None = None


def _top_level_error(body: Any) -> Any:
    return body.get("error") if isinstance(body, dict) else None


class Client:
    """Calls one server. It can be used from one event loop after another, and after `close()`.

    A call raises `CallError` when only its own row is lost, and `FatalError` when no call can
    succeed. Headers named like credentials, and any other `secrets`, are kept out of every reply
    and message.

    A backend can teach it a service's ways:

    - `find_error(reply_json)` returns the error that a 200 holds, if any.
    - `on_failure(failure, request_json)` sees each failed attempt first, and may raise instead.
    - `harmless(request_json)` returns a like request that any working server would answer.
    - `key_remedy` is the advice given when the server refuses the key.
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
            if value and SECRET_NAME.search(name):
                secrets.add(value.split(maxsplit=1)[-1] if "authorization" in name else value)
        for secret in secrets:
            register_secret(secret)
        self._transport = Transport(self._address, sent, secrets, timeout, max_bytes, find_error)
        self._timeout = timeout
        self._retries = retries
        self._on_failure = on_failure
        self._harmless = harmless
        self._key_remedy = key_remedy
        self._health = _Health(None)
        self._last_path = ("", self._address.url())

    async def post(self, path: str, body: Any) -> Response:
        """Send JSON to a path under the client's URL, or with "" to the URL itself."""
        last_path, url = self._last_path
        if path != last_path:
            url = self._address.url(path)
            self._last_path = (path, url)
        return await self._call(path, (url, encode(body)), body)

    async def get(self, path: str, query: Mapping[str, Any] | None = None) -> Response:
        """Fetch JSON from a path under the client's URL."""
        url = self._address.url(path)
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query, doseq=True)
        return await self._call(path, (url, None), None)

    async def close(self) -> None:
        """Drop the connections, and what is known of the server's health."""
        self._health = _Health(None)
        await self._transport.close()

    async def _call(self, path: str, request: _Request, body: Any) -> Response:
        run, loop, health = current_run(), asyncio.get_running_loop(), self._health
        if health.loop is not loop:
            health = self._health = _Health(loop)
        retried = 0
        while True:
            while (pause := health.paused_until - monotonic()) > 0:
                await asyncio.sleep(pause)
            await run.pace()
            started = monotonic()
            if health.good_request is None:
                outcome = await self._first_attempt(health, path, request, body)
            else:
                outcome = await self._transport.attempt(*request)
            if isinstance(outcome, Response):
                health.good_request, health.succeeded_at, health.streak = request, monotonic(), 0
                return outcome
            if self._on_failure:
                self._on_failure(outcome, body)
            if policy.is_fatal(outcome):
                raise self._fatal(path, outcome)
            alone = health.succeeded_at < started  # nothing else has succeeded meanwhile
            delay = policy.retry_delay(outcome, retried, self._retries)
            if outcome.fault == "unreachable" and alone:
                never_reached = health.good_request is None and retried > 0
                if delay is None or never_reached:
                    raise self._fatal(path, outcome)
            elif outcome.fault == "timeout" and alone:
                await self._test_server(health, path, request, body, outcome, started)
            if delay is None:
                health.streak += 1
                if alone and (health.streak >= _STREAK or policy.is_ominous(outcome)):
                    await self._test_server(health, path, request, body, outcome, started)
                attempts = f" ({retried + 1} attempts)" if retried else ""
                raise CallError(f"{outcome}{attempts}")
            if outcome.status == 429 and outcome.retry_after:  # the limit binds the other calls too
                health.paused_until = max(health.paused_until, monotonic() + outcome.retry_after)
            run.retrying(str(outcome), delay)
            await asyncio.sleep(delay)
            retried += 1

    async def _first_attempt(
        self, health: _Health, path: str, request: _Request, body: Any
    ) -> Response | Failure:
        """Make an attempt on a server that has yet to answer, and speak up if it stays silent.

        The test of a silent server runs during the attempt's last seconds, not after them.
        """
        started = monotonic()

        async def test_in_time() -> None:
            await asyncio.sleep(self._timeout - _TEST_SECONDS)
            silence = Failure(fault="timeout", message=f"no reply within {self._timeout:g} s")
            with suppress(FatalError):  # the finding is kept for the attempt's own timeout
                await self._test_server(health, path, request, body, silence, started)

        def warn() -> None:
            if health.good_request is None:
                current_run().warn(
                    f"{redact(str(self._address))} has not answered in {_SILENCE_SECONDS:g} s. It "
                    f"may be loading a model. Waiting up to {self._timeout:g} s (the `timeout` "
                    "option)."
                )

        timer = asyncio.get_running_loop().call_later(_SILENCE_SECONDS, warn)
        test = asyncio.create_task(test_in_time()) if self._timeout >= 2 * _TEST_SECONDS else None
        try:
            outcome = await self._transport.attempt(*request)
            if test and isinstance(outcome, Failure) and outcome.fault == "timeout":
                await test
            return outcome
        finally:
            timer.cancel()
            if test:
                test.cancel()

    async def _test_server(
        self,
        health: _Health,
        path: str,
        request: _Request,
        body: Any,
        failure: Failure,
        started: float,
    ) -> None:
        """Raise `FatalError` unless the server answers a request that ought to work.

        Counting failures would not do: files are often sorted, so bad rows come together, and a
        resumed run may hold nothing else.
        """
        async with health.testing:
            if health.succeeded_at > started:
                return
            if health.tested_at < started:  # calls that failed together share one test
                test = health.good_request
                if test is None and self._harmless and body is not None:
                    test = (request[0], encode(self._harmless(body)))
                if test is not None:
                    health.test_failure = await self._try(test, failure)
                    health.tested_at, health.streak = monotonic(), 0
                else:
                    limit = _STREAK if failure.fault == "timeout" else _STREAK_WITHOUT_TEST
                    if policy.is_ominous(failure) or health.streak >= limit:
                        raise self._fatal(path, failure)
                    return
            if health.test_failure is not None:
                raise self._fatal(path, health.test_failure)

    async def _try(self, test: _Request, suspicion: Failure) -> Failure | None:
        """Return the failure of a test request, if it bears the suspicion out."""
        run, retried = current_run(), 0
        while True:
            await run.pace()
            try:
                async with asyncio.timeout(_TEST_SECONDS if suspicion.fault == "timeout" else None):
                    outcome = await self._transport.attempt(*test)
            except TimeoutError:
                return suspicion
            if isinstance(outcome, Response):
                return None
            if policy.is_fatal(outcome) or outcome.fault == "timeout":
                return outcome
            if policy.is_busy(outcome):
                return outcome if policy.is_busy(suspicion) else None
            delay = policy.retry_delay(outcome, retried, _TEST_RETRIES)
            if delay is None:
                alike = (outcome.fault, outcome.status) == (suspicion.fault, suspicion.status)
                return outcome if alike or policy.is_transient(outcome) else None
            run.retrying(str(outcome), delay)
            await asyncio.sleep(delay)
            retried += 1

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
