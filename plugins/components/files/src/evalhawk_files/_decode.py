"""Decodes JSON text into values that are safe to store and send on."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from evalhawk_sdk import current_run

from . import _limits
from ._cells import quoted
from ._images import as_data_url

TOO_DEEP = f"values are nested more than {_limits.NESTING} deep, the limit"

_LONGEST_LITERAL = 1_000_000
_DECODER = json.JSONDecoder(parse_constant=lambda word: None, strict=False)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_at(text: str, start: int) -> tuple[Any, int]:
    """Return the value at `start` and where it ends. Raises ValueError."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    may_be_deep = end - start > 2 * _limits.NESTING and (
        text.count("{", start, end) + text.count("[", start, end) > _limits.NESTING
    )
    if may_be_deep or _ESCAPED_SURROGATE.search(text, start, end):
        value = cleaned(value)
    return value, end


def decode(text: str) -> Any:
    """Return the one value that `text` holds. Raises ValueError with a cause fit for users."""
    text = text.strip()
    try:
        value, end = decode_at(text, 0)
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON ({error.msg.removesuffix(' at').lower()})") from None
    if end != len(text):
        raise ValueError("not valid JSON (text follows the value)")
    return value


def decode_cell(text: str) -> Any:
    """Decode JSON, or the Python spelling in which pandas writes lists and dicts to CSV."""
    try:
        return decode(text)
    except ValueError as not_json:
        cause = f"{quoted(text)} is {not_json}" if str(not_json) != TOO_DEEP else TOO_DEEP
    if len(text) <= _LONGEST_LITERAL:
        with (
            suppress(
                ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError
            ),
            warnings.catch_warnings(action="ignore"),
        ):
            return cleaned(ast.literal_eval(text.strip()))
    raise ValueError(cause)


def cleaned(value: Any, depth: int = 0) -> Any:
    """Return plain JSON values, with each half of a split emoji replaced, as UTF-8 has none."""
    if isinstance(value, str):
        if value.isascii() or not _SURROGATE.search(value):
            return value
        current_run().warn("Text holds half of a surrogate pair, which is read as U+FFFD.")
        return _SURROGATE.sub("\ufffd", value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if value == value else None
    if depth >= _limits.NESTING:
        raise ValueError(TOO_DEEP)
    if hasattr(value, "items"):
        return {cleaned(str(key)): cleaned(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [cleaned(item, depth + 1) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return cleaned(value.tolist(), depth + 1)
    if isinstance(value, bytes):
        return as_data_url(value) or value.decode(errors="replace")
    return None if type(value).__name__ in ("NAType", "NaTType") else cleaned(str(value))
