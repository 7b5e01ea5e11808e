"""Keeps the calls in flight in a mapped file, which outlives a crash of the process.

A write to the store for every call would cost more than a quick judge does.
"""

import mmap
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SLOTS, _SLOT_SIZE = 1024, 256
_EMPTY = bytes(_SLOT_SIZE)
_PREFIX = "evalhawk-in-flight-"
_MOST_SHOWN = 20


class InFlightFile:
    """One slot for each call. Without a temporary folder to write in, it notes nothing."""

    def __init__(self) -> None:
        self.path = ""
        self._free: list[int] = []
        self._slots: dict[object, int] = {}

    def open(self) -> None:
        with suppress(OSError), tempfile.NamedTemporaryFile(prefix=_PREFIX, delete=False) as file:
            self.path = file.name
            file.write(_EMPTY * _SLOTS)
            file.flush()
            self._map = mmap.mmap(file.fileno(), 0)
            self._free = list(range(0, _SLOTS * _SLOT_SIZE, _SLOT_SIZE))

    def add(self, call: object, component: str, ids: Sequence[str]) -> None:
        if self._free:
            at = self._slots[call] = self._free.pop()
            text = f"{component}\n{', '.join(ids)}".encode(errors="replace")[:_SLOT_SIZE]
            self._map[at : at + len(text)] = text

    def remove(self, call: object) -> None:
        if (at := self._slots.pop(call, None)) is not None:
            self._map[at : at + _SLOT_SIZE] = _EMPTY
            self._free.append(at)

    def close(self) -> None:
        if self._free or self._slots:
            self._free, self._slots = [], {}
            self._map.close()
        if self.path:
            Path(self.path).unlink(missing_ok=True)


def take_calls_in_flight(path: str) -> str:
    """Describe the calls that a dead process left in its file, and remove the file."""
    file = Path(path)
    if not file.name.startswith(_PREFIX):  # the path comes from a store, which may be another's
        return ""
    try:
        data = file.read_bytes()
        file.unlink()
    except OSError:
        return ""
    rows: dict[str, list[str]] = {}
    for at in reversed(range(0, len(data), _SLOT_SIZE)):
        if text := data[at : at + _SLOT_SIZE].rstrip(b"\0").decode(errors="replace"):
            component, _, ids = text.partition("\n")
            rows.setdefault(component, []).append(ids)
    return " and ".join(
        f"{component} was working on the row(s) {', '.join(ids[:_MOST_SHOWN])}"
        + (" and others" if len(ids) > _MOST_SHOWN else "")
        for component, ids in rows.items()
    )
