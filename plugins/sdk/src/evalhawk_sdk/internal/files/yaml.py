"""Reads YAML 1.2 as plain data, within limits."""

import os
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.resolver import VersionedResolver

from evalhawk_kernel import InputError

from ..records.spelling import spelt
from .text import open_text

_MAX_CHARACTERS = 4_000_000
_MAX_DEPTH = 64
# These two count an alias as a copy of what it names.
_MAX_VALUES = 200_000
_MAX_EXPANDED_CHARACTERS = 32_000_000

_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("str", "timestamp", "value", "merge")  # dates, `=` and a `<<` that is no key
_TAGS = (*_TEXT_TAGS, "null", "bool", "int", "float", "seq", "map")
_ODD_SPACE = re.compile(r"(?:^ *-?|:)([\xa0\u2000-\u200a\u202f\u3000])", re.MULTILINE)
_UNSPACED_PAIR = re.compile(r"([A-Za-z_][\w-]*):\S")
_WINDOWS_PATH = re.compile(
    r'"(([A-Za-z]:|\.\.?)\\.*|[\w.\\-]+\.(csv|tsv|jsonl?|xlsx|parquet|py|txt))"'
)
_BACKSLASHES = "For a Windows path or a pattern, use single quotes, or forward slashes in a path."
_NESTING = f"nesting passes the limit of {_MAX_DEPTH}. Flatten it."


class _Refused(MarkedYAMLError):
    """Its problem is a whole message, with the remedy."""

    def __init__(self, place: Any, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=place.start_mark)


def read_yaml(
    path: str | os.PathLike[str],
    *,
    as_text: bool = False,
    keep_spelling: bool = False,
    encoding: str | None = None,
    option: str | None = None,
) -> Any:
    """Return a YAML 1.2 file as dicts, lists and scalars, or None when it is empty.

    With `as_text`, every key and value but a null stays the text that was typed. With
    `keep_spelling`, `str()` of a number or a boolean gives the text that was typed, and an escape
    that was probably meant as a backslash is refused.
    `encoding` and `option` are as for `open_text`.
    """
    with open_text(path, encoding=encoding, option=option) as stream:
        text = stream.read(_MAX_CHARACTERS + 1)
    return parse_yaml(text, os.fspath(path), as_text=as_text, keep_spelling=keep_spelling)


def parse_yaml(text: str, name: str, *, as_text: bool = False, keep_spelling: bool = False) -> Any:
    """Do as `read_yaml` does for a text, which messages call `name`."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{name} is over the limit of {_MAX_CHARACTERS:,} characters. Split it.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver, yaml.Composer, yaml.Constructor = _Resolver, _Composer, _Constructor
    yaml.composer.warn_double_anchors = False
    yaml.constructor.as_text, yaml.constructor.keep_spelling = as_text, keep_spelling
    try:
        documents = [node for node in yaml.compose_all(text) if node.tag != f"{_CORE}null"]
        if len(documents) > 1:
            raise _Refused(documents[1], "a second document begins. Remove the `---` above.")
        return _unshared(yaml.constructor.construct_document(documents[0])) if documents else None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise InputError(f"{name}, line {mark.line + 1}: {_explain(error, text)}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(
            f"{name}, line {line}: YAML allows no control character. Remove it."
        ) from error
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        # ruamel.yaml raises the last three for bad directives and escapes.
        raise InputError(f"{name} is not valid YAML: {error}. Mend it.") from error


def _explain(error: MarkedYAMLError, text: str) -> str:
    problem, index = error.problem, (error.problem_mark or error.context_mark).index
    if isinstance(error, _Refused):
        return problem
    if "escape" in problem:
        return f"a backslash in double quotes begins an escape. {_BACKSLASHES}"
    if "for merging" in problem:
        return "<< merges only mappings. Give it an alias of one."
    if "undefined alias" in problem:
        return f"{problem}. Define it earlier, or put quotes round text that begins with *."
    if text.startswith("\t", index):
        return "found a tab. Indent with spaces."
    if text.startswith("```", index):
        return "found a Markdown fence. Remove the lines with ```."
    if odd := _ODD_SPACE.search(text):
        line, code = text.count("\n", 0, odd.start()) + 1, ord(odd[1])
        return f"{problem}. Line {line} has a no-break or wide space (U+{code:04X}). Retype it."
    if error.context and error.context_mark:
        problem = f"{problem} {error.context} that begins on line {error.context_mark.line + 1}"
    return f"{problem}. Check the indentation, and quote text that holds : # {{ or *."


def _unshared(value: Any) -> Any:
    """Copy what aliases share, so that a change in one place shows in no other."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


