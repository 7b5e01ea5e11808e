"""Holds a run to `--max-cost`, counting the calls in flight as spent."""

from collections.abc import Sequence
from typing import Any

import attrs

from evalhawk_kernel import Answer, Batch, Executor, FatalError, InputError, Job, Verdict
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
        current_run().warn("Nothing in this run declares a cost, so --max-cost may never apply.")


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

    def allows(self, cost: float) -> bool:
        return self.spent + cost <= self.limit + 1e-12


class BudgetedExecutor:
    """An executor that hands another only the batches that the budget can still pay for."""

    def __init__(self, executor: Executor, budget: Budget) -> None:
        self._executor = executor
        self._budget = budget

    async def execute(self, job: Job, /) -> None:
        budget = self._budget
        batches = _AffordableBatches(job, budget)
        limited = attrs.evolve(job, batches=batches, deliver=batches.deliver)
        await self._executor.execute(limited)
        while batches.held is not None:  # nothing is in flight, so `spent` is exact
            if not batches.admits(batches.held):
                raise FatalError(
                    f"It has spent {dollars(budget.spent)}, and another call would pass "
                    f"--max-cost {budget.limit:g}. The limit counts one command's calls."
                )
            batches.paused = False
            await self._executor.execute(limited)


class _AffordableBatches:
    """A job's batches, which pause before one that the budget may not cover.

    A case is priced at the mean so far. The first call goes alone, since there is no mean yet.
    """

    def __init__(self, job: Job, budget: Budget) -> None:
        self._job = job
        self._budget = budget
        self._in_flight = self._finished = self._priced = 0
        self._list_price = 0.0  # of a reused result, for use until a call has been paid for
        self._paid = 0.0
        self.held: Batch | None = None
        self.paused = False

    def admits(self, batch: Batch) -> bool:
        if not self._finished:
            return not self._in_flight and self._budget.spent < self._budget.limit
        price = self._paid / self._priced if self._priced else self._list_price
        return self._budget.allows((self._in_flight + len(batch.cases)) * price)

    def __iter__(self) -> "_AffordableBatches":
        return self

    def __next__(self) -> Batch:
        if not self.paused:
            batch = self.held or next(self._job.batches)
            self.paused = not self.admits(batch)
            self.held = batch if self.paused else None
            if not self.paused:
                self._in_flight += len(batch.cases)
                return batch
        raise StopIteration

    def deliver(self, batch: Batch, results: Sequence[Any]) -> None:
        self._in_flight -= len(results)
        self._finished += len(results)
        for result in results:
            self._list_price = result.cost or self._list_price
            if cost := paid(result):
                self._paid += cost
                self._budget.spent += cost
                self._priced += 1
        self._job.deliver(batch, results)
