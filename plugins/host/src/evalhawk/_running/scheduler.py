"""Runs the targets and judges side by side, saving and reporting as they go."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

from evalhawk_kernel import Criterion, EvalhawkError, FatalError, Job, Store
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.calling.optional import close

from .._notices import Notices
from .._storage.schema import DatasetRecord, RunRecord
from .budget import Budget, Spending
from .components import RunComponent
from .context import JobContext
from .feeding import Changes, Feed
from .ledger import Ledger
from .outputs import Outputs
from .pending import Chunk, PendingCalls, stored_rows
from .perturbed_rows import rewritten_datasets
from .plan import Plan
from .probing import Probe, probe_batches, unconfirmed
from .recording import RunRecorder
from .servers import RateLimit, Slots, shared_slots, turn_groups
from .workers import WorkerSpec

_DEFAULT_TIMEOUT = 600.0
_TICK = 0.1  # seconds between saves and progress events
_GRACE = 3.0  # seconds that calls in flight get when the run stops, since they are already paid for


class _StoppingError(Exception):
    """Ends a component's work because another's has failed, or the run was interrupted."""


class Scheduler:
    """Runs jobs, each being one component's calls on one dataset. `close` it at the end."""

    _recorder: RunRecorder

    def __init__(self, plan: Plan, store: Store, notices: Notices, ledger: Ledger) -> None:
        self._plan, self._store, self._notices = plan, store, notices
        self._rate_limit = RateLimit(plan.config.rpm, plan.components)
        self._budget = Budget(plan.config.max_cost or math.inf, ledger)
        self._overlaps = bool(getattr(plan.executor, "overlaps", False))
        self._slots = shared_slots(plan.components, plan.config.concurrency)
        for component, slots in self._slots.items():
            if not self._overlaps:  # such an executor keeps its own limits
                slots.clear()
            elif not slots or len(plan.targets) > 1:  # a judge then has a job for each target
                slots.append(Slots(self._concurrency(component)))
        self._unsettled: dict[RunComponent, set[tuple[str, Criterion]]] = {}
        self._changes = Changes()
        self._jobs: dict[Feed, PendingCalls] = {}
        self._open = list(plan.components)
        self._is_stopping = False
        self._failure: BaseException | None = None  # the first, which caused any others
        self.errors = 0

    async def run(
        self, datasets: Sequence[DatasetRecord], recorder: RunRecorder, *, is_last: bool
    ) -> None:
        """Make every call whose result the run lacks and may not reuse, and save the results."""
        plan, self._recorder = self._plan, recorder
        outputs = [Outputs(t, self._store, recorder.record.id, plan.needs) for t in plan.targets]
        tasks: dict[RunComponent, asyncio.Task[None]] = {}

        async def work(component: RunComponent, rivals: Sequence[asyncio.Task[None]]) -> None:
            if rivals:
                await asyncio.wait(rivals)
            if self._is_stopping:
                raise _StoppingError
            if own := next((each for each in outputs if each.target is component), None):
                await self._ask_target(own, datasets)
            else:
                await self._judge(component, datasets, outputs)
            if is_last and self._is_worth_releasing(component):
                await self._release(component)

        # Targets take the first turns, so no judge holds one while it waits for their outputs.
        for component in (*plan.targets, *plan.judges):
            groups = self._turn_groups(component)
            rivals = [task for other, task in tasks.items() if groups & self._turn_groups(other)]
            tasks[component] = asyncio.create_task(work(component, rivals))
            tasks[component].add_done_callback(self._stop_if_failed)
        await self._supervise(list(tasks.values()))

    async def rewrite(
        self, datasets: Sequence[DatasetRecord], recorder: RunRecorder
    ) -> list[DatasetRecord]:
        """Have the perturbations that make calls change the original rows, and save the copies."""
        self._recorder, store = recorder, self._store
        jobs = [(r, each) for each in datasets if not each.perturbed for r in self._plan.rewriters]
        for rewriter, dataset in jobs:
            calls = self._pending(rewriter, dataset, stored_rows(store, dataset))
            task = asyncio.create_task(self._execute(calls))
            task.add_done_callback(self._stop_if_failed)
            await self._supervise([task])
        run_id, keep = recorder.record.id, recorder.keep_rows
        return [new for r, each in jobs for new in rewritten_datasets(each, r, store, run_id, keep)]

    async def probe(self, component: RunComponent, run: RunRecord) -> Probe | None:
        """Make one fresh call of an unfinished run, to see which model answers now."""
        plan, store, failure = self._plan, self._store, None

        def rows() -> Iterator[Chunk]:
            for dataset in (each.record for each in plan.datasets):
                if component.kind == "perturbation" and dataset.perturbed:
                    continue
                if component.kind != "judge" or not plan.targets:
                    yield from stored_rows(store, dataset)
                    continue
                for target in plan.targets:
                    yield from Outputs(target, store, run.id, {}).so_far(dataset)

        for batch in probe_batches(component, rows, store, run):
            probe = Probe(**self._context_fields(component), batch=batch)
            opener = self._worker(component).open
            job = Job(
                open_worker=opener, batches=iter([batch]), deliver=probe.deliver, context=probe
            )
            with running(probe):
                await plan.executor.execute(job)
            if (failure := probe.failure) is None:
                return probe
        if failure is not None:
            raise unconfirmed(component, run, failure)
        return None

    async def close(self) -> None:
        while self._open:
            await self._close(self._open.pop(0).adapted)
        await self._close(self._plan.executor)

    async def _ask_target(self, outputs: Outputs, datasets: Sequence[DatasetRecord]) -> None:
        for dataset in datasets:
            calls = self._pending(outputs.target, dataset, stored_rows(self._store, dataset))
            outputs.watch(dataset, calls)
            await self._execute(calls)
        on_row, keep = self._plan.tool_names.see_answer, self._recorder.keep_rows
        answered = [await outputs.join(each, on_row, keep) for each in datasets]
        self._recorder.record_outputs(outputs.target, answered, outputs.usage)
        self._changes.announce()

    async def _judge(
        self, judge: RunComponent, datasets: Sequence[DatasetRecord], outputs: Sequence[Outputs]
    ) -> None:
        async def follow(source: Outputs | None) -> None:
            for dataset in datasets:
                if source is None:
                    rows = stored_rows(self._store, dataset)
                else:
                    rows = source.rows(dataset, self._recorder.writer)
                    dataset = source.target.answered(dataset)
                await self._execute(self._pending(judge, dataset, rows), not dataset.perturbed)

        if len(outputs) < 2 or not self._overlaps:
            for source in outputs or [None]:
                await follow(source)
            return
        jobs = [asyncio.create_task(follow(each)) for each in outputs]
        for job in jobs:
            job.add_done_callback(self._stop_if_failed)
        await asyncio.gather(*jobs, return_exceptions=True)
        if self._is_stopping:
            raise _StoppingError

    def _pending(
        self, component: RunComponent, dataset: DatasetRecord, rows: Iterator[Chunk | None]
    ) -> PendingCalls:
        recorder, slots = self._recorder, self._slots[component]
        return PendingCalls(
            dataset,
            component.collections(recorder.record.id),
            rows=rows,
            unsettled=self._unsettled.setdefault(component, set()),
            context=JobContext(
                **self._context_fields(component), writer=recorder.writer, slots=slots
            ),
            config=self._plan.config,
            in_flight_file=recorder.in_flight_file,
        )

    async def _execute(self, calls: PendingCalls, is_timed: bool = False) -> None:
        if self._is_stopping:
            raise _StoppingError
        context = calls.context
        spending = Spending(self._budget) if self._plan.config.max_cost is not None else None
        feed = Feed(calls, context.slots, spending, self._changes)
        opener = self._worker(context.component).open
        job = Job(
            open_worker=opener, batches=feed, deliver=feed.deliver, more=feed.more, context=context
        )
        self._jobs[feed], started = calls, time.perf_counter()
        try:
            self._notices.progress(calls.progress())
            with running(context):
                await self._drain(job, feed, calls)
        finally:
            feed.stop()
            del self._jobs[feed]
            try:
                self._recorder.save_progress()
            finally:
                self._notices.progress(calls.progress(finished=True))
        progress = calls.progress()
        self.errors += progress.errors - calls.given_errors
        fresh = progress.done - progress.reused
        if fresh and is_timed and self._sets_own_pace(context.component):
            rows = fresh * calls.size / progress.total
            seconds = time.perf_counter() - started
            if not context.component.adapted.capabilities.servers and calls.busy_seconds:
                # A local model's latencies leave out the time that it took to load.
                seconds = min(seconds, calls.busy_seconds * calls.size / progress.total)
            self._recorder.count_work(context.component, rows, seconds)
        if progress.done < progress.total:
            if self._is_stopping:
                raise _StoppingError
            raise FatalError(
                f"The executor returned only {progress.done} of {progress.total} results."
            )

    async def _drain(self, job: Job, feed: Feed, calls: PendingCalls) -> None:
        """Execute the job again after each pause, since an executor need not wait through one."""
        done = -1
        while feed.is_idle and done < calls.progress().done and await feed.more():
            done = calls.progress().done
            try:
                await self._plan.executor.execute(job)
            except EvalhawkError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise FatalError(f"The executor failed ({cause}).") from error

    async def _supervise(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        """Save and report until all the work is done, one part fails, or it is interrupted."""
        try:
            while (await asyncio.wait(tasks, timeout=_TICK))[1] and not self._is_stopping:
                self._recorder.save_progress()
                for calls in self._jobs.values():
                    self._notices.progress(calls.progress())
            await asyncio.wait(tasks, timeout=_GRACE)
        except asyncio.CancelledError:
            self._stop()
            if not all(task.done() for task in tasks):
                self._notices.inform(
                    "Stopping: saving the calls in flight. Ctrl-C again stops at once."
                )
                await asyncio.wait(tasks, timeout=_GRACE)
            raise
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._failure:
            raise self._failure

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        failure = asyncio.CancelledError() if task.cancelled() else task.exception()
        if failure:
            self._failure = self._failure or failure
            self._stop()

    def _stop(self) -> None:
        self._is_stopping = True
        for feed in self._jobs:
            feed.stop()

    def _turn_groups(self, component: RunComponent) -> set[str]:
        return turn_groups(component) if self._overlaps else {"the executor"}

    def _sets_own_pace(self, component: RunComponent) -> bool:
        """Whether its speed is its own, and not that of a target, a limit or a shared server."""
        plan, own = self._plan, self._slots[component]
        rivals = [each for each in plan.judges if any(s in own for s in self._slots[each])]
        groups = self._turn_groups(component)
        shares = any(e is not component and not groups & self._turn_groups(e) for e in rivals)
        return not (plan.targets or plan.config.rpm or shares)

    def _is_worth_releasing(self, component: RunComponent) -> bool:
        """Others are closed at the end, since one that is still working may share their parts."""
        if component.kind == "target":
            return bool(component.adapted.capabilities.memory)
        return bool(self._turn_groups(component))

    async def _release(self, component: RunComponent) -> None:
        """Close a component that has had its last job, which frees a local model's memory."""
        self._open.remove(component)
        await self._close(component.adapted)
        if release := getattr(self._plan.executor, "release", None):
            await release(self._worker(component).open)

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
        in_flight = sum(
            self._concurrency(each) * each.adapted.capabilities.batch_size
            for each in self._plan.components
        )
        queueing = in_flight * self._rate_limit.interval
        return WorkerSpec.of(component, (self._plan.config.timeout or _DEFAULT_TIMEOUT) + queueing)
