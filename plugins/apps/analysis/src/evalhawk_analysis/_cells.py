"""Reads a cell of any file format as text."""

import json
import math
from typing import Any


def text_of(cell: Any) -> str:
    """Return the cell as it would be typed, so that 7, 7.0 and "7" are one value."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, float) and (math.isnan(cell) or cell.is_integer()):
        return "" if math.isnan(cell) else str(int(cell))
    return json.dumps(cell, default=str) if isinstance(cell, bool | list | dict) else str(cell)
