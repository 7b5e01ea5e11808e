"""Tells a bad row from a bad server, by sending a probe: a request that ought to work."""

import asyncio
import math
from time import monotonic

from evalhawk_sdk import current_run

from . import _policy as policy
from ._failure import Failure
from ._response import Response
from ._transport import Request, Transport

PROBE_SECONDS = 15.0
FAILURES_BEFORE_PROBE = 5
_FAILURES_WITHOUT_PROBE = 20  # before a server is given up on, when there is no probe to send
_PROBE_RETRIES = 2


class ServerHealth:
    """What the calls on one event loop have learnt about the server."""

    def __init__(self, transport: Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.good_request: Request | None = None
        self.succeeded_at = -math.inf
        self.failures = 0  # calls that have failed in a row
        self.paused_until = 0.0
        self._transport = transport
        self._probing = asyncio.Lock()
        self._probed_at = -math.inf
        self._probe_failure: Failure | None = None

    def succeeded(self, request: Request) -> None:
        self.good_request, self.succeeded_at, self.failures = request, monotonic(), 0

    async def diagnose(
        self, failure: Failure, started: float, harmless: Request | None
    ) -> Failure | None:
        """Return the server's failure, or None if only the call that began at `started` failed.

        The probe is the last request that worked, or else `harmless`. Counting failures would not
        do: files are often sorted, so bad rows come together, and a resumed run may hold no others.
        """
        async with self._probing:
            if self.succeeded_at > started:
                return None
            if self._probed_at < started:  # calls that failed together share one probe
                if (probe := self.good_request or harmless) is None:
                    timed_out = failure.fault == "timeout"
                    limit = FAILURES_BEFORE_PROBE if timed_out else _FAILURES_WITHOUT_PROBE
                    gives_up = policy.is_probably_fatal(failure) or self.failures >= limit
                    return failure if gives_up else None
                self._probe_failure = await self._probe(probe, failure)
                self._probed_at, self.failures = monotonic(), 0
            return self._probe_failure

    async def _probe(self, probe: Request, original: Failure) -> Failure | None:
        """Return the probe's failure, if it confirms the original one."""
        run, retried = current_run(), 0
        while True:
            await run.pace()
            try:
                async with asyncio.timeout(PROBE_SECONDS if original.fault == "timeout" else None):
                    outcome = await self._transport.attempt(*probe)
            except TimeoutError:
                return original
            if isinstance(outcome, Response):
                return None
            if policy.is_fatal(outcome) or outcome.fault == "timeout":
                return outcome
            if policy.is_busy(outcome):
                return outcome if policy.is_busy(original) else None
            delay = policy.retry_delay(outcome, retried, _PROBE_RETRIES)
            if delay is None:
                alike = (outcome.fault, outcome.status) == (original.fault, original.status)
                return outcome if alike or policy.is_transient(outcome) else None
            run.retrying(str(outcome), delay)
            await asyncio.sleep(delay)
            retried += 1
