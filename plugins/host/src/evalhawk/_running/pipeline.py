"""The stages of a run, in order. The shell and every Python entry point come through here."""

import asyncio
from collections.abc import Callable, Coroutine, Generator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import FatalError, Store
from evalhawk_sdk.internal.calling.context import current_run, running

from .._config import make_config
from .._notices import Notices
from .._results.summaries import RETRY_HINT, Summary
from .._results.workspace import Run, Workspace
from .._storage.claims import claiming
from .._storage.masking import MaskingStore
from .._storage.runs import load_runs
from .._wiring.catalogue import PluginCatalogue
from .forecast import forecast
from .inputs import Inputs
from .ledger import Ledger
from .plan import Plan, build_components, read_data
from .probing import Probe
from .recording import RunRecorder
from .resuming import note_starting_inputs, report_crash, seen_change, swapped_model, unfinished_run
from .scheduler import Scheduler
from .stopping import is_narrow_enough, rounds

Runner: TypeAlias = Callable[[Coroutine[Any, Any, None]], None]  # as `asyncio.run`


@attrs.frozen
class Request:
    """What the user asked for."""

    settings: Mapping[str, Any]  # the file's, with flags or keywords merged in
    origin: str  # how messages name the settings
    catalogue: PluginCatalogue
    notices: Notices


@attrs.frozen
class Outcome:
    """A run that has ended, readable until `run_pipeline`'s block does."""

    plan: Plan
    run: Run
    failure: FatalError | None  # why it stopped early; its finished rows are saved
    has_errors: bool  # which a retry may mend
    notices: Notices

    def summary(self) -> Summary:
        """Compute the results, with any metric objects, which the store could not keep."""
        objects = [metric.ready for metric in self.plan.config.metrics if metric.is_ready]
        summary = self.run.summary(metrics=objects)
        if self.has_errors and not summary.problem:  # which would give the hint itself
            self.notices.inform(RETRY_HINT)
        return summary


@contextmanager
def run_pipeline(request: Request, run_async: Runner = asyncio.run) -> Generator[Outcome]:
    """Plan a run, save its rows, make its calls, and yield it for the caller to report."""
    inputs = Inputs()
    plan = _plan(request, inputs)
    with Workspace(plan.config.store, catalogue=plan.catalogue, create=True) as shown:
        workspace = Workspace(MaskingStore(shown.store), catalogue=plan.catalogue)
        rows = [dataset.record for dataset in plan.datasets]
        with running(request.notices), claiming(workspace.store, rows):
            for dataset in plan.datasets:
                dataset.snapshot.save(workspace.store, dataset.record)
            recorder = RunRecorder(plan, workspace.store, inputs, request.notices, Ledger())
            scheduler = Scheduler(plan, workspace.store, request.notices, recorder.ledger)
            failure = None
            try:
                run_async(_make_calls(plan, workspace, scheduler, recorder, inputs))
            except FatalError as error:
                if not recorder.has_started:
                    raise
                failure = error
        run = Run(recorder.record, shown)
        yield Outcome(plan, run, failure, bool(scheduler.errors), request.notices)


def dry_run(request: Request) -> dict[str, Any]:
    """Return the calls that the run would make, and their cost. Nothing is called or stored."""
    inputs = Inputs()
    plan = _plan(request, inputs)
    with running(request.notices):
        return forecast(plan, inputs)


def _plan(request: Request, inputs: Inputs) -> Plan:
    """Configure, build and read: the stages that refuse bad input."""
    with running(request.notices):
        for plugin in request.catalogue.plugins.broken:
            request.notices.warn(str(plugin))
        config = make_config(request.settings, request.catalogue, request.origin)
        with inputs.watching():
            plan = build_components(config, request.catalogue)
        note_starting_inputs(plan, inputs)
        return read_data(plan)


async def _make_calls(
    plan: Plan, workspace: Workspace, scheduler: Scheduler, recorder: RunRecorder, inputs: Inputs
) -> None:
    """Ask the targets and judges for all that the run lacks and may not reuse."""
    try:
        await _start(plan, workspace.store, scheduler, recorder, inputs)
    except BaseException:
        await scheduler.close()
        raise
    with recorder.recording_status(), inputs.watching():
        try:
            for datasets, is_last in rounds([each.record for each in plan.datasets], plan.config):
                datasets = [*datasets, *await scheduler.rewrite(datasets, recorder)]
                recorder.record_rows(datasets)
                await scheduler.run(datasets, recorder, is_last=is_last)
                if is_last:
                    break
                if is_narrow_enough(Run(recorder.record, workspace).summary().results, plan.config):
                    break
        finally:
            await scheduler.close()
        plan.tool_names.check()  # now with the targets' calls


async def _start(
    plan: Plan, store: Store, scheduler: Scheduler, recorder: RunRecorder, inputs: Inputs
) -> None:
    """Resume the unfinished run if nothing is seen to have changed, or else start a new one."""
    probes: list[Probe] = []
    change = None
    if resumed := unfinished_run(plan, store, load_runs(store)):
        report_crash(store, resumed)
        change = seen_change(plan, store, resumed, inputs)
        with inputs.watching():
            change = change or await swapped_model(plan, store, resumed, scheduler.probe, probes)
        if change:
            current_run().warn(
                f"This is a new run. The unfinished run '{resumed.name}' is not resumed, because "
                f"{change}."
            )
    # Read again, since another process may have taken the run while a server was being asked.
    runs = load_runs(store)
    recorder.start(runs, resumed if resumed in runs and not change else None)
    for probe in probes:
        probe.save(recorder.writer, store, recorder.record)
