"""Keeps secrets out of the store, while a run's judges still see the real text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalhawk_kernel import InputError, Store
from evalhawk_sdk.internal.messages.secrets import SEALED, seal, secrets_in, unseal

_TEXTS = ("rows/", "answers/", "verdicts/", "replies")
# A placeholder key may be a word, such as a class's name, and figures are computed from these.
_NOT_PROSE = frozenset({"id", "group", "labels", "value", "categories", "error", "role"})
_LONGEST_WORD = 15


class MaskingStore:
    """A run's view of a store. Secrets are sealed on the way in, and restored on the way out.

    Only a process that knows a secret can restore it. For any other, an output that held it is
    missing, so the target is asked again, and a row is refused, so no judge grades the mask.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def append(self, entries: Sequence[tuple[str, str, str]], /) -> None:
        if secrets := secrets_in("".join([value for _, _, value in entries])):
            entries = [
                (name, key, _sealed(name, value, secrets) if name.startswith(_TEXTS) else value)
                for name, key, value in entries
            ]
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
    record = json.loads(value)
    masked = _masked(record, secrets)
    if masked == record:
        return value
    if collection.startswith(("replies", "verdicts/")):
        masked = _without_tokens(masked)
    return json.dumps(masked, separators=(",", ":"))


def _masked(value: Any, secrets: Sequence[str]) -> Any:
    if isinstance(value, str):
        return seal(value, secrets)
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    if not isinstance(value, dict):
        return value
    long = [secret for secret in secrets if len(secret) > _LONGEST_WORD]
    return {
        seal(key, long): _masked(item, long if key in _NOT_PROSE else secrets)
        for key, item in value.items()
    }


def _without_tokens(value: Any) -> Any:
    """Log-probabilities spell a secret in pieces, which no mask would find."""
    if isinstance(value, list):
        return [_without_tokens(item) for item in value]
    if isinstance(value, dict):
        return {k: _without_tokens(v) for k, v in value.items() if k not in ("tokens", "logprobs")}
    return value
