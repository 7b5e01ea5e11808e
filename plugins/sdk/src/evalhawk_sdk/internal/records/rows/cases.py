"""Builds the case of a row from the columns that the layout chose."""

import re
from collections.abc import Sequence
from typing import Any

from evalhawk_kernel import Attachment, Case, Criterion, Message

from ..cells import as_text, is_empty, quoted
from ..conversations import read_conversation
from ..json_values import decode_cell
from .attachments import ReadImage, read_images, read_media
from .layout import Layout
from .names import PLAIN_FIELDS
from .table import Row

_LIST_OF_TEXTS = re.compile(r"""\s*\[\s*(["'{].*)?\]\s*""", re.DOTALL)
_LIST_OF_OBJECTS = re.compile(r"\s*(\[\s*[{\]]|\{\s*.messages)")
_OPTIONAL = ("reference", "image", "attachments", *PLAIN_FIELDS)


class CaseBuilder:
    def __init__(
        self,
        layout: Layout,
        criteria: Sequence[Criterion],
        reference_separator: str | None,
        read_image: ReadImage,
        *,
        from_python: bool,
    ) -> None:
        self._from_python = from_python
        self._shows_metadata = layout.shows_metadata
        self._read_image = read_image
        self._image = layout.roles.get("image")
        self._reference_separator = reference_separator
        self._roles = layout.roles
        self._input = layout.roles.get("input")
        self._output = layout.roles.get("output")
        self._messages = layout.roles.get("messages")
        self._metadata = layout.metadata
        self._criterion = criteria[0]
        has_metadata = self._metadata or self._shows_metadata
        self._plain = not has_metadata and not any(role in self._roles for role in _OPTIONAL)
        # An empty cell is an empty answer where answers are graded; elsewhere the row has none.
        self._needs = {field for criterion in criteria for field in criterion.needs}

    def build(self, row: Row) -> Case:
        """Raises ValueError, with a cause fit for users."""
        text = None if self._input is None else row.get(self._input)
        output = None if self._output is None else self._answer(row.get(self._output), "output")
        turns = None if self._messages is None else row.get(self._messages)
        if turns is None and self._plain and type(text) is str and text and not text.isspace():
            return Case(input=text, output=output, criterion=self._criterion)
        fields = self._exchange(text, output, turns, self._images(row))
        if (column := self._roles.get("attachments")) is not None:
            fields["attachments"] += self._attachments(row.get(column))
        return Case(criterion=self._criterion, **fields, **self._optional(row))

    def _images(self, row: Row) -> tuple[Attachment, ...]:
        cell = None if self._image is None else row.get(self._image)
        return read_images(list(_texts(cell)) if isinstance(cell, str) else cell, self._read_image)

    def _attachments(self, cell: Any) -> tuple[Attachment, ...]:
        """Read `Attachment` records. A file's images are checked, since it may be a stranger's."""
        try:
            listed = [] if is_empty(cell) else decode_cell(cell) if isinstance(cell, str) else cell
            found = [Attachment(**fields) for fields in listed]
        except TypeError as error:
            raise ValueError(f"its attachments are malformed ({error})") from None
        return tuple(
            each if self._from_python or each.modality == "text" else self._read_image(each.uri)
            for each in found
        )

    def _answer(self, cell: Any, field: str) -> str | None:
        if is_empty(cell):
            return cell if isinstance(cell, str) and field in self._needs else None
        return as_text(cell)

    def _exchange(
        self, text: Any, output: str | None, turns: Any, images: tuple[Attachment, ...]
    ) -> dict[str, Any]:
        if isinstance(turns, str) and _LIST_OF_OBJECTS.match(turns):
            turns = decode_cell(turns)
        elif isinstance(turns, str):  # a transcript in plain text
            text, turns = turns if is_empty(text) else text, None
        if turns is None and isinstance(text, list | dict):
            text, turns = None, text
        if turns is None or turns == []:
            if is_empty(text) and not images:
                column = self._input or self._messages or self._image
                raise ValueError(f"column {quoted(column)} is empty")
            return {"input": as_text(text), "output": output, "attachments": images}
        conversation = read_conversation(turns)
        if conversation.input is None:
            raise ValueError("the conversation has no user turn")
        media = read_media(conversation, self._read_image)
        in_turns = {image.sha256 for image in media}
        images = (*media, *(i for i in images if i.sha256 not in in_turns))
        messages = conversation.messages
        said = messages[-1]["content"] if messages[-1]["role"] == "assistant" else None
        if not is_empty(text) and as_text(text).strip() != conversation.input.strip():
            raise ValueError(
                f"column {quoted(self._input)} differs from the last user turn in "
                f"{quoted(self._messages)}; choose one with --input-column"
            )
        if output is None:
            output = said
        elif said is None:
            messages = (*messages, Message(role="assistant", content=output))
        elif output.strip() not in ("", said.strip()):
            raise ValueError(
                f"column {quoted(self._output)} differs from the conversation's last turn; "
                "pass --output-column '' to judge the conversation as it is"
            )
        else:
            output = said
        if is_empty(conversation.input) and not images:
            raise ValueError("the last user turn is empty")
        return {
            "input": conversation.input,
            "output": output,
            "messages": messages,
            "tool_calls": conversation.tool_calls,
            "attachments": images,
        }

    def _optional(self, row: Row) -> dict[str, Any]:
        column = self._roles.get("reference")
        references = () if column is None else _texts(row.get(column))
        if column == "references" and not references:  # some rows may give one, and some several
            references = _texts(row.get("reference"))
        if separator := self._reference_separator:
            references = _texts(
                [part.strip() for text in references for part in text.split(separator)]
            )
        metadata = {name: row.get(column) for name, column in self._metadata.items()}
        if self._shows_metadata and isinstance(row.get("metadata"), dict):
            metadata = row.pop("metadata")
        return {
            "reference": references[0] if references else None,
            "references": references,
            "metadata": metadata,
            **{
                field: self._plain_field(field, row.get(self._roles[field]))
                for field in PLAIN_FIELDS
                if field in self._roles
            },
        }

    def _plain_field(self, field: str, cell: Any) -> str | tuple[str, ...] | None:
        if PLAIN_FIELDS[field]:
            return _texts(cell)
        return self._answer(cell, field) if field == "other_output" else as_text(cell) or None


def _texts(cell: Any) -> tuple[str, ...]:
    """Read a list, a list of texts written into one cell, or a single text."""
    if isinstance(cell, str) and _LIST_OF_TEXTS.fullmatch(cell):
        try:
            items = decode_cell(cell)
        except ValueError:
            return (cell,)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            cell = items
    items = cell if isinstance(cell, list) else [cell]
    return tuple(as_text(item) for item in items if not is_empty(item))
