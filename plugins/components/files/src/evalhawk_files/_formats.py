"""Tells a file's format, by its first bytes and then its extension, and opens it as a table."""

import os
import re
from contextlib import suppress
from pathlib import Path

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.rows.table import Table

from ._delimited import read_delimited
from ._json import read_json_table
from .internal.text_file import DATA_OPTION, TextFile

_PEEK = 100_000
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')


def read_table(
    path: str | os.PathLike[str],
    *,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    encoding_option: str = DATA_OPTION,
    separator: str | None = None,
    quotes: bool | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    key: str | None = None,
    keep_empty_rows: bool = False,
) -> Table:
    """Open a CSV, TSV, JSONL, JSON, XLSX or Parquet file, or raise InputError.

    The cells of CSV, TSV and XLSX are text as typed. The others keep their JSON types, and their
    rows may lack some columns. A row of empty cells is a spacer, unless `keep_empty_rows`.
    A file that does not decode is refused with a message that names `encoding_option`.
    """
    file = Path(path)
    magic = _first_bytes(file)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if magic.startswith(b"PK\x03\x04"):
        from ._xlsx import read_xlsx  # openpyxl takes 0.1 s to import

        table = read_xlsx(file, sheet=sheet, header_line=header_line, keep_empty=keep_empty_rows)
    elif magic.startswith(b"PAR1\x15") or (magic and suffix == ".parquet"):
        from ._parquet import read_parquet

        table = read_parquet(file)
        table.holds_lists = True
    elif magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file} is an old or encrypted Excel file. Save it as XLSX or CSV.")
    else:
        text = TextFile(file, encoding, encoding_option)
        with text.open() as stream:
            top = stream.read(_PEEK)
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(top):
            table = read_json_table(text, key=key)
        else:
            usual = "\t" if suffix in (".tsv", ".tab") else ","
            table = read_delimited(
                text,
                usual=usual,
                separator=separator,
                quotes=quotes,
                header_line=header_line,
                keep_empty=keep_empty_rows,
            )
        if encoding:
            table.details["encoding"] = encoding
    table.folder, table.skip_bad_rows = file.parent, skip_bad_rows
    return table


def _first_bytes(file: Path) -> bytes:
    """Return nothing for a path that cannot be read, which opening it as text then explains."""
    with suppress(OSError, ValueError):
        if file.exists() and not (file.is_file() or file.is_dir()):
            raise InputError(f"{file} is a pipe or a device. Save its rows to a file first.")
        with file.open("rb") as stream:
            return stream.read(8)
    return b""
