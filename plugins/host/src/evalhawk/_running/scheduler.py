"""Hands each judge's or target's calls to the executor, within the run's limits."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any

from evalhawk_kernel import EvalhawkError, Executor, FatalError, Job, Store
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.calling.optional import close

from .._notices import Notices
from .._storage.schema import DatasetRecord, RunRecord
from .budget import Budget, BudgetedExecutor
from .components import RunComponent
from .context import JobContext, RateLimit
from .pending import PendingCalls
from .plan import Plan
from .probing import Probe, probe_batches, unconfirmed
from .recording import RunRecorder
from .workers import WorkerSpec

_DEFAULT_TIMEOUT = 600.0
_TICK = 0.1  # seconds between saves and progress events
_GRACE = 3.0  # seconds that calls in flight get after Ctrl-C, since they are already paid for


class Scheduler:
    """Runs jobs, each being one component's calls on one dataset. `close` it at the end."""

    def __init__(self, plan: Plan, store: Store, notices: Notices) -> None:
        self._plan, self._store, self._notices = plan, store, notices
        self._rate_limit = RateLimit(plan.config.rpm)
        self._budget = Budget(plan.config.max_cost or math.inf)
        self._executor: Executor = plan.executor
        if plan.config.max_cost is not None:
            self._executor = BudgetedExecutor(plan.executor, self._budget)
        self._open = list(plan.components)
        self.errors = 0

    async def run(
        self, component: RunComponent, datasets: Sequence[DatasetRecord], recorder: RunRecorder
    ) -> None:
        """Make every call whose result the run lacks and may not reuse, and save the results."""
        for dataset in datasets:
            context = JobContext(**self._context_fields(component), writer=recorder.writer)
            calls = PendingCalls(
                dataset,
                component.collections(recorder.record.id),
                store=self._store,
                context=context,
                config=self._plan.config,
                in_flight_file=recorder.in_flight_file,
            )
            job = Job(
                open_worker=self._worker(component).open,
                batches=calls.batches(),
                deliver=calls.deliver,
                context=context,
            )
            with running(context):
                await self._supervise(job, calls, recorder)
            self.errors += calls.progress().errors

    async def probe(
        self, component: RunComponent, datasets: Sequence[DatasetRecord], run: RunRecord
    ) -> Probe | None:
        """Make one fresh call of an unfinished run, to see which model answers now."""
        failure = None
        for batch in probe_batches(component, datasets, self._store, run):
            probe = Probe(**self._context_fields(component), batch=batch)
            opener = self._worker(component).open
            job = Job(
                open_worker=opener, batches=iter([batch]), deliver=probe.deliver, context=probe
            )
            with running(probe):
                await self._executor.execute(job)
            if (failure := probe.failure) is None:
                return probe
        if failure is not None:
            raise unconfirmed(component, run, failure)
        return None

    async def release(self, component: RunComponent) -> None:
        """Close a component that has had its last job, which frees a local model's memory."""
        self._open.remove(component)
        await self._close(component.adapted)
        if release := getattr(self._plan.executor, "release", None):
            await release(self._worker(component).open)

    async def close(self) -> None:
        while self._open:
            await self._close(self._open.pop(0).adapted)
        await self._close(self._plan.executor)

    async def _close(self, component: object) -> None:
        try:
            await close(component)
        except Exception as error:
            self._notices.warn(f"Closing a component failed: {error!r}")

    def _context_fields(self, component: RunComponent) -> dict[str, Any]:
        return {
            "component": component,
            "concurrency": self._concurrency(component),
            "notices": self._notices,
            "rate_limit": self._rate_limit,
            "budget": self._budget,
        }

    def _concurrency(self, component: RunComponent) -> int:
        slots = self._plan.config.concurrency
        return min(slots, component.adapted.capabilities.max_concurrency or slots)

    def _worker(self, component: RunComponent) -> WorkerSpec:
        # Time spent queueing for the rate limit does not count towards a call's timeout.
        in_flight = self._concurrency(component) * component.adapted.capabilities.batch_size
        queueing = in_flight * self._rate_limit.interval
        return WorkerSpec.of(component, (self._plan.config.timeout or _DEFAULT_TIMEOUT) + queueing)

    async def _supervise(self, job: Job, calls: PendingCalls, recorder: RunRecorder) -> None:
        """Execute a job, saving and reporting as it goes, and when it is interrupted."""
        work = asyncio.ensure_future(self._executor.execute(job))
        try:
            self._notices.progress(calls.progress())
            while not (await asyncio.wait([work], timeout=_TICK))[0]:
                recorder.save_progress()
                self._notices.progress(calls.progress())
            _raise_failure(work)
        except asyncio.CancelledError:
            calls.stop()
            if not work.done():
                self._notices.inform(
                    "Stopping: saving the calls in flight. Ctrl-C again stops at once."
                )
                await asyncio.wait([work], timeout=_GRACE)
            raise
        finally:
            calls.stop()
            work.cancel()
            try:
                recorder.save_progress()
            finally:
                self._notices.progress(calls.progress(finished=True))
                await asyncio.gather(work, return_exceptions=True)
        progress = calls.progress()
        if progress.done < progress.total:
            raise FatalError(
                f"The executor returned only {progress.done} of {progress.total} results."
            )


def _raise_failure(work: asyncio.Future[None]) -> None:
    try:
        work.result()
    except EvalhawkError:
        raise
    except Exception as error:
        raise FatalError(f"The executor failed ({type(error).__name__}: {error}).") from error
