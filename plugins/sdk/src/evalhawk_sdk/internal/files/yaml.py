"""Reads a YAML file as plain data, within limits."""

import os
import re
from collections.abc import Iterator
from typing import Any

import attrs
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from evalhawk_kernel import InputError

from .text import open_text

_MAX_CHARACTERS = 4_000_000
_MAX_DEPTH = 64
# These two count an alias as a copy of what it names.
_MAX_VALUES = 200_000
_MAX_EXPANDED_CHARACTERS = 32_000_000

_ODD_SPACE = re.compile(r"(?:^ *-?|:)([\xa0\u2000-\u200a\u202f\u3000])", re.MULTILINE)
_UNSPACED_PAIR = re.compile(r"([A-Za-z_][\w-]*):\S")
_CORE = "tag:yaml.org,2002:"
_TYPES = {"str": str, "int": int, "float": float, "bool": bool, "null": type(None)}
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")
_INTEGER = re.compile(r"[-+]?[0-9]{1,500}")
_BASED = re.compile(r"0o[0-7]{1,500}|0x[0-9a-fA-F]{1,500}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


def read_yaml(path: str | os.PathLike[str], *, as_text: bool = False) -> Any:
    """Return a YAML 1.2 file as dicts, lists and scalars, or None when it is empty.

    With `as_text`, every key and value but a null stays the text that was typed.
    """
    name = os.fspath(path)
    with open_text(path) as stream:
        text = stream.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{name} is over the limit of {_MAX_CHARACTERS:,} characters. Split it.")
    try:
        return _Builder(name, YAML(typ="safe", pure=True).parse(text), as_text).document()
    except MarkedYAMLError as error:
        raise InputError(_syntax_message(name, text, error)) from error
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(
            f"{name}, line {line}: YAML allows no control character. Remove it."
        ) from error
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        # ruamel.yaml raises the last three for bad directives and escapes.
        raise InputError(f"{name} is not valid YAML: {error}. Mend it.") from error


def _syntax_message(name: str, text: str, error: MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    problem, remedy = error.problem, "Check the indentation, and quote text that holds : # { or *."
    if text[mark.index : mark.index + 1] == "\t":
        problem, remedy = "found a tab", "Indent with spaces."
    elif text.startswith("```", mark.index):
        problem, remedy = "found a Markdown fence", "Remove the lines with ```."
    elif odd := _ODD_SPACE.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        remedy = f"Line {line} has a no-break or wide space (U+{ord(odd[1]):04X}). Retype it."
    elif error.context and error.context_mark:
        problem = f"{problem} {error.context} that begins on line {error.context_mark.line + 1}"
    return f"{name}, line {mark.line + 1}: {problem}. {remedy}"


def _typed(text: str) -> Any:
    """Read an unquoted scalar by YAML 1.2's core schema, in which `no` and dates are text."""
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    if _BASED.fullmatch(text):
        return int(text, 0)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return float(text) if _FLOAT.fullmatch(text) else text


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


@attrs.frozen
class _Anchor:
    value: Any
    values: int
    characters: int
    height: int


class _Builder:
    """Builds data from parser events, so that a limit stops the parser where it is passed."""

    def __init__(self, name: str, stream: Iterator[Any], as_text: bool) -> None:
        self._name, self._events, self._as_text = name, stream, as_text
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Any:
        data = None
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                following = self._node(next(self._events), 0)
                if data is not None and following is not None:
                    raise self._error(event, "a second document begins. Remove the `---`.")
                data = data if following is None else following
        return data

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self._name}, line {event.start_mark.line + 1}: {message}")

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > _MAX_DEPTH:
            raise self._error(event, f"nesting passes the limit of {_MAX_DEPTH}. Flatten it.")
        if self._values > _MAX_VALUES or self._characters > _MAX_EXPANDED_CHARACTERS:
            raise self._error(
                event,
                f"with its aliases expanded, the file passes the limit of {_MAX_VALUES:,} values "
                f"or {_MAX_EXPANDED_CHARACTERS:,} characters. Make it smaller.",
            )

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, depth)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._anchors.pop(event.anchor, None)
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            self._tag(event, "seq")
            value = [self._node(child, depth + 1) for child in self._children()]
        else:
            self._tag(event, "map")
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(
                value, self._values - values, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        if (anchor := self._anchors.get(event.anchor)) is None:
            raise self._error(
                event,
                f"the alias *{event.anchor} is undefined, or lies inside what it names. "
                "Define it earlier, or put quotes round text that begins with *.",
            )
        self._count(event, anchor.values, anchor.characters, depth + anchor.height)
        return _copy(anchor.value)

    def _tag(self, event: Any, *allowed: str) -> str | None:
        if event.tag is None:
            return None
        if (tag := str(event.tag).removeprefix(_CORE)) not in allowed:
            raise self._error(
                event,
                f"the tag {str(event.tag).replace(_CORE, '!!')} is not supported. "
                "Remove it, or put quotes round text that begins with !.",
            )
        return tag

    def _scalar(self, event: Any) -> Any:
        tag, text = self._tag(event, *_TYPES), event.value
        if event.style == '"':  # JSON escapes an emoji as two halves
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if tag == "str" or (tag is None and event.style):
            return text
        if self._as_text:
            return None if text in _NULLS else text
        value = _typed(text)
        if tag == "float" and type(value) is int:
            return float(value)
        if tag and type(value) is not _TYPES[tag]:
            raise self._error(event, f"{text[:80]!r} is not a valid !!{tag}. Remove the tag.")
        return value

    def _mapping(self, depth: int) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        lines: dict[Any, int] = {}
        for event in self._children():
            key = self._node(event, depth)
            if isinstance(key, dict | list):
                raise self._error(event, "a key must be text. Quote text that begins with { or [.")
            if key in lines:
                raise self._error(
                    event, f"duplicate key {key!r}, first given on line {lines[key]}. Remove one."
                )
            lines[key] = event.start_mark.line + 1
            following = next(self._events)
            self._check_spacing(event, following)
            value = self._node(following, depth)
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(event, "<< merges only mappings. Give it an alias of one.")
                merged |= {name: item for name, item in source.items() if name not in merged}
        return merged | own

    def _check_spacing(self, key: Any, value: Any) -> None:
        """YAML takes `{api_key:abc}` for one key, which later messages would print whole."""
        if isinstance(key, events.ScalarEvent) and isinstance(value, events.ScalarEvent):
            has_no_colon = not value.value and value.start_mark.index == key.end_mark.index
            if has_no_colon and not key.style and (pair := _UNSPACED_PAIR.match(key.value)):
                raise self._error(key, f"put a space after the colon that follows {pair[1]!r}.")
