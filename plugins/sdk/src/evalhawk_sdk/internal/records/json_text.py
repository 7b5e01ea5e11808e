"""Writes and parses JSON: with orjson for speed, and with `json` for what orjson refuses."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import orjson

# Digits become zeros, points stay and all else is blank, so that long fractions do not match.
_NUMBER_SHAPES = b" " * ord(".") + b". " + b"0" * 10 + b" " * (255 - ord("9"))
_LONG_INTEGER = b" " + b"0" * 19  # orjson rounds an integer past 64 bits


def dump_json(value: Any, default: Callable[[Any], Any] = dict, options: int = 0) -> bytes:
    """Return UTF-8 JSON. `default` converts what has no JSON form; `options` are orjson's."""
    try:
        return orjson.dumps(value, default=default, option=options)
    except TypeError:  # lone surrogates, huge integers and keys that are not text
        sort = bool(options & orjson.OPT_SORT_KEYS)
        return json.dumps(_text_keys(value, sort), default=default).encode()


def parse_json(text: str | bytes) -> Any:
    """Return the value, or raise `ValueError`."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if _LONG_INTEGER in b" " + data.translate(_NUMBER_SHAPES):
        return json.loads(text)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # lone surrogates, NaN and Infinity
        return json.loads(text)


def _text_keys(value: Any, sort: bool) -> Any:
    if isinstance(value, Mapping):
        pairs = {str(key): _text_keys(item, sort) for key, item in value.items()}
        return dict(sorted(pairs.items())) if sort else pairs
    if isinstance(value, list | tuple):
        return [_text_keys(item, sort) for item in value]
    return value
