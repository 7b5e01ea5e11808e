"""Writes tables in each file format, a record at a time."""

import codecs
import csv
import io
import json
import marshal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, repeat, zip_longest
from operator import is_
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from attrs import frozen

from evalhawk.internal import Table
from evalhawk_kernel import InputError
from evalhawk_sdk import current_run

from .cells import Cell, finite, flat, for_csv, for_markdown, for_xlsx

_BLOCK = 200  # records that are made into cells together
_XLSX_ROWS = 1_048_576
_XLSX_COLUMNS = 16_384
_XLSX_TEXT = 32_767  # in UTF-16 units
_XLSX_EXACT = 10**15  # Excel keeps 15 digits
_CUT = " [cut]"


@frozen(kw_only=True)
class Document:
    title: str
    problem: str | None
    tables: Sequence[Table]  # a format that holds one table takes the first


@frozen
class Format:
    write: Callable[[Document, BinaryIO], None]
    suffixes: Sequence[str]
    holds_one_table: bool = False
    most_rows: int | None = None
    is_data: bool = True  # a run can read it


def _grid(table: Table, cell: Callable[[Any], Cell] = flat) -> Iterator[Sequence[Cell]]:
    """Yield the header, then the rows. They wait on disk, since the last may add a column."""
    columns, records = dict.fromkeys(table.columns), iter(table.records)
    sizes: list[int] = []
    with TemporaryFile() as waiting:
        while block := list(islice(records, _BLOCK)):
            columns.update(dict.fromkeys(chain.from_iterable(block)))
            cells = [_cells([record.get(name) for record in block], cell) for name in columns]
            sizes.append(waiting.write(marshal.dumps(cells)))
        yield list(map(cell, columns))
        waiting.seek(0)
        for size in sizes:
            cells = marshal.loads(waiting.read(size))
            yield from zip_longest(*cells, *[()] * (len(columns) - len(cells)))


def _cells(values: list[Any], cell: Callable[[Any], Cell]) -> list[Cell]:
    if all(map(is_, values, repeat(values[0]))):  # as in most columns
        return [cell(values[0])] * len(values)
    return list(map(cell, values))


def _csv(document: Document, stream: BinaryIO) -> None:
    # Without the mark, Excel misreads UTF-8. Without the quotes, a semicolon can start a cell.
    stream.write(codecs.BOM_UTF8)
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(_grid(document.tables[0], for_csv))
    finally:
        text.detach()  # the stream is the caller's to close


def _jsonl(document: Document, stream: BinaryIO) -> None:
    table = document.tables[0]
    blank = dict.fromkeys(table.columns)
    for record in table.records:
        stream.write(json.dumps(finite({**blank, **record}), default=str).encode() + b"\n")


def _markdown(document: Document, stream: BinaryIO) -> None:
    def write(line: str) -> None:
        stream.write(f"{line}\n".encode())

    def write_cells(values: Iterable[Any]) -> None:
        write(f"| {' | '.join(for_markdown(flat(value)) for value in values)} |")

    write(f"# {for_markdown(flat(document.title))}")
    if document.problem:
        write(f"\n**This run is broken.** {for_markdown(flat(document.problem))}")
    for table in document.tables:
        columns = table.to_read or table.columns
        write(f"\n## {table.title}\n")
        write_cells(columns)
        write("|---" * len(columns) + "|")
        for record in table.records:
            write_cells(map(record.get, columns))


def _xlsx(document: Document, stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, cut = Workbook(write_only=True), 0

    def typed(sheet: Any, cell: Cell) -> Any:
        nonlocal cut
        if not isinstance(cell, str):
            return str(cell) if isinstance(cell, int) and abs(cell) >= _XLSX_EXACT else cell
        text = for_xlsx(cell)
        if len(units := text.encode("utf-16-le")) > 2 * _XLSX_TEXT:
            text = units[: 2 * (_XLSX_TEXT - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
            cut += 1
        if not text.startswith(("=", "#")):
            return text or None
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # openpyxl took it for a formula or an error code
        return made

    with ExitStack() as sheets:
        for table in document.tables:
            sheet = book.create_sheet(table.title)
            sheets.callback(_close, sheet)
            sheet.freeze_panes = "A2"
            for cells in _grid(table):
                if len(cells) > _XLSX_COLUMNS:
                    raise InputError(f"XLSX cannot hold {len(cells):,} columns. Export as JSONL.")
                sheet.append([typed(sheet, cell) for cell in cells])
        book.save(stream)
    if cut:
        current_run().warn(
            f"Cells cut at the {_XLSX_TEXT:,} characters that XLSX allows: {cut:,}. "
            "CSV and JSONL keep the whole text."
        )


def _close(sheet: Any) -> None:
    """An unfinished sheet would print a traceback when it is collected."""
    if not sheet.closed:
        sheet.close()


FORMATS = {
    "csv": Format(_csv, [".csv"], holds_one_table=True),
    "jsonl": Format(_jsonl, [".jsonl", ".ndjson"], holds_one_table=True),
    "xlsx": Format(_xlsx, [".xlsx"], most_rows=_XLSX_ROWS - 1),
    "markdown": Format(_markdown, [".md", ".markdown"], is_data=False),
}
