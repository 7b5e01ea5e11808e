"""ruamel's round trip, set so that every scalar is text and stays as it was typed."""

import io
import re
import textwrap
from itertools import pairwise
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString
from ruamel.yaml.tokens import ScalarToken

from evalhawk_sdk.internal.files import yaml

_NULLS = ("~", "null", "Null", "NULL")
_OPENS_BLOCK = re.compile(r":(?: +&\S+)?(?: +#.*)? *$")


class _TextResolver(VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_special = kind is not ScalarNode or value in ("", "<<")
        return super().resolve(kind, value, implicit) if is_special else self.DEFAULT_SCALAR_TAG


def parse_yaml(text: str, name: str) -> Any:
    """Read text exactly as a run would read it from an adapter file."""
    return yaml.parse_yaml(text, name, as_text=True)


class Indents(NamedTuple):
    mapping: int = 2
    dash: int = 2  # of a list's items, from their key


def indents_of(text: str) -> Indents:
    """Return how far the text indents its first nested mapping and its first list."""
    lines = re.findall(r"(?m)^( *)([^\s#])(.*)", text)
    steps: dict[bool, int] = {}
    for (outer, dash, rest), (inner, first, _) in pairwise(lines):
        step, is_item = len(inner) - len(outer), first == "-"
        if dash != "-" and _OPENS_BLOCK.search(rest) and step >= (0 if is_item else 1):
            steps.setdefault(is_item, min(step, 8))
    mapping = steps.get(False, 2)
    return Indents(mapping, steps.get(True, mapping))


def round_trip(indents: Indents | None = None) -> YAML:
    mapping, dash = indents or Indents()
    trip = YAML()
    trip.Resolver = _TextResolver
    trip.preserve_quotes = True
    trip.width = 2**20  # folding would move the user's lines
    trip.indent(mapping=mapping, sequence=dash + 2, offset=dash)
    return trip


def dumped(value: Any, indents: Indents | None = None) -> str:
    stream = io.StringIO()
    round_trip(indents).dump(value, stream)
    return stream.getvalue()


def dumped_part(node: Any, depth: int, indents: Indents) -> str:
    """Return the text of a node from `depth` levels down. Its comments remember their columns."""
    node.fa.set_block_style()
    for _ in range(depth):
        node = CommentedMap(_=node)
    body = re.sub(r"\A(?: *_:\n)+ *?(?:_:(?= *#) *)?", "", dumped(node, indents))
    return re.sub(rf"(?m)^ {{1,{depth * indents.mapping}}}", "", body).rstrip("\n") + "\n"


def loaded_part(text: str, depth: int, indents: Indents) -> Any:
    return round_trip().load(textwrap.indent(text, " " * depth * indents.mapping))


def comments_in(text: str) -> list[str]:
    scalars = [each for each in round_trip().scan(text) if isinstance(each, ScalarToken)]
    spans = [range(each.start_mark.index, each.end_mark.index) for each in scalars]
    comments, end = [], 0
    for mark in re.finditer(r"(?<!\S)(?=(#.*))", text):
        if mark.start() >= end and not any(mark.start() in span for span in spans):
            comments.append(mark[1].rstrip())
            end = mark.end(1)
    return comments


def as_node(value: Any) -> Any:
    """Return an entry, in which every scalar is text, as a person would type it."""
    if isinstance(value, dict):
        return CommentedMap((as_node(key), as_node(item)) for key, item in value.items())
    if isinstance(value, list):
        return [as_node(item) for item in value]
    if value is None or (value.isprintable() and value not in _NULLS):
        return value
    is_block = "\n" in value and value.replace("\n", "").isprintable()
    if is_block and not (value[0].isspace() or value.endswith("\n\n")):
        return LiteralScalarString(value)
    return DoubleQuotedScalarString(value)
