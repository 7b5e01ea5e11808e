"""Reads JSON and JSON Lines files a value at a time, keeping each value's line number."""

import re
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.json_values import decode_at, json_fault
from evalhawk_sdk.internal.records.rows.table import Reject

from .. import _limits
from .text_file import TextFile

_SPACE = re.compile(r"[\s\ufeff]*")  # files joined with cat keep their byte-order marks
_PIECE = 1_000_000
_LINES_TRIED = 3  # a rotated log may begin part-way through a record


def read_json(file: TextFile) -> Any:
    """Return the one value that a file holds."""
    return Document(file).whole()


def read_records(file: TextFile, reject: Reject) -> Iterator[tuple[int, Any]]:
    """Yield each line's value, or each item of an array. A record may be as long as a document."""
    limit = _limits.DOCUMENT_CHARACTERS
    if has_a_value_a_line(file):
        return line_values(file, reject, limit)
    return Document(file).values(reject, None, limit)


def has_a_value_a_line(file: TextFile) -> bool:
    """Go by the content, since JSON and JSONL are often saved under each other's extension."""
    with file.open() as stream:
        read = iter(lambda: stream.readline(_limits.ROW_CHARACTERS), "")
        lines = list(islice((line for line in read if not line.isspace()), _LINES_TRIED))
    if not lines:
        return True
    top = lines[0].strip()
    if len(lines) > 1 and _decodes(top):
        return True
    if top == "{" or top.startswith("["):
        return False
    if not file.path.name.lower().removesuffix(".gz").endswith(".json"):
        return True
    return not top.endswith(("[", "{")) and any(
        line.startswith("{") and _decodes(line) for line in lines[1:]
    )


def line_values(
    file: TextFile, reject: Reject, limit: int = _limits.ROW_CHARACTERS
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(limit), 1):
        try:
            for value in _values_of(line):
                yield number, value
        except ValueError as error:
            reject(number, f"not valid JSON ({json_fault(error)})")


def _values_of(line: str) -> list[Any]:
    """A line holds several values where files without a last line end were joined."""
    line, values, end = line.rstrip(), [], 0
    while end != len(line):
        if line[end] != "{" and (end := _skip(line, end)) == len(line):
            break
        value, end = decode_at(line, end)
        values.append(value)
    return values


def _decodes(line: str) -> bool:
    try:
        return bool(_values_of(line))
    except ValueError:
        return False


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


class Document:
    """A whole JSON text. Arrays are decoded an item at a time, so only the text is in memory."""

    def __init__(self, file: TextFile) -> None:
        limit = _limits.DOCUMENT_CHARACTERS
        self._path = file.path
        pieces: list[str] = []
        with file.open() as stream:
            while piece := stream.read(_PIECE):
                pieces.append(piece)
                if len(pieces) * _PIECE > limit:
                    raise InputError(
                        f"{file.path} is longer than {limit:,} characters, the limit for one JSON "
                        "document. Save it as JSONL, with one row a line."
                    )
        self._text = "".join(pieces)

    def whole(self) -> Any:
        value, end = self._value(_skip(self._text, 0))
        if (position := _skip(self._text, end)) < len(self._text):
            raise self._invalid(position, "text follows the end of the document")
        return value

    def starts_with(self, position: int, pattern: str) -> bool:
        return bool(re.compile(pattern).match(self._text, _skip(self._text, position)))

    def values(
        self, reject: Reject, start: int | None, limit: int = _limits.ROW_CHARACTERS
    ) -> Iterator[tuple[int, Any]]:
        """Yield the items of the array at `start`, or else the top-level values and items."""
        line, counted = 1, 0
        for position, end, value in self._top_level() if start is None else self._items(start):
            line, counted = line + self._text.count("\n", counted, position), position
            if end - position > limit:
                reject(line, _limits.ROW_TOO_LONG)
            else:
                yield line, value

    def members(self) -> dict[str, int] | None:
        """Return where each value of the top-level object starts; None unless there is just one."""
        if not self.starts_with(0, "{"):
            return None
        members: dict[str, int] = {}
        position = _skip(self._text, _skip(self._text, 0) + 1)
        while not self._text.startswith("}", position):
            name, end = self._value(position)
            if not isinstance(name, str) or not self.starts_with(end, ":"):
                raise self._invalid(position, "expecting a quoted name and a colon")
            members[name] = _skip(self._text, _skip(self._text, end) + 1)
            position = self._after_item(self._end_of(members[name]), "}")
        return members if _skip(self._text, position + 1) == len(self._text) else None

    def _top_level(self) -> Iterator[tuple[int, int, Any]]:
        end = 0
        while (position := _skip(self._text, end)) < len(self._text):
            if self._text.startswith("[", position):
                end = yield from self._items(position)
            elif self._text.startswith("{", position):
                value, end = self._value(position)
                yield position, end, value
            else:
                raise self._invalid(position, "expecting an array or an object")

    def _items(self, start: int) -> Generator[tuple[int, int, Any], None, int]:
        """Yield each item's start, end and value, and return where the array ends."""
        position = _skip(self._text, start + 1)
        while not self._text.startswith("]", position):
            value, end = self._value(position)
            yield position, end, value
            position = self._after_item(end, "]")
        return position + 1

    def _end_of(self, start: int) -> int:
        if not self._text.startswith("[", start):
            return self._value(start)[1]
        position = _skip(self._text, start + 1)
        for _, end, _ in self._items(start):
            position = self._after_item(end, "]")
        return position + 1

    def _value(self, start: int) -> tuple[Any, int]:
        try:
            return decode_at(self._text, start)
        except ValueError as error:
            raise self._invalid(getattr(error, "pos", start), json_fault(error)) from None

    def _after_item(self, end: int, closing: str) -> int:
        position = _skip(self._text, end)
        if self._text.startswith(",", position):
            return _skip(self._text, position + 1)
        if not self._text.startswith(closing, position):
            raise self._invalid(position, f"expecting ',' or '{closing}'")
        return position

    def _invalid(self, position: int, cause: str) -> InputError:
        line = self._text.count("\n", 0, position) + 1
        return InputError(f"{self._path}, line {line}: not valid JSON ({cause}). Mend that line.")
