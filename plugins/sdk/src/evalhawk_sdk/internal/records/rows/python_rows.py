"""Reads rows given in Python: a DataFrame, or any iterable of mappings and `Example`s."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, cast

import attrs

from evalhawk_kernel import UNSAFE, Criterion, Example, InputError, TraceSource

from .frames import is_frame, rows_of
from .ids import SeenIds
from .mappings import table_of_objects
from .source import RowOptions, TableSource


@attrs.define(kw_only=True, slots=False, eq=False)
class PythonRowReader(RowOptions):
    """Reads mappings as the rows of a file are read. An `Example` passes as it is."""

    skip_bad_rows: bool = False

    @cached_property
    def unchosen_metadata(self) -> set[str]:
        """The keys that became metadata unasked, and that the same file would have hidden."""
        return set()

    def read(self, source: TraceSource, name: str = "The data") -> Iterator[Example]:
        """Return a source's examples. Ids are not checked again if it declares `unique_ids`."""
        if not getattr(source, "unique_ids", False):
            return self.examples(source.read(), name, of_case_fields=True)
        self._refuse_column_options(name)
        return cast(Iterator[Example], iter(source.read()))

    def examples(
        self, rows: Any, name: str = "The data", *, of_case_fields: bool = False
    ) -> Iterator[Example]:
        """Yield the good rows, then raise one InputError that lists the bad ones.

        A source's mappings are `of_case_fields`: it has chosen the `metadata` that judges see.
        """
        numbered: Iterator[tuple[int, Any]] = enumerate(rows_of(rows), 1)
        seen = SeenIds()
        for ready, part in groupby(numbered, lambda pair: isinstance(pair[1], Example)):
            if ready:
                self._refuse_column_options(name)
                yield from _with_unique_ids(part, seen, name)
                continue
            table = table_of_objects(part, name)
            table.holds_case_fields, table.skip_bad_rows = of_case_fields, self.skip_bad_rows
            table.holds_lists = not is_frame(rows)  # a frame may come from a CSV file
            is_unchosen = self.metadata_columns is None and not of_case_fields
            table.shows_metadata = of_case_fields or is_unchosen
            for row in TableSource(table, **self.row_options()).read(seen):
                if is_unchosen:
                    self.unchosen_metadata.update(row.case.metadata)
                yield row

    def _refuse_column_options(self, name: str) -> None:
        for option, value in self.row_options().items():
            if value and option != "criteria":
                raise InputError(f"{name} gives finished examples, so {option} does not apply.")


def as_example(
    row: Example | Mapping[str, Any], criteria: Sequence[Criterion] = (UNSAFE,)
) -> Example:
    """Read one mapping that a source could yield, so that the source can name a bad row's line."""
    if isinstance(row, Example):
        return row
    table = table_of_objects(iter([(1, row)]), "The row")
    table.holds_case_fields = table.shows_metadata = table.holds_lists = True
    table.reject = _refuse
    (example,) = TableSource(table, criteria=criteria).read()
    return example


def _refuse(line: int, cause: str) -> None:
    raise InputError(f"{cause}.")


def _with_unique_ids(
    rows: Iterator[tuple[int, Example]], seen: SeenIds, name: str
) -> Iterator[Example]:
    has_ids = False
    for number, row in rows:
        has_ids = has_ids or bool(row.id)
        row_id = row.id or str(number)  # as the run will number it
        key = (row_id, row.case.repeat) if row.case.repeat else row_id
        if has_ids and (first := seen.earlier_line(key, number)):
            raise InputError(
                f"{name}, row {number}: duplicate id {row_id!r}, first on row {first}. Ids pair "
                "rows across runs, so give each row its own, and mark related rows with `group`."
            )
        yield row
