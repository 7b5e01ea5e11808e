"""Reports every attempt at a billed call to the run: retries, probes and abandoned ones too."""

from collections.abc import Callable
from typing import Any

from evalhawk_kernel import Charge
from evalhawk_sdk.internal.calling.billing import note_charge, open_charge

from ._failure import Failure
from ._prices import Prices
from ._response import Response

# The model may have done its work. Any other failure is a refusal, which is not billed.
_LOST_REPLIES = ("timeout", "broken", "oversize", "not-json")
_LOST_AT_A_GATEWAY = (408, 502, 504, 524)


class Meter:
    """`read(reply_json, prices)` returns what a reply says that its call used."""

    def __init__(self, prices: Prices, read: Callable[[Any, Prices], Charge]) -> None:
        self._prices, self._read = prices, read
        self._has_cost = False  # a server may state one where no price is known

    async def open(self) -> bool:
        """Stop the run if it cannot pay for another attempt. Return whether one costs money."""
        if is_paid := self._has_cost or self._prices.known:
            await open_charge(self._prices.name)
        return is_paid

    def report(self, outcome: Response | Failure | None, payload: bytes, *, was_open: bool) -> None:
        """Report how an attempt ended, or that it was abandoned. A reply is given its charge."""
        if (charge := self._charge(outcome)) is None:
            note_charge(self._prices.at_most(payload), is_known=False, was_open=was_open)
        else:
            note_charge(charge, was_open=was_open)
            if isinstance(outcome, Response):
                outcome.charge = charge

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
