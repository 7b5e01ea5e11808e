"""Turns values into cells that no program will run or take for markup."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from evalhawk_sdk import inert
from evalhawk_sdk.internal.records.cells import FORMULA_START

from .._direction import RIGHT_TO_LEFT

Cell = str | int | float | bool | None

_FORMULA = re.compile(FORMULA_START)
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_NOT_XML = re.compile("[\ufffe\uffff]")
_EXCEL_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_RIGHT_TO_LEFT = re.compile(f"[{RIGHT_TO_LEFT}]")


def finite(value: Any) -> Any:
    """Return the value with None for every NaN and infinity, which JSON lacks."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return [finite(item) for item in value] if isinstance(value, list | tuple) else value


def flat(value: Any) -> Cell:
    if isinstance(value, str):
        return inert(value)
    if value is None or isinstance(value, (int, float)):
        return finite(value)
    if not isinstance(value, (tuple, list, Mapping)):
        return inert(str(value))
    if not value and value != []:  # [] may mean "no call is right"
        return None
    return inert(json.dumps(finite(value), ensure_ascii=False, default=str))


def for_csv(value: Any) -> Cell:
    """It runs for every cell, so the commonest values leave first."""
    kind = type(value)
    if kind is str and value[:1].isalnum() and value.isprintable():
        return value
    if kind is bool:
        return "true" if value else "false"
    if value is None or kind is int or (kind is float and math.isfinite(value)):
        return value
    cell = flat(value)
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def for_xlsx(text: str) -> str:
    """Excel reads `_x0041_` as `A`, unless its first underscore is escaped in the same way."""
    text = _NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return _EXCEL_ESCAPE.sub("_x005F_", text)


def for_markdown(cell: Cell) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if not isinstance(cell, str):
        return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
    text = _MARKDOWN.sub(r"\\\g<0>", cell).translate(_ENTITIES).replace("\n", "<br>")
    return f"&#x2068;{text}&#x2069;" if _RIGHT_TO_LEFT.search(text) else text
