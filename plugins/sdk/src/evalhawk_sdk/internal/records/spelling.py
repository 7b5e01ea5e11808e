"""Numbers and booleans that remember how they were typed, for options that turn out to be text."""

from typing import Any


class _Spelt:
    text: str
    number: int | float  # the same as a plain value

    def __str__(self) -> str:
        return self.text


class _SpeltInt(_Spelt, int): ...


class _SpeltFloat(_Spelt, float): ...


def spelt(value: int | float, text: str) -> Any:
    """Return the value, such that its `str()` is the text that was typed: 007, 1.10 or True."""
    if text == str(value).lower():
        return value
    kept = _SpeltInt(value) if isinstance(value, int) else _SpeltFloat(value)
    kept.text, kept.number = text, value
    return kept
