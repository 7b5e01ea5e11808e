"""Human labels and the samples that they answer, both kept under the question that was asked."""

import json
import secrets
import time
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import attrs

from evalhawk_kernel import Design, Store
from evalhawk_sdk.internal.records.codec import digest

from .schema import SheetRecord, now

# A row of a population: its content, and how many earlier rows have that content too.
DrawnRow: TypeAlias = tuple[str, int]

EVERYWHERE = "*"  # the population of a withdrawal that holds for every run
_HOLD_SECONDS = 600


@attrs.frozen(kw_only=True)
class Label:
    """One labeller's answer to one question about one content. Their latest answer stands."""

    content: str  # `Row.content`
    value: bool | str | None  # None when they were unsure
    labeller: str  # in any letter case
    design: Design | None = None  # how the row was drawn
    note: str = ""
    withdrawn: bool = False  # takes back the answer that they gave for these rows
    created: str = attrs.Factory(now)
    sample: str = ""  # the key of the sample that it answers
    named: bool = True  # otherwise `labeller` is a file's name, and a later such file corrects it
    corrects: bool | str | None = None  # the label in the run's data that such a file replaced
    population: str = ""  # the rows that it was given for, which saving fills in


@attrs.frozen(kw_only=True)
class DrawnSample:
    """Rows of one population, in the order in which they were drawn."""

    population: str
    design: Design | None
    rows: tuple[DrawnRow, ...]
    strata: tuple[str, float] | None = None  # the verdicts' collection and threshold, by verdict

    @property
    def key(self) -> str:
        return digest(self)[:16]


def save_labels(store: Store, sheet: SheetRecord, labels: Iterable[Label]) -> None:
    collection, batch = f"labelled/{sheet.question_key}", f"{now()} {secrets.token_hex(4)}"
    store.append(
        [
            (collection, f"{batch} {position:010d}", json.dumps(attrs.asdict(label)))
            for position, label in enumerate(labels)
        ]
    )


def load_labels(store: Store, sheet: SheetRecord) -> Iterator[Label]:
    """Yield every answer to the sheet's question and every withdrawal, the oldest first."""
    for _, text in store.scan(f"labelled/{sheet.question_key}"):
        yield Label(**json.loads(text))


def save_sample(store: Store, sheet: SheetRecord, sample: DrawnSample) -> None:
    store.append([(f"samples/{sheet.question_key}", sample.key, json.dumps(attrs.asdict(sample)))])


def load_samples(store: Store, sheet: SheetRecord) -> dict[str, DrawnSample]:
    """Return the samples that were drawn from the sheet's population, by key."""
    samples: dict[str, DrawnSample] = {}
    for key, text in store.scan(f"samples/{sheet.question_key}"):
        if (fields := json.loads(text))["population"] == sheet.population:
            samples[key] = DrawnSample(
                population=fields["population"],
                design=fields["design"],
                rows=tuple(map(tuple, fields["rows"])),
                strata=fields["strata"] and tuple(fields["strata"]),
            )
    return samples


def hold(store: Store, sheet: SheetRecord, content: str, labeller: str) -> bool:
    """Reserve a content for a labeller, in place of their last. Tell whether no other has it."""
    collection, own = f"holds/{sheet.question_key}", labeller.casefold()

    def is_free() -> bool:
        others = (json.loads(text) for key, text in store.scan(collection) if key != own)
        return not any(held == content and until > time.time() for held, until in others)

    if not is_free():
        return False
    # Of two who write at once, at least the later sees the other, so they cannot both succeed.
    store.append([(collection, own, json.dumps([content, time.time() + _HOLD_SECONDS]))])
    if is_free():
        return True
    store.append([(collection, own, json.dumps(["", 0]))])
    return False
