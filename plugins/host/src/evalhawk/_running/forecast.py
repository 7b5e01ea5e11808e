"""What `--dry-run` shows: the calls that a plan would make, and their cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from evalhawk_kernel import Capabilities, Case, Example, InputError, Preview, Store
from evalhawk_sdk import without_secrets
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.records.codec import digest, load_record

from .._results.workspace import Workspace
from .._storage.schema import NO_OUTPUT, case_key_of, error_in
from .plan import Plan
from .snapshots import Dataset

_PREVIEWED_ROWS = 300
_AMOUNTS = ("input_tokens", "output_tokens", "cost")


def forecast(plan: Plan) -> dict[str, Any]:
    with ExitStack() as stack:
        stack.enter_context(running(plan.notices))
        try:
            store = stack.enter_context(
                Workspace(plan.config.store, catalogue=plan.catalogue)
            ).store
        except InputError:  # there is none yet, and a dry run makes none
            store = None
        tasks = [task for dataset in plan.datasets for task in _tasks(plan, dataset, store)]
    costs = [task["cost"] for task in tasks if task["cost"] is not None]
    return {
        "dry_run": True,
        "calls": sum(task["calls"] for task in tasks),
        "cost": sum(costs) if costs else None,
        "tasks": tasks,
    }


def _tasks(plan: Plan, dataset: Dataset, store: Store | None) -> Iterator[dict[str, Any]]:
    if app := plan.app:
        scope = digest(app.target.fingerprint, plan.config.target_version)
        owed = _owed(dataset, store, [f"answers/{scope}"], retry=plan.config.retry_unparsed)
        yield _task(
            app.name, dataset, owed, Capabilities(), lambda case: [app.target.preview(case)]
        )
    for each in plan.panel:
        collections = [f"verdicts/{each.key(criterion)}" for criterion in each.criteria]
        # Outputs that do not exist yet have no verdicts.
        owed = _owed(dataset, None if app else store, collections, retry=plan.config.retry_unparsed)
        previews = lambda case, each=each: plan.previews(each, case)  # noqa: E731
        yield _task(each.name, dataset, owed, each.judge.capabilities, previews)


def _owed(
    dataset: Dataset, store: Store | None, collections: Sequence[str], *, retry: bool
) -> Iterator[tuple[str, list[int]]]:
    """Yield each distinct row that needs a call, with the positions of the criteria it lacks."""
    seen: set[int] = set()
    for entries in dataset.snapshot.entries():
        keys = [case_key_of(key) for key, _ in entries]
        stored = [store.get(collection, keys) if store else {} for collection in collections]
        for key, (_, text) in zip(keys, entries, strict=True):
            errors = [error_in(each[key]) if key in each else "failed" for each in stored]
            lacking = [
                at for at, error in enumerate(errors) if error == "failed" or (error and retry)
            ]
            if lacking and hash(key) not in seen and NO_OUTPUT not in text:
                seen.add(hash(key))
                yield text, lacking


def _task(
    name: str,
    dataset: Dataset,
    owed: Iterator[tuple[str, list[int]]],
    capabilities: Capabilities,
    preview: Callable[[Case], Sequence[Sequence[Preview]]],
) -> dict[str, Any]:
    stride = math.ceil(dataset.record.size / _PREVIEWED_ROWS)
    rows = asked = 0
    sampled: list[Sequence[Preview]] = []
    setups: dict[int, Sequence[Preview]] = {}  # by criterion
    for text, lacking in owed:
        lacking = lacking[:1] if capabilities.multi_criterion else lacking
        if rows % stride == 0:
            by_criterion = preview(load_record(Example, text).case)
            for at in lacking:
                sampled.append([each for each in by_criterion[at] if not each.setup_calls])
                setups[at] = [each for each in by_criterion[at] if each.setup_calls]
        rows, asked = rows + 1, asked + len(lacking)
    scale = asked / len(sampled) if sampled else 0
    previews = [each for calls in sampled for each in calls]
    once = [each for calls in setups.values() for each in calls]
    requests = round(sum(len(calls) or 1 for calls in sampled) * scale)
    requests += sum(each.setup_calls for each in once)
    return {
        "name": name,
        "dataset": dataset.record.name,
        "rows": dataset.record.size,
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
