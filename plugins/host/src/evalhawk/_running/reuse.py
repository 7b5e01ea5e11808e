"""Decides which stored outputs and verdicts a run may use, and so which calls it must make."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalhawk_kernel import Criterion, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest

from .._storage.schema import RUNS, RunRecord, error_in
from .plan import Plan
from .targets import RunTarget, answer_collections

Lookup: TypeAlias = Callable[[str, Sequence[str]], Mapping[str, str]]  # as `Store.get`


class RowState(NamedTuple):
    """What the store lacks for one row."""

    missing: list[Criterion]  # these need a call
    fresh: bool  # the stored reply could not be read, so it must not be recalled
    errors: int  # stored errors that stand


def row_states(
    keys: Sequence[str],
    collections: Mapping[Criterion, str],
    lookup: Lookup,
    *,
    retry_unparsed: bool,
) -> Iterator[RowState]:
    """Yield each key's state. A failed call is always made again, and other errors on request."""
    stored = [(criterion, lookup(name, keys)) for criterion, name in collections.items()]
    for key in keys:
        missing: list[Criterion] = []
        fresh, errors = False, 0
        for criterion, results in stored:
            if key not in results or (error := error_in(results[key])) == "failed":
                missing.append(criterion)
            elif error and retry_unparsed:
                missing.append(criterion)
                fresh = True
            elif error:
                errors += 1
        yield RowState(missing, fresh, errors)


def work_hash(plan: Plan) -> str:
    """Hash the rows, the judges and any target: two plans with one hash do the same work."""
    sheets = plan.sheets([dataset.record for dataset in plan.datasets])
    work = digest([(sheet.dataset.key, sheet.key) for sheet in sheets])
    return digest(work, plan.target.adapted.fingerprint) if plan.target else work


def output_scope(plan: Plan, target: RunTarget, store: Store) -> str:
    """Name the set of outputs that the run reads and adds to.

    It is a new one, unless the user states a version or the run finishes an earlier one.
    """
    config = plan.config
    if config.target_version is not None:
        scope = digest(target.adapted.fingerprint, config.target_version)
        if set(answer_collections(scope).values()) & set(store.collections()):
            current_run().inform(
                f"Reusing the stored outputs of {target.name}, version {config.target_version}."
            )
        return scope
    work = work_hash(plan)
    runs = (RunRecord.load(text) for _, text in store.scan(RUNS))
    alike = [run for run in runs if run.target and run.target["plan"] == work]
    latest = max(alike, key=lambda run: run.started, default=None)
    if latest is None or latest.target is None:
        return secrets.token_hex(16)
    if latest.status == "complete" or config.name not in (None, latest.name):
        return secrets.token_hex(16)
    current_run().warn(
        f"Reusing the outputs of the unfinished run '{latest.name}', to finish it. If "
        f"{target.name} has changed since, start afresh with a new --name."
    )
    return latest.target["scope"]
