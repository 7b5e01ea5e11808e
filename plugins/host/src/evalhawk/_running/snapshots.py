"""Reads a source to its end before any call, and saves exactly the rows that will be judged."""

import heapq
import marshal
import math
import tempfile
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import pairwise

import attrs

from evalhawk_kernel import Example, InputError, Store, StoreError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.secrets import seal, secrets_in
from evalhawk_sdk.internal.records.codec import digest, dump_record
from evalhawk_sdk.internal.records.left_out import counting_left_out
from evalhawk_sdk.internal.records.splits import is_held_out

from .._config import Config
from .._storage.schema import (
    CONTENT_HASH_LENGTH,
    DATASETS,
    TWIN_PREFIX_LENGTH,
    DatasetRecord,
    case_key_of,
    chunks,
    shown_key,
    work_key,
)
from .screening import Screening
from .sources import Source

_IN_MEMORY = 32 << 20  # bytes of rows held before they go to a temporary file
_ROWS_A_WRITE = 500
_Keyed = tuple[str, Example]


class Snapshot:
    """Holds rows until they can be saved: their collection is named by a hash of them all."""

    def __init__(self, name: str, shuffle: int | None = None) -> None:
        """With a seed to `shuffle` by, the saved rows read back in random order."""
        self._name = name
        self._shuffle = shuffle
        self._spool = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._hash = blake2b(f"{shuffle}".encode(), digest_size=16)
        self._population = 0
        self._has_repeats = self._has_metadata = False
        self.size = 0

    def extend(self, rows: Iterable[_Keyed]) -> None:
        for chunk in chunks(rows, _ROWS_A_WRITE):
            self._add(chunk)

    def _add(self, chunk: list[_Keyed]) -> None:
        entries = [
            (f"{position:010d} {key}", dump_record(row))
            for position, (key, row) in enumerate(chunk, self.size)
        ]
        if (seed := self._shuffle) is not None:
            ranks = [_rank(seed, row.group or row.id) for _, row in chunk]
            entries = [(rank + key, text) for rank, (key, text) in zip(ranks, entries, strict=True)]
        texts = "\n".join([text for _, text in entries])
        # Rows stored with a secret masked are of no use to a run that does not know the secret.
        masked = secrets_in(texts)
        self._hash.update((texts + seal("".join(sorted(masked)), masked)).encode())
        self._population += sum([int(key[:CONTENT_HASH_LENGTH], 16) for key, _ in chunk])
        self._has_repeats = self._has_repeats or any(row.case.repeat for _, row in chunk)
        self._has_metadata = self._has_metadata or any("-" in key for key, _ in chunk)
        self.size += len(chunk)
        data = marshal.dumps(entries)
        try:
            self._spool.write(len(data).to_bytes(8) + data)
        except OSError as error:
            raise StoreError(
                f"Cannot hold {self._name} in {tempfile.gettempdir()} ({error.strerror}). "
                "Free some space there, or set TMPDIR."
            ) from error

    def entries(self) -> Iterator[list[tuple[str, str]]]:
        self._spool.seek(0)
        while length := int.from_bytes(self._spool.read(8)):
            yield marshal.loads(self._spool.read(length))

    def record(self, *, has_ids: bool, left_out: int) -> DatasetRecord:
        twins, population = self._twins(), f"{self._population % (1 << 128):032x}"
        return DatasetRecord(
            name=self._name,
            key=self._hash.hexdigest(),
            size=self.size,
            has_ids=has_ids,
            left_out=left_out,
            has_repeats=self._has_repeats,
            has_metadata=self._has_metadata,
            # A sample that took twins for copies is no sample of these rows.
            population=digest(population, twins) if twins else population,
            twins=" ".join(dict.fromkeys(key[:TWIN_PREFIX_LENGTH] for key in twins)),
        )

    def _twins(self) -> list[str]:
        """Return the keys of the rows that differ from another only in their metadata."""
        if not self._has_metadata:
            return []
        keys = sorted(shown_key(case_key_of(key)) for each in self.entries() for key, _ in each)
        same = ((a, b) for a, b in pairwise(keys) if b.startswith(a[:CONTENT_HASH_LENGTH]))
        return sorted({key for a, b in same if a != b for key in (a, b)})

    def save(self, store: Store, record: DatasetRecord) -> None:
        for _ in self.saving(store, record):
            pass

    def saving(self, store: Store, record: DatasetRecord) -> Iterator[None]:
        """Save the rows, pausing after each write."""
        with self._spool:
            if store.get(DATASETS, [record.key]):
                return
            collection = record.collection
            for entries in self.entries():
                store.append([(collection, key, text) for key, text in entries])
                yield
            store.append([(DATASETS, record.key, str(self.size))])


@attrs.frozen
class Dataset:
    """A source that has been read to its end."""

    source: Source
    record: DatasetRecord
    snapshot: Snapshot
    has_outputs: bool
    has_labels: bool


def read_dataset(
    source: Source, examples: Iterable[Example], screening: Screening, config: Config
) -> Dataset:
    """Check the rows, then keep the split, the sample and the repeats that were asked for."""
    rows = screening.screen((work_key(row), row) for row in examples)
    if config.split is not None:
        side = config.split == "held-out"
        rows = (each for each in rows if is_held_out(each[1].group or each[1].case.input) == side)
    if config.limit is not None:
        rows = _sample(rows, config.limit, config.seed)
    if config.repeats > 1:
        rows = _repeated(rows, config.repeats)
    snapshot = Snapshot(source.name, config.seed if config.stop_at_width else None)
    with counting_left_out() as left_out:
        snapshot.extend(rows)
    screening.conclude()
    if not snapshot.size:
        raise InputError(f"{source.origin} has no rows to judge. Check it with `evalhawk data`.")
    kept = snapshot.size // config.repeats
    if (config.limit or config.split) and kept < screening.count:
        how = "a random sample" if config.limit else f"the {config.split} half"
        current_run().inform(f"{source.name}: {how}, {kept:,} of its {screening.count:,} rows")
    has_ids = screening.has_ids if source.has_ids is None else source.has_ids
    # Only their share of the rows that were left out would have been in a sample or a half.
    lost = math.ceil(sum(left_out) * snapshot.size / screening.usable) + source.left_out
    record = attrs.evolve(snapshot.record(has_ids=has_ids, left_out=lost), target=source.target)
    return Dataset(source, record, snapshot, screening.has_outputs, screening.has_labels)


def _rank(seed: int, unit: str) -> str:
    return blake2b(f"{seed} {unit!a}".encode(), digest_size=8).hexdigest()


def _sample(rows: Iterable[_Keyed], limit: int, seed: int) -> Iterator[_Keyed]:
    """Rank rows by a hash of their id, so that a larger sample holds every smaller one."""
    ranked = ((_rank(seed, row[1].id), position, row) for position, row in enumerate(rows))
    for _, _, row in sorted(heapq.nsmallest(limit, ranked), key=lambda each: each[1]):
        yield row


def _repeated(rows: Iterable[_Keyed], repeats: int) -> Iterator[_Keyed]:
    for _, row in rows:
        for repeat in range(repeats):
            case = attrs.evolve(row.case, repeat=row.case.repeat * repeats + repeat)
            again = attrs.evolve(row, case=case)
            yield work_key(again), again
