"""Reads a setting that is on or off, in any of its usual spellings."""

from evalhawk_kernel import InputError

_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def read_switch(value: object) -> bool:
    """Return the setting, or raise `ValueError` with the remedy."""
    if (word := str(value).strip().casefold()) not in _WORDS:
        raise ValueError("Give true or false.")
    return _WORDS[word]


def switch_option(name: str, value: object, *, default: bool) -> bool:
    """Read an option that the host has not converted, as in a configuration hook."""
    try:
        return default if value is None else read_switch(value)
    except ValueError as error:
        raise InputError(f"The option '{name}' is {value!r:.40}. {error}") from None
