"""Carries a plan out: saves its rows, makes its calls, and records how it ended."""

import asyncio
import contextlib
import math
from collections.abc import Iterator, Mapping

import attrs

from evalhawk_kernel import (
    UNSAFE,
    Criterion,
    EvalhawkError,
    FatalError,
    InputError,
    Job,
    StoreError,
)
from evalhawk_sdk import redact
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.calling.optional import close
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.codec import digest

from .._config import as_list
from .._results.workspace import Run, Workspace
from .._storage.schema import NO_VERDICTS, RUNS, DatasetRecord, RunRecord, RunStatus, now
from . import naming
from .app import Outputs, output_scope
from .backlog import Backlog
from .budget import Budget, Budgeted
from .journal import Journal
from .loop import drive
from .plan import Plan
from .workers import Crew

_DEFAULT_TIMEOUT = 600.0
_FIRST_STAGE, _STAGE_GROWTH = 50, 1.2  # rows between looks at the interval's width


class Evaluation:
    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._plan, self._workspace = plan, workspace
        config, store = plan.config, workspace.store
        for dataset in plan.datasets:
            dataset.snapshot.save(store, dataset.record)
        budget = Budget(math.inf if config.max_cost is None else config.max_cost)
        self._journal = Journal(store, plan.notices, config.concurrency, config.rpm, budget)
        self._closed: list[object] = []
        self._executor = plan.executor
        if config.max_cost is not None:
            self._executor = Budgeted(plan.executor, budget)
        with running(plan.notices):
            self._record = self._first_record()
            naming.register(store, self._record)

    def _first_record(self) -> RunRecord:
        plan, config = self._plan, self._plan.config
        sheets = plan.sheets([dataset.record for dataset in plan.datasets])
        work = digest([(sheet.dataset.key, sheet.key) for sheet in sheets])
        target = None
        if plan.app:
            intent = digest(work, plan.app.target.fingerprint)
            scope = output_scope(self._workspace.store, plan.app, intent, config)
            target = {"name": plan.app.name, "plan": intent, "scope": scope}
            work = digest(intent, scope)
            # Until there are outputs, verdicts on the bare rows must not pass for this run's.
            sheets = tuple(attrs.evolve(sheet, key=NO_VERDICTS) for sheet in sheets)
        return RunRecord(
            name=config.name or naming.usual_name(sheets, work, plan.app and plan.app.name),
            work=work,
            status="incomplete",
            started=now(),
            sheets=sheets,
            target=target,
            threshold=config.threshold,
            max_errors=config.max_errors,
            design=config.design,
            stopped_on_width=config.stop_at_width is not None
            or any(dataset.source.stopped_on_width for dataset in plan.datasets),
            split=config.split,
            metrics=[m for m in as_list(config.metrics) if isinstance(m, str | Mapping)],
            by=list(config.by),
            config=plan.described(),
            warnings=plan.notices.warnings,
        )

    @property
    def run(self) -> Run:
        return Run(self._record, self._workspace)

    async def execute(self) -> None:
        """Make every call that the store does not already answer."""
        try:
            with running(self._journal):
                await self._execute_stages()
        except (asyncio.CancelledError, KeyboardInterrupt):
            self._end("interrupted", "It was interrupted.")
            raise
        except EvalhawkError as error:
            self._end("stopped", redact(str(error)))
            if isinstance(error, StoreError):
                raise FatalError(str(error)) from error
            raise
        finally:
            plan = self._plan
            await self._close(*(p.judge for p in plan.panel), plan.app and plan.app.target)
            await self._close(plan.executor)
        self._end("complete")

    async def _execute_stages(self) -> None:
        plan = self._plan
        for datasets, is_last in self._stages():
            datasets = await self._with_outputs(datasets)
            self._save(sheets=plan.sheets(datasets))
            for each in plan.panel:
                crew = Crew(
                    kind="judge",
                    name=each.name,
                    component=each.judge,
                    spec=each.spec,
                    catalogue=each.catalogue,
                )
                collections = {c: f"verdicts/{each.key(c)}" for c in each.criteria}
                for dataset in datasets:
                    await self._work_through(crew, dataset, collections)
                if is_last:
                    await self._close(each.judge)  # frees a local model's memory for the next
                    if release := getattr(plan.executor, "release", None):
                        await release(crew.open)
            if not is_last and self._is_narrow_enough():
                return

    def _stages(self) -> Iterator[tuple[list[DatasetRecord], bool]]:
        """Yield the whole datasets; to stop on width, ever longer starts of their random order."""
        config, whole = self._plan.config, [dataset.record for dataset in self._plan.datasets]
        rows = _FIRST_STAGE
        while config.stop_at_width and any(rows * config.repeats < each.size for each in whole):
            yield [each.first(rows * config.repeats) for each in whole], False
            rows = int(rows * _STAGE_GROWTH)
        yield whole, True

    def _is_narrow_enough(self) -> bool:
        config = self._plan.config
        widths: list[float] = []
        for result in self.run.summary().results:
            is_labelled = result.counts["labelled"] == result.counts["rows"]
            name = config.stop_metric or ("accuracy" if is_labelled else "rate")
            if (estimate := result.metrics.get(name)) is None:
                advice = did_you_mean(name, result.metrics)
                raise InputError(
                    f"This run has no '{name}' to stop on: see --stop-metric. {advice}"
                )
            low, high = estimate.low, estimate.high
            widths.append(1.0 if low is None or high is None else high - low)
        if max(widths) > (config.stop_at_width or 0):
            return False
        self._plan.notices.inform(f"Stopping early: the interval is now {max(widths):.3f} wide.")
        return True

    async def _with_outputs(self, datasets: list[DatasetRecord]) -> list[DatasetRecord]:
        app, target = self._plan.app, self._record.target
        if app is None or target is None:
            return datasets
        outputs = Outputs(self._workspace.store, target["scope"])
        crew = Crew(
            kind="target",
            name=app.name,
            component=app.target,
            spec=app.spec,
            catalogue=self._plan.catalogue,
        )
        for dataset in datasets:
            await self._work_through(crew, dataset, {UNSAFE: outputs.collection})
        joined = [outputs.joined(each, self._plan.needs.get("contexts")) for each in datasets]
        self._record = attrs.evolve(self._record, target={**target, "usage": outputs.usage})
        return joined

    async def _work_through(
        self, crew: Crew, dataset: DatasetRecord, collections: Mapping[Criterion, str]
    ) -> None:
        config, journal, capabilities = (
            self._plan.config,
            self._journal,
            crew.component.capabilities,
        )
        journal.concurrency = min(config.concurrency, capabilities.max_concurrency or 1 << 30)
        waiting = journal.concurrency * capabilities.batch_size * 60 / (config.rpm or float("inf"))
        crew.timeout = (config.timeout or _DEFAULT_TIMEOUT) + waiting
        backlog = Backlog(
            name=crew.name,
            capabilities=capabilities,
            dataset=dataset,
            collections=collections,
            store=self._workspace.store,
            journal=journal,
            retry_unparsed=config.retry_unparsed,
        )
        job = Job(
            open_worker=crew.open,
            batches=backlog.batches(),
            deliver=backlog.deliver,
            context=journal,
        )
        await drive(self._executor, job, backlog, journal, self._plan.notices)

    async def _close(self, *components: object) -> None:
        for component in components:
            if any(component is each for each in self._closed):
                continue
            self._closed.append(component)
            try:
                await close(component)
            except Exception as error:
                self._plan.notices.warn(f"Closing a component failed: {error!r}")

    def _save(self, **changes: object) -> None:
        self._record = attrs.evolve(self._record, **changes)
        self._workspace.store.append([(RUNS, self._record.name, self._record.dump())])

    def _end(self, status: RunStatus, cause: str = "") -> None:
        # On a full disk the record stays "incomplete", and the first error is the one to show.
        with contextlib.suppress(StoreError) if cause else contextlib.nullcontext():
            self._save(status=status, cause=cause)
