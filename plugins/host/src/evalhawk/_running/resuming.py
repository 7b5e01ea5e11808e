"""Finds the run that stopped or crashed, and resumes it if nothing is seen to have changed."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from evalhawk_kernel import Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.fingerprint import unseen_parts

from .._storage.runs import is_going, last_heartbeat
from .._storage.schema import RunRecord, error_in
from .components import RunComponent
from .in_flight import take_calls_in_flight
from .inputs import Inputs
from .plan import Plan
from .probing import Probe
from .reuse import RESUMED, Reuse
from .served import served_models

Prober: TypeAlias = Callable[[RunComponent, RunRecord], Awaitable[Probe | None]]
_MOST_CHANGES_NAMED = 3


def note_starting_inputs(plan: Plan, inputs: Inputs) -> None:
    """Note what opens no file: where the run starts, and what objects from Python hold."""
    inputs.note("the working folder", f"{Path.cwd()} {plan.config.folder.resolve()}")
    for component in plan.components:
        if component.spec.is_ready:
            held, names = unseen_parts(component.spec.ready)
            inputs.note(f"an object that {component.title} holds", held)
            inputs.note_variables(names)


def unfinished_run(plan: Plan, store: Store, runs: Sequence[RunRecord]) -> RunRecord | None:
    """Return the run that this command would finish, if there is one and no process has it."""
    name = plan.config.name
    data = {each.record.name for each in plan.datasets if not each.record.perturbed}
    judges = {judge.name for judge in plan.judges}
    alike = [
        run
        for run in runs
        if name in (None, run.name)
        if run.work == plan.work or run.name == name or _data_and_judges(run) == (data, judges)
    ]
    latest = max(alike, key=lambda run: (run.work == plan.work, run.started), default=None)
    if latest is None or latest.status == "complete" or is_going(store, latest):
        return None
    return latest


def _data_and_judges(run: RunRecord) -> tuple[set[str], set[str]]:
    sheets = [each for each in run.sheets if not each.dataset.perturbed]
    return {each.dataset.source for each in sheets}, {each.judge for each in sheets}


def report_crash(store: Store, run: RunRecord) -> None:
    if calls := take_calls_in_flight(last_heartbeat(store, run).get("in_flight", "")):
        current_run().warn(
            f"The process of the run '{run.name}' crashed or was killed while {calls}. If it "
            "crashes again, --concurrency 1 shows which row causes it."
        )


def seen_change(plan: Plan, store: Store, run: RunRecord, inputs: Inputs) -> str | None:
    """Say why the run cannot be resumed, as far as can be seen without a call."""
    if plan.config.fresh:
        return "--fresh takes nothing"
    if run.is_format_1:
        return "the version that made it did not record what it read"
    if run.config.get("reuse") and not plan.config.reuse:
        return "it was made with --reuse"
    changed = inputs.changed_since(dict(store.scan(run.inputs)))
    if not changed and run.work != plan.work:
        changed = ["the data, a setting or the source of a judge or target"]
    return f"{' and '.join(changed[:_MOST_CHANGES_NAMED])} changed" if changed else None


async def swapped_model(
    plan: Plan, store: Store, run: RunRecord, probe: Prober, made: list[Probe]
) -> str | None:
    """Say which server names another model now. The calls that this takes are added to `made`."""
    served = {} if plan.config.reuse else served_models(store, run)
    for component in plan.components:
        if (before := served.get(component.title)) and (found := await probe(component, run)):
            made.append(found)
            if others := found.models - before:
                return (
                    f"the model of {component.title} changed from {', '.join(sorted(before))} "
                    f"to {', '.join(sorted(others))}"
                )
    return None


def count_resumed(plan: Plan, store: Store, run: RunRecord, reuse: Reuse) -> None:
    """Count the results that the run already holds, each on the ground that first let it in."""
    for each in run.reused:
        if each["ground"] != RESUMED:
            reuse.count(each["name"], each["what"], each["ground"], each["count"])
    for component in plan.components:
        held = sum(_kept(store, component.collections(run.id).values()))
        taken = sum(
            each["count"]
            for each in reuse.taken()
            if (each["name"], each["what"]) == (component.name, component.gives)
        )
        reuse.count(component.name, component.gives, RESUMED, max(held - taken, 0), run.name)


def _kept(store: Store, collections: Iterable[str]) -> Iterator[bool]:
    return (error_in(text) != "failed" for each in collections for _, text in store.scan(each))
