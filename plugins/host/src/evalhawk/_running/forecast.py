"""What `--dry-run` shows: the calls that a plan would make, and their cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from typing import Any

import attrs

from evalhawk_kernel import Capabilities, Case, Criterion, Example, InputError, Preview, Store
from evalhawk_sdk import current_run, without_secrets
from evalhawk_sdk.internal.records.codec import load_record

from .._results.workspace import Workspace
from .._storage.runs import load_runs
from .._storage.schema import NO_OUTPUT, DatasetRecord, case_key_of
from .components import RunComponent
from .inputs import Inputs
from .plan import Plan
from .resuming import seen_change, unfinished_run
from .reuse import Reuse, row_states
from .snapshots import Dataset

# What the run would not have to call for, of these keys, by criterion.
_Stored = Callable[[RunComponent, Sequence[str]], Mapping[Criterion, Mapping[str, str]]]
_PREVIEWED_ROWS = 300
_AMOUNTS = ("input_tokens", "output_tokens", "cost")


def forecast(plan: Plan, inputs: Inputs) -> dict[str, Any]:
    with ExitStack() as stack:
        try:
            workspace = stack.enter_context(Workspace(plan.config.store, catalogue=plan.catalogue))
        except InputError:  # there is no store yet, and a dry run makes none
            workspace = None
        stored = _stored(plan, workspace.store, inputs) if workspace else _nothing_stored
        tasks = list(_tasks(plan, stored))
    costs = [task["cost"] for task in tasks if task["cost"] is not None]
    return {
        "dry_run": True,
        "calls": sum(task["calls"] for task in tasks),
        "cost": sum(costs) if costs else None,
        "tasks": tasks,
    }


def _stored(plan: Plan, store: Store, inputs: Inputs) -> _Stored:
    runs = load_runs(store)
    reuse, resumed = Reuse(plan, store, runs), unfinished_run(plan, store, runs)
    if resumed and (change := seen_change(plan, store, resumed, inputs)):
        current_run().inform(f"The run '{resumed.name}' would not be resumed, because {change}.")
        resumed = None
    if not resumed and (hint := reuse.repeated_work()):
        current_run().inform(hint)

    def stored(component: RunComponent, keys: Sequence[str]) -> dict[Criterion, dict[str, str]]:
        return {
            criterion: {key: text for key, text, _ in reuse.results(component, criterion, keys)}
            | dict(store.get(own, keys) if resumed else {})
            for criterion, own in component.collections(resumed.id if resumed else "").items()
        }

    return stored


def _tasks(plan: Plan, stored: _Stored) -> Iterator[dict[str, Any]]:
    work = [(dataset, stored) for dataset in plan.datasets]
    for dataset, rewriter in product(plan.datasets, plan.rewriters):
        if not dataset.record.perturbed:
            rows = _pending_rows(plan, dataset, rewriter, stored)
            preview = partial(_target_previews, rewriter)
            yield _estimate(rewriter.name, dataset.record, rows, Capabilities(), preview)
            # The original rows stand in for the copies, which are not written yet.
            record = attrs.evolve(dataset.record, name=f"{dataset.record.name}+{rewriter.name}")
            copy = attrs.evolve(dataset, record=record), _nothing_stored
            work += [copy] * rewriter.adapted.perturber.spec.variants
    for dataset, known in work:
        # A verdict's key holds the output, which the target has yet to give.
        verdicts = _nothing_stored if plan.targets else known
        for target in plan.targets:
            rows = _pending_rows(plan, dataset, target, known)
            preview = partial(_target_previews, target)
            yield _estimate(target.name, dataset.record, rows, Capabilities(), preview)
        for judged in [each.answered(dataset.record) for each in plan.targets] or [dataset.record]:
            for judge in plan.judges:
                rows = _pending_rows(plan, dataset, judge, verdicts)
                preview = partial(plan.previews, judge)
                yield _estimate(judge.name, judged, rows, judge.adapted.capabilities, preview)


def _target_previews(target: RunComponent, case: Case) -> list[Sequence[Preview]]:
    return [target.adapted.preview(case)]


def _nothing_stored(component: RunComponent, _: Sequence[str]) -> dict[Criterion, dict[str, str]]:
    return {criterion: {} for criterion in component.collections("")}


def _pending_rows(
    plan: Plan, dataset: Dataset, component: RunComponent, stored: _Stored
) -> Iterator[tuple[str, list[int]]]:
    """Yield each distinct row that needs a call, with the positions of the criteria it lacks."""
    seen: set[int] = set()  # hashes, which take half the memory of the keys
    for entries in dataset.snapshot.entries():
        keys = [case_key_of(key) for key, _ in entries]
        results = stored(component, keys)
        criteria = list(results)
        states = row_states(keys, results, retry_unparsed=plan.config.retry_unparsed)
        for key, (_, text), state in zip(keys, entries, states, strict=True):
            if state.missing and hash(key) not in seen and NO_OUTPUT not in text:
                seen.add(hash(key))
                yield text, [criteria.index(each) for each in state.missing]


def _estimate(
    name: str,
    dataset: DatasetRecord,
    pending: Iterator[tuple[str, list[int]]],
    capabilities: Capabilities,
    preview: Callable[[Case], Sequence[Sequence[Preview]]],
) -> dict[str, Any]:
    """Preview an even sample of the pending rows, and scale it up to all of them."""
    stride = math.ceil(dataset.size / _PREVIEWED_ROWS)
    rows = asked = 0
    sampled: list[Sequence[Preview]] = []
    setups: dict[int, Sequence[Preview]] = {}  # by criterion
    for text, missing in pending:
        missing = missing[:1] if capabilities.multi_criterion else missing
        if rows % stride == 0:
            by_criterion = preview(load_record(Example, text).case)
            for at in missing:
                sampled.append([each for each in by_criterion[at] if not each.setup_calls])
                setups[at] = [each for each in by_criterion[at] if each.setup_calls]
        rows, asked = rows + 1, asked + len(missing)
    scale = asked / len(sampled) if sampled else 0
    previews = [each for calls in sampled for each in calls]
    once = [each for calls in setups.values() for each in calls]
    requests = round(sum(len(calls) or 1 for calls in sampled) * scale)
    requests += sum(each.setup_calls for each in once)
    return {
        "name": name,
        "dataset": dataset.name,
        "rows": dataset.size,
        "calls": math.ceil(requests / capabilities.batch_size),
        **_amounts([*((each, scale) for each in previews), *((each, 1) for each in once)]),
        "first_request": without_secrets(previews[0].request) if previews else None,
    }


def _amounts(weighted: Sequence[tuple[Preview, float]]) -> Mapping[str, float | None]:
    amounts: dict[str, float | None] = {}
    for name in _AMOUNTS:
        values = ((getattr(each, name), weight) for each, weight in weighted)
        known = [value * weight for value, weight in values if value is not None]
        total = sum(known)
        amounts[name] = None if not known else total if name == "cost" else round(total)
    return amounts
