"""What an executor runs, in this process or another."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Literal

import attrs

from evalhawk_kernel import Answer, Batch, PluginError, Reply, RunContext, Verdict, Worker
from evalhawk_sdk import AdaptedJudge, adapt
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.calling.targets import AdaptedTarget, adapt_target

from .._wiring.catalogue import PluginCatalogue


@attrs.define(kw_only=True, getstate_setstate=False, slots=False)
class Crew:
    """A judge or target. It travels as a description, so each process builds its own."""

    kind: Literal["judge", "target"]
    name: str
    component: AdaptedJudge | AdaptedTarget
    spec: Any
    catalogue: PluginCatalogue
    timeout: float = float("inf")

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "component": None, "expected": self.component.fingerprint}

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Worker]:
        is_elsewhere = "expected" in vars(self)
        component = self._rebuilt() if is_elsewhere else self.component
        worker = _Worker(component, self.timeout)
        watchdog = asyncio.create_task(worker.watch())
        try:
            yield worker.work
        finally:
            watchdog.cancel()
            if is_elsewhere:
                await component.close()

    def _rebuilt(self) -> AdaptedJudge | AdaptedTarget:
        built = self.catalogue.build(self.kind, self.spec)
        component = adapt(built) if self.kind == "judge" else adapt_target(built)
        if isinstance(self.spec, dict) and component.fingerprint != vars(self)["expected"]:
            raise PluginError(
                f"A worker built '{self.name}' from other code or settings than this machine "
                "has. Give every worker the same files, plugins and adapters."
            )
        return component


class _Worker:
    """One watchdog times all calls out, since a timer for each costs more than a quick call."""

    def __init__(self, component: AdaptedJudge | AdaptedTarget, timeout: float) -> None:
        self._is_target = isinstance(component, AdaptedTarget)
        self._component: Any = component
        self._timeout = timeout
        self._started: dict[asyncio.Task[Any] | None, float] = {}

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._timeout / 10))
            overdue = time.monotonic() - self._timeout
            for task in [task for task, started in self._started.items() if started < overdue]:
                del self._started[task]
                if task is not None:
                    task.cancel()

    async def work(self, batch: Batch, context: RunContext) -> Sequence[Verdict | Answer]:
        task = asyncio.current_task()
        self._started[task] = time.monotonic()
        try:
            # An app can change behind the same request, so a target never recalls a reply.
            with running(_Forgetful(context) if batch.fresh or self._is_target else context):
                if self._is_target:
                    return [await self._component.respond(case) for case in batch.cases]
                return await self._component.judge_batch(batch.cases)
        except asyncio.CancelledError:
            if task is None or task in self._started or task.uncancel():
                raise  # it is the run that is being cancelled
            reason = f"No answer within {self._timeout:g} s. Raise --timeout if it needs longer."
            record = Answer if self._is_target else Verdict
            return [record(error="failed", reason=reason)] * len(batch.cases)
        finally:
            self._started.pop(task, None)


class _Forgetful:
    """The same run, except that it recalls no reply."""

    def __init__(self, context: RunContext) -> None:
        self.concurrency = context.concurrency
        self.remember, self.pace, self.retrying = context.remember, context.pace, context.retrying
        self.inform, self.warn, self.spend = context.inform, context.warn, context.spend

    async def recall(self, request: str, /) -> Reply | None:
        return None
