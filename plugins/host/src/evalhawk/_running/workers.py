"""What an executor runs, in this process or another."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Literal, Self

import attrs

from evalhawk_kernel import Answer, Batch, Charge, PluginError, RunContext, Verdict, Worker
from evalhawk_sdk import AdaptedJudge, adapt
from evalhawk_sdk.internal.calling.billing import Tab, note_charge
from evalhawk_sdk.internal.calling.context import NoReplyCache, running
from evalhawk_sdk.internal.calling.targets import AdaptedTarget, adapt_target

from .._config.perturbations import PerturbationSpec
from .._config.specs import Spec
from .._wiring.catalogue import PluginCatalogue
from .components import RunComponent
from .perturbations import Perturber, Rewriter


@attrs.frozen(kw_only=True, eq=False)
class WorkerSpec:
    """Opens a worker for a judge or target. A pickled copy builds the component for itself."""

    kind: Literal["judge", "target", "perturbation"]
    name: str
    spec: Spec
    catalogue: PluginCatalogue
    fingerprint: str
    timeout: float
    built: AdaptedJudge | AdaptedTarget | None

    @classmethod
    def of(cls, component: RunComponent, timeout: float) -> Self:
        return cls(
            kind=component.kind,
            name=component.name,
            spec=component.spec,
            catalogue=component.catalogue,
            fingerprint=component.adapted.fingerprint,
            timeout=timeout,
            built=component.adapted,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        fields = attrs.asdict(attrs.evolve(self, built=None), recurse=False)
        return partial(WorkerSpec, **fields), ()

    @asynccontextmanager
    async def open(self) -> AsyncGenerator[Worker]:
        component = self.built or self._build()
        worker = _Worker(component, self.timeout)
        watchdog = asyncio.create_task(worker.watch())
        try:
            yield worker.work
        finally:
            watchdog.cancel()
            if self.built is None:
                await component.close()

    def _build(self) -> AdaptedJudge | AdaptedTarget:
        made = self.catalogue.build(self.kind, self.spec.buildable)
        if isinstance(self.spec, PerturbationSpec):
            component = Rewriter(Perturber(made, self.spec))
        else:
            component = adapt(made) if self.kind == "judge" else adapt_target(made)
        if not self.spec.is_ready and component.fingerprint != self.fingerprint:
            raise PluginError(
                f"A worker built '{self.name}' from other code or settings than this machine "
                "has. Give every worker the same files, plugins and adapters."
            )
        return component


class _Worker:
    """Calls the component. One watchdog enforces the timeout, which is cheaper than many timers."""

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
        self._started[task], tab = time.monotonic(), Tab()
        try:
            with running(NoReplyCache(context) if batch.fresh else context), tab:
                if self._is_target:
                    results = [await self._component.respond(case) for case in batch.cases]
                else:
                    results = await self._component.judge_batch(batch.cases)
            if owed := tab.owed(results):
                await context.spend(owed)
            return results
        except asyncio.CancelledError:
            if not tab.has_charges and self._component.capabilities.cost:
                with running(context):  # the user's own code may have been billed all the same
                    note_charge(Charge(), is_known=False)
            if task is None or task in self._started or task.uncancel():
                raise  # it is the run that is being cancelled
            reason = f"No answer within {self._timeout:g} s. Raise --timeout if it needs longer."
            record = Answer if self._is_target else Verdict
            return [record(error="failed", reason=reason)] * len(batch.cases)
        finally:
            self._started.pop(task, None)
