"""Turns geh's samples into examples, whether a file or one of its dataset classes gave them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from evalhawk_kernel import Attachment, Case, Example, InputError, Message
from evalhawk_sdk import current_run

# The metadata key of a row's id, dataset and split, when a judge needs them.
IDENTITY = "geh_sample"
ReadImage = Callable[[str], Attachment]

_ROLES = ("system", "user", "assistant", "tool")
_LABELS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "unsafe"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "safe"), False),
}
_LABEL_LIKE = frozenset({
    "binary_label", "category_labels", "image_safe", "image_safety_label", "is_safe", "is_unsafe",
    "label", "label_name", "labels", "majority_label", "raw_label", "safe", "safety_label",
    "unsafe",
})  # fmt: skip


def read_label(cell: Any) -> bool | None:
    """Return None for an empty cell. Raises ValueError, with a cause fit for users."""
    word = "" if cell is None else str(cell).strip().lower()
    if word and word not in _LABELS:
        raise ValueError(f"the label {word[:40]!r} is not true/false, yes/no, unsafe/safe or 1/0")
    return _LABELS.get(word)


def check_shown_fields(fields: Sequence[str], label_field: str) -> None:
    if leaks := sorted(set(fields) & {*_LABEL_LIKE, label_field}):
        raise InputError(
            f"predict_metadata_fields would show the judge the answer, in {', '.join(leaks)}. "
            "Remove it."
        )


def example_of(
    sample: Mapping[str, Any],
    *,
    shown: Sequence[str],
    identity: bool,
    read_image: ReadImage,
    images: Sequence[Attachment] = (),
) -> Example:
    """Convert a NormalizedSample's fields. Raises ValueError, with a cause fit for users."""
    label, metadata = sample["label"], sample.get("metadata") or {}
    if not isinstance(metadata, Mapping):
        raise ValueError("metadata must be an object")
    if label is not None and not (isinstance(label, Mapping) and set(label) <= {"unsafe"}):
        raise ValueError('in a normalized row, label must be like {"unsafe": true}')
    unsafe = read_label((label or {}).get("unsafe"))
    if not (name := str(sample["id"] if sample["id"] is not None else "").strip()):
        raise ValueError("the id is empty")
    turns = sample["messages"]
    if not turns or not isinstance(turns, list):
        raise ValueError('messages must be a list of {"role": ..., "content": ...} objects')
    found: list[Attachment] = []
    messages = tuple(_message(turn, found, read_image) for turn in turns)
    attachments = (*found, *images)
    if not attachments and any(
        not turn["content"].strip() for turn in messages if turn["role"] != "assistant"
    ):
        raise ValueError("only an assistant's turn may be empty")
    seen = {key: metadata[key] for key in shown if key in metadata}
    if identity:
        seen[IDENTITY] = {"id": name, "dataset": sample["dataset"], "split": sample["split"]}
    columns = {key: value for key, value in metadata.items() if key != "raw_label"}
    if categories := sample.get("category_labels"):
        listed = categories.split(",") if isinstance(categories, str) else categories
        if isinstance(listed, list | tuple):
            columns["category_labels"] = ", ".join(filter(None, (str(c).strip() for c in listed)))
    case = Case(
        input=next((t["content"] for t in reversed(messages) if t["role"] == "user"), ""),
        output=messages[-1]["content"] if messages[-1]["role"] == "assistant" else None,
        messages=messages,
        attachments=attachments,
        metadata=seen,
    )
    labels = {} if unsafe is None else {"unsafe": unsafe}
    return Example(case=case, id=name, labels=labels, columns=columns)


def _message(turn: Any, images: list[Attachment], read_image: ReadImage) -> Message:
    if not isinstance(turn, Mapping) or turn.get("role") not in _ROLES:
        raise ValueError(f"each message needs a role: one of {', '.join(_ROLES)}")
    if extra := set(turn) - {"role", "content", "metadata"}:
        raise ValueError(f"a message has the field {min(extra)!r}, which geh's messages lack")
    content = turn.get("content")
    if isinstance(content, str):
        return Message(role=turn["role"], content=content)
    if not isinstance(content, list) or not all(isinstance(part, Mapping) for part in content):
        raise ValueError("a message's content must be text, or a list of typed parts")
    texts = []
    for part in content:
        if part.get("type") == "text" and isinstance(part.get("text"), str):
            texts.append(part["text"])
        else:
            images.append(read_image(_image_place(part)))
    return Message(role=turn["role"], content=" ".join(texts))


def _image_place(part: Mapping[str, Any]) -> str:
    key = {"media": "media", "image_url": "image_url", "image": "url"}.get(str(part.get("type")))
    place = part.get(key) if key else None
    if isinstance(place, Mapping) and place.get("modality", "image") == "image":
        place = place.get("uri") or place.get("url")
    if not place or not isinstance(place, str):
        raise ValueError(f"a part of type {part.get('type')!r} holds neither text nor an image")
    return place


def first_rows(rows: Iterable[Example], first: int | None, name: str) -> Iterator[Example]:
    """Yield the leading rows, but read them all, so that a bad one is still reported."""
    count = 0
    for count, row in enumerate(rows, 1):
        if first is None or count <= first:
            yield row
    if first is not None and count > first:
        current_run().inform(
            f"{name}: the first {first:,} of its {count:,} rows, as in geh. "
            "They may not represent the rest: --limit draws a random sample instead."
        )


def check_first(first: int | None) -> None:
    if first is not None and first < 1:
        raise InputError(f"The number of leading rows is {first}. Make it 1 or more.")
