"""Checks on the arguments of the public functions."""

from collections.abc import Hashable, Sequence, Sized
from math import inf
from numbers import Real

import numpy as np

from evalhawk_kernel import InputError

from ._clusters import Groups, group_codes


def check_share(*, closed: bool = False, **shares: float) -> None:
    """Require numbers between 0 and 1, which may equal either only when `closed`."""
    for name, value in shares.items():
        if not (isinstance(value, Real) and (0 <= value <= 1 if closed else 0 < value < 1)):
            span = "from 0 to 1" if closed else "above 0 and below 1"
            raise InputError(f"`{name}` is {value!r}. Give a number {span}, such as 0.05 for 5%.")


def check_counts(**counts: float) -> None:
    """Require finite numbers that are not negative."""
    for name, value in counts.items():
        if not (isinstance(value, Real) and 0 <= value < inf):
            raise InputError(f"`{name}` is {value!r}. Give a count of zero or more.")


def check_nested(**counts: float) -> None:
    """Require counts of which each is a part of the next."""
    check_counts(**counts)
    if list(counts.values()) != sorted(counts.values()):
        given = ", ".join(f"{name}={value}" for name, value in counts.items())
        raise InputError(f"The counts {given} cannot be. Give {' <= '.join(counts)}.")


def check_aligned(**columns: Sized | None) -> None:
    """Require the columns that were given to have one length."""
    lengths = {name: len(column) for name, column in columns.items() if column is not None}
    if len(set(lengths.values())) > 1:
        given = ", ".join(f"`{name}` has {length}" for name, length in lengths.items())
        raise InputError(f"The lengths differ: {given}. Give them the same number of entries.")


def as_groups(names: Sequence[Hashable] | None) -> Groups:
    """Number groups that the caller named in any way."""
    if names is None:
        return None
    codes: dict[Hashable, int] = {}
    return group_codes(np.array([codes.setdefault(name, len(codes)) for name in names]))
