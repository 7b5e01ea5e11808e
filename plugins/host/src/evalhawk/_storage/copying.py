"""Copies runs from one store to another, replacing no paid or human work there."""

from collections.abc import Container, Iterable, Sequence

from evalhawk_kernel import InputError, Store
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.json_text import parse_json

from .holdings import Holdings, bears_on_labels, holdings, remnant
from .runs import load_history, load_runs
from .schema import CLAIMS, DATASETS, HEARTBEATS, NAMES, RUNS, TUNINGS, RunRecord, chunks, error_in

_OUTCOME = ("value", "score", "error", "measures", "output")  # not a result's timing or wording


def copy_runs(source: Store, destination: Store, runs: Sequence[RunRecord] | None) -> list[str]:
    """Copy these runs with what they need, or the whole store. Return the runs' names."""
    if runs is None:
        runs, remnants = load_runs(source), []
        about_runs = (RUNS, NAMES, HEARTBEATS, CLAIMS, DATASETS)
        held: Holdings = {name: None for name in source.collections() if name not in about_runs}
    else:
        held = holdings(source, runs) | {TUNINGS: _tunings_for(source, runs)}
        remnants = [remnant(other) for other in _bearing_on(source, runs)]
    there = {run.id: run for run in load_runs(destination)}
    _refuse_namesakes(runs, list(there.values()))
    finished = (run for run in there.values() if run.status == "complete" and not run.is_format_1)
    settled = {name for run in finished for name in run.collections}  # which nothing may alter
    if rivals := sum(
        _copy_collection(source, destination, name, keys)
        for name, keys in held.items()
        if name not in settled
    ):
        current_run().warn(
            f"The destination already had different results for {rivals:,} of the same calls and "
            "keeps its own, so figures there may differ. For an exact copy, use an empty store."
        )
    # Last, so that an interrupted copy lists no run whose rows are missing.
    datasets = [name.removeprefix("rows/") for name in held if name.startswith("rows/")]
    newer = [run for run in runs if run.id not in there or _supersedes(run, there[run.id])]
    destination.append(
        [
            *remnants,
            *((DATASETS, key, size) for key, size in source.get(DATASETS, datasets).items()),
            *((RUNS, run.id, run.dump()) for run in newer),
        ]
    )
    return [run.name for run in runs]


def _refuse_namesakes(runs: Sequence[RunRecord], there: Sequence[RunRecord]) -> None:
    """A copy must not take the name of other work, which may be a baseline."""
    by_id, by_name = {run.id: run for run in there}, {run.name: run for run in there}
    for run in runs:
        other = by_id.get(run.id) or by_name.get(run.name)
        if other and other.work != run.work and (run.is_format_1 or other.id != run.id):
            raise InputError(
                f"The destination has a different run named '{other.name}', so nothing was copied. "
                "Rename one of them, name the other runs, or choose another destination."
            )


def _tunings_for(source: Store, runs: Sequence[RunRecord]) -> set[str]:
    criteria = {sheet.criterion.name for run in runs for sheet in run.sheets}
    return {key for key, text in source.scan(TUNINGS) if parse_json(text)["criterion"] in criteria}


def _bearing_on(source: Store, runs: Sequence[RunRecord]) -> Iterable[RunRecord]:
    """Yield the other runs that decide what these runs' labels may be used for."""
    criteria = {sheet.criterion.name for run in runs for sheet in run.sheets}
    copied = {(run.id, run.started) for run in runs}
    for other in filter(bears_on_labels, load_history(source)):
        is_related = any(sheet.criterion.name in criteria for sheet in other.sheets)
        if is_related and (other.id, other.started) not in copied:
            yield other


def _supersedes(run: RunRecord, copy: RunRecord) -> bool:
    """A finished run stands. Format 1 let a repeat replace one, so there the later does."""
    if copy.status != "complete":
        return run.status == "complete" or run.started >= copy.started
    return run.is_format_1 and run.status == "complete" and run.started > copy.started


def _copy_collection(
    source: Store, destination: Store, collection: str, keys: Container[str] | None
) -> int:
    """Add what is missing and mend errors. Return how many results the stores disagree on."""
    holds_results = collection.startswith(("verdicts/", "answers/"))
    rivals = 0
    for entries in chunks(e for e in source.scan(collection) if keys is None or e[0] in keys):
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
