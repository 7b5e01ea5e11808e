"""Names runs, so that repeating a command resumes its run and nothing else overwrites it."""

import re
from collections.abc import Sequence
from itertools import count

import attrs

from evalhawk_kernel import Store
from evalhawk_sdk import current_run

from .._storage.schema import RUNS, RunRecord, SheetRecord

_LONGEST_PART = 30


def usual_name(sheets: Sequence[SheetRecord], work: str, target: str | None) -> str:
    judges = {sheet.judge for sheet in sheets}
    who = target or (sheets[0].judge if len(judges) == 1 else f"{len(judges)}-judges")
    parts = (sheets[0].dataset.name, who.rpartition("/")[2])
    words = (re.sub(r"[^\w.]+", "-", part)[:_LONGEST_PART].strip("-") for part in parts)
    return "-".join((*words, work[:6])).strip("-")


def register(store: Store, record: RunRecord) -> None:
    """Save a starting run. An earlier run of that name that did other work is kept as NAME.1."""
    entries = [(RUNS, record.name, record.dump())]
    if text := store.get(RUNS, [record.name]).get(record.name):
        earlier = RunRecord.load(text)
        if earlier.work != record.work:
            names = (f"{record.name}.{number}" for number in count(1))
            kept = next(name for name in names if not store.get(RUNS, [name]))
            entries.append((RUNS, kept, attrs.evolve(earlier, name=kept).dump()))
            current_run().inform(f"The earlier run '{record.name}' is kept as '{kept}'.")
    store.append(entries)
