"""Recognises a trace file from its start. It runs for every dataset, so it stays light."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ._shapes import Shape, keys_of, shape_of, unwrapped

_HEAD_BYTES = 2**20
_TOKENS = 5000
_DEPTH = 100
_LINES_TRIED = 3  # a rotated log may begin part-way through a record
_FILES_TRIED = 20
_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?|[{}\[\]]|[^\s{}\[\],:"]+', re.DOTALL)
_DATA_FILE = re.compile(r".+\.(json|jsonl|ndjson|csv|tsv)(\.gz)?", re.IGNORECASE)
_LABEL = re.compile(r"(human|gold)?labels?|(is)?(un)?safe|groundtruth")
_FLAT = ("Langfuse traces", "Langfuse observations", "OpenAI calls")


def holds_traces(location: str) -> bool:
    path = Path(location)
    files = islice(data_files(path), _FILES_TRIED) if os.path.isdir(path) else [path]  # noqa: PTH112
    for file in files:
        shape, record = first_record(file)
        # Someone who has added labels to a table of traces has made a dataset of it.
        if shape and not (shape in _FLAT and any(map(_LABEL.fullmatch, keys_of(record)))):
            return True
    return False


def data_files(folder: Path) -> Iterator[Path]:
    """Yield the JSON and CSV files at any depth, in a fixed order, without hidden ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and _DATA_FILE.fullmatch(name):
                yield Path(parent, name)


def is_table(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def first_record(path: Path, encoding: str | None = None) -> tuple[Shape | None, Any]:
    """Return the format of the file's first record, and as much of it as its start shows."""
    head = _head(path, encoding)
    if is_table(path):
        header = re.split(r"[\r\n]", head.lstrip(), maxsplit=1)[0]
        record = dict.fromkeys(name.strip('" ') for name in re.split(r"[,;\t|]", header))
        shape = shape_of(record)
        return shape if shape in ("Langfuse traces", "Langfuse observations") else None, record
    starts = (found.start() for found in re.finditer(r"(?<=[\r\n])\{", head))
    for start in (0, *islice(starts, _LINES_TRIED - 1)):
        shape, record = next(unwrapped(_outline(head, start)), (None, None))
        if shape:
            return shape, record
    return None, None


def _head(path: Path, encoding: str | None) -> str:
    with suppress(OSError, EOFError, ValueError, LookupError, zlib.error):
        if path.is_file():  # reading a pipe would use it up
            with path.open("rb") as stream:
                packed = stream.peek(2).startswith(b"\x1f\x8b")
                head = (gzip.GzipFile(fileobj=stream) if packed else stream).read(_HEAD_BYTES)
            return head.decode(encoding or "utf-8-sig", "replace")
    return ""


def _outline(head: str, start: int) -> Any:
    """Build the first value of JSON that may be cut short; of a list, its first item only."""
    top: list[Any] = []
    opened: list[Any] = [top]
    key: str | None = None
    for token in islice(_TOKEN.finditer(head, start), _TOKENS):
        mark = head[token.start()]
        if mark in "}]":
            opened.pop()
            key = None
            if len(opened) <= 1 + isinstance(top and top[0], list) or not top:
                break
        elif isinstance(opened[-1], dict) and key is None:
            key = token[1] or ""
        else:
            value = {} if mark == "{" else [] if mark == "[" else token[1]
            if isinstance(opened[-1], list):
                opened[-1].append(value)
            else:
                opened[-1][key], key = value, None
            if mark in "{[":
                opened.append(value)
            if not 1 < len(opened) <= _DEPTH:
                break
    return top
