"""Finds out whether a judge was tuned on labels. Those labels must not score it."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Observations, Store
from evalhawk_sdk.internal.records.codec import digest

from .._storage.runs import load_history
from .._storage.schema import TUNINGS, RunRecord, SheetRecord, now

_CONTENT_LENGTH = 16


def record_tuning(
    store: Store, run: RunRecord, sheet: SheetRecord, split: str, labelled: Iterable[str]
) -> None:
    """`labelled` are the contents that have labels. With every row used, no half tells them."""
    fields: dict[str, object] = {"criterion": sheet.criterion.name, "split": split, "run": run.name}
    if split == "all":
        fields["contents"] = sorted({each[:_CONTENT_LENGTH] for each in labelled})
    key = digest(fields)
    if not store.get(TUNINGS, [key]):
        store.append([(TUNINGS, key, json.dumps({**fields, "created": now()}))])


def tuned_on(
    store: Store, run: RunRecord, sheet: SheetRecord, is_cascade: Callable[[], bool]
) -> dict[str, str]:
    found = {}
    for other in load_history(store):
        if other.split == "tuning" and any(_same_judge(each, sheet) for each in other.sheets):
            found["tuning"] = f"the run '{other.name}' tried this judge on the tuning half"
    if (earlier := _earlier_tunings(store, run, sheet)) and is_cascade():
        for each in earlier:
            found[each["split"]] = f"`tune` chose a cascade confidence on the run '{each['run']}'"
    return found


def _earlier_tunings(store: Store, run: RunRecord, sheet: SheetRecord) -> list[dict[str, Any]]:
    return [
        each
        for each in (json.loads(text) for _, text in store.scan(TUNINGS))
        if each["criterion"] == sheet.criterion.name and each["created"] < run.started
    ]


def tuned_rows(
    store: Store, run: RunRecord, sheet: SheetRecord, contents: Iterable[str]
) -> list[bool]:
    """Say of each row whether `tune` used its label with no half held out."""
    uses = [each for each in _earlier_tunings(store, run, sheet) if each["split"] == "all"]
    is_unknown = any("contents" not in each for each in uses)  # format 1 did not record them
    used = {content for each in uses for content in each.get("contents", ())}
    return [is_unknown or each[:_CONTENT_LENGTH] in used for each in contents]


def without_labels(observations: Observations, hidden: Sequence[bool]) -> Observations:
    def kept(column: Sequence[Any]) -> list[Any]:
        return [None if gone else each for each, gone in zip(column, hidden, strict=True)]

    return attrs.evolve(
        observations, labels=kept(observations.labels), designs=kept(observations.designs)
    )


def _same_judge(one: SheetRecord, other: SheetRecord) -> bool:
    """A judge that was changed after a trial keeps its name, and a renamed one its key."""
    same_name = (one.judge, one.criterion.name) == (other.judge, other.criterion.name)
    return same_name or one.key == other.key


def has_tuning_labels(observations: Observations) -> bool:
    rows = zip(observations.labels, observations.held_out, strict=True)
    return any(label is not None and not held for label, held in rows)


def without_tuning_labels(observations: Observations) -> Observations:
    """Hide the tuning half's labels. The held-out half of a sample, or of all rows, is random."""
    held_out, labels, designs = observations.held_out, observations.labels, observations.designs
    if all(label is not None or design for label, design in zip(labels, designs, strict=True)):
        designs = ["random"] * len(labels)
    hidden = observations.tuning_labels or [None] * len(labels)
    return attrs.evolve(
        observations,
        labels=[label if held else None for label, held in zip(labels, held_out, strict=True)],
        designs=[design if held else None for design, held in zip(designs, held_out, strict=True)],
        tuning_labels=[
            None if held else earlier if label is None else label
            for label, earlier, held in zip(labels, hidden, held_out, strict=True)
        ],
    )
