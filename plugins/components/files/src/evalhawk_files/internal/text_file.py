"""A text file that can be read many times, within the limit on row size."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from attrs import frozen

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text

from .. import _limits

DATA_OPTION = "--data-option encoding=NAME"

_BLOCK = 2**16


@frozen
class TextFile:
    path: Path
    encoding: str | None = None
    option: str | None = DATA_OPTION  # how the user names the encoding

    def open(self) -> TextIO:
        return open_text(self.path, encoding=self.encoding, option=self.option)

    def lines(self, limit: int = _limits.ROW_CHARACTERS) -> Iterator[str]:
        number = 0
        with self.open() as stream:
            # A block at a time is faster than a line. Only its last line can be too long.
            while block := stream.read(_BLOCK) + stream.readline(limit + 1):
                lines = io.StringIO(block, newline="").readlines()
                number += len(lines)
                if len(lines[-1]) > limit:
                    raise InputError(
                        f"{self.path}, line {number}: longer than {limit:,} characters, "
                        "the limit for a row."
                    )
                yield from lines
