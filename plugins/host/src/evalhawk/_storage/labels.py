"""Human labels and the samples that they answer, both kept under the question that was asked."""

import json
import secrets
import sys
import time
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from typing import Any, TypeAlias

import attrs

from evalhawk_kernel import Design, Store
from evalhawk_sdk.internal.messages.secrets import seal, secrets_in
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.json_text import parse_json

from .schema import SheetRecord, now

# A row of a population: its content, and how many earlier rows have that content too.
DrawnRow: TypeAlias = tuple[str, int]

_Place: TypeAlias = Callable[["Label"], dict[str, str]]

_HOLD_SECONDS = 600


@attrs.frozen(kw_only=True)
class Label:
    """One labeller's answer to one question about one content. Their latest answer stands."""

    content: str  # `Row.content`
    value: bool | str | float | None  # None when they were unsure
    labeller: str  # in any letter case and spacing
    design: Design | None = None  # how the row was drawn
    note: str = ""
    withdrawn: bool = False  # takes back the answer that they gave for these rows
    created: str = attrs.Factory(now)
    sample: str = ""  # the key of the sample that it answers
    named: bool = True  # otherwise `labeller` is a file's name, and a later such file corrects it
    corrects: bool | str | float | None = (
        None  # the label in the run's data that such a file replaced
    )
    hides_borrowed: bool = False  # a withdrawal that also hides what they answered for other rows
    run: str = ""  # the id of the run that it was given in, which saving fills in
    population: str = ""  # that run's rows, likewise
    metadata: str = ""  # hashes of its row's metadata, likewise


@attrs.frozen(kw_only=True)
class DrawnSample:
    """Rows of one population, in the order in which they were drawn."""

    design: Design | None
    rows: tuple[DrawnRow, ...]
    strata: tuple[str, float] | None = None  # the verdicts' collection and threshold, by verdict


@cache
def person(labeller: str) -> str:
    """Return what the spellings of one labeller's name have in common."""
    return "".join(unicodedata.normalize("NFKC", labeller).split()).casefold()


class _Entries(Sequence[tuple[str, str, str]]):
    """Places and encodes each label when the store asks for it, so that an import stays small."""

    def __init__(self, collection: str, labels: Sequence[Label], place: _Place) -> None:
        self._collection, self._labels, self._place = collection, labels, place
        self._batch = f"{now()} {secrets.token_hex(4)}"
        self._secrets = secrets_in(json.dumps([label.note for label in labels if label.note]))

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        label = self._labels[at]
        fields = attrs.asdict(label, recurse=False) | self._place(label)
        fields["note"] = seal(fields["note"], self._secrets)
        return self._collection, f"{self._batch} {at:010d}", json.dumps(fields)


def save_labels(store: Store, sheet: SheetRecord, labels: Sequence[Label], place: _Place) -> None:
    """Save labels, each with the fields that `place` gives for it."""
    store.append(_Entries(f"labelled/{sheet.question_key}", labels, place))


def load_labels(store: Store, sheet: SheetRecord) -> Iterator[Label]:
    """Yield every answer to the sheet's question and every withdrawal, the oldest first."""
    for _, text in store.scan(f"labelled/{sheet.question_key}"):
        fields = parse_json(text)
        for name, value in fields.items():
            if isinstance(value, str):  # most are the same in every label of an import
                fields[name] = sys.intern(value)
        yield Label(**fields)


def save_sample(store: Store, sheet: SheetRecord, sample: DrawnSample) -> str:
    """Return its key, which is the same for the same draw."""
    fields = {
        "design": sample.design,
        "strata": sample.strata,
        "contents": " ".join(content for content, _ in sample.rows),
        "copies": [copy for _, copy in sample.rows],
    }
    key = digest(sheet.population, fields)[:16]
    store.append([(samples_of(sheet), key, json.dumps(fields))])
    return key


def load_samples(
    store: Store, sheet: SheetRecord, keys: Container[str] | None = None
) -> Iterator[tuple[str, DrawnSample]]:
    """Yield the samples that were drawn from the sheet's population, or some of them, by key."""
    for key, text in store.scan(samples_of(sheet)):
        if keys is None or key in keys:
            fields = json.loads(text)
            contents = map(sys.intern, fields["contents"].split())
            rows = tuple(zip(contents, fields["copies"], strict=True))
            strata = fields["strata"] and tuple(fields["strata"])
            yield key, DrawnSample(design=fields["design"], rows=rows, strata=strata)


def samples_of(sheet: SheetRecord) -> str:
    """Return the collection of the samples that were drawn from these rows for this question."""
    return f"samples/{sheet.question_key}/{digest(sheet.population)}"


def hold(store: Store, sheet: SheetRecord, content: str, labeller: str) -> bool:
    """Reserve a content for a labeller, in place of their last. Tell whether no other has it."""
    collection, own = f"holds/{sheet.question_key}", person(labeller)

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
