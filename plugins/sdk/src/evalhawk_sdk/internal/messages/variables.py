"""Expands `${NAME}` from the environment. `$${NAME}` gives the literal text `${NAME}`."""

import os
import re
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_kernel import InputError

from .secrets import VARIABLE, holds_secrets, redact, register_variable


class Filled(str):
    """A setting with its variables filled in, which remembers how it was written."""

    __slots__ = ("written",)
    written: str

    def __reduce__(self) -> tuple[Any, ...]:
        return filled_from, (str(self), self.written)


def filled_from(text: str, written: str) -> Filled:
    """Return `text`, which is to be shown and stored as `written`."""
    filled = Filled(text)
    filled.written = written
    return filled


def variables_in(settings: Any) -> set[str]:
    """Return the names of the variables that were filled into JSON-like data."""
    found = (each for written in filled_texts(settings) for each in VARIABLE.findall(written))
    return {name for is_escaped, name in found if not is_escaped}


def filled_texts(settings: Any) -> dict[str, str]:
    """Return the texts in JSON-like data that were filled in, by how they were written."""
    if isinstance(settings, Mapping | list | tuple):
        items = settings.values() if isinstance(settings, Mapping) else settings
        return {written: text for item in items for written, text in filled_texts(item).items()}
    return {settings.written: str(settings)} if isinstance(settings, Filled) else {}


def as_written(settings: Any) -> Any:
    """Return a copy of JSON-like data with each `${NAME}` back in its place."""
    if isinstance(settings, Mapping):
        return {name: as_written(item) for name, item in settings.items()}
    if isinstance(settings, list | tuple):
        return [as_written(item) for item in settings]
    return settings.written if isinstance(settings, Filled) else settings


@attrs.frozen(kw_only=True)
class Expansion:
    text: str = attrs.field(repr=False)
    values: tuple[str, ...] = attrs.field(repr=False)
    unset: tuple[str, ...]  # names, which stay in the text as they were written


def expand(text: str, *, as_keys: bool = False) -> Expansion:
    """Expand one text. With `as_keys`, values are trimmed, and a blank one counts as unset."""
    values: list[str] = []
    unset: list[str] = []

    def substitute(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        value = os.environ.get(found[2])
        if as_keys:
            value = (value or "").strip() or None
        if value is None:
            unset.append(found[2])
            return found[0]
        values.append(value)
        return value

    expanded = VARIABLE.sub(substitute, text)
    return Expansion(text=expanded, values=tuple(values), unset=tuple(unset))


def expand_settings(settings: Any, origin: object, key: str = "") -> Any:
    """Return an expanded copy of JSON-like data, and register the secrets that went into it.

    The data that is passed in stays as written. `origin` names it if a variable is not set.
    """
    if isinstance(settings, dict):
        return {
            name: expand_settings(item, origin, f"{key}.{name}".lstrip("."))
            for name, item in settings.items()
        }
    if isinstance(settings, list):
        return [expand_settings(item, origin, key) for item in settings]
    if not isinstance(settings, str):
        return settings
    expansion = expand(settings)
    if expansion.unset:
        name = expansion.unset[0]
        raise InputError(f"{origin}: '{key}' uses ${{{name}}}, which is not set. Export it.")
    is_secret = "headers." in key or holds_secrets(key.rpartition(".")[2], settings)
    in_query = settings.partition("?")[2] if "://" in expansion.text else ""
    for found in VARIABLE.finditer(settings):
        if not found[1]:
            value = os.environ[found[2]]
            is_known = is_secret or found[0] in in_query or redact(value) != value
            register_variable(found[2], value, is_secret=is_known)
    return filled_from(expansion.text, settings) if expansion.text != settings else settings
