"""Reads the labels of store format 1, which were kept by a criterion's name alone.

They record no question, so each is taken to answer that of the runs it was made for.
"""

import json
from collections import defaultdict
from functools import cache

import attrs

from evalhawk_kernel import Store

from .labels import Label, person
from .runs import load_history
from .schema import SheetRecord


def load_released_labels(store: Store, sheet: SheetRecord, threshold: float) -> list[Label]:
    """Return the standing labels that answer the sheet's question, with their design for it."""
    here = sheet.dataset.population
    namesakes = cache(lambda: _namesakes(store, sheet))
    latest: dict[tuple[str, str], Label] = {}
    for _, text in store.scan(f"labels/{sheet.criterion.name}"):
        fields = json.loads(text)
        frame, by_verdict = fields.pop("frame"), fields["design"] == "by-verdict"
        population = frame.rsplit(" ", 2)[0] if by_verdict else frame
        homes = _made_for(namesakes()[population], fields["created"])
        if homes and not any(_asks_the_same(sheet, each) for each in homes):
            continue
        if not homes and not sheet.is_released:
            continue
        label = Label(**fields, population=sheet.population if population == here else population)
        earlier = latest.get(key := (label.content, person(label.labeller)))
        if frame != (f"{here} {sheet.key} {threshold}" if by_verdict else here):
            # It was drawn from other rows, which leaves an earlier draw from these as it was.
            if earlier and not earlier.withdrawn:
                label = attrs.evolve(label, design=earlier.design, population=earlier.population)
            else:
                label = attrs.evolve(label, design="picked")
        latest[key] = label
    return [label for label in latest.values() if not label.withdrawn]


def _namesakes(store: Store, sheet: SheetRecord) -> dict[str, list[tuple[str, SheetRecord]]]:
    """Return the sheets with this criterion's name, and when they started, by population."""
    found: defaultdict[str, list[tuple[str, SheetRecord]]] = defaultdict(list)
    for run in load_history(store):
        for other in run.sheets:
            if other.criterion.name == sheet.criterion.name:
                found[other.dataset.population].append((run.started, other))
    return found


def _made_for(sheets: list[tuple[str, SheetRecord]], created: str) -> list[SheetRecord]:
    """Repeating a run renewed its start, so there may be none that is older than the label."""
    return (
        [sheet for started, sheet in sheets if started <= created]
        or [sheet for _, sheet in sheets if sheet.is_released]
        or [sheet for _, sheet in sheets[:1]]
    )


def _asks_the_same(one: SheetRecord, other: SheetRecord) -> bool:
    return one.question_key == other.question_key or one.key == other.key
