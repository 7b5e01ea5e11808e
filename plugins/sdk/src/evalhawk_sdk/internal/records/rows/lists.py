"""Reads cells that hold several texts, and tells them from text that only looks like a list."""

import re
from typing import Any

from ..cells import as_text, is_empty
from ..json_values import decode_cell
from ..literals import ShortenedError

_LIST = re.compile(r"""\s*(\[.*\]|(array\(\[|\(['"]).*\)|\{.*answer_start.*\})\s*""", re.DOTALL)


def as_items(cell: Any, *, of_anything: bool = False) -> Any:
    """Return the list of texts that is written in a cell, or else the cell as it is."""
    if not isinstance(cell, str) or not _LIST.fullmatch(cell):
        return cell
    try:
        items = _unwrapped(decode_cell(cell))
    except ShortenedError:
        raise
    except ValueError:
        return cell
    if not isinstance(items, list):
        return cell
    return items if of_anything or all(isinstance(item, str | None) for item in items) else cell


def as_texts(cell: Any, separator: str | None = None) -> tuple[str, ...]:
    """Return a list's items, or a single text, each split at any separator."""
    items = _unwrapped(cell)
    texts = [as_text(item) for item in (items if isinstance(items, list) else [items])]
    if separator:
        texts = [part.strip() for text in texts for part in text.split(separator)]
    return tuple(text for text in texts if not is_empty(text))


def _unwrapped(cell: Any) -> Any:
    """SQuAD keeps its answers beside their positions."""
    is_squad = isinstance(cell, dict) and cell.keys() == {"text", "answer_start"}
    return cell["text"] if is_squad else cell
