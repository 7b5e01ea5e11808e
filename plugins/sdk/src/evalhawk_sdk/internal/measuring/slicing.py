"""Slices rows by the values of a column."""

import json
import math
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from evalhawk_kernel import InputError

_NO_VALUE = "(none)"
_MOST_SLICES = 200


def text_of(cell: Any) -> str:
    """Return the cell as it would be typed, so that 7, 7.0 and "7" are one value."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, float) and (math.isnan(cell) or cell.is_integer()):
        return "" if math.isnan(cell) else str(int(cell))
    return json.dumps(cell, default=str) if isinstance(cell, bool | list | dict) else str(cell)


def values_of(cell: Any) -> set[str]:
    """Return the slices that a cell puts its row in. A list puts it in several."""
    items = cell if isinstance(cell, list) else [cell]
    return {text_of(item).strip() for item in items} - {""}


def slices(
    column: str, cells: Sequence[Any], positions: Iterable[int] | None = None
) -> dict[str, Sequence[int]]:
    """Return the positions of each value's rows, among `positions` or all, sorted by value."""
    parts: dict[str, array[int]] = {}
    for position in range(len(cells)) if positions is None else positions:
        for value in values_of(cells[position]) or [_NO_VALUE]:
            parts.setdefault(value, array("l")).append(position)
    if len(parts) > _MOST_SLICES:
        raise InputError(f"'{column}' has {len(parts):,} values, too many to slice by.")
    return dict(sorted(parts.items()))
