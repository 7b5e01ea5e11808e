"""Shortens lists and texts for messages."""

from collections.abc import Sequence


def first_few(items: Sequence[object], most: int = 8) -> str:
    """Return `a, b and 3 more`."""
    rest = len(items) - most
    return ", ".join(map(str, items[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def excerpt(text: str | None, length: int = 60) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= length else f"{line[: length - 3]}..."
