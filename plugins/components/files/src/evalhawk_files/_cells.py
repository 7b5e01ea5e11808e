"""Reads single cells as text or numbers."""

import json
import math
import re
from typing import Any, Literal

# What R, pandas, SQL and Excel write for "no value". Only labels and numbers are read this way.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def as_text(cell: Any) -> str:
    """Return text as it is, a whole number without its `.0`, and lists and objects as JSON."""
    if isinstance(cell, str):
        return cell
    if is_empty(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, bool | list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def quoted(cell: Any) -> str:
    """Show a cell in a message, shortened and with control characters escaped."""
    text = as_text(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def read_number(cell: Any, decimal: Literal[".", ","] | None = None) -> float | None:
    """Return the finite number in a cell, or None for an empty one; raise ValueError otherwise.

    `0,5`, `1.234,5` and `50%` are understood. `1,234` is refused unless `decimal` settles it.
    """
    text = as_text(cell).strip().replace("\N{MINUS SIGN}", "-")
    if text.casefold() in NO_VALUE:
        return None
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if decimal is None and _THOUSANDS_OR_DECIMAL.fullmatch(text):
        raise ValueError(f"the comma in {quoted(cell)} could mark decimals or thousands")
    mark = decimal or ("," if text.count(",") == 1 and text.find(",") > text.rfind(".") else ".")
    if _GROUPED[mark].fullmatch(text):
        text = text.replace("," if mark == "." else ".", "")
    text = text.replace(mark, ".")
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        raise ValueError(f"{quoted(cell)} is not a number")
    return number / scale
