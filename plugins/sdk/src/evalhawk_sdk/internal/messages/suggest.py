"""Suggestions for misspelt names."""

import difflib
from collections.abc import Iterable


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence offering the closest choice, or else listing the choices."""
    known = sorted(set(choices))
    by_folded = {choice.casefold(): choice for choice in known}
    if close := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none to choose from."
