"""Reads single cells as text."""

import json
import math
from typing import Any

# What R, pandas, SQL and Excel write for "no value". Only labels and numbers are read this way.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
# Some spreadsheets skip leading space, and read the full-width signs as the plain ones.
FORMULA_START = r"[\t\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"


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
