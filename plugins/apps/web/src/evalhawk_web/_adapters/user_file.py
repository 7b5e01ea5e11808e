"""Changes one entry of the user's adapter file, and leaves every other line as it was typed."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.codec import digest

from .._responses import ConflictError
from .files import parse_yaml, replace_text, text_of
from .yaml_text import as_node, dumped, round_trip


def matches(model: str, glob: str) -> bool:
    return glob == model or fnmatchcase(model, glob)


class AdapterFile:
    """The file as it is at this moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stored = text_of(path)
        self._text = self._stored.replace("\r\n", "\n")
        if self._text and not self._text.endswith("\n"):
            self._text += "\n"
        self.entries: dict[str, Any] = parse_yaml(self._stored, str(path)) or {}
        if not isinstance(self.entries, dict) or None in self.entries:
            raise InputError(f"{path} must map model names or globs to adapters.")

    def first_match(self, model: str) -> str | None:
        return next((glob for glob in self.entries if matches(model, glob)), None)

    def stamp(self, glob: str) -> str:
        """Return text that changes when the entry does, and is empty when there is none."""
        return digest(repr(self.entries[glob])) if glob in self.entries else ""

    def save(self, glob: str, entry: dict[str, Any], *, model: str, stamp: str) -> None:
        """Put the entry where it applies to `model`. `stamp` is the entry's, as it was read."""
        self._check(glob, stamp)
        order = list(self.entries)
        rivals = (g for g in order if g == glob or matches(model, g) or matches(glob, g))
        rival = next(rivals, None)
        if rival != glob:
            order = [each for each in order if each != glob]
            order.insert(len(order) if rival is None else order.index(rival), glob)
        wanted = {each: entry if each == glob else self.entries[each] for each in order}
        self._write(wanted, self._drafts(glob, entry, rival))

    def remove(self, glob: str, *, stamp: str) -> None:
        self._check(glob, stamp)
        wanted = {each: entry for each, entry in self.entries.items() if each != glob}
        self._write(wanted, self._without(glob))

    def _check(self, glob: str, stamp: str) -> None:
        if stamp == self.stamp(glob):
            return
        cause = f"'{glob}' has changed in" if stamp else f"'{glob}' is already in"
        raise ConflictError(
            f"{cause} {self.path}, so nothing was saved. Open it in another tab to see it as it "
            "is now, and make your change there."
        )

    def _write(self, wanted: dict[str, Any], drafts: Iterator[str]) -> None:
        """Write the first draft that a run would read as exactly the entries wanted."""
        try:
            text = next((draft for draft in drafts if _reads_as(draft, wanted)), None)
        except YAMLError:
            text = None
        if text is None:
            raise InputError(
                f"That would change other entries of {self.path}, which may share parts of this "
                "one through YAML anchors. Nothing was saved: edit the file by hand."
            )
        if "\r\n" in self._stored:
            text = text.replace("\n", "\r\n")
        replace_text(self.path, text, was=self._stored)

    def _drafts(self, glob: str, entry: dict[str, Any], rival: str | None) -> Iterator[str]:
        lines, spans = _layout(self._text, list(self.entries))
        indented = re.search(r"^( +)[^\s#-]", self._text, re.MULTILINE)
        indent = min(len(indented[1]), 8) if indented else 2
        fresh = dumped(CommentedMap({DoubleQuotedScalarString(glob): as_node(entry)}), indent)
        blocks = [fresh]
        if glob in spans:
            old = "".join(lines[spans[glob][1] : spans[glob][2]])
            blocks = [self._edited(glob, entry, indent), fresh]
            blocks = [_with_comments_of(old, self.entries[glob], block) for block in blocks]
        for block in blocks:
            if rival == glob:
                _, key, end = spans[glob]
                yield "".join([*lines[:key], block, *lines[end:]])
            elif rival is None:
                yield self._text + "\n" * bool(self._text.strip()) + block
            else:
                start, key, end = spans.get(glob, (len(lines),) * 3)
                above, place = lines[start:key], spans[rival][0]
                moved = [*above, block, "\n", *lines[place:start], *lines[end:]]
                yield "".join([*lines[:place], *moved])
        if re.search(r"^\{", self._text, re.MULTILINE):  # one flow mapping has no lines to splice
            yield self._rewritten(glob, entry, rival)

    def _edited(self, glob: str, entry: dict[str, Any], indent: int) -> str:
        document = round_trip().load(self._text)
        key = _key_at(document, self.entries, glob)
        document[key] = _merged(document[key], self.entries[glob], entry)
        lines, spans = _layout(dumped(document, indent), list(self.entries))
        return "".join(lines[spans[glob][1] : spans[glob][2]])

    def _rewritten(self, glob: str, entry: dict[str, Any] | None, rival: str | None) -> str:
        document = round_trip().load(self._text)
        place = list(self.entries).index(rival) if rival else len(self.entries)
        if glob in self.entries:
            del document[_key_at(document, self.entries, glob)]
        if entry is not None:
            document.insert(place, glob, as_node(entry))
        document.fa.set_block_style()
        return dumped(document)

    def _without(self, glob: str) -> Iterator[str]:
        lines, spans = _layout(self._text, list(self.entries))
        if glob in spans:
            yield "".join([*lines[: spans[glob][1]], *lines[spans[glob][2] :]])
        yield self._rewritten(glob, None, None)


