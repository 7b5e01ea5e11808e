"""Chooses the rows that a file has room for, and counts what that leaves out."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from attrs import define, field, frozen

from .._rows import JudgedRow
from .images import EmbeddedImages
from .row_view import drawn_row, tone

_ROOM = 15_000_000  # characters
_LEAST_COST = _ROOM // 10_000  # so that a file holds at most 10,000 rows
_MARKUP = 120  # characters around each text
_LONGEST = 20_000  # characters of one text
_LONGEST_CELL = 200  # a longer one is found by searching
_PRIORITY = 4  # of failing, wrong and undecided rows over the others


@frozen(kw_only=True)
class Listing:
    rows: Sequence[Mapping[str, Any]]  # as the page's script reads them
    total: int
    cut: int  # texts
    images_left_out: int
    longest: int = _LONGEST


@define
class _Group:
    """The rows that have the same outcomes."""

    priority: int
    cost: int = 0
    positions: "array[int]" = field(factory=lambda: array("l"))


def listing(read_rows: Callable[[], Iterable[JudgedRow]]) -> Listing:
    """The rows are read twice, so that only those kept are ever held."""
    groups: dict[Hashable, _Group] = {}
    for row in read_rows():
        key = row.dataset, *((each.judge, *each.outcomes[:1]) for each in row.verdicts)
        if key not in groups:
            is_fault = any(tone(each) in ("bad", "warn") for each in row.verdicts)
            groups[key] = _Group(_PRIORITY if is_fault else 1)
        cost = sum(min(len(text), _LONGEST) + _MARKUP for text in row.texts())
        groups[key].cost += max(cost, _LEAST_COST)
        groups[key].positions.append(row.position)
    kept, images = _fair_sample(list(groups.values())), EmbeddedImages()
    rows, cut = [], 0
    for row in read_rows():
        if row.position in kept:
            cells = {
                column: [value for value in values if len(value) <= _LONGEST_CELL]
                for column, values in row.cells.items()
            }
            rows.append({**drawn_row(row, images, _LONGEST), "cells": cells})
            cut += sum(len(text) > _LONGEST for text in set(row.texts()))
    total = sum(len(group.positions) for group in groups.values())
    return Listing(rows=rows, total=total, cut=cut, images_left_out=images.left_out)


def _fair_sample(groups: Sequence[_Group]) -> set[int]:
    """Share the room among the groups, so that a rare kind of row is never crowded out."""
    room, claims, kept = _ROOM, sum(group.priority for group in groups), set[int]()
    for group in sorted(groups, key=lambda each: each.cost / each.priority):
        rows = group.positions
        size = min(len(rows), room * group.priority // claims * len(rows) // group.cost)
        # Files are often sorted, so their first rows would misrepresent the rest.
        kept.update(rows[step * len(rows) // size] for step in range(size))
        room -= group.cost * size // len(rows)
        claims -= group.priority
    return kept