class _Resolver(VersionedResolver):
    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 2  # even under `%YAML 1.1`, in which `no` would be false and 010 eight


class _Composer(Composer):
    """Checks each node as it is parsed, so that a limit stops the parser where it is passed."""

    values = characters = nesting = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        if self.nesting > _MAX_DEPTH:
            raise _Refused(event, _NESTING)
        self.nesting += 1
        node = super().compose_node(parent, index)
        self.nesting -= 1
        is_alias = node.start_mark is not event.start_mark
        if is_alias and node.end_mark is None:
            raise _Refused(event, f"the alias *{event.anchor} lies inside what it names. Move it.")
        self._count(event, node, self.nesting, is_alias)
        if (tag := getattr(event, "tag", None)) and tag.removeprefix(_CORE) not in _TAGS:
            raise _Refused(
                event,
                f"the tag {tag.replace(_CORE, '!!')} is not supported. "
                "Remove it, or put quotes round text that begins with !.",
            )
        if isinstance(node, MappingNode):
            _check_keys(node)
        return node

    def _count(self, event: Any, node: Any, depth: int, with_children: bool) -> None:
        self.values += 1
        if isinstance(node, ScalarNode):
            self.characters += len(node.value)
        elif with_children:
            for item in node.value:
                for child in item if isinstance(item, tuple) else [item]:
                    self._count(event, child, depth + 1, with_children)
        if depth > _MAX_DEPTH:
            raise _Refused(event, _NESTING)
        if self.values > _MAX_VALUES or self.characters > _MAX_EXPANDED_CHARACTERS:
            raise _Refused(
                event,
                f"with its aliases expanded, the file passes the limit of {_MAX_VALUES:,} values "
                f"or {_MAX_EXPANDED_CHARACTERS:,} characters. Make it smaller.",
            )


def _check_keys(mapping: MappingNode) -> None:
    """ruamel's message for a duplicate shows the values, and it misses one beside a `<<`."""
    lines: dict[tuple[str, str], int] = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _Refused(key, "a key must be text. Quote text that begins with { or [.")
        if first := lines.get((key.tag, key.value)):
            raise _Refused(
                key, f"duplicate key {key.value!r}, first given on line {first}. Remove one."
            )
        lines[key.tag, key.value] = key.start_mark.line + 1
        # YAML takes `{api_key:abc}` for one key, which later messages would print whole.
        has_no_colon = value.value == "" and value.start_mark.index == key.end_mark.index
        if has_no_colon and not key.style and (pair := _UNSPACED_PAIR.match(key.value)):
            raise _Refused(key, f"put a space after the colon that follows {pair[1]!r}.")


def _check_escapes(node: ScalarNode) -> None:
    """Refuse a pattern or a path whose backslashes became control characters."""
    typed = node.start_mark.buffer[node.start_mark.pointer : node.end_mark.pointer]
    is_path = _WINDOWS_PATH.fullmatch(typed)
    for letter in re.findall(r"\\(.)", typed):
        if letter in "0abefvLNP" or (is_path and letter in "nrt_"):
            raise _Refused(
                node,
                f"in double quotes, \\{letter} is a special character. {_BACKSLASHES} "
                "For the character itself, write its code, as in \\x08.",
            )


class _Constructor(SafeConstructor):
    as_text = keep_spelling = False

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        tag, text = str(node.tag).removeprefix(_CORE), node.value
        if not isinstance(node, ScalarNode) or tag in ("null", "seq", "map"):
            return super().construct_object(node, deep)
        if node.style == '"':
            if self.keep_spelling:
                _check_escapes(node)
            # JSON escapes an emoji as two halves.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        # ruamel also takes 2024_01 and 0b1 for numbers, which YAML 1.2 does not.
        if self.as_text or tag in _TEXT_TAGS or "_" in text or re.match("[-+]?0b|[-+]0[ox]", text):
            return text
        try:
            value = self.yaml_constructors[node.tag](self, node)
        except (ValueError, LookupError):
            raise _Refused(node, f"{text[:80]!r} is not a valid !!{tag}. Mend it.") from None
        return spelt(value, text) if self.keep_spelling else value

    def check_mapping_key(
        self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any
    ) -> bool:
        if key in mapping:  # spelt differently, such as 1 and 01
            raise _Refused(key_node, f"duplicate key {key_node.value!r}. Remove or quote one.")
        return True
