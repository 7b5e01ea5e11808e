"""Expands `${NAME}` from the environment. `$${NAME}` gives the literal text `${NAME}`."""

import os
import re
from typing import Any

import attrs

from evalhawk_kernel import InputError

from .secrets import holds_secrets, redact, register_secret

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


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

    expanded = _VARIABLE.sub(substitute, text)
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
    in_query = expand(settings.partition("?")[2]).values if "://" in settings else ()
    for value in expansion.values:
        if is_secret or value in in_query or redact(value) != value:
            register_secret(value)
    return expansion.text
