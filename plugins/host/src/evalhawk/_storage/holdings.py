"""Works out which entries of a store some runs need, for copying and deleting them."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import Store
from evalhawk_sdk.internal.records.json_text import parse_json

from .label_metadata import MetadataCheck
from .labels import load_samples, samples_of
from .schema import DELETED, RunRecord, SheetRecord, contents_of, keyed_rows

Holdings: TypeAlias = dict[str, set[str] | None]  # keys by collection, or None for all of them
LABELS = ("labelled/", "labels/")


def holdings(
    store: Store, runs: Iterable[RunRecord], among: Container[str] | None = None
) -> Holdings:
    """Return what the runs need, in every collection or only `among` these."""
    stored = [name for name in store.collections() if among is None or name in among]
    present = set(stored)
    held: Holdings = {}
    for run in runs:
        for name, keys in _needs(store, run, stored):
            if name in present and (known := held.setdefault(name, set())) is not None:
                if keys is None:
                    held[name] = None
                else:
                    known.update(keys)
    return held


def remnant(run: RunRecord) -> tuple[str, str, str]:
    """Return an entry that records only which judges a run tried, on which questions."""
    bare = RunRecord(
        **attrs.asdict(run, recurse=False, filter=lambda field, _: field.default is attrs.NOTHING),
        id=run.id,
        split=run.split,
    )
    return DELETED, f"{run.id} {run.started}", bare.dump()


def bears_on_labels(run: RunRecord) -> bool:
    """Say whether other runs' labels would be misread if this run were forgotten.

    Labels that tuned a judge must never score it, and those of format 1 record no question.
    """
    return run.split == "tuning" or any(sheet.is_released for sheet in run.sheets)


def _needs(
    store: Store, run: RunRecord, stored: Sequence[str]
) -> Iterator[tuple[str, Iterable[str] | None]]:
    """Yield collections with their keys, which are lazy, since most callers need few of them."""
    for name in run.collections:
        if not run.is_format_1 or name.startswith("rows/"):
            yield name, None
        elif name.startswith(("replies", "answers/")):
            yield name, _quoted_by(store, run, name)
    if not run.is_format_1:  # a plugin's collection about one run
        yield from ((name, None) for name in stored if name.endswith(f"/{run.id}"))
    for sheet in run.sheets:
        yield sheet.collection, _case_keys(store, sheet)
        for name in (f"labelled/{sheet.question_key}", f"labels/{sheet.criterion.name}"):
            yield name, _labels_of(store, sheet, name)
        yield f"holds/{sheet.question_key}", None
        yield samples_of(sheet), None
        for _, sample in load_samples(store, sheet):
            if sample.strata:  # its labels are weighted by these verdicts, whichever run gave them
                yield sample.strata[0], _case_keys(store, sheet)


def _case_keys(store: Store, sheet: SheetRecord) -> Iterator[str]:
    for keys, _ in keyed_rows(store, sheet.dataset):
        yield from keys


def _labels_of(store: Store, sheet: SheetRecord, collection: str) -> Iterator[str]:
    """A run does not hold a label that it may not use, which no command could reach through it."""
    contents, check = set(contents_of(store, sheet)), MetadataCheck(store, sheet)
    for key, text in store.scan(collection):
        label = parse_json(text)
        content, metadata = label["content"], label.get("metadata", "")
        if content in contents and (
            check.shared_before(metadata)
            or not check.conflict(content, metadata, label.get("run", ""))
        ):
            yield key


def _quoted_by(store: Store, run: RunRecord, collection: str) -> Iterator[str]:
    """Format 1 did not record whose a reply or an output is, so it is known by its text."""
    texts: set[str | None] = {None}  # a target's errors have no text
    for sheet in run.sheets:
        for keys, rows in keyed_rows(store, sheet.dataset):
            texts.update(parse_json(row)["case"].get("output") for row in rows)
            for verdict in store.get(sheet.collection, keys).values():
                texts.update(_raw_replies(parse_json(verdict)))
    field = "output" if collection.startswith("answers/") else "text"
    yield from (key for key, text in store.scan(collection) if parse_json(text).get(field) in texts)


def _raw_replies(verdict: dict[str, Any]) -> Iterator[str | None]:
    yield verdict.get("raw")
    for member in verdict.get("members", {}).values():
        yield from _raw_replies(member)
