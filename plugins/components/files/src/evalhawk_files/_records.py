"""Makes a table of rows that are already mappings, and need not all have the same keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from . import _limits
from ._decode import cleaned
from ._table import Reject, Row, Table


def as_table(
    rows: Iterable[Mapping[str, Any]], name: str = "rows", *, skip_bad_rows: bool = False
) -> Table:
    """Return a table of these mappings, numbered from 1. A one-off iterator is held in memory."""
    held = list(rows) if isinstance(rows, Iterator) else rows

    def values(reject: Reject) -> Iterator[tuple[int, Any]]:
        for number, row in enumerate(held, 1):
            try:
                yield number, cleaned(row)
            except ValueError as error:
                reject(number, str(error))

    table = table_of_values(name, values, details={}, unit="row")
    table.skip_bad_rows = skip_bad_rows
    return table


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
            elif isinstance(value, list) and value and _is_turn(value[0]):
                yield line, {"messages": value}
            else:
                reject(line, 'a row must be an object, such as {"input": "Hello"}')

    keys: dict[str, Any] = {}
    for _, row in rows(lambda line, cause: None):
        keys.update(row)
        if len(keys) > _limits.COLUMNS:
            break
    return Table(name, list(keys), rows, details=details, unit=unit)


def _is_turn(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or "from" in value)
