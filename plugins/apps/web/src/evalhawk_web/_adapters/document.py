"""The adapter file as an editable document, in which a comment above an entry belongs to it."""

import copy
import re
from typing import Any

from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import CommentMark
from ruamel.yaml.nodes import MappingNode
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from .yaml_text import Indents, as_node, dumped, indents_of, round_trip

_GAP_AT_END = re.compile(r"(?m)(?:^(?:#.*)?\n)*\Z")
_KEEPS_BLANK_LINES = re.compile(r"[|>]\d?\+")
_LAST_PARAGRAPH = re.compile(r"(?m)(?:^#.*\n)*\Z")


class Document:
    """ruamel ties a comment to the value before it, so those above entries are kept apart."""

    def __init__(self, text: str) -> None:
        self._typed: dict[str, str] = {}  # each entry's own text
        self._changed: set[str] = set()
        self.above: dict[str, str] = {}
        root = round_trip().compose(text)
        keys = []
        if not isinstance(root, MappingNode):
            starts = [len(text)]
        elif root.flow_style:
            starts = [root.start_mark.index]
        else:
            keys = [key for key, _ in root.value]
            starts = [key.start_mark.index - key.start_mark.column for key in keys]
        start = starts[0]
        # A comment that opens the file is its header, even right above the first entry.
        self._header, own = _split(text[:start], _LAST_PARAGRAPH)
        if not (keys and "#" in self._header):
            self._header, own = text[:start], ""
        body = ""
        for number, (begin, end) in enumerate(zip(starts, [*starts[1:], None], strict=True)):
            if keys:
                self.above[keys[number].value] = own
            gap = _LAST_PARAGRAPH if _KEEPS_BLANK_LINES.search(text[begin:end]) else _GAP_AT_END
            part, own = _split(text[begin:end], gap)
            body += part
            if keys:
                self._typed[keys[number].value] = part
        self._body = body
        self._footer = own
        self.entries: Any = round_trip().load(body) or CommentedMap()
        self.entries.fa.set_block_style()

    def indents(self, glob: str) -> Indents:
        """Return the entry's own indentation, and the file's for what the entry does not show."""
        return indents_of(self._typed.get(glob, "") + self._body)

    def put(self, glob: str, node: Any, place: int) -> None:
        self._changed.add(glob)
        is_new = glob not in self.entries
        key = next((each for each in self.entries if each == glob), DoubleQuotedScalarString(glob))
        self.entries[key] = node
        self.entries.move_to_end(key)
        for later in [each for each in self.entries if each != glob][place:]:
            self.entries.move_to_end(later)
        if is_new and (following := list(self.entries)[place + 1 :]):
            gap = self.above.get(following[0], "")
            self.above[glob] = "\n" if gap.startswith("\n") else ""
            self.above[following[0]] = "\n" + gap.lstrip("\n")
        elif is_new and place:
            self.above[glob], self._footer = self._footer + "\n", ""

    def remove(self, glob: str) -> None:
        """The entry's own comment goes with it. One set apart by a blank line stays."""
        globs = list(self.entries)
        loose, _ = _split(self.above.pop(glob, ""), _LAST_PARAGRAPH)
        if following := globs[globs.index(glob) + 1 :]:
            gap = self.above.get(following[0], "")
            self.above[following[0]] = loose + (
                gap.lstrip("\n") if loose or glob == globs[0] else gap
            )
        else:
            self._footer = loose + self._footer
        del self.entries[glob]

    def text(self) -> str:
        """Return the file with every entry that was not put exactly as it was typed."""
        text = self._header
        for glob, node in self.entries.items():
            part = self._typed.get(glob)
            if part is None or glob in self._changed:
                alone = CommentedMap({glob: node})
                if beside := self.entries.ca.items.get(glob):
                    alone.ca.items[glob] = [None, None, *beside[2:]]
                part = dumped(copy.deepcopy(alone), self.indents(glob))
            text += self.above.get(glob, "") + part
        return text + self._footer

    def rewritten(self) -> str:
        """Return the file written anew, as entries that share YAML anchors need."""
        for glob, comment in self.above.items():
            slots = self.entries.ca.items.setdefault(glob, [None] * 4)
            slots[1] = [CommentToken(comment, CommentMark(0))] if comment else None
        # Dumping uses some comments up, so it gets a copy.
        body = dumped(copy.deepcopy(self.entries), self.indents("")) if self.entries else ""
        return self._header + body + self._footer


def _split(text: str, ending: re.Pattern[str]) -> tuple[str, str]:
    start = next(ending.finditer(text)).start()
    return text[:start], text[start:]


def merged(node: Any, old: Any, new: Any) -> Any:
    """Change only what differs, so the rest keeps its quotes, layout and comments."""
    if old == new:
        return node
    is_own = isinstance(node, CommentedMap) and not node.merge and not node.anchor.value
    if not (is_own and isinstance(new, dict) and new and node.keys() == old.keys()):
        return as_node(new)
    for name in old.keys() - new.keys():
        del node[name]
    for name, value in new.items():
        node[name] = merged(node[name], old[name], value) if name in old else as_node(value)
    return node
