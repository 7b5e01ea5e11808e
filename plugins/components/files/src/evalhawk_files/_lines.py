"""Reads a text file line by line, within the limit on row size."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text

from . import _limits


@contextmanager
def opened(path: Path) -> Generator[TextIO]:
    try:
        with open_text(path) as stream:
            yield stream
    except (OSError, EOFError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def read_lines(path: Path) -> Iterator[str]:
    limit = _limits.ROW_CHARACTERS
    with opened(path) as stream:
        readline, number = stream.readline, 0
        while line := readline(limit + 1):
            number += 1
            if len(line) > limit:
                raise InputError(
                    f"{path}, line {number}: longer than {limit:,} characters, the limit for a row."
                )
            yield line
