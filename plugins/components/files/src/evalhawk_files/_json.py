"""Reads JSON Lines, a JSON array, or an object that holds one, keeping each row's line number."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evalhawk_kernel import InputError

from . import _limits
from ._decode import decode, decode_at
from ._lines import TextFile
from ._names import USUAL, fold
from ._records import table_of_values
from ._table import Reject, Table, listed

_SPACE = re.compile(r"\s*")
_PIECE = 1_000_000


def read_json(file: TextFile, top: str, *, lines: bool, key: str | None) -> Table:
    """Go by the content, since either form is often saved under the other's extension."""
    if key is None and _has_a_row_a_line(top, lines):
        return table_of_values(
            str(file.path),
            lambda reject: _line_values(file, reject),
            details={"format": "JSONL"},
        )
    document = _Document(file)
    start, key = document.find_rows(key)
    details = {"format": "JSON"} | ({"key": key} if key else {})
    return table_of_values(
        str(file.path), lambda reject: document.rows(start, reject), details=details
    )


def _has_a_row_a_line(top: str, expected: bool) -> bool:
    lines = list(islice(filter(str.strip, re.split(r"[\r\n]+", top, maxsplit=3)), 2))
    if len(lines) < 2:
        return not lines or (expected and not lines[0].lstrip().startswith("["))
    try:
        decode(lines[0])
    except ValueError:
        return expected and lines[0].strip() != "{" and not lines[0].lstrip().startswith("[")
    return True


def _line_values(file: TextFile, reject: Reject) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            try:
                yield (
                    number,
                    decode(line.lstrip("\ufeff")),
                )  # files joined with cat keep their marks
            except ValueError as error:
                reject(number, str(error))


class _Document:
    """A whole JSON text, decoded one row at a time."""

    def __init__(self, file: TextFile) -> None:
        limit = _limits.DOCUMENT_CHARACTERS
        self._path = path = file.path
        with file.open() as stream:
            pieces: list[str] = []
            while piece := stream.read(_PIECE):
                pieces.append(piece)
                if len(pieces) * _PIECE > limit:
                    raise InputError(
                        f"{path} is longer than {limit:,} characters, the limit for one JSON "
                        "document. Save it as JSONL, with one row a line."
                    )
        self._text = "".join(pieces)

    def find_rows(self, key: str | None) -> tuple[int | None, str | None]:
        """Return where the array of rows starts and its key; None if the objects are the rows."""
        start = self._skip(0)
        if self._text.startswith("[", start):
            if key:
                raise InputError(f"{self._path} is an array, so it has no key {key!r}.")
            return start, None
        if not self._text.startswith("{", start):
            raise self._invalid(start, "expecting an array or an object")
        members, end = self._members(start)
        arrays = [name for name, at in members.items() if self._text.startswith("[", at)]
        if key is None:
            objects = [name for name in arrays if self._text[self._skip(members[name] + 1)] == "{"]
            has_input = any(fold(name) in USUAL["input"] for name in members if name not in arrays)
            is_row = "messages" in arrays or (has_input and not objects)
            if is_row or self._skip(end) < len(self._text):
                return None, None
            if len(found := objects or arrays) == 1:
                key = found[0]
        if key is None or key not in arrays:
            raise InputError(
                f"{self._path}: cannot tell which array holds the rows. Name it with "
                f"--data-option key=NAME. Its arrays are {listed(arrays)}."
            )
        self._expect_end(end)
        return members[key], key

    def rows(self, start: int | None, reject: Reject) -> Iterator[tuple[int, Any]]:
        text, line, counted = self._text, 1, 0
        position = self._skip(0 if start is None else start + 1)
        while position < len(text) if start is None else not text.startswith("]", position):
            line += text.count("\n", counted, position)
            counted = position
            value, end = self._value(position)
            if end - position > _limits.ROW_CHARACTERS:
                reject(line, _limits.ROW_TOO_LONG)
            else:
                yield line, value
            position = self._skip(end) if start is None else self._after_item(end, "]")
        if start == self._skip(0):
            self._expect_end(position + 1)

    def _members(self, start: int) -> tuple[dict[str, int], int]:
        """Return where each value of an object starts, and where the object ends."""
        members: dict[str, int] = {}
        position = self._skip(start + 1)
        while not self._text.startswith("}", position):
            name, end = self._value(position)
            colon = self._skip(end)
            if not isinstance(name, str) or not self._text.startswith(":", colon):
                raise self._invalid(position, "expecting a quoted name and a colon")
            members[name] = self._skip(colon + 1)
            position = self._after_item(self._end_of(members[name]), "}")
        return members, position + 1

    def _end_of(self, start: int) -> int:
        """Pass over a value; over an array item by item, so that it is never all in memory."""
        if not self._text.startswith("[", start):
            return self._value(start)[1]
        position = self._skip(start + 1)
        while not self._text.startswith("]", position):
            position = self._after_item(self._value(position)[1], "]")
        return position + 1

    def _value(self, start: int) -> tuple[Any, int]:
        try:
            return decode_at(self._text, start)
        except json.JSONDecodeError as error:
            raise self._invalid(error.pos, error.msg.removesuffix(" at").lower()) from None
        except ValueError as error:
            raise self._invalid(start, str(error)) from None

    def _after_item(self, end: int, closing: str) -> int:
        position = self._skip(end)
        if self._text.startswith(",", position):
            return self._skip(position + 1)
        if not self._text.startswith(closing, position):
            raise self._invalid(position, f"expecting ',' or '{closing}'")
        return position

    def _expect_end(self, end: int) -> None:
        if (position := self._skip(end)) < len(self._text):
            raise self._invalid(position, "text follows the end of the document")

    def _skip(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position

    def _invalid(self, position: int, cause: str) -> InputError:
        line = self._text.count("\n", 0, position) + 1
        return InputError(f"{self._path}, line {line}: cannot be read as JSON ({cause}).")
