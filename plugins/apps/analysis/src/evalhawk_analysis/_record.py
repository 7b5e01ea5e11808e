"""The base of the records that this library's functions return."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from evalhawk_sdk.internal.messages.notebook import Block, as_html


class Record:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return _plain(self)

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        """Yield what a notebook shows."""
        yield getattr(self, "sentence", "")


def _plain(value: Any) -> Any:
    """Return records as the dicts and lists of strict JSON, where what is undefined is None."""
    if isinstance(value, str):
        return str(value)  # a criterion is both a record and its name
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
