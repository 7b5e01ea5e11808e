"""The stages of a run, in order. The shell and every Python entry point come through here."""

import asyncio
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import FatalError
from evalhawk_sdk.internal.calling.context import running

from .._config import make_config
from .._notices import Notices
from .._results.summaries import Summary
from .._results.workspace import Run, Workspace
from .._storage.masking import MaskingStore
from .._storage.schema import DatasetRecord
from .._wiring.catalogue import PluginCatalogue
from .forecast import forecast
from .plan import Plan, build_components, read_data
from .recording import RunRecorder, start_run
from .scheduler import Scheduler
from .stopping import is_narrow_enough, rounds
from .targets import Outputs, answer_collections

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

    def summary(self) -> Summary:
        """Compute the results, with any metric objects, which the store could not keep."""
        objects = [metric.ready for metric in self.plan.config.metrics if metric.is_ready]
        return self.run.summary(metrics=objects)


@contextmanager
def run_pipeline(request: Request, run_async: Runner = asyncio.run) -> Generator[Outcome]:
    """Plan a run, save its rows, make its calls, and yield it for the caller to report."""
    plan = _plan(request)
    with Workspace(plan.config.store, catalogue=plan.catalogue, create=True) as shown:
        workspace = Workspace(MaskingStore(shown.store), catalogue=plan.catalogue)
        with running(request.notices):
            for dataset in plan.datasets:
                dataset.snapshot.save(workspace.store, dataset.record)
            recorder = start_run(plan, workspace.store, request.notices)
            failure = None
            try:
                run_async(_make_calls(plan, workspace, recorder, request.notices))
            except FatalError as error:
                failure = error
        yield Outcome(plan, Run(recorder.record, shown), failure)


def dry_run(request: Request) -> dict[str, Any]:
    """Return the calls that the run would make, and their cost. Nothing is called or stored."""
    plan = _plan(request)
    with running(request.notices):
        return forecast(plan)


def _plan(request: Request) -> Plan:
    """Configure, build and read: the stages that refuse bad input."""
    with running(request.notices):
        for plugin in request.catalogue.plugins.broken:
            request.notices.warn(str(plugin))
        config = make_config(request.settings, request.catalogue, request.origin)
        return read_data(build_components(config, request.catalogue))


async def _make_calls(
    plan: Plan, workspace: Workspace, recorder: RunRecorder, notices: Notices
) -> None:
    """Ask the target and then each judge for all that the store does not already hold."""
    scheduler = Scheduler(plan, workspace.store, notices)
    with recorder.recording_status():
        try:
            for datasets, is_last in rounds([each.record for each in plan.datasets], plan.config):
                datasets = await _ask_target(plan, datasets, scheduler, workspace, recorder)
                recorder.update(sheets=plan.sheets(datasets))
                for judge in plan.judges:
                    await scheduler.run(judge, datasets, judge.collections)
                    if is_last:
                        await scheduler.release(judge)
                if is_last:
                    break
                if is_narrow_enough(Run(recorder.record, workspace).summary().results, plan.config):
                    break
        finally:
            await scheduler.close()


async def _ask_target(
    plan: Plan,
    datasets: Sequence[DatasetRecord],
    scheduler: Scheduler,
    workspace: Workspace,
    recorder: RunRecorder,
) -> Sequence[DatasetRecord]:
    """Return the datasets with the target's outputs, or as they are if there is no target."""
    recorded = recorder.record.target
    if plan.target is None or recorded is None:
        return datasets
    await scheduler.run(plan.target, datasets, answer_collections(recorded["scope"]))
    outputs = Outputs(workspace.store, recorded["scope"])
    answered = [outputs.join(each, plan.needs.get("contexts")) for each in datasets]
    recorder.update(target={**recorded, "usage": outputs.usage})
    return answered
