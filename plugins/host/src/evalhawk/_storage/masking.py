"""Keeps secrets out of the store, while a run's judges still see the real text."""

import json
from collections.abc import Iterator, Mapping, Sequence

from evalhawk_kernel import InputError, Store
from evalhawk_sdk.internal.messages.secrets import SEALED, secrets_in, unseal
from evalhawk_sdk.internal.records.sealing import sealed_record, sealed_reply, sealed_verdict

_SEALERS = {
    "rows": sealed_record,
    "answers": sealed_record,
    "replies": sealed_reply,
    "verdicts": sealed_verdict,
}


class MaskingStore:
    """A run's view of a store. Secrets are sealed on the way in, and restored on the way out.

    Only a process that knows a secret can restore it. For any other, an output that held it is
    missing, so the target is asked again, and a row is refused, so no judge grades the mask.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def append(self, entries: Sequence[tuple[str, str, str]], /) -> None:
        if secrets := secrets_in("".join([value for _, _, value in entries])):
            entries = [(name, key, _sealed(name, value, secrets)) for name, key, value in entries]
        self._store.append(entries)

    def get(self, collection: str, keys: Sequence[str], /) -> Mapping[str, str]:
        found = self._store.get(collection, keys)
        if not any(SEALED in value for value in found.values()):
            return found
        return dict(_restored(collection, iter(found.items())))

    def scan(self, collection: str, /) -> Iterator[tuple[str, str]]:
        return _restored(collection, self._store.scan(collection))

    def collections(self) -> Sequence[str]:
        return self._store.collections()

    def close(self) -> None:
        """Leave the store open: it is the workspace's."""


def _restored(collection: str, entries: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    is_judged = collection.startswith(("rows/", "answers/", "replies"))
    for key, value in entries:
        if not is_judged or SEALED not in value:
            yield key, value
        elif (real := unseal(value)) is None:
            if collection.startswith("rows/"):
                raise InputError(
                    f"The row '{json.loads(value).get('id')}' held a secret, which was masked when "
                    "it was stored, and a verdict on the mask would be wrong. Set the variable "
                    "that held the secret to the same value, or run again from the original data."
                )
        elif real == value or not collection.startswith("replies"):  # a reply lost its tokens
            yield key, real


def _sealed(collection: str, value: str, secrets: Sequence[str]) -> str:
    seal = _SEALERS.get(collection.partition("/")[0])
    return seal(value, secrets) if seal else value
