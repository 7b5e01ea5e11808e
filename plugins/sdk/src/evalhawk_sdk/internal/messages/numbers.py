"""Puts numbers and answers into words, the same in the terminal and on pages."""

import math
from collections.abc import Callable

from evalhawk_kernel import Estimate

UNDEFINED = "-"


def count(number: int, noun: str = "") -> str:
    """Return `1 row`, `1,200 rows`, or without a noun `1,200`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def count_of(number: int, plural: str) -> str:
    """Like `count`, for a noun that is at hand as a plural, such as `replies`."""
    singular = plural.removesuffix("ies") + "y" if plural.endswith("ies") else plural[:-1]
    return f"{number:,} {singular if number == 1 else plural}"


def number(value: float | None, digits: int = 3) -> str:
    """Never round a small value to zero."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:,.{digits}f}"


def signed(value: float | None, digits: int = 3) -> str:
    """Show a change, and never round a small one to zero."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    return f"{value:+.1g}" if 0 < abs(value) < 10**-digits / 2 else f"{value:+,.{digits}f}"


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    if low is None or high is None:
        return UNDEFINED
    if 0 < max(abs(low), abs(high)) < 0.005:
        return f"[{low:.1e}, {high:.1e}]"
    return f"[{low:.{digits}f}, {high:.{digits}f}]"


def bounds(
    worst: float | None, best: float | None, shown: Callable[[float | None], str] = number
) -> str:
    """Return `0.600 to 1.000`: how far undecided rows could move a figure."""
    if worst is None or best is None:
        return shown(None) if worst is None else f"{shown(worst)} at worst"
    return " to ".join(dict.fromkeys(map(shown, sorted((worst, best)))))


def with_interval(found: Estimate | None) -> str:
    """Return `0.750 [0.61, 0.85]`, for a cell of a table."""
    if found is None or found.value is None:
        return UNDEFINED
    return f"{number(found.value)} {interval(found.low, found.high, 2)}"


def likely(found: Estimate, shown: Callable[[float | None], str] = number) -> str:
    """Return `0.750 (likely between 0.612 and 0.851)`, for a sentence."""
    return f"{shown(found.value)} (likely between {shown(found.low)} and {shown(found.high)})"


def percent(share: float | None) -> str:
    """Never round some to none, or nearly all to all."""
    if share is None or not math.isfinite(share):
        return UNDEFINED
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def score(value: float | None) -> str:
    """Show a score or threshold, with four figures of its distance from the nearer of 0 and 1."""
    if value is None:
        return UNDEFINED
    nines = -math.ceil(math.log10(1 - value)) if 0.9 < value < 1 else 0
    return f"{value:.{4 + nines}g}"


def seconds(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    if abs(value) >= 1:
        return f"{value:,.2f} s"
    return f"{value * 1000:.{0 if abs(value) >= 0.01 else 2}f} ms"


def throughput(rows_a_second: float | None) -> str:
    if rows_a_second is None:
        return UNDEFINED
    return f"{rows_a_second:,.0f}" if rows_a_second >= 10 else f"{rows_a_second:.2g}"


def dollars(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    if value < 0:
        return f"-{dollars(-value)}"
    return "<$0.0001" if 0 < value < 0.00005 else f"${value:,.{2 if value >= 0.1 else 4}f}"


def answer(value: bool | str | float | None, otherwise: str = UNDEFINED) -> str:
    """Return `yes`, `no`, the class or the rating."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return otherwise if value is None else value if isinstance(value, str) else f"{value:g}"
