"""The `RunContext` that a judge or target sees while it is being called."""

from collections.abc import Sequence

import attrs

from evalhawk_kernel import Charge, Reply

from .._notices import Notices
from .budget import Budget
from .components import RunComponent
from .servers import RateLimit, Slots
from .writer import ResultWriter


@attrs.define(kw_only=True, eq=False)
class BaseJobContext:
    """Each job has its own concurrency and tallies. The rest is shared by the whole run."""

    component: RunComponent
    concurrency: int
    notices: Notices
    rate_limit: RateLimit
    budget: Budget
    retries: int = 0
    spent: float = 0.0

    async def pace(self) -> None:
        if self.rate_limit.interval:
            await self.rate_limit.wait(self.component)

    async def spend(self, dollars: float, /) -> bool:
        self.spent += dollars
        self.budget.ledger.add(self.component.title, Charge(calls=0, cost=dollars))
        return self.budget.allows(0.0)

    async def opening(self, model: str, /) -> str | None:
        return self.budget.open(self.component.title, model)

    def charged(self, charge: Charge, is_known: bool, was_open: bool, /) -> None:
        self.spent += (charge.cost or 0.0) if is_known else 0.0
        self.budget.ledger.add(self.component.title, charge, is_known, was_open)

    def retrying(self, cause: str, delay: float, /) -> None:
        self.retries += 1
        self.notices.retrying(cause, delay)

    def inform(self, message: str, /) -> None:
        self.notices.inform(message)

    def warn(self, message: str, /) -> None:
        self.notices.warn(message)


@attrs.define(kw_only=True, eq=False)
class JobContext(BaseJobContext):
    """The context of calls whose replies the run keeps."""

    writer: ResultWriter
    slots: Sequence[Slots]

    @property
    def is_fresh(self) -> bool:
        """Whether the run holds only the replies that this command has paid for."""
        return self.writer.reuse.is_fresh

    async def recall(self, request: str, /) -> Reply | None:
        return await self.writer.reply(self.component, request)

    def remember(self, request: str, reply: Reply, /) -> None:
        self.writer.add_reply(self.component, request, reply)
        self.writer.flush_at(self.concurrency)

    def overloaded(self) -> None:
        for each in self.slots:
            each.back_off()

    def reusing(self, what: str, ground: str, number: int, /) -> None:
        self.writer.reuse.count(self.component.name, what, ground, number)
