"""A text file that can be read many times, within the limit on row size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from attrs import frozen

from evalhawk_kernel import InputError
from evalhawk_sdk import open_text

from .. import _limits

DATA_OPTION = "--data-option encoding=NAME"


@frozen
class TextFile:
    path: Path
    encoding: str | None = None
    option: str | None = DATA_OPTION  # how the user names the encoding

    def open(self) -> TextIO:
        return open_text(self.path, encoding=self.encoding, option=self.option)

    def lines(self, limit: int = _limits.ROW_CHARACTERS) -> Iterator[str]:
        with self.open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(
                        f"{self.path}, line {number}: longer than {limit:,} characters, "
                        "the limit for a row."
                    )
                yield line
