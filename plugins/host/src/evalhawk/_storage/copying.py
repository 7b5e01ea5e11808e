"""Copies runs from one store to another, replacing no paid or human work there."""

from collections.abc import Sequence

from evalhawk_kernel import InputError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.json_text import parse_json

from .schema import DATASETS, RUNS, RunRecord, chunks, error_in

_BY_RUN = ("rows/", "verdicts/", "answers/")
_OUTCOME = ("value", "score", "error", "measures", "output")  # not a result's timing or wording


def copy_runs(source: Store, destination: Store, runs: Sequence[RunRecord]) -> None:
    present = destination.get(RUNS, [run.name for run in runs])
    there = {name: RunRecord.load(text) for name, text in present.items()}
    for run in runs:
        if run.name in there and there[run.name].work != run.work:
            raise InputError(
                f"The destination has a different run named '{run.name}', so nothing was copied. "
                "Name the other runs, or choose another destination."
            )
    sheets = [sheet for run in runs for sheet in run.sheets]
    theirs = {sheet.collection for sheet in sheets} | {sheet.dataset.collection for sheet in sheets}
    theirs |= {f"answers/{run.target['scope']}" for run in runs if run.target}
    rivals = 0
    for collection in source.collections():
        is_shared = not collection.startswith(_BY_RUN) and collection not in (RUNS, DATASETS)
        if is_shared or collection in theirs:
            rivals += _copy_collection(source, destination, collection)
    if rivals:
        current_run().warn(
            f"The destination already had different results for {rivals:,} of the same calls and "
            "keeps its own, so figures there may differ. For an exact copy, use an empty store."
        )
    # Last, so that an interrupted copy lists no run whose rows are missing.
    sizes = source.get(DATASETS, list({sheet.dataset.key for sheet in sheets}))
    newer = [run for run in runs if run.name not in there or _supersedes(run, there[run.name])]
    destination.append(
        [
            *((DATASETS, key, size) for key, size in sizes.items()),
            *((RUNS, run.name, run.dump()) for run in newer),
        ]
    )


def _supersedes(run: RunRecord, namesake: RunRecord) -> bool:
    """Both did the same work. As when a run is repeated, the later stands, if it is finished."""
    ours, theirs = ((each.status == "complete", each.started) for each in (run, namesake))
    if ours < theirs:
        current_run().warn(
            f"The destination has a later or more complete '{run.name}', and keeps its settings."
        )
    return ours >= theirs


def _copy_collection(source: Store, destination: Store, collection: str) -> int:
    """Add what is missing and mend errors. Return how many results the stores disagree on."""
    holds_results = collection.startswith(("verdicts/", "answers/"))
    rivals = 0
    for entries in chunks(source.scan(collection)):
        present = destination.get(collection, [key for key, _ in entries])
        added: list[tuple[str, str, str]] = []
        for key, value in entries:
            kept = present.get(key)
            if kept is None or (holds_results and error_in(kept) and not error_in(value)):
                added.append((collection, key, value))
            elif holds_results and kept != value:
                rivals += _outcome(kept) != _outcome(value)
        destination.append(added)
    return rivals


def _outcome(result: str) -> list[object]:
    return list(map(parse_json(result).get, _OUTCOME))
