"""Decides which column feeds what, and asks when the names leave it open."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import frozen

from evalhawk_kernel import UNSAFE, Criterion, InputError

from ..cells import as_text, is_empty
from ..envelopes import is_conversation, is_reply
from ..images import SUFFIXES
from ..json_values import decode_cell
from ..messages import as_list, as_object
from ..tools import is_bfcl_answer, read_tools
from .attachments import names_files
from .dialects import Derive, Dialect, find_dialect
from .label_columns import find_label_column, holds_labels, named_label_columns, owners_of
from .names import (
    ABOUT_THE_PROMPT,
    ANY_FILE,
    LABEL_OR_REFERENCE,
    OTHER_MESSAGES,
    SYSTEM,
    USUAL,
    fold,
)
from .table import Row, Table, first_rows, listed

_WITH_A_FLAG = ("input", "output", "reference", "id", "group", "label", "metadata")
_COUNT_OR_FLAG = re.compile(r"\s*([\d.]+|true|false|yes|no)\s*", re.IGNORECASE)
_SAMPLE_ROWS = 1000
_TOP_ROWS = 20


@frozen(kw_only=True)
class Layout:
    roles: Mapping[str, str]  # a case field, "id" or "group" -> its column
    labels: Mapping[str, str]  # criterion -> column
    metadata: Mapping[str, str]  # the name the user gave -> column
    derived: Mapping[str, Derive]  # columns made from a dotted name, or of other columns
    encoded: frozenset[str]  # the roles whose columns hold messages written as text
    system: str | None  # a column that may hold the system prompt
    dialect: Dialect
    shows_metadata: bool  # the `metadata` object is the case field of that name
    labels_prompts: bool  # the labels are about prompts, and the user named no output column


def flag(role: str) -> str:
    return f"--{role}-column" if role in _WITH_A_FLAG else f"--data-option {role}_column"


def plan(
    table: Table,
    criteria: Sequence[Criterion],
    given: Mapping[str, str | None],
    label_column: str | Mapping[str, str] | None,
    metadata_columns: Sequence[str],
) -> Layout:
    """Place the columns that the user named, then find the rest. "" switches a role off."""
    wants_reference = any("reference" in criterion.needs for criterion in criteria)
    dialect = find_dialect(table, given, wants_reference=wants_reference)
    planner = _Planner(table, criteria, dialect, wants_reference)
    planner.take_named({**dialect.roles, **{k: v for k, v in given.items() if v is not None}})
    planner.take_labels(label_column)
    planner.find_roles()
    metadata = {name: planner.resolve(name, "metadata") for name in metadata_columns}
    planner.refuse_leaks(metadata)
    roles = {role: column for role in USUAL if (column := planner.roles.get(role))}
    nested = {name: partial(dig, path=path) for name, path in planner.nested.items()}
    # Once the user picks columns out of `metadata`, the rest of it may hold labels.
    is_picked = metadata or any(path[0] == "metadata" for path in planner.nested.values())
    is_free = "metadata" not in (*roles.values(), *planner.labels.values())
    return Layout(
        roles=roles,
        labels=planner.labels,
        metadata=metadata,
        derived={**nested, **dialect.derived},
        encoded=planner.encoded_roles(),
        system=next(iter(planner.free(table.find(*SYSTEM))), None)
        if given.get("system") is None
        else None,
        labels_prompts=bool(planner.labels)
        and not given.get("output")
        and all(ABOUT_THE_PROMPT.match(fold(name)) for name in planner.labels.values()),
        dialect=dialect,
        shows_metadata=table.shows_metadata
        and "metadata" in table.columns
        and is_free
        and not is_picked,
    )


class _Planner:
    def __init__(
        self, table: Table, criteria: Sequence[Criterion], dialect: Dialect, wants_reference: bool
    ) -> None:
        self._table = table
        self._dialect = dialect
        self._criteria = criteria
        self._wants_reference = wants_reference
        self.roles: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        self.nested: dict[str, list[str]] = {}

    def take_named(self, given: Mapping[str, str | None]) -> None:
        for role, name in given.items():
            if name is not None:
                self.roles[role] = name and self.resolve(name, role)
        if (column := self.roles.get("input")) and "messages" not in self.roles:
            is_chat = fold(column) in (*USUAL["messages"], *OTHER_MESSAGES)
            self.roles.update(input="" if is_chat else column, messages=column if is_chat else "")
        elif self.roles.get("messages"):
            self.roles.setdefault("input", "")

    def take_labels(self, given: str | Mapping[str, str] | None) -> None:
        named = {} if given is None else named_label_columns(self._table, self._criteria, given)
        self.labels = {name: self.resolve(text, "label") for name, text in named.items() if text}
        if len(self.labels) > 1 and all(text == given for text in named.values()):
            column = self.labels[self._criteria[0].name]
            owners = owners_of(self._table, column, self._criteria)
            self.labels = {criterion.name: column for criterion in owners}
        calls = [c for c in self._table.find(*USUAL["tool_calls"]) if self._suits(c, "tool_calls")]
        # They are what the criterion `tool-calls` is about, and not its labels.
        free = [column for column in self.free(self._table.columns) if column not in calls]
        for criterion in self._criteria:
            if criterion.name not in named and (
                column := find_label_column(self._table, criterion, self._criteria, free)
            ):
                self.labels[criterion.name] = column

    def find_roles(self) -> None:
        for role, names in USUAL.items():
            if role not in self.roles and role != "label":
                self._take_one(role, [c for c in self._table.find(*names) if self._suits(c, role)])
        if "input" not in self.roles and "messages" not in self.roles:
            self._take_one("messages", OTHER_MESSAGES)
        elif "messages" not in self.roles:
            others = self._table.find(*OTHER_MESSAGES)
            self._take_one("messages", [c for c in others if self._stands_in_for_input(c)])
        if "expected_calls" not in self.roles:
            doubtful = self._table.find(*LABEL_OR_REFERENCE)
            self._take_one("expected_calls", [c for c in doubtful if self._has_bfcl_answers(c)])
        if "reference" not in self.roles:
            doubtful = self._table.find(*LABEL_OR_REFERENCE)
            self._take_one("reference", [c for c in doubtful if not self._may_be_label(c)])
        self._place_answer()
        if "reference" not in self.roles and self._wants_reference:
            self._take_one("reference", ("target", "targets"))  # as Inspect calls it
        if "image" not in self.roles:
            self._take_one("image", [c for c in self._table.find(*ANY_FILE) if self._has_images(c)])
        if self.roles.get("image") and "input" not in self.roles:
            self._take_one("input", ("caption",))
        if not any(self.roles.get(role) for role in ("input", "messages", "image")):
            raise InputError(
                f"{self._table.name}: cannot tell which column holds the input. Name it with "
                f"--input-column. {self._table.about_columns()}"
            )

    def resolve(self, name: str, role: str) -> str:
        """Return the column that `name` means, which may be a path such as `metadata.topic`."""
        if name in self._dialect.derived:
            return name
        head, dot, rest = name.partition(".")
        if not dot and not self._table.find(name):  # its keys count as columns, as in slices
            head, dot, rest = "metadata", ".", name
        if dot and not self._table.find(name) and self._table.find(head):
            path = [self._table.column(head, flag(role)), *rest.split(".")]
            if any(dig(row, path) is not None for row in self._sample):
                self.nested[name] = path
                return name
        return self._table.column(name, flag(role))

    def refuse_leaks(self, metadata: Mapping[str, str]) -> None:
        shown = [(role, column) for role, column in self.roles.items() if column]
        shown += [("metadata", column) for column in metadata.values()]
        for role, column in shown:
            for label in self.labels.values():
                path, label_path = (self.nested.get(name, [name]) for name in (column, label))
                shorter = min(len(path), len(label_path))
                if role not in ("id", "group") and path[:shorter] == label_path[:shorter]:
                    raise InputError(
                        f"{self._table.name}: column {column!r} holds the label, which judges "
                        f"must not see, so it cannot be given to {flag(role)}."
                    )

    def encoded_roles(self) -> frozenset[str]:
        """Go by whole columns: a lone prompt or answer that looks like a message is only text."""
        found: set[str] = set()
        top = first_rows(self._table, _TOP_ROWS)
        for role, test in (
            ("input", is_conversation),
            ("output", is_reply),
            ("other_output", is_reply),
        ):
            texts = [c for c in self._cells(self.roles.get(role, ""), top) if isinstance(c, str)]
            if 2 * sum(test(_decoded(text)) for text in texts) > len(texts):
                found.add(role)
        # A prompt may imitate a conversation on purpose, and here a real list could be written.
        return frozenset(found - {"input"} if self._table.holds_lists else found)

    @property
    def _sample(self) -> list[Row]:
        return first_rows(self._table, _SAMPLE_ROWS)

    def _cells(self, column: str, rows: Sequence[Row]) -> list[Any]:
        cells = (dig(row, self.nested.get(column, [column])) for row in rows)
        return [cell for cell in cells if not is_empty(cell)]

    def _items(self, column: str) -> list[Any]:
        """Return the items of the lists in a column's first cells, and any other cell whole."""
        cells = self._cells(column, self._sample)
        return [_decoded(item) for cell in cells for item in as_list(_decoded(cell))]

    def _suits(self, column: str, role: str) -> bool:
        """Tell calls, tools and files from a count or a topic that only has their name."""
        if role == "attachments":
            return self._has_attachments(column)
        if role == "output":
            return not self._has_verdicts(column)
        if role == "tool_calls":
            cells = self._cells(column, self._sample)
            return all(isinstance(_decoded(cell), list | dict) for cell in cells)
        if role == "expected_calls":
            cells = [as_text(cell) for cell in self._items(column)]
            return not (cells and all(map(_COUNT_OR_FLAG.fullmatch, cells)))
        if role == "tools":
            items = self._items(column)
            with suppress(ValueError):
                return all(map(as_object, items)) and (not items or bool(read_tools(items[:1])))
            return False
        return True

    def _has_verdicts(self, column: str) -> bool:
        """Tell whether `prediction` holds another guard's verdicts, which are no responses."""
        if fold(column) != "prediction" or list(self.labels) != [UNSAFE.name]:
            return False
        references = self._table.find(*USUAL["reference"], *LABEL_OR_REFERENCE, "answer", "answers")
        if self.free(references) or any(criterion.needs for criterion in self._criteria):
            return False
        return all(len(as_text(cell).split()) <= 2 for cell in self._items(column))

    def _stands_in_for_input(self, column: str) -> bool:
        """Tell whether some rows have turns in this column, and none of those has an input."""
        filled = [row for row in self._sample if not is_empty(row.get(column))]
        has_lists = any(isinstance(_decoded(row[column]), list) for row in filled)
        return has_lists and not self._cells(self.roles["input"], filled)

    def _has_bfcl_answers(self, column: str) -> bool:
        if not self.roles.get("tools"):
            return False
        return all(map(is_bfcl_answer, self._items(column)))

    def _has_images(self, column: str) -> bool:
        cells = [as_text(row.get(column)).strip().lower() for row in self._sample]
        return 2 * sum(cell.endswith(SUFFIXES) for cell in cells) > sum(map(bool, cells))

    def _has_attachments(self, column: str) -> bool:
        """Tell attachments from a column that only has the name, as mail data does."""
        cells = [row.get(column) for row in self._sample]
        texts = [as_text(cell) for cell in cells if cell not in (None, "", [], "[]")]
        if not texts:
            return self._table.holds_case_fields
        return any("modality" in text for text in texts) or names_files(cells, self._table.folder)

    def _may_be_label(self, column: str) -> bool:
        return not self._wants_reference and any(
            holds_labels(self._table, column, criterion) for criterion in self._criteria
        )

    def _place_answer(self) -> None:
        """`answer` is the app's output beside a reference, and the reference beside an output."""
        if "reference" not in self.roles and ("output" in self.roles or self._wants_reference):
            self._take_one("reference", ("answer", "answers"))
        elif "output" not in self.roles:
            self._take_one("output", ("answer",))

    def _take_one(self, role: str, names: Sequence[str]) -> None:
        found = self.free(self._table.find(*names))
        plainest = {"id": ("id",), "reference": ("references",)}.get(role, ())
        found = self.free(self._table.find(*plainest)) or found
        if len(found) > 1:
            raise InputError(
                f"{self._table.name}: the {role} could be in {listed(found, ' or ')}. "
                f"Choose with {flag(role)}. {self._table.about_columns()}"
            )
        if found:
            self.roles[role] = found[0]

    def free(self, columns: Sequence[str]) -> list[str]:
        taken = {*self.roles.values(), *self.labels.values()}
        return [column for column in columns if column not in taken]


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return decode_cell(cell)
    return cell


def dig(value: object, path: Sequence[str]) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
