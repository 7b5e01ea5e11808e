"""Reads one sheet of an Excel workbook as the text that its CSV export would hold."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.files.text import unpacked_limit
from evalhawk_sdk.internal.records.cells import as_text
from evalhawk_sdk.internal.records.json_values import cleaned
from evalhawk_sdk.internal.records.rows.table import Table, listed

from . import _limits
from ._header import SAMPLE_RECORDS, Header, Record, find_header, has_usual_name

_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"\s*/?>')
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_xlsx(path: Path, *, sheet: str | None, header_line: int | None, keep_empty: bool) -> Table:
    with _workbook(path) as book:
        samples = {
            page.title: list(islice(_records(page), SAMPLE_RECORDS))
            for page in book.worksheets
            if sheet is not None or page.sheet_state == "visible"
        }
    headers = {
        title: record
        for title, sample in samples.items()
        if (record := find_header(sample, header_line))
    }
    title = _choose(path, headers, sheet)
    header = Header(headers[title], samples[title])

    def records() -> Iterator[Record]:
        with _workbook(path) as book:
            yield from _records(book[title])

    details = {"format": "XLSX", "sheet": title}
    if header.titles:
        details["header"] = f"row {header.line}; the rows above it are not read"
    return Table(
        str(path),
        header.columns,
        lambda reject: header.rows(records(), reject, pad=True, keep_empty=keep_empty),
        details=details,
        unit="row",
    )


def _choose(path: Path, headers: dict[str, Record], sheet: str | None) -> str:
    if not headers:
        raise InputError(f"{path} has no sheet with a header.")
    if sheet is not None:
        found = [title for title in headers if title.strip().casefold() == sheet.strip().casefold()]
    else:
        found = [title for title, (_, cells) in headers.items() if has_usual_name(cells)]
        found = found or list(headers)
    if len(found) != 1:
        raise InputError(
            f"{path}: cannot tell which sheet to read. The sheets with rows are "
            f"{listed(list(headers))}. Choose one with --data-option sheet=NAME."
        )
    return found[0]


@contextmanager
def _workbook(path: Path) -> Generator[Any]:
    try:
        with path.open("rb") as stream:
            unpacked = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
            limit = min(_limits.WORKBOOK_BYTES, unpacked_limit(path.stat().st_size))
            if unpacked > limit:
                raise InputError(
                    f"{path} unpacks to more than {limit // 2**20:,} MiB, the limit for a "
                    "workbook of its size. Save it as CSV."
                )
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield book
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(f"{path} cannot be read as an XLSX workbook: {error}") from error


def _records(page: Any) -> Iterator[Record]:
    page.reset_dimensions()  # some writers state a wrong size, which would cut rows off
    merged = _merged_down(page)
    carried: dict[int, tuple[int, str]] = {}  # by column, a merged cell's last row and its text
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        if number > _limits.SHEET_ROWS:
            raise ValueError(f"a sheet has more than {_limits.SHEET_ROWS:,} rows, the limit")
        if sum(len(value) for value in values if type(value) is str) > _limits.ROW_CHARACTERS:
            raise ValueError(f"row {number} is {_limits.ROW_TOO_LONG}")
        cells = [_text(value) for value in values]
        if merged:
            starts = merged.get(number, ())
            carried |= {at: (end, cells[at]) for at, end in starts if at < len(cells)}
            carried = {at: span for at, span in carried.items() if span[0] >= number}
            for at, (_, text) in carried.items() if any(cells) else ():
                cells += [""] * (at + 1 - len(cells))
                cells[at] = text
        yield number, cells


def _merged_down(page: Any) -> dict[int, list[tuple[int, int]]]:
    """Return by first row the column and last row of each cell that is merged over several rows.

    In its streaming mode, openpyxl reads no merges.
    """
    found: dict[int, list[tuple[int, int]]] = {}
    with page._get_source() as xml:
        tail = b""
        while piece := xml.read(2**20):
            for column, first, last in _MERGE.findall(tail + piece):
                if first != last:
                    at = column_index_from_string(column.decode()) - 1
                    found.setdefault(int(first), []).append((at, int(last)))
            tail = piece[-100:]
    return found


def _text(value: Any) -> str:
    if isinstance(value, str):
        return cleaned(_ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_text(value)
