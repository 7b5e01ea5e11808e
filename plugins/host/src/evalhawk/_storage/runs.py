"""Reads and writes runs' records.

A record is keyed by its id and a later name is kept apart from it, so processes that share a store
never overwrite each other's runs, even when they take one name in the same instant.
"""

import json
import os
import re
import socket
import time
from collections.abc import Container, Mapping
from itertools import count
from typing import Any

import attrs

from evalhawk_kernel import Store

from .schema import DELETED, HEARTBEATS, NAMES, RUNS, RunRecord

HEARTBEAT_SECONDS = 15
_MISSED_HEARTBEATS = 4

going_here: set[str] = set()  # the runs that this process is making, and their claims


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


def load_history(store: Store) -> list[RunRecord]:
    """Return every run, and what remains of deleted ones that bear on labels, the oldest first."""
    deleted = (RunRecord.load(text) for _, text in store.scan(DELETED))
    return sorted((*deleted, *load_runs(store)), key=_order)


def save_run(store: Store, run: RunRecord) -> None:
    store.append([(RUNS, run.id, run.dump())])


def rename_run(store: Store, run: RunRecord, name: str) -> None:
    store.append([(NAMES, run.id, json.dumps(name))])


def settle_names(store: Store) -> None:
    """Store the numbers of namesakes, so that removing or renaming one renumbers no other."""
    numbered_runs = (run for run in load_runs(store) if re.search(r"\.\d+$", run.name))
    store.append([(NAMES, run.id, json.dumps(run.name)) for run in numbered_runs])


def save_heartbeat(store: Store, run: RunRecord, in_flight: str) -> None:
    """Show that this process is making the run, and name the file with its calls in flight."""
    store.append([(HEARTBEATS, run.id, json.dumps({**sign_of_life(), "in_flight": in_flight}))])


def sign_of_life() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid(), "time": time.time()}


def last_heartbeat(store: Store, run: RunRecord) -> dict[str, Any]:
    return json.loads(store.get(HEARTBEATS, [run.id]).get(run.id, "{}"))


def is_going(store: Store, run: RunRecord) -> bool:
    """Tell a run that some process is still making from one that crashed."""
    if run.status != "incomplete" or not (beat := last_heartbeat(store, run)):
        return False
    return is_alive(run.id, beat)


def is_alive(key: str, beat: Mapping[str, Any]) -> bool:
    """Tell whether the process that gave a sign of life is still at this run or claim."""
    if beat["host"] != socket.gethostname() or os.name != "posix":
        return time.time() - beat["time"] < HEARTBEAT_SECONDS * _MISSED_HEARTBEATS
    if beat["pid"] == os.getpid():
        return key in going_here
    try:
        os.kill(beat["pid"], 0)  # sends nothing
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def numbered(name: str, taken: Container[str]) -> str:
    """Return the first of NAME.1, NAME.2 and so on that is free."""
    return next(each for number in count(1) if (each := f"{name}.{number}") not in taken)


def _order(run: RunRecord) -> tuple[str, str]:
    return run.started, run.id
