"""Copies a verdict or a reply with some fields changed."""

from typing import Any, TypeVar

import attrs

from evalhawk_kernel import Reply, Verdict

_Record = TypeVar("_Record", bound=Verdict | Reply)
_PLAIN = (Verdict, Reply)


def changed(record: _Record, /, **fields: Any) -> _Record:
    """As `attrs.evolve`, in a fifth of the time: these records convert and validate nothing."""
    if type(record) not in _PLAIN:  # a subclass may, or may keep its fields in slots
        return attrs.evolve(record, **fields)
    copy = object.__new__(type(record))
    copy.__dict__.update(record.__dict__, **fields)
    return copy