def _reads_as(text: str, wanted: dict[str, Any]) -> bool:
    try:
        found = parse_yaml(text, "") or {}
    except InputError:
        return False
    return found == wanted and list(found) == list(wanted)


def _layout(text: str, globs: list[str]) -> tuple[list[str], dict[str, tuple[int, int, int]]]:
    """Return the lines, and for each entry where its comment starts, its key, and its end."""
    lines = re.findall(r"[^\n]*\n", text)
    if not globs:
        return lines, {}
    keys = [key.start_mark.line for key, _ in round_trip().compose(text).value]
    if len(keys) != len(globs):
        raise YAMLError("entries are merged in at the top level")
    spans = {}
    for glob, key, end in zip(globs, keys, [*keys[1:], len(lines)], strict=True):
        while end > key + 1 and (lines[end - 1].startswith("#") or not lines[end - 1].strip()):
            end -= 1
        start = key
        while start and lines[start - 1].startswith("#"):
            start -= 1
        spans[glob] = (start, key, end)
    return lines, spans


def _key_at(node: CommentedMap, read: dict[str, Any], name: str) -> Any:
    """Return ruamel's key, which may be a number or a boolean, for one that was read as text."""
    return name if name in node else list(node)[list(read).index(name)]


def _merged(node: Any, old: Any, new: Any) -> Any:
    """Change only what differs, so the rest keeps its quotes, layout and comments."""
    if old == new:
        return node
    is_own = isinstance(node, CommentedMap) and not node.merge and not node.anchor.value
    if not (is_own and isinstance(new, dict) and new and len(node) == len(old)):
        return as_node(new)
    keys = {name: _key_at(node, old, name) for name in old}
    for name in old.keys() - new.keys():
        del node[keys[name]]
    for name, value in new.items():
        if name in old:
            node[keys[name]] = _merged(node[keys[name]], old[name], value)
        else:
            node[name] = as_node(value)
    return node


def _with_comments_of(old_block: str, old_entry: Any, block: str) -> str:
    """Put above the entry any comment that went with a replaced value."""
    texts = list(_texts(old_entry))
    lost = []
    for line in old_block.split("\n"):
        for mark in re.finditer(r"(?:^|(?<=\s))#", line):
            comment = line[mark.start() :].rstrip()
            # Up to a quote or an escape, a # inside a value reads the same there.
            start = re.split(r"""["'\\]""", comment)[0]
            if not any(start in text for text in texts):
                lost += [] if comment in block else [f"{comment}\n"]
                break
    return "".join([*lost, block])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value:
        yield value
