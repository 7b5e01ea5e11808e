"""Builds the case of a row from the columns that the layout chose."""

import re
from collections.abc import Sequence
from typing import Any

from evalhawk_kernel import Case, Criterion

from ..cells import as_text, is_empty, quoted
from ..tools import read_expected_calls, read_tools
from .attachments import AttachmentReader
from .exchanges import ExchangeReader
from .layout import Layout
from .lists import as_items, as_texts
from .names import PLAIN_FIELDS, fold
from .table import Row

_PLAIN_ROLES = frozenset({"input", "output", "messages", "id", "group"})
_MOST_DIGITS = 6
_TABLE_RULE = re.compile(r"\| *:?--")  # a Markdown table's pipes separate no contexts


class CaseBuilder:
    def __init__(
        self,
        layout: Layout,
        criteria: Sequence[Criterion],
        attachments: AttachmentReader,
        *,
        reference_separator: str | None,
        contexts_separator: str | None,
        holds_lists: bool,
    ) -> None:
        self._layout, self._roles, self._attachments = layout, layout.roles, attachments
        self._reference_separator = reference_separator
        self._contexts_separator = contexts_separator
        self._holds_lists = holds_lists
        self._input = layout.roles.get("input")
        self._output = layout.roles.get("output")
        self._messages = layout.roles.get("messages")
        self._criterion = criteria[0]
        is_rewritten = layout.encoded or layout.labels_prompts
        self._is_text = not is_rewritten and {"tool_calls", "system"}.isdisjoint(self._roles)
        has_metadata = layout.metadata or layout.shows_metadata
        self._plain = not has_metadata and self._roles.keys() <= _PLAIN_ROLES
        self._has_files = not {"image", "attachments"}.isdisjoint(self._roles)
        self._fields = [(name, self._roles[name]) for name in PLAIN_FIELDS if name in self._roles]
        self._counts = [role for role in ("repeat", "given_calls") if role in self._roles]
        self._exchanges = ExchangeReader(layout, {name for c in criteria for name in c.needs})

    def build(self, row: Row) -> Case:
        """Raises ValueError, with a cause fit for users."""
        text = None if self._input is None else row.get(self._input)
        output = None if self._output is None else row.get(self._output)
        has_turns = self._messages is not None and row.get(self._messages) is not None
        if (
            self._is_text
            and not (has_turns or self._has_files)
            and (type(text) is str and text and not text.isspace())
            and (output is None or type(output) is str)
        ):
            if output is not None and (not output or output.isspace()):
                output = self._exchanges.answer(output, "output")
            if self._plain:
                return Case(input=text, output=output, criterion=self._criterion)
            fields: dict[str, Any] = {"input": text, "output": output}
        else:
            images = self._attachments.images(self._cell(row, "image"))
            fields, talk = self._exchanges.read(row, has_images=bool(images))
            in_turns = self._attachments.media(talk)
            known = {each.sha256 for each in in_turns}
            fields["attachments"] = (
                *in_turns,
                *(image for image in images if image.sha256 not in known),
                *self._attachments.listed(self._cell(row, "attachments")),
            )
        self._add_optional(row, fields)
        return Case(criterion=self._criterion, **fields)

    def _cell(self, row: Row, role: str) -> Any:
        return row.get(self._roles[role]) if role in self._roles else None

    def _add_optional(self, row: Row, fields: dict[str, Any]) -> None:
        if "reference" in self._roles and (references := self._references(row, fields)):
            fields.update(reference=references[0], references=references)
        if self._layout.shows_metadata and isinstance(row.get("metadata"), dict):
            fields["metadata"] = row.pop("metadata")
        elif self._layout.metadata:
            fields["metadata"] = {name: row.get(c) for name, c in self._layout.metadata.items()}
        for name, column in self._fields:
            fields[name] = self._plain_field(name, column, row.get(column))
        for role in self._counts:
            fields[role] = self._count(row, role)
        if "tools" in self._roles and not is_empty(cell := self._cell(row, "tools")):
            fields["tools"] = read_tools(cell)
        if "expected_calls" in self._roles and not is_empty(
            cell := self._cell(row, "expected_calls")
        ):
            fields["expected_calls"] = read_expected_calls(cell)

    def _count(self, row: Row, role: str) -> int:
        text = as_text(self._cell(row, role)).strip().removesuffix(".0") or "0"
        if not text.isdecimal() or len(text) > _MOST_DIGITS:
            column = quoted(self._roles[role])
            raise ValueError(f"column {column} is {quoted(text)}; give a whole number, from 0")
        return int(text)

    def _references(self, row: Row, fields: dict[str, Any]) -> tuple[str, ...]:
        column = self._roles["reference"]
        if column == "references" and not as_texts(as_items(row.get(column))):
            column = "reference"  # some rows may give one, and some several
        cell = row.get(column)
        items = self._items(column, cell)
        if isinstance(items, list) and not _is_plural(column):
            if len(items) == fields.get("scripted_turns"):  # MT-Bench has one for each turn
                items = items[-1:]
            elif isinstance(as_items(fields["output"], of_anything=True), list):
                items = as_text(cell)  # where the answer is a list, so is the right answer
        return as_texts(items, self._reference_separator)

    def _plain_field(self, name: str, column: str, cell: Any) -> str | tuple[str, ...] | None:
        if name == "other_output":
            return self._exchanges.other_output(cell)
        if not PLAIN_FIELDS[name]:
            return as_text(cell) or None
        items, separator = self._items(column, cell), self._contexts_separator
        if separator is None and isinstance(items, str) and not _TABLE_RULE.search(items):
            separator = self._layout.dialect.contexts_separator
        return as_texts(items, separator if name == "contexts" else None)

    def _items(self, column: str, cell: Any) -> Any:
        """Where a real list could have been written, text is text, unless its name is plural."""
        if not isinstance(cell, str) or ("[" not in cell[:40] and "(" not in cell[:40]):
            return cell
        if _is_plural(column):
            return as_items(cell, of_anything=True)
        return cell if self._holds_lists else as_items(cell)


def _is_plural(column: str) -> bool:
    return fold(column).endswith("s")
