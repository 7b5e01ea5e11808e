"""Writes and parses JSON quickly, and with `json` where the quick libraries refuse.

Stored keys are hashes of what orjson writes. msgspec parses, since orjson rounds long integers.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import orjson


def dump_json(value: Any, default: Callable[[Any], Any] = dict, options: int = 0) -> bytes:
    """Return UTF-8 JSON. `default` converts what has no JSON form; `options` are orjson's."""
    try:
        return orjson.dumps(value, default=default, option=options)
    except TypeError:  # lone surrogates, huge integers and keys that are not text
        sort = bool(options & orjson.OPT_SORT_KEYS)
        return json.dumps(_text_keys(value, sort), default=default).encode()


def parse_json(text: str | bytes) -> Any:
    """Return the value, or raise `ValueError`."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError):  # lone surrogates, NaN and Infinity
        return json.loads(text)


def _text_keys(value: Any, sort: bool) -> Any:
    if isinstance(value, Mapping):
        pairs = {str(key): _text_keys(item, sort) for key, item in value.items()}
        return dict(sorted(pairs.items())) if sort else pairs
    if isinstance(value, list | tuple):
        return [_text_keys(item, sort) for item in value]
    return value
