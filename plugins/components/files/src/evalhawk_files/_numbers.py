"""Reads a cell as a number, however people write one."""

import math
import re
from typing import Any, Literal

from evalhawk_sdk.internal.records.cells import NO_VALUE, as_text, quoted

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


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
