"""Holds a run to `--max-cost`, counting the calls in flight as spent."""

from collections.abc import Sequence
from typing import Any

import attrs

from evalhawk_kernel import Answer, Batch, FatalError, InputError, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import dollars

from .components import RunComponent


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


def paid(result: Verdict | Answer) -> float:
    """Return what this run paid for a result."""
    if isinstance(result, Verdict):
        return result.paid
    return 0.0 if result.cached else result.cost or 0.0


@attrs.define
class Budget:
    """What one command may spend, and what it has."""

    limit: float
    spent: float = 0.0
    busy: set["Spending"] = attrs.Factory(set)  # the jobs that have calls in flight

    def allows(self, cost: float) -> bool:
        return self.spent + cost <= self.limit + 1e-12


class Spending:
    """One job's part of the budget.

    A case is priced at the job's mean so far. Its first call goes alone, since it has no mean yet.
    """

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._in_flight = self._finished = self._priced = 0
        self._list_price = 0.0  # of a reused result, for use until a call has been paid for
        self._paid = 0.0

    def admits(self, batch: Batch) -> bool:
        """Say whether the batch may start now, and end the run if it never may."""
        budget = self._budget
        if not all(each._finished for each in budget.busy):
            return False
        reserved = sum(each._in_flight * each._price for each in budget.busy)
        if self._finished:
            is_covered = budget.allows(reserved + len(batch.cases) * self._price)
        else:
            is_covered = budget.spent + reserved < budget.limit
        if not is_covered and not budget.busy:  # so `spent` is exact
            raise FatalError(
                f"It has spent {dollars(budget.spent)}, and another call would pass "
                f"--max-cost {budget.limit:g}. The limit counts one command's calls."
            )
        return is_covered

    def start(self, batch: Batch) -> None:
        self._in_flight += len(batch.cases)
        self._budget.busy.add(self)

    def finish(self, results: Sequence[Any]) -> None:
        self._in_flight -= len(results)
        self._finished += len(results)
        if not self._in_flight:
            self._budget.busy.discard(self)
        for result in results:
            self._list_price = result.cost or self._list_price
            if cost := paid(result):
                self._paid += cost
                self._budget.spent += cost
                self._priced += 1

    @property
    def _price(self) -> float:
        return self._paid / self._priced if self._priced else self._list_price
