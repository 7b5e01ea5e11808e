"""Reads a setting that is on or off, in any of its usual spellings."""

_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def read_switch(value: object) -> bool:
    """Return the setting, or raise `ValueError` with the remedy."""
    if (word := str(value).strip().casefold()) not in _WORDS:
        raise ValueError("Give true or false.")
    return _WORDS[word]
