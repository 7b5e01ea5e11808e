"""Reads a file's JSON values or CSV rows with their line numbers, and keeps the list of faults."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from evalhawk_kernel import InputError
from evalhawk_sdk import current_run, open_text

from ._probe import is_table
from ._values import decode_at

CHARACTERS = 256_000_000  # in one JSON document, or one line of JSONL

_SPACE = re.compile(r"[\s\ufeff]*")  # files joined with cat keep their byte order marks
_MOST_LISTED = 10
_LINES_TRIED = 3
_PIECE = 1_000_000


class Faults:
    """Bad records, which are reported together once everything has been read."""

    def __init__(self, origin: str, *, skip: bool) -> None:
        self.count = 0
        self.skip = skip
        self._origin = origin
        self._listed: list[str] = []

    def add(self, place: str, cause: str) -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self._listed.append(f"  {place}: {cause}")

    def conclude(self) -> None:
        if not self.count:
            return
        more = [f"  and {self.count - _MOST_LISTED:,} more"] * (self.count > _MOST_LISTED)
        listed = "\n".join([*self._listed, *more])
        if not self.skip:
            raise InputError(
                f"{self._origin} has {self.count:,} bad record(s):\n{listed}\n"
                "Mend them, or pass --skip-bad-rows to leave them out."
            )
        current_run().warn(
            f"{self._origin}: skipped {self.count:,} bad record(s), so some traces may lack "
            f"steps:\n{listed}"
        )


def read_records(path: Path, faults: Faults) -> Iterator[tuple[int, Any]]:
    if is_table(path):
        from evalhawk_files import read_table

        yield from read_table(path, skip_bad_rows=faults.skip)
        return
    try:
        with open_text(path) as stream:
            yield from _json_records(path, stream, faults)
    except (OSError, EOFError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _json_records(path: Path, stream: TextIO, faults: Faults) -> Iterator[tuple[int, Any]]:
    """Go by the content, since JSON and JSONL are often saved under each other's extension."""
    lines = _lines(path, stream)
    top: list[str] = []
    filled: list[str] = []
    for line in lines:
        top.append(line)
        filled += [line] if line.strip() else []
        if len(filled) == _LINES_TRIED:
            break
    if not _has_a_record_a_line(filled):
        pieces = iter(lambda: stream.read(_PIECE), "")  # short lines would take many times the room
        yield from _document(path, _whole(path, chain(top, pieces)))
        return
    for number, line in enumerate(chain(top, lines), 1):
        position = _skip(line, 0)
        try:
            while position < len(line):
                value, end = decode_at(line, position)
                yield number, value
                position = _skip(line, end)
        except ValueError as error:
            faults.add(f"{path}, line {number}", _cause(error))


def _has_a_record_a_line(lines: list[str]) -> bool:
    if lines and lines[0].strip() in ("{", "["):
        return False
    for number, line in enumerate(lines):
        if number == 0 or (line.startswith("{") and not lines[0].lstrip().startswith("[")):
            try:
                if _skip(line, decode_at(line, _skip(line, 0))[1]) == len(line):
                    return True
            except ValueError:
                continue
    return False


def _lines(path: Path, stream: TextIO) -> Iterator[str]:
    while line := stream.readline(CHARACTERS + 1):
        if len(line) > CHARACTERS:
            raise _too_long(path)
        yield line


def _whole(path: Path, pieces: Iterator[str]) -> str:
    kept: list[str] = []
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > CHARACTERS:
            raise _too_long(path)
        kept.append(piece)
    return "".join(kept)


def _too_long(path: Path) -> InputError:
    return InputError(
        f"{path} holds a JSON document or line of more than {CHARACTERS:,} characters, the limit. "
        "Export it as JSONL, or as several files in a folder."
    )


def _document(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value, and an array item by item, so that each has its own line."""
    position, line, counted, in_array = _skip(text, 0), 1, 0, False
    try:
        while position < len(text) or in_array:
            if text.startswith("]" if in_array else "[", position):
                in_array, position = not in_array, _skip(text, position + 1)
                continue
            line, counted = line + text.count("\n", counted, position), position
            value, end = decode_at(text, position)
            yield line, value
            position = _skip(text, end)
            if in_array and text.startswith(",", position):
                position = _skip(text, position + 1)
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else line
        raise InputError(
            f"{path}, line {line}: {_cause(error)}. Mend it, or export the traces again."
        ) from None


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _cause(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()})"
    return str(error)
