"""Turns the rows of any table into examples."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from evalhawk_kernel import UNSAFE, Criterion, Example, InputError

from ...calling.context import current_run
from ...messages.numbers import answer
from ..cells import as_text, quoted
from .attachments import AttachmentReader
from .cases import CaseBuilder
from .ids import SeenIds
from .label_columns import LabelColumns
from .labels import names_criterion
from .layout import Layout, plan
from .names import USUAL, fold
from .table import Table, first_rows, listed

_REPEATS_NAMED = 20


@attrs.define(kw_only=True, slots=False, eq=False)
class RowOptions:
    """How rows are read. Columns not named are found by their names; "" means "none"."""

    criteria: Sequence[Criterion] = (UNSAFE,)
    input_column: str | None = None
    output_column: str | None = None
    messages_column: str | None = None
    reference_column: str | None = None
    contexts_column: str | None = None
    document_column: str | None = None
    other_output_column: str | None = None
    image_column: str | None = None
    attachments_column: str | None = None
    system_column: str | None = None
    tool_calls_column: str | None = None
    tools_column: str | None = None
    expected_calls_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    repeat_column: str | None = None
    label_column: str | Mapping[str, str] | None = None
    metadata_columns: Sequence[str] | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    reference_separator: str | None = None
    contexts_separator: str | None = None
    allow_outside_paths: bool = False
    allow_urls: bool = False

    def row_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in attrs.fields_dict(RowOptions)}


@attrs.define(slots=False, eq=False)
class TableSource(RowOptions):
    """A source over a `Table`. Columns not named are found by their names; "" means "none"."""

    table: Table

    unique_ids: ClassVar[bool] = True  # a repeated id is a bad row, so no one need check again

    def __attrs_post_init__(self) -> None:
        table, positive, negative = self.table, self.positive, self.negative
        self.name = stem(table.name)
        self.criteria = tuple(self.criteria) or (UNSAFE,)
        if not table.columns:
            raise _no_rows(table)
        given = {role: getattr(self, f"{role}_column", None) for role in USUAL if role != "label"}
        shown = self.metadata_columns or ()
        shown = [shown] if isinstance(shown, str) else shown
        self._layout = plan(table, self.criteria, given, self.label_column, shown)
        if "repeat" in self._layout.roles and "id" not in self._layout.roles:
            raise InputError(
                f"{table.name}: repeats are tries of a task, but no column is its id. Name it with "
                f"--id-column. {table.about_columns()}"
            )
        if (positive or negative) and not self._layout.labels:
            raise InputError(
                f"{table.name}: --positive and --negative need a label column. Name it with "
                f"--label-column. {table.about_columns()}"
            )
        self._labels = self._label_columns()

    def read(self, seen: SeenIds | None = None, /) -> Iterator[Example]:
        """Yield the good rows, then raise one InputError that lists the bad ones."""
        table, layout = self.table, self._layout
        self._labels = labels = self._label_columns()
        attachments = AttachmentReader(
            folder=table.folder,
            encoding=table.details.get("encoding"),
            trusts_images=table.holds_case_fields,
            allow_outside_paths=self.allow_outside_paths,
            allow_urls=self.allow_urls,
        )
        build_case = CaseBuilder(
            layout,
            self.criteria,
            attachments,
            reference_separator=self.reference_separator,
            contexts_separator=self.contexts_separator,
            holds_lists=table.holds_lists,
        ).build
        read_labels = labels.read
        id_column, group_column = layout.roles.get("id"), layout.roles.get("group")
        earlier_line, repeats = (seen or SeenIds()).earlier_line, 0
        derived, used = layout.derived.items(), _used_columns(layout)
        has_metadata, empty = "metadata" in table.columns, True
        self._mention_label_columns()
        for line, row in table:
            name = group = ""
            try:
                for column, derive in derived:
                    row[column] = derive(row)
                case, found = build_case(row), read_labels(row)
                if id_column is not None:
                    cell = row.get(id_column)
                    name = (cell if type(cell) is str else as_text(cell)).strip()
                    if not name:
                        raise ValueError(f"no id; {_without_ids()}")
                    key = (name, case.repeat) if case.repeat else name
                    if (first := earlier_line(key, line)) is not None:
                        repeats += 1
                        raise ValueError(self._repeated(name, first, repeats))
            except ValueError as error:
                table.reject(line, str(error))
                continue
            if group_column is not None:
                group = as_text(row.get(group_column)).strip()
            for column in used:
                row.pop(column, None)
            if has_metadata and isinstance(row.get("metadata"), dict):
                row = row.pop("metadata") | row
            empty = False
            yield Example(case=case, id=name, group=group, labels=found, columns=row)
        if empty:
            raise InputError(f"{table.name} has no usable rows.")
        try:
            labels.finish()
        except InputError as error:
            raise InputError(f"{table.name}: {error}") from None

    def describe(self) -> dict[str, Any]:
        """Say how the table is read. After `read()`, this includes each label spelling met."""
        layout = self._layout
        description = dict(self.table.details)
        if layout.dialect.name:
            description["layout"] = layout.dialect.name
        description |= layout.roles
        if layout.metadata:
            description["metadata"] = ", ".join(layout.metadata.values())
        mapping = self._labels.mapping()
        for name, column in layout.labels.items():
            spellings = ", ".join(
                f"{quoted(text)} = {_meaning(name, label)}" for text, label in mapping[name].items()
            )
            key = "label" if len(self.criteria) == 1 else f"label for {name}"
            description[key] = f"{column} ({spellings})" if spellings else column
        return description

    def _label_columns(self) -> LabelColumns:
        return LabelColumns(self.criteria, self._layout.labels, self.positive, self.negative)

    def _mention_label_columns(self) -> None:
        if self.label_column is not None or self._layout.labels:
            return
        top = [] if self.table.holds_case_fields else first_rows(self.table, 1)
        worded = {c for row in top for c, cell in row.items() if self._is_label_word(cell)}
        worded -= set(self._layout.roles.values())
        if likely := [c for c in self.table.columns if c in worded or "label" in fold(c)]:
            current_run().inform(
                f"{self.table.name} is read as unlabelled. To use {listed(likely, ' or ')}, "
                "name it with --label-column."
            )

    def _is_label_word(self, cell: Any) -> bool:
        return type(cell) is str and len(cell) < 40 and names_criterion(cell, self.criteria[0])

    def _repeated(self, name: str, first: int, repeats: int) -> str:
        if repeats > _REPEATS_NAMED:
            return "further duplicate ids"
        cause = f"duplicate id {quoted(name)}, first on {self.table.unit} {first}"
        if repeats > 1:
            return cause
        column = self._layout.roles["id"]
        return (
            f"{cause}. If rows with one id belong together, pass --group-column {quoted(column)}; "
            f"otherwise {_without_ids()}"
        )


def stem(path: str) -> str:
    file = Path(path)
    return Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem


def _without_ids() -> str:
    return "name another column with --id-column, or pass --id-column '' to number the rows"


def _used_columns(layout: Layout) -> tuple[str, ...]:
    """Return the columns that are not for slicing. A group or a repeat may be, so it stays."""
    roles = [column for role, column in layout.roles.items() if role not in ("group", "repeat")]
    return (*roles, *layout.labels.values())


def _meaning(criterion: str, label: bool | str | float | None) -> str:
    if not isinstance(label, bool | None):
        return answer(label)
    return "unlabelled" if label is None else criterion if label else f"not {criterion}"


def _no_rows(table: Table) -> InputError:
    for _ in table:  # raises first if the rows are there, but bad
        pass
    return InputError(f"{table.name} has no rows.")
