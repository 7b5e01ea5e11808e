"""Holds a run to `--max-cost`, counting lost calls and those in flight as spent."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Answer, Batch, FatalError, InputError, Preview, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import dollars

from .components import RunComponent
from .ledger import Ledger


def check_prices(components: Sequence[RunComponent]) -> None:
    """Refuse `--max-cost` when a component uses tokens at an unknown price."""
    for each in components:
        if each.adapted.capabilities.tokens and not each.adapted.capabilities.cost:
            raise InputError(
                f"--max-cost cannot be kept, since the price of '{each.name}' is unknown. Give its "
                "options input_price and output_price, in dollars a million tokens (0 if free)."
            )
    if not any(each.adapted.capabilities.cost for each in components):
        current_run().warn("Nothing in this run declares a cost, so its limit may never apply.")


def declared_prices(
    components: Sequence[RunComponent], previews: Callable[[RunComponent], Iterable[Preview]]
) -> dict[tuple[str, str], str]:
    """Return the price of each model that each component calls. Wrappers pass previews on."""
    found: dict[tuple[str, str], set[str]] = {}
    for each in components:
        if each.adapted.capabilities.tokens:
            with contextlib.suppress(InputError):
                for charge in (charge for call in previews(each) for charge in call.charges):
                    found.setdefault((each.title, charge.model), set()).add(charge.price)
    # Members that give one model two prices keep those that their calls were made at.
    return {key: min(prices) for key, prices in found.items() if len(prices) == 1 and min(prices)}


def _paid(result: Verdict | Answer) -> float:
    if isinstance(result, Verdict):
        return result.paid
    return 0.0 if result.cached else result.cost or 0.0


@attrs.define
class Budget:
    """What one command may spend, and what it has."""

    limit: float
    ledger: Ledger = attrs.Factory(Ledger)
    busy: set["Spending"] = attrs.Factory(set)  # the jobs that have calls in flight

    def allows(self, cost: float) -> bool:
        return self._covers(self.ledger.bound + cost)

    def open(self, title: str, model: str) -> str | None:
        """Let an attempt start, be it a row's first, a retry or a probe, or say why it may not."""
        if not self._covers(self.ledger.with_one_more(title, model)):
            return self.refusal()
        self.ledger.open(title, model)
        return None

    def refusal(self) -> str:
        amount = dollars(self.ledger.committed)
        if self.ledger.has_lost_calls or self.ledger.committed > self.ledger.bound:
            amount = f"up to {amount}, with the calls whose bill is not known"
        return (
            f"It has spent {amount}, and another call would pass the limit; it is "
            f"--max-cost {self.limit:g}, and counts one command's calls."
        )

    def _covers(self, amount: float) -> bool:
        return amount <= self.limit + 1e-9


class Spending:
    """One job's part of the budget, which keeps it from starting rows that it cannot finish.

    A case is priced at the job's mean so far. Its first call goes alone, since it has no mean yet.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._in_flight = self._priced = 0
        self._knows_price = False
        self._list_price = 0.0  # of a reused result, for use until a call has been paid for
        self._paid = 0.0

    def admits(self, batch: Batch) -> bool:
        """Say whether the batch may start now, and end the run if it never may."""
        budget = self._budget
        if not all(each._knows_price for each in budget.busy):
            return False
        reserved = sum(each._in_flight * each._price for each in budget.busy)
        if self._knows_price:
            is_covered = budget.allows(reserved + len(batch.cases) * self._price)
        else:
            is_covered = budget.ledger.bound + reserved < budget.limit
        if not is_covered and not budget.busy:
            raise FatalError(budget.refusal())
        return is_covered

    def start(self, batch: Batch) -> None:
        self._in_flight += len(batch.cases)
        self._budget.busy.add(self)

    def finish(self, results: Sequence[Any]) -> None:
        self._in_flight -= len(results)
        if not self._in_flight:
            self._budget.busy.discard(self)
        for result in results:
            self._knows_price |= result.error != "failed" or bool(result.cost)
            self._list_price = result.cost or self._list_price
            if cost := _paid(result):
                self._paid += cost
                self._priced += 1

    @property
    def _price(self) -> float:
        return self._paid / self._priced if self._priced else self._list_price
