"""An adapter entry as the editor's text boxes, and back."""

import copy
from collections.abc import Mapping
from typing import Any

from evalhawk_kernel import InputError

from .yaml_text import as_node, dumped, parse_yaml

_TEXTS = (
    *("enabled", "extends"),
    *("input.system", "input.template", "input.response_template", "input.max_tokens"),
    *("output.pattern", "output.response_pattern", "output.template", "output.score"),
)
MAPPING, OTHER = "output.mapping", "other"


def to_fields(entry: Any) -> dict[str, str]:
    """Whatever a box could not give back unchanged goes, as YAML, with the other keys."""
    rest = copy.deepcopy(entry) if entry else {}
    fields = dict.fromkeys((*_TEXTS, MAPPING), "")
    for name in fields:
        section, _, key = name.rpartition(".")
        holder = rest.get(section) if section and isinstance(rest, dict) else rest
        if not isinstance(holder, dict) or not (value := holder.get(key)):
            continue
        if name == MAPPING and isinstance(value, dict):
            fields[name] = dumped(as_node(value))
        elif name != MAPPING and isinstance(value, str) and _is_typable(value):
            fields[name] = value
        else:
            continue
        del holder[key]
        if section and not holder:
            del rest[section]
    return {**fields, OTHER: dumped(as_node(rest)) if rest else ""}


def _is_typable(text: str) -> bool:
    return text.replace("\n", "").replace("\t", "").isprintable()


def to_entry(fields: Mapping[str, str]) -> dict[str, Any]:
    rest = parse_yaml(fields.get(OTHER, ""), "Other keys") or {}
    if not isinstance(rest, dict):
        raise InputError("Other keys must be YAML of the form `key: value`.")
    values: dict[str, Any] = {name: fields.get(name) for name in _TEXTS}
    values[MAPPING] = parse_yaml(fields.get(MAPPING, ""), "Mapping")
    entry: dict[str, Any] = {}
    for name, value in values.items():
        if not value:
            continue
        section, _, key = name.rpartition(".")
        others = rest.get(section) or {} if section else rest
        if not isinstance(others, dict):
            raise InputError(f"Under Other keys, '{section}' must hold keys of its own.")
        if key in others:
            raise InputError(f"'{name}' is given in its box and under Other keys. Keep one.")
        (entry.setdefault(section, {}) if section else entry)[key] = value
    for key, value in rest.items():
        entry[key] = {**entry[key], **(value or {})} if key in entry else value
    return entry
