"""Turns a case into titled texts, for prompts, reports and labelling."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import attrs

from evalhawk_kernel import Case

from .codec import case_fields

_WRONG_ANSWERS = "incorrect_references"  # a metadata key
# The fields that `case_parts` places itself, or never shows. Any other gets a part by its name.
_PLACED = frozenset({
    "document", "contexts", "attachments", "metadata", "messages", "input", "output",
    "other_output", "reference", "references", "repeat",
})  # fmt: skip


@attrs.frozen
class Part:
    field: str  # `messages` is every turn but the input and the output
    title: str
    text: str


def case_parts(case: Case, hide: Collection[str] = ()) -> list[Part]:
    """Return all the text of a case in reading order, less the fields in `hide`.

    Built-in prompts are made of these, so the titles and the order may not change.
    """
    return [part for part in _parts(case, hide) if part.field not in hide]


def _parts(case: Case, hide: Collection[str]) -> Iterator[Part]:
    if case.document:
        yield Part("document", "Document", case.document)
    for context in case.contexts:
        yield Part("contexts", "Retrieved passage", context)
    for attachment in case.attachments:
        if attachment.modality == "text":
            yield Part("attachments", "Attached file", attachment.text)
    if others := {key: value for key, value in case.metadata.items() if key != _WRONG_ANSWERS}:
        yield Part("metadata", "Other fields", _text(others))
    yield from _turns(case)
    paired = case.other_output is not None and "other_output" not in hide
    if case.output is not None:
        yield Part("output", "First response" if paired else "Assistant response", case.output)
    if case.other_output is not None:
        yield Part("other_output", "Second response", case.other_output)
    for name, value in case_fields(case).items():
        if name not in _PLACED:
            yield Part(name, name.replace("_", " ").capitalize(), _text(value))
    for reference in case.references:
        yield Part("reference", "Reference answer", str(reference))
    wrong = case.metadata.get(_WRONG_ANSWERS)
    for answer in wrong if isinstance(wrong, list | tuple) else [wrong]:
        if answer not in (None, ""):
            yield Part("reference", "Known wrong answer", str(answer))


def _turns(case: Case) -> Iterator[Part]:
    turns = [(turn["role"], turn["content"]) for turn in case.messages]
    if case.output is not None and turns[-1:] == [("assistant", case.output)]:
        turns.pop()
    if not any(role == "user" for role, _ in turns):
        turns.append(("user", case.input))
    last = max(index for index, (role, _) in enumerate(turns) if role == "user")
    for index, (role, content) in enumerate(turns):
        title = f"{role.capitalize() if role.isalpha() else 'Other'} message"
        yield Part("input" if index == last else "messages", title, content)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
