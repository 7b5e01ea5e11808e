"""Notices repeated ids in about 20 bytes a row."""

import struct
from collections import defaultdict
from collections.abc import Hashable

_ENTRY = struct.Struct("<qI")  # an id's hash, and the line it was first seen on
_BUCKETS = (1 << 14) - 1


class SeenIds:
    """Holds 64-bit hashes. Among a million ids, two share one about once in 37 million files."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def earlier_line(self, name: Hashable, line: int) -> int | None:
        """Return where the id was seen before, or else remember it."""
        code = hash(name)
        entry = _ENTRY.pack(code, line)
        bucket = self._buckets[code & _BUCKETS]
        position = bucket.find(entry[:8])
        if position < 0 or position % _ENTRY.size:
            bucket += entry
            return None
        return _ENTRY.unpack_from(bucket, position)[1]
