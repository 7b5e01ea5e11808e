"""Reports every attempt at a billed call to the run: retries, probes and abandoned ones too."""

from collections.abc import Awaitable, Callable
from typing import Any

from evalhawk_kernel import Charge
from evalhawk_sdk.internal.calling.billing import note_charge, open_charge

from ._failure import Failure
from ._prices import Prices
from ._transport import Response

# The model may have done its work. Any other failure is a refusal, which is not billed.
_LOST_REPLIES = ("timeout", "broken", "oversize", "not-json")
_LOST_AT_A_GATEWAY = (408, 502, 504, 524)


class Meter:
    """`read(reply_json, prices)` returns what a reply says that its call used."""

    def __init__(self, prices: Prices, read: Callable[[Any, Prices], Charge]) -> None:
        self._prices, self._read = prices, read
        self._has_cost = False  # a server may state one where no price is known

    async def watch(
        self, send: Callable[[], Awaitable[Response | Failure]], payload: bytes
    ) -> Response | Failure:
        """Make the attempt, if the run can pay for it, and report how it ended."""
        prices, outcome = self._prices, None
        if is_paid := self._has_cost or prices.known:
            await open_charge(prices.name)
        try:
            outcome = ended = await send()
        finally:  # also when the call is cancelled
            charge = self._charge(outcome)
            if charge is None:
                note_charge(prices.at_most(payload), is_known=False, was_open=is_paid)
            else:
                note_charge(charge, was_open=is_paid)
        return Response(ended.json, ended.latency, charge) if isinstance(ended, Response) else ended

    def _charge(self, outcome: Response | Failure | None) -> Charge | None:
        """Return what the attempt was billed, or None if that cannot be known."""
        if outcome is None:
            return None
        body = outcome.json if isinstance(outcome, Response) else outcome.body
        try:
            charge = self._read(body, self._prices)
        except (AttributeError, TypeError):
            charge = Charge(model=self._prices.name)
        if charge.cost is not None or (charge.input_tokens and not self._prices.known):
            self._has_cost |= charge.cost is not None
            return charge
        if isinstance(outcome, Response):
            return None if self._has_cost or self._prices.known else charge
        if outcome.fault in _LOST_REPLIES or outcome.status in _LOST_AT_A_GATEWAY:
            return None
        return Charge(model=self._prices.name, calls=0)
