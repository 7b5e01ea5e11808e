"""Sorts rows into days, weeks or months by a column of dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any, Literal, TypeAlias

from dateutil import parser

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.cells import NO_VALUE, as_text, quoted

Period: TypeAlias = Literal["day", "week", "month"]

_YEAR_LAST = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-]\d")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3}){0,3}(\.\d+)?")  # in seconds, or down to nanoseconds
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))


def periods(column: str, cells: Sequence[Any], per: Period) -> dict[date, list[int]]:
    """Return the positions of each period's rows, by its first day. Undated rows are in none."""
    texts = [as_text(cell).strip() for cell in cells]
    day_first = _is_day_first(column, texts)
    found: dict[date, list[int]] = {}
    read = cache(lambda text: _day(text, day_first))
    for position, text in enumerate(texts):
        if text.casefold() in NO_VALUE:
            continue
        if (day := read(text)) is None:
            raise InputError(
                f"Row {position + 1:,} has {quoted(text)} in the column '{column}', which is not a "
                "whole date. Write dates as 2026-03-31, or name another column."
            )
        back = {"day": 0, "week": day.weekday(), "month": day.day - 1}[per]
        found.setdefault(day - timedelta(back), []).append(position)
    return dict(sorted(found.items()))


def _is_day_first(column: str, texts: Sequence[str]) -> bool:
    pairs = {(int(m[1]), int(m[2])) for m in map(_YEAR_LAST.match, texts) if m}
    day_first, month_first = (any(pair[place] > 12 for pair in pairs) for place in (0, 1))
    if day_first == month_first and any(first != second for first, second in pairs):
        raise InputError(
            f"The dates in the column '{column}', such as "
            f"{quoted(next(filter(_YEAR_LAST.match, texts)))}, do not show whether the day or the "
            "month comes first. Write them as 2026-03-31."
        )
    return day_first


def _day(text: str, day_first: bool) -> date | None:
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC).date()
    with suppress(ValueError):
        return _in_utc(datetime.fromisoformat(text))
    day_first = day_first and bool(_YEAR_LAST.match(text))
    with suppress(ValueError, OverflowError):
        # The parser fills what is missing from a default, so only a whole date reads alike twice.
        first, second = (parser.parse(text, default=each, dayfirst=day_first) for each in _DEFAULTS)
        return _in_utc(first) if first == second else None
    return None


def _in_utc(moment: datetime) -> date:
    return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
