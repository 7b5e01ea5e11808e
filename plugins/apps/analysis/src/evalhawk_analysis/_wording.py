"""Puts numbers into words, and records into JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Estimate

_LISTED = 8


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def signed(value: float | None) -> str:
    return "-" if value is None else f"{value:+.3f}"


def span(estimate: Estimate) -> str:
    return "-" if estimate.low is None else f"[{number(estimate.low)}, {number(estimate.high)}]"


def some(items: Sequence[object]) -> str:
    """List the first few items."""
    rest = len(items) - _LISTED
    return ", ".join(map(str, items[:_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def excerpt(text: str | None, length: int = 60) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= length else f"{line[: length - 3]}..."


def answer(value: bool | str | None, otherwise: str = "-") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return otherwise if value is None else value


def plain(value: Any) -> Any:
    """Return records as the dicts and lists of strict JSON, where what is undefined is None."""
    if isinstance(value, str):
        return str(value)  # a criterion is both a record and its name
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
