"""Decodes JSON text, and turns Python objects into the same plain values."""

import dataclasses
import json
import re
from typing import Any

import attrs

from ..calling.context import current_run
from .cells import quoted
from .images import as_data_url
from .literals import ShortenedError, read_literal

_NESTING = 100
_TOO_DEEP = f"values are nested more than {_NESTING} deep, the limit"

_LONGEST_LITERAL = 1_000_000
_DECODER = json.JSONDecoder(parse_constant=lambda word: None, strict=False)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_at(text: str, start: int) -> tuple[Any, int]:
    """Return the value at `start` and where it ends. Raises ValueError."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    may_be_deep = end - start > 2 * _NESTING and (
        text.count("{", start, end) + text.count("[", start, end) > _NESTING
    )
    if may_be_deep or _ESCAPED_SURROGATE.search(text, start, end):
        value = cleaned(value)
    return value, end


def json_fault(error: ValueError) -> str:
    """Return why JSON did not decode, without the position."""
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").lower()
    return str(error)


def decode_cell(text: str) -> Any:
    """Decode JSON, or lists and dicts as pandas and NumPy write them to CSV."""
    text = text.strip()
    try:
        value, end = decode_at(text, 0)
        if end == len(text):
            return value
        cause = "text follows the value"
    except ValueError as error:
        cause = json_fault(error)
    if len(text) <= _LONGEST_LITERAL:
        try:
            return cleaned(read_literal(text))
        except ShortenedError:
            raise
        except ValueError:
            pass
    raise ValueError(f"{quoted(text)} is not valid JSON ({cause})")


def cleaned(value: Any, depth: int = 0) -> Any:
    """Return plain JSON values. A lone surrogate is replaced, since UTF-8 cannot hold one."""
    if value is None or type(value) in (int, bool):
        return value
    if isinstance(value, str):
        if type(value) is not str:  # an enum's member or NumPy's string
            value = str.__str__(value)
        if value.isascii() or not _SURROGATE.search(value):
            return value
        current_run().warn("Text holds half of a surrogate pair, which is read as U+FFFD.")
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if value == value else None
    if depth >= _NESTING:
        raise ValueError(_TOO_DEEP)
    if hasattr(value, "items"):
        return {  # most keys and cells are ASCII text, which needs no call
            key if type(key) is str and key.isascii() else cleaned(str(key)): (
                item if type(item) is str and item.isascii() else cleaned(item, depth + 1)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [cleaned(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return cleaned(sorted(value, key=str), depth)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return cleaned(value.tolist(), depth + 1)
    if attrs.has(type(value)):  # an Attachment
        return cleaned(attrs.asdict(value), depth + 1)
    if hasattr(value, "model_dump"):  # a chat client's message
        return cleaned(value.model_dump(), depth + 1)
    if dataclasses.is_dataclass(value):
        return cleaned(
            {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, depth + 1
        )
    if isinstance(value, bytes):
        return as_data_url(value) or value.decode(errors="replace")
    return None if type(value).__name__ in ("NAType", "NaTType") else cleaned(str(value))
