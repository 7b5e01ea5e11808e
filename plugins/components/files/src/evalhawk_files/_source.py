"""The `files` source: examples from a file or a folder, opened only when it is read."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import attrs

from evalhawk_kernel import Example
from evalhawk_sdk.internal.records.rows.source import RowOptions, TableSource, stem
from evalhawk_sdk.internal.records.rows.table import Table

from ._folders import read_folder
from ._formats import read_table


@attrs.define(slots=False, eq=False)
class FileSource(RowOptions):
    """Takes the options of `read_table` and of `TableSource`."""

    path: str
    skip_bad_rows: bool = attrs.field(default=False, kw_only=True)
    encoding: str | None = attrs.field(default=None, kw_only=True)
    separator: str | None = attrs.field(default=None, kw_only=True)
    quotes: bool | None = attrs.field(default=None, kw_only=True)
    header_line: int | None = attrs.field(default=None, kw_only=True)
    sheet: str | None = attrs.field(default=None, kw_only=True)
    key: str | None = attrs.field(default=None, kw_only=True)
    pattern: str | None = attrs.field(default=None, kw_only=True)

    unique_ids: ClassVar[bool] = True

    @cached_property
    def name(self) -> str:
        path = Path(self.path)
        return path.resolve().name if path.is_dir() else stem(self.path)

    def read(self) -> Iterator[Example]:
        """Yield the good rows, then raise one InputError that lists the bad ones."""
        self.__dict__.pop("_source", None)  # the file may have changed since the last reading
        return self._source.read()

    def describe(self) -> dict[str, Any]:
        """Say how the file is read. After `read()`, this includes each label spelling met."""
        return self._source.describe()

    @cached_property
    def _source(self) -> TableSource:
        return TableSource(self._table(), **self.row_options())

    def _table(self) -> Table:
        if Path(self.path).is_dir():
            table = read_folder(
                Path(self.path),
                pattern=self.pattern,
                encoding=self.encoding,
                allow_outside_paths=self.allow_outside_paths,
            )
            table.skip_bad_rows = self.skip_bad_rows
            return table
        return read_table(
            self.path,
            skip_bad_rows=self.skip_bad_rows,
            encoding=self.encoding,
            separator=self.separator,
            quotes=self.quotes,
            header_line=self.header_line,
            sheet=self.sheet,
            key=self.key,
        )
