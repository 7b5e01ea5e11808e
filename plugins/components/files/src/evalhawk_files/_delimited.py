"""Reads CSV and TSV, whatever the separator, without letting a stray quote swallow rows."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from attrs import evolve, frozen

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.cells import quoted
from evalhawk_sdk.internal.records.rows.table import Reject, Row, Table

from . import _limits
from ._header import SAMPLE_RECORDS, Header, Record, find_header, has_usual_name
from .internal.text_file import TextFile

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 2_000_000
_REREAD_LINES = 2_000_000  # bounds the work that a file full of stray quotes can cause
_PLAIN_QUOTES = "If quotes are ordinary text in this file, pass --data-option quotes=false"
_UNCLOSED = f'a quote is not closed where its field ends; write "" for a quote. {_PLAIN_QUOTES}'


@frozen(kw_only=True)
class _Dialect:
    separator: str
    quotes: bool | None  # None: as in RFC 4180, but watch for quotes that were meant as text
    spaced: bool = False  # a space follows each separator
    width: int = 0  # the header's, once it is known
    values: frozenset[tuple[int, str]] = frozenset()  # short cells seen, with their positions


def read_delimited(
    file: TextFile,
    *,
    usual: str,
    separator: str | None,
    quotes: bool | None,
    header_line: int | None,
    keep_empty: bool,
) -> Table:
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * _limits.ROW_CHARACTERS))
    path, top = file.path, _first_lines(file)
    if top and (hint := _EXCEL_HINT.fullmatch(top[0])):
        separator, top[0] = separator or hint[1], "\n"
    choices = [_separator(separator)] if separator else dict.fromkeys([usual, *_SEPARATORS])
    dialect = max(
        (_Dialect(separator=choice, quotes=quotes) for choice in choices),
        key=lambda choice: _fit(_sample(path, top, choice), header_line),
    )
    record = find_header(_sample(path, top, dialect), header_line)
    if record is None:
        where = f"on line {header_line}" if header_line else "and no rows"
        raise InputError(f"{path} has no header {where}.")
    spaced = len(record[1]) > 1 and all(cell.startswith(" ") for cell in record[1][1:])
    dialect = evolve(dialect, spaced=spaced)
    sample = _sample(path, top, dialect)
    record = find_header(sample, record[0]) or record
    header = Header(record, sample)
    dialect = evolve(dialect, width=len(record[1]), values=_short_values(sample))

    def rows(reject: Reject) -> Iterator[tuple[int, Row]]:
        lines = islice(file.lines(), header.line - 1, None)
        records = _records(path, lines, dialect, reject, header.line)
        return header.rows(records, reject, keep_empty=keep_empty)

    details = {"format": "TSV" if dialect.separator == "\t" else "CSV"}
    if dialect.separator not in ",\t":
        details["separator"] = _SEPARATORS.get(dialect.separator, dialect.separator)
    if header.titles:
        details["header"] = f"line {header.line}; the lines above it are not read"
    return Table(str(path), header.columns, rows, details=details)


def _separator(given: str) -> str:
    named = {name: mark for mark, name in _SEPARATORS.items()} | {"\\t": "\t"}
    mark = named.get(given.casefold(), given)
    if len(mark) != 1 or mark in '"\r\n':
        raise InputError(f"The separator must be one character or 'tab', not {given!r}.")
    return mark


def _first_lines(file: TextFile) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(file.lines(), _SAMPLE_LINES):
        if "\0" in line and not lines:
            raise InputError(
                f"{file.path} is not a text file, or is in an encoding such as utf-16-le. "
                f"Save it as CSV, JSONL, XLSX or Parquet, or name its "
                f"encoding with {file.option}."
            )
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 2:
            break
    return lines


def _sample(path: Path, lines: Sequence[str], dialect: _Dialect) -> list[Record]:
    return list(islice(_records(path, lines, dialect, lambda line, cause: None), SAMPLE_RECORDS))


def _fit(sample: Sequence[Record], header_line: int | None) -> tuple[bool, bool, float]:
    """Rank a separator by the header it gives, then by how many rows are as wide."""
    header = find_header(sample, header_line)
    if header is None:
        return False, False, 0.0
    line, names = header
    alike = sum(len(cells) == len(names) for start, cells in sample if start >= line)
    share = alike / sum(1 for _, cells in sample if cells)
    return has_usual_name(names), len(names) > 1, share


def _short_values(sample: Sequence[Record]) -> frozenset[tuple[int, str]]:
    return frozenset(
        (index, cell.strip())
        for _, cells in sample
        for index, cell in enumerate(cells)
        if 0 < len(cell) < 40
    )


class _Feed:
    """Hands lines to the parser, keeps those of the current record, and can take some back."""

    def __init__(self, path: Path, lines: Iterable[str]) -> None:
        self.current: list[str] = []
        self._path = path
        self._lines = iter(lines)
        self._returned: deque[str] = deque()
        self._reread = 0

    def __iter__(self) -> Iterator[str]:
        current, returned, lines = self.current, self._returned, self._lines
        size = 0
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            size = size + len(line) if current else len(line)
            current.append(line)
            if size > _limits.ROW_CHARACTERS:
                raise InputError(
                    f"{self._path}: the row that starts {quoted(current[0])} is longer than "
                    f"{_limits.ROW_CHARACTERS:,} characters, the limit. Is a quote left open?"
                )
            yield line

    def keep_first(self) -> None:
        """Take back all lines of the current record but its first."""
        self._reread += len(self.current) - 1
        if self._reread > _REREAD_LINES:
            raise InputError(f"{self._path} has too many unclosed quotes. {_PLAIN_QUOTES}.")
        self._returned.extendleft(reversed(self.current[1:]))
        del self.current[1:]


def _records(
    path: Path, lines: Iterable[str], dialect: _Dialect, reject: Reject, line: int = 1
) -> Iterator[Record]:
    feed = _Feed(path, lines)
    current = feed.current
    while True:
        parser = csv.reader(
            feed,
            delimiter=dialect.separator,
            quoting=csv.QUOTE_NONE if dialect.quotes is False else csv.QUOTE_MINIMAL,
            skipinitialspace=dialect.spaced,
            strict=True,
        )
        try:
            for cells in parser:
                if len(current) > 1:
                    if _swallows_rows(current, cells, dialect):
                        reject(line, _swallowing(line + len(current) - 1))
                        feed.keep_first()
                        break
                    # Converting a file's line ends must not change what its rows say.
                    cells = [cell.replace("\r\n", "\n") for cell in cells]
                yield line, cells
                line += len(current)
                current.clear()
            else:
                return
        except csv.Error:
            if len(current) == 1 and (cells := _as_typed(current[0], dialect)):
                yield line, cells
            else:
                reject(line, _UNCLOSED)
                feed.keep_first()
        line += 1
        current.clear()


def _as_typed(line: str, dialect: _Dialect) -> list[str] | None:
    """Read a line such as `"Hi" she said,safe`, whose paired quotes were never escaped."""
    cells = line.rstrip("\r\n").split(dialect.separator)
    if dialect.quotes or any(cell.count('"') % 2 for cell in cells):
        return None
    return [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    bare = cell.strip()
    return bare[1:-1] if bare.count('"') == 2 and bare[0] == bare[-1] == '"' else cell


def _swallows_rows(lines: Sequence[str], cells: Sequence[str], dialect: _Dialect) -> bool:
    """Tell whether two stray quotes joined whole rows into one cell, which is still valid CSV.

    Each line then splits like a row, with a familiar value, such as a label, in the same place.
    """
    if dialect.quotes or dialect.width < 2:
        return False
    separator = f"{dialect.separator} " if dialect.spaced else dialect.separator
    parts = [line.split(separator) for line in lines if line.strip()]
    if any(len(fields) != dialect.width for fields in parts):
        return False
    return any(
        all(
            (index, value) in dialect.values or value.isdigit() or (value and value in cells)
            for value in (fields[index].rstrip() for fields in parts)
        )
        for index in range(dialect.width)
    )


def _swallowing(last: int) -> str:
    return (
        f"a quote opens here and swallows the rows down to line {last}. {_PLAIN_QUOTES}; "
        "if those lines are one cell, pass --data-option quotes=true"
    )
