"""Filters and slices rows by the values of their columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from evalhawk import Sheet
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from ._cells import text_of

_NO_VALUE = "(none)"
_MOST_SLICES = 200


class Filter(NamedTuple):
    column: str
    pattern: str
    keeps_matches: bool


def read_filter(text: str) -> Filter:
    column, equals, pattern = text.partition("=")
    if not (equals and column.removesuffix("!").strip()):
        raise InputError(f"--where '{text}' is not COLUMN=PATTERN or COLUMN!=PATTERN.")
    return Filter(column.removesuffix("!").strip(), pattern.strip(), not column.endswith("!"))


def _values(cell: Any) -> set[str]:
    items = cell if isinstance(cell, list) else [cell]
    return {text_of(item).strip() for item in items} - {""}


def kept(cells: Mapping[str, Sequence[Any]], filters: Sequence[Filter], size: int) -> list[int]:
    """Return the positions of the rows that pass every filter."""
    positions = list(range(size))
    for column, pattern, keeps_matches in filters:
        matches = [
            any(
                value == pattern or fnmatchcase(value.casefold(), pattern.casefold())
                for value in _values(cell) or [""]
            )
            for cell in cells[column]
        ]
        if not any(matches):
            advice = did_you_mean(
                pattern, {v for cell in cells[column][:30] for v in _values(cell)}
            )
            raise InputError(f"No row has '{pattern}' in the column '{column}' (--where). {advice}")
        positions = [position for position in positions if matches[position] == keeps_matches]
    if not positions:
        raise InputError("No row passes every --where. Drop one, or widen its pattern with *.")
    return positions


def slices(column: str, cells: Sequence[Any], positions: Sequence[int]) -> dict[str, list[int]]:
    parts: defaultdict[str, list[int]] = defaultdict(list)
    for position in positions:
        for value in _values(cells[position]) or [_NO_VALUE]:
            parts[value].append(position)
    if len(parts) > _MOST_SLICES:
        raise InputError(f"'{column}' has {len(parts):,} values, too many for --by.")
    return dict(sorted(parts.items()))


def cells_of(sheet: Sheet, columns: Sequence[str]) -> dict[str, list[Any]]:
    """Return these columns of a sheet's rows."""
    cells: dict[str, list[Any]] = {column: [] for column in columns}
    known: set[str] = set()
    for row in sheet.rows() if columns else ():
        example = row.example
        named = {"id": example.id, **example.case.metadata, **example.columns}
        if example.group:
            named["group"] = example.group
        folded = {name.casefold(): cell for name, cell in named.items()}
        known.update(folded)
        for column, values in cells.items():
            values.append(folded.get(column.casefold()))
    for column in columns:
        if column.casefold() not in known:
            advice = did_you_mean(column, known)
            raise InputError(f"{sheet.dataset} has no column '{column}'. {advice}")
    return cells
