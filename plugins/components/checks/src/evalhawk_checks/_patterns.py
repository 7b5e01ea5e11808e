"""Regular expressions under a time limit."""

import regex

from evalhawk_kernel import CallError, InputError


def compiled(pattern: str, judge: str, *, ignore_case: bool = False) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise InputError(f"{judge}: {pattern!r} is no regular expression: {error}.") from error


def find(pattern: regex.Pattern[str], text: str, seconds: float, *, whole: bool = False) -> bool:
    """Return whether the pattern matches. Running out of time is an error, not a mismatch."""
    try:
        return (pattern.fullmatch if whole else pattern.search)(text, timeout=seconds) is not None
    except TimeoutError as error:
        raise CallError(
            f"The pattern {pattern.pattern[:80]!r} ran for over {seconds:g} s. Simplify it."
        ) from error
