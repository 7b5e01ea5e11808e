"""Matches names against the patterns that users write."""

from fnmatch import fnmatchcase


def matches(name: str, glob: str, *, ignore_case: bool = False) -> bool:
    """A name always matches itself, even if it holds `[` or another wildcard."""
    if name == glob:
        return True
    return fnmatchcase(name.casefold(), glob.casefold()) if ignore_case else fnmatchcase(name, glob)
