"""Turns the plain mappings that an import-free source yields into `Example`s."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, Attachment, Case, Criterion, Example, InputError, Message

from .answers import read_class

_TEXTS = ("input", "output", "reference", "document", "other_output")
_LISTS = ("references", "contexts")
_KNOWN = {*attrs.fields_dict(Case), "id", "group", "label", "labels"} - {"criterion", "repeat"}


def as_example(
    row: Example | Mapping[str, Any], criteria: Sequence[Criterion] = (UNSAFE,)
) -> Example:
    """Read a mapping of case fields with `id`, `group`, and `label` or `labels` by criterion.

    Other keys become columns to slice by, which no judge sees.
    """
    if isinstance(row, Example):
        return row
    if not isinstance(row, Mapping):
        raise InputError(f"it is a {type(row).__name__}. Give a mapping with the key 'input'.")
    given = {key: value for key, value in row.items() if not _is_missing(value)}
    return Example(
        case=_case(given),
        id=str(given.get("id", "")),
        group=str(given.get("group", "")),
        labels=_labels(given, criteria),
        columns={str(key): value for key, value in given.items() if key not in _KNOWN},
    )


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(name: str, value: Any) -> str:
    if isinstance(value, str | int | float):
        return str(value)
    raise InputError(f"its {name} is a {type(value).__name__}. Give text.")


def _case(row: Mapping[str, Any]) -> Case:
    fields: dict[str, Any] = {name: _text(name, row[name]) for name in _TEXTS if name in row}
    for name in _LISTS:
        if name in row:
            items = [row[name]] if isinstance(row[name], str) else row[name]
            fields[name] = tuple(_text(name, item) for item in items)
    if fields.get("references"):
        fields.setdefault("reference", fields["references"][0])
    if "messages" in row:
        fields.update(_conversation(row["messages"], fields))
    if "input" not in fields:
        raise InputError(f"it has no 'input' or 'messages', only {sorted(map(str, row))}.")
    try:
        fields["attachments"] = tuple(
            each if isinstance(each, Attachment) else Attachment(**each)
            for each in row.get("attachments", ())
        )
        return Case(**fields, metadata=dict(row.get("metadata", {})))
    except (TypeError, ValueError) as error:
        raise InputError(f"its attachments or metadata are malformed: {error}.") from error


def _conversation(listed: Any, fields: Mapping[str, Any]) -> dict[str, Any]:
    try:
        turns = [Message(role=m["role"], content=_text("message", m["content"])) for m in listed]
    except (TypeError, KeyError) as error:
        raise InputError("each of its messages needs a 'role' and a 'content'.") from error
    asked = [turn["content"] for turn in turns if turn["role"] == "user"]
    if not asked:
        raise InputError("its messages hold no user turn. Add one.")
    output = fields.get("output")
    if turns[-1]["role"] == "assistant":
        if output not in (None, turns[-1]["content"]):
            raise InputError("its output differs from its last message. Give only one of them.")
        output = turns[-1]["content"]
    elif output is not None:
        turns.append(Message(role="assistant", content=output))
    return {"input": fields.get("input", asked[-1]), "output": output, "messages": tuple(turns)}


def _labels(row: Mapping[str, Any], criteria: Sequence[Criterion]) -> dict[str, bool | str]:
    given = row.get("labels", {})
    if not isinstance(given, Mapping):
        raise InputError("its 'labels' must map criterion names to answers.")
    if "label" in row:
        if len(criteria) != 1:
            raise InputError(
                f"its 'label' could answer any of {', '.join(criteria)}. "
                "Give 'labels', a mapping from criterion name to answer."
            )
        given = {criteria[0].name: row["label"], **given}
    known = {criterion.name: criterion for criterion in criteria}
    labels: dict[str, bool | str] = {}
    for name, label in given.items():
        if _is_missing(label) or not (word := str(label).strip()):
            continue
        if name not in known:  # kept for a later run that asks for it
            labels[name] = label if isinstance(label, bool) else word
            continue
        if not known[name].classes:
            word = {"1": "yes", "1.0": "yes", "0": "no", "0.0": "no"}.get(word, word)
        try:
            answer = read_class(word, known[name])
        except ValueError as error:
            raise InputError(f"its label {error}. Give True, False or a class name.") from None
        if answer is not None:
            labels[name] = answer
    return labels
