"""Reads and writes runs' records.

A record is keyed by its id and a later name is kept apart from it, so processes that share a store
never overwrite each other's runs, even when they take one name in the same instant.
"""

import json
from collections.abc import Container
from itertools import count

import attrs

from evalhawk_kernel import Store

from .schema import NAMES, RUNS, RunRecord


def load_runs(store: Store) -> list[RunRecord]:
    """Return every run, the oldest first. Of those that took one name, the latest has it."""
    names = {key: json.loads(text) for key, text in store.scan(NAMES)}
    stored = sorted((RunRecord.load(text) for _, text in store.scan(RUNS)), key=_order)
    wanted = [names.get(run.id, run.name) for run in stored]
    holders = dict(zip(wanted, stored, strict=True))
    runs: list[RunRecord] = []
    for name, run in zip(wanted, stored, strict=True):
        if holders[name] is not run:
            name = numbered(name, holders)
            holders[name] = run
        runs.append(run if name == run.name else attrs.evolve(run, name=name))
    return runs


def save_run(store: Store, run: RunRecord) -> None:
    store.append([(RUNS, run.id, run.dump())])


def rename_run(store: Store, run: RunRecord, name: str) -> None:
    store.append([(NAMES, run.id, json.dumps(name))])


def numbered(name: str, taken: Container[str]) -> str:
    """Return the first of NAME.1, NAME.2 and so on that is free."""
    return next(each for number in count(1) if (each := f"{name}.{number}") not in taken)


def _order(run: RunRecord) -> tuple[str, str]:
    return run.started, run.id
