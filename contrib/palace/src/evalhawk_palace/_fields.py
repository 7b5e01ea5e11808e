"""Checks the shapes of a tasklist's JSON values. Each fault is a ValueError fit for users."""

import math
from collections.abc import Mapping
from typing import Any

from evalhawk_sdk.internal.records.switch import read_switch


def mapping(value: Any, key: str) -> Mapping[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise ValueError(f"'{key}' must be an object, not {value!r:.40}")
    return value


def listed(value: Any, key: str) -> list[Any]:
    if value is None:
        return []
    if not isinstance(value, list):
        raise ValueError(f"'{key}' must be a list, not {value!r:.40}")
    return value


def by_name(value: Any, key: str) -> dict[str, Mapping[str, Any]]:
    """Return a list of objects by their `name`s, which must differ."""
    entries: dict[str, Mapping[str, Any]] = {}
    for entry in listed(value, key):
        if not isinstance(entry, Mapping) or not (name := scalar(entry.get("name")).strip()):
            raise ValueError(f"each entry of '{key}' must be an object with a 'name'")
        if name in entries:
            raise ValueError(f"'{key}' has two entries named '{name}'; rename one")
        entries[name] = entry
    return entries


def scalar(value: Any) -> str:
    """Return a text, number or boolean as text, and anything else as nothing."""
    return str(value) if isinstance(value, str | int | float) else ""


def number(value: Any, key: str) -> float:
    try:
        found = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        found = math.nan
    if not abs(found) < 1e30:
        raise ValueError(f"'{key}' must be a number, not {value!r:.40}")
    return found


def switch(value: Any, key: str) -> bool:
    try:
        return value is not None and read_switch(value)
    except ValueError:
        raise ValueError(f"'{key}' must be true or false, not {value!r:.40}") from None


def sentence(text: str) -> str:
    """End a description with a stop, so that it does not run into the words after it."""
    text = text.strip()
    return text if text[-1:] in ".?!" else f"{text}."
