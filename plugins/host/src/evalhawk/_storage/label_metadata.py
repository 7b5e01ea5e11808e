"""Keeps a label from rows that have its text, but another policy, locale or other metadata.

Only a key that both rows have tells them apart, so showing a judge another column costs no label.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from evalhawk_kernel import Store
from evalhawk_sdk.internal.records.cells import as_text
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.json_text import parse_json

from .runs import load_runs
from .schema import SheetRecord, case_key_of, content_of

_HASH_LENGTH = 12
_NONE = "{}"


def metadata_of_rows(store: Store, sheet: SheetRecord) -> dict[str, str]:
    """Return `Label.metadata` by content."""
    return defaultdict(lambda: _NONE, _hashed(store, sheet))


class MetadataCheck:
    """Compares the metadata that labels were given under with that of one sheet's rows."""

    def __init__(self, store: Store, sheet: SheetRecord) -> None:
        self._store, self._sheet = store, sheet
        self._by_run: dict[str, dict[str, set[str]]] = {}

    def conflict(self, content: str, metadata: str, run_id: str) -> str | None:
        """Return a key that has another value here than where a label was given."""
        if metadata == _NONE or not (here := self._here.get(content)):
            return None
        given = {metadata} if metadata else self._in_run(run_id).get(content)
        keys = [_differing_key(here, each) for each in sorted(given or ())]
        return keys[0] if keys and all(keys) else None

    def shared_before(self, metadata: str) -> bool:
        """Tell whether this run and a label were both stored before metadata kept them apart."""
        return not metadata and self._sheet.dataset.has_metadata is None

    @cached_property
    def _here(self) -> dict[str, str]:
        return dict(_hashed(self._store, self._sheet))

    def _in_run(self, run_id: str) -> dict[str, set[str]]:
        """An older label records no metadata, so it is looked up in the run that it was given in.

        One of format 1 names no run either, and may be from any run of that format.
        """
        if run_id not in self._by_run:
            found = self._by_run[run_id] = defaultdict(set)
            homes = {
                sheet.dataset.key: sheet
                for run in load_runs(self._store)
                if (run.id == run_id if run_id else run.is_format_1)
                for sheet in run.sheets
                if sheet.criterion.name == self._sheet.criterion.name
            }
            if self._sheet.dataset.key not in homes:
                for sheet in homes.values():
                    for content, hashes in _hashed(self._store, sheet):
                        found[content].add(hashes)
        return self._by_run[run_id]


def _hashed(store: Store, sheet: SheetRecord) -> Iterator[tuple[str, str]]:
    """Yield the content of each row that has metadata, with a hash of each value by key."""
    dataset, shared = sheet.dataset, dict[str, str]()
    if dataset.has_metadata is False:
        return
    for row_key, row in islice(store.scan(dataset.collection), dataset.size):
        if "-" in (key := case_key_of(row_key)):
            case = parse_json(row)["case"]
            # The content leaves these out where no call was made.
            shown = {name: case[name] for name in ("tools", "expected_calls") if name in case}
            shown |= case.get("metadata", {})
            hashes = json.dumps({name: _hash(value) for name, value in shown.items()})
            yield content_of(sheet, key, row), shared.setdefault(hashes, hashes)


def _hash(value: object) -> str:
    """A number is the same whether it came from JSON or, as text, from a CSV file."""
    return digest(value if isinstance(value, list | dict) else as_text(value))[:_HASH_LENGTH]


@lru_cache(maxsize=256)
def _differing_key(one: str, other: str) -> str | None:
    ours, theirs = json.loads(one), json.loads(other)
    return next((key for key in ours if ours[key] != theirs.get(key, ours[key])), None)
