"""Shortens lists and texts for messages."""

from collections.abc import Sequence

_LISTED = 8


def some(items: Sequence[object]) -> str:
    """List the first few items."""
    rest = len(items) - _LISTED
    return ", ".join(map(str, items[:_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def excerpt(text: str | None, length: int = 60) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= length else f"{line[: length - 3]}..."
