"""Filters rows by the values of their columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evalhawk import Sheet
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.slicing import values_of
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.globs import matches


class Filter(NamedTuple):
    column: str
    pattern: str
    keeps_matches: bool


def read_filter(text: str) -> Filter:
    column, equals, pattern = text.partition("=")
    if not (equals and column.removesuffix("!").strip()):
        raise InputError(f"--where '{text}' is not COLUMN=PATTERN or COLUMN!=PATTERN.")
    return Filter(column.removesuffix("!").strip(), pattern.strip(), not column.endswith("!"))


def kept(cells: Mapping[str, Sequence[Any]], filters: Sequence[Filter], size: int) -> list[int]:
    """Return the positions of the rows that pass every filter."""
    positions = list(range(size))
    for column, pattern, keeps_matches in filters:
        matched = [
            any(matches(value, pattern, ignore_case=True) for value in values_of(cell) or [""])
            for cell in cells[column]
        ]
        if not any(matched):
            advice = did_you_mean(
                pattern, {v for cell in cells[column][:30] for v in values_of(cell)}
            )
            raise InputError(f"No row has '{pattern}' in the column '{column}' (--where). {advice}")
        positions = [position for position in positions if matched[position] == keeps_matches]
    if not positions:
        raise InputError("No row passes every --where. Drop one, or widen its pattern with *.")
    return positions


def cells_of(sheet: Sheet, columns: Sequence[str]) -> dict[str, list[Any]]:
    """Return these columns of a sheet's rows, and refuse one that no row has."""
    cells = sheet.cells(columns)
    for column in columns:
        if column not in cells:
            advice = did_you_mean(column, sheet.column_names())
            raise InputError(f"{sheet.dataset} has no column '{column}'. {advice}")
    return cells
