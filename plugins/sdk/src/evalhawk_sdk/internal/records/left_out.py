"""Counts the rows that readers could not use, so that a run can record how many it lacks."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

_counts: ContextVar[list[int]] = ContextVar("evalhawk_left_out")


def count_left_out(rows: int) -> None:
    """Note rows that belong to the data and will not be judged. A filter's rows do not count."""
    _counts.get([]).append(rows)


@contextmanager
def counting_left_out() -> Generator[list[int]]:
    """Yield a list that gains each count noted in the block."""
    token = _counts.set([])
    try:
        yield _counts.get()
    finally:
        _counts.reset(token)
