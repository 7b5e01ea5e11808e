"""Writes entries as YAML that reads back as the same text."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString


def round_trip(indent: int = 2) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 2**20  # folding would move the user's lines
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    return yaml


def dumped(value: Any, indent: int = 2) -> str:
    stream = io.StringIO()
    round_trip(indent).dump(value, stream)
    return stream.getvalue()


def as_node(value: Any) -> Any:
    """Return an entry, in which every scalar is text, as a person would type it."""
    if isinstance(value, dict):
        return CommentedMap((key, as_node(item)) for key, item in value.items())
    if isinstance(value, list):
        return [as_node(item) for item in value]
    if value in ("true", "false"):
        return value == "true"
    if value is None:
        return None
    if re.fullmatch(r"0|[1-9][0-9]{0,8}", value):
        return int(value)
    if value.isprintable():
        return value
    is_plain_block = value.replace("\n", "").isprintable() and not (
        value[0].isspace() or value.endswith("\n\n")
    )
    return LiteralScalarString(value) if is_plain_block else DoubleQuotedScalarString(value)
