"""Finds the header among a sheet's first rows, and turns the rows below it into mappings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from statistics import median_high
from typing import TypeAlias

from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.rows.names import USUAL, fold, name_columns
from evalhawk_sdk.internal.records.rows.table import Reject, Row

Record: TypeAlias = tuple[int, list[str]]  # its first line, and its cells

SAMPLE_RECORDS = 200
_TITLE_RECORDS = 12
_HEADER_NAMES = frozenset((*USUAL["input"], *USUAL["messages"], *USUAL["output"], "id", "label"))


def has_usual_name(cells: Sequence[str]) -> bool:
    return _usual_names(cells) > 0


def _usual_names(cells: Sequence[str]) -> int:
    return len({fold(cell) for cell in cells if len(cell) < 60} & _HEADER_NAMES)


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(sample: Sequence[Record], line: int | None = None) -> Record | None:
    """Return the first record that is not a title or a note, or the one on `line`."""
    records = [record for record in sample if _filled(record[1])]
    if line is not None or not records:
        return next((record for record in records if record[0] == line), None)
    top = records[:_TITLE_RECORDS]
    blank = {start for start, cells in sample if not _filled(cells)}
    for index, (start, cells) in enumerate(top):
        if has_usual_name(cells) and not _is_title(cells, top[index + 1 : index + 2]):
            above = [earlier for _, earlier in top[:index]]
            if start - 1 in blank or all(_is_note(earlier, cells) for earlier in above):
                return start, cells
            break
    lower = [cells for _, cells in records[len(records) // 2 :]]
    needed = max(median_high(map(_filled, lower)), min(2, median_high(map(len, lower))))
    for start, cells in top:
        if _filled(cells) + (not cells[0].strip() and _filled(cells) > 1) >= needed:
            return start, cells
    return records[0]


def _is_title(cells: Sequence[str], following: Sequence[Record]) -> bool:
    """Tell whether "Conversations", or a row of column groups, stands above the real header."""
    named, needed = _filled(cells), 1
    if named > 1:
        named, needed = named + (not cells[0].strip()), 2  # pandas leaves its index unnamed
    return any(_filled(below) > named and _usual_names(below) >= needed for _, below in following)


def _is_note(cells: Sequence[str], header: Sequence[str]) -> bool:
    return _filled(cells) < _filled(header) or cells[0].startswith("#") or ":" in cells[0]


class Header:
    """Names the columns, and reads the records below it as rows."""

    def __init__(self, record: Record, sample: Sequence[Record]) -> None:
        self.line, self._cells = record
        below = [cells for start, cells in sample if start > self.line]
        self._names, self._dropped = name_columns(self._cells, below)
        self.columns = [name for name in self._names if name not in self._dropped]
        self.titles = [start for start, cells in sample if start < self.line and _filled(cells)]

    def rows(
        self,
        records: Iterable[Record],
        reject: Reject,
        *,
        pad: bool = False,
        keep_empty: bool = False,
    ) -> Iterator[tuple[int, Row]]:
        """Yield the records below the header. `pad` is for formats that omit empty last cells."""
        names, dropped, width = self._names, self._dropped, len(self._names)
        # Files joined with cat repeat the header, perhaps after a byte-order mark.
        end = width - 1
        first, last = fold(self._cells[0]), self._cells[end] if end else None
        for line, cells in dropwhile(lambda record: record[0] <= self.line, records):
            if not (cells and cells[0].strip()) and not _filled(cells):
                if keep_empty and (pad or len(cells) == width > 1):
                    yield line, dict.fromkeys(self.columns, "")
                continue
            if len(cells) != width:
                if pad:
                    cells = cells + [""] * (width - len(cells))
                elif len(cells) < width or (
                    len(cells) != len(self._cells) and _filled(cells[width:])
                ):
                    reject(line, _wrong_width(len(cells), width))
                    continue
                if not _filled(cells[:width]):  # only a note, beside the table
                    continue
            if cells[end] == last and fold(cells[0]) == first and cells[1:] == self._cells[1:]:
                continue
            row = dict(zip(names, cells))  # noqa: B905 (a keyword makes zip twice as slow)
            for name in dropped:
                del row[name]
            yield line, row


def _wrong_width(found: int, width: int) -> str:
    remedy = "; put quotes around text that holds the separator" if found > width else ""
    return f"{count(found, 'field')}, but the header has {width}{remedy}"
