"""Deletes runs, with all that no other run needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import InputError, Store, StoreError
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.json_text import parse_json

from .claims import standing_claims
from .holdings import LABELS, bears_on_labels, holdings, remnant
from .runs import is_going, load_runs, settle_names
from .schema import CLAIMS, DATASETS, HEARTBEATS, NAMES, RUNS, RunRecord

_ATTEMPTS = 10


@attrs.frozen(kw_only=True)
class Deletion:
    """What was deleted, or in a dry run would be."""

    runs: Sequence[str]
    labels: int  # given by people, about rows that no other run holds

    def to_dict(self) -> dict[str, Any]:
        """Return what `delete --json` prints."""
        return {"runs": list(self.runs), "labels": self.labels}


def delete_runs(
    store: Store, runs: Sequence[RunRecord], *, destroy_labels: bool, dry_run: bool
) -> Deletion:
    names, ids = [run.name for run in runs], {run.id for run in runs}
    if not runs:
        return Deletion(runs=[], labels=0)
    if (remove := getattr(store, "remove", None)) is None:
        raise InputError(
            "This kind of store cannot delete. Use `evalhawk copy` to put the runs that you want "
            "to keep in a new one."
        )
    for _ in range(_ATTEMPTS):
        # If any of these changes before the removal, it is worked out again.
        labelled = (name for name in store.collections() if name.startswith((*LABELS, "samples/")))
        seen = {name: dict(store.scan(name)) for name in (RUNS, CLAIMS, *labelled)}
        everyone = load_runs(store)
        doomed = [run for run in everyone if run.id in ids]
        _refuse_going(store, doomed)
        others, claims = (
            [run for run in everyone if run.id not in ids],
            standing_claims(seen[CLAIMS]),
        )
        entries = _unneeded(store, doomed, others, [name for c in claims.values() for name in c])
        entries[CLAIMS] = [key for key in seen[CLAIMS] if key not in claims]
        deletion = Deletion(runs=names, labels=_labels_among(entries, seen))
        if dry_run:
            return deletion
        if deletion.labels and not destroy_labels:
            raise InputError(
                f"This would destroy {count(deletion.labels, 'human label')} that no other run "
                "holds, so nothing was deleted. Keep them with `evalhawk copy`, or confirm with "
                "--yes (in Python, `destroy_labels=True`)."
            )
        settle_names(store)
        store.append([remnant(run) for run in doomed if bears_on_labels(run)])
        if remove(entries, seen):
            return deletion
    raise StoreError("Other programs kept changing the store, so nothing was deleted. Try again.")


def _refuse_going(store: Store, runs: Sequence[RunRecord]) -> None:
    for run in runs:
        if is_going(store, run):
            raise InputError(
                f"The run '{run.name}' is still going, so nothing was deleted. Stop it first."
            )


def _unneeded(
    store: Store, doomed: Sequence[RunRecord], others: Sequence[RunRecord], claimed: Sequence[str]
) -> dict[str, list[str] | None]:
    """Return the keys to remove by collection, or None for a whole one."""
    held = holdings(store, doomed)
    if any(run.is_format_1 for run in doomed):
        # Format 1 did not list a target's prompts, or the rows of a run that was replaced.
        held |= {f"rows/{key}": None for key, _ in store.scan(DATASETS)}
    needed = holdings(store, others, among=held) | dict.fromkeys(claimed)
    entries: dict[str, list[str] | None] = {}
    for name, keys in held.items():
        if name not in needed:
            entries[name] = None
        elif (kept := needed[name]) is not None:
            own = (key for key, _ in store.scan(name)) if keys is None else keys
            entries[name] = [key for key in own if key not in kept]
    entries[DATASETS] = [name.removeprefix("rows/") for name in entries if name.startswith("rows/")]
    return entries | {name: [run.id for run in doomed] for name in (RUNS, NAMES, HEARTBEATS)}


def _labels_among(
    entries: Mapping[str, list[str] | None], stored: Mapping[str, Mapping[str, str]]
) -> int:
    """Count each labeller's latest answer about each content, unless it was withdrawn."""
    standing: dict[tuple[str, str, str], bool] = {}
    for name, keys in entries.items():
        if name.startswith(LABELS):
            labels = stored.get(name, {})
            for key in sorted(labels.keys() if keys is None else labels.keys() & keys):
                label = parse_json(labels[key])
                standing[name, label["content"], label["labeller"]] = not label["withdrawn"]
    return sum(standing.values())
