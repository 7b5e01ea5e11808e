"""Makes a table of rows that are already mappings, and need not all have the same keys."""

import marshal
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from ..envelopes import is_conversation
from ..json_values import cleaned
from .frames import is_frame, rows_of
from .table import MOST_COLUMNS, Reject, Row, Table

_BATCH_ROWS = 500
_HELD_BYTES = 16 * 2**20  # more than this goes to a temporary file
_ROW_TYPES = (dict, str, list, Mapping)
_NO_OBJECT = 'a row must be an object, such as {"input": "Hello"}'


def as_table(
    rows: Iterable[Mapping[str, Any]], name: str = "rows", *, skip_bad_rows: bool = False
) -> Table:
    """Return a table of these mappings or of a pandas DataFrame, numbered from 1."""
    table = table_of_objects(enumerate(rows_of(rows), 1), name)
    table.skip_bad_rows, table.holds_lists = skip_bad_rows, not is_frame(rows)
    return table


def table_of_objects(rows: Iterable[tuple[int, Any]], name: str) -> Table:
    """Copy numbered rows as plain values, since a generator gives them only once."""
    copy = tempfile.SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115 (closed with `values`)
    batches: list[tuple[int, int]] = []  # where each starts, and its size

    def values(reject: Reject) -> Iterator[tuple[int, Any]]:
        for start, size in batches:
            copy.seek(start)
            for number, value, fault in marshal.loads(copy.read(size)):
                if fault:
                    reject(number, fault)
                else:
                    yield number, value

    weakref.finalize(values, copy.close)
    plain = (_plain(number, row) for number, row in rows)
    while batch := list(islice(plain, _BATCH_ROWS)):
        batches.append((copy.tell(), copy.write(marshal.dumps(batch))))
    return table_of_values(name, values, details={}, unit="row")


def _plain(number: int, row: Any) -> tuple[int, Any, str]:
    if not isinstance(row, _ROW_TYPES):
        return number, None, f"{_NO_OBJECT}, not a {type(row).__name__}"
    try:
        return number, cleaned(row), ""
    except ValueError as error:
        return number, None, str(error)


def table_of_values(
    name: str,
    values: Callable[[Reject], Iterator[tuple[int, Any]]],
    *,
    details: Mapping[str, Any],
    unit: str = "line",
) -> Table:
    """Go through the values once to find every key: a label may first appear on the last row."""

    def rows(reject: Reject) -> Iterator[tuple[int, Row]]:
        for line, value in values(reject):
            if isinstance(value, dict):
                if value:
                    yield line, value
            elif isinstance(value, str):
                yield line, {"input": value}
            elif isinstance(value, list) and is_conversation(value):
                yield line, {"messages": value}
            else:
                reject(line, _NO_OBJECT)

    keys: dict[str, Any] = {}
    for _, row in rows(lambda line, cause: None):
        keys.update(row)
        if len(keys) > MOST_COLUMNS:
            break
    table = Table(name, list(keys), rows, details=details, unit=unit)
    table.holds_lists = True
    return table
