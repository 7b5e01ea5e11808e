"""Writes rows to a file for labellers, which shows no verdict."""

import csv
import json
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import attrs

from evalhawk import Row, Sheet
from evalhawk_kernel import Case, InputError
from evalhawk_sdk.internal.records.cells import FORMULA_START
from evalhawk_sdk.internal.records.codec import case_fields

KEY_COLUMN, DRAW_COLUMN = "evalhawk_key", "evalhawk_draw"
_QUESTION_COLUMN = "evalhawk_question"
KEY_PREFIX = "k"  # or a spreadsheet would read some hashes as numbers
_HIDDEN = ("repeat", "references")
_FORMULA = re.compile(rf"\r|{FORMULA_START}")


def shown_cells(sheet: Sheet, row: Row) -> dict[str, Any]:
    """Return what a labeller reads of a row, which includes no verdict."""
    case = row.example.case
    shown = {**dict.fromkeys(attrs.fields_dict(Case)), **case_fields(case)}
    if references := shown["references"]:
        shown["reference"] = references if len(references) > 1 else case.reference
    shown["attachments"] = [each.text or each.uri for each in case.attachments] or None
    metadata = dict(case.metadata)
    question = metadata.pop(sheet.question_column, None)
    shown["metadata"] = metadata or None
    return {
        "id": row.example.id,
        **{name: cell for name, cell in shown.items() if name not in _HIDDEN},
        _QUESTION_COLUMN: question,
    }


def _without_empty_columns(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    used = {name for row in rows for name, cell in row.items() if cell is not None}
    return [{name: cell for name, cell in row.items() if name in used} for row in rows]


def write_rows(table: Sequence[dict[str, Any]], path: Path) -> None:
    """Write a new .csv or .jsonl file."""
    rows = _without_empty_columns(table)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise InputError(f"Cannot write {path}. Give a name that ends in .csv or .jsonl.")
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"  # Excel needs the mark
    try:
        with path.open("x", encoding=encoding, errors="replace", newline="") as stream:
            if suffix == ".jsonl":
                stream.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            else:
                cells = ([_spreadsheet_text(cell) for cell in row.values()] for row in rows)
                csv.writer(stream).writerows(chain([list(rows[0])], cells))
    except FileExistsError as error:
        raise InputError(f"{path} exists, and may hold labels. Give another name.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error


def _spreadsheet_text(cell: Any) -> str:
    """Keep a spreadsheet from running a model's output as a formula."""
    text = (cell or "") if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) else text
