"""An entry's regular expression: whole words only, and under a time limit."""

import regex

from evalhawk_kernel import CallError

_SECONDS = 1.0
_OUTSIDE_WORD = r"(?!(?<=\p{Cased})\p{Cased})"
_CLAUSE = 120  # how far back a negation is looked for, in characters
_NEGATION = regex.compile(
    r"(?:\b(?:not|never|neither|nor|cannot|hardly|no longer|no means|far from|anything but)\b"
    r"|n['\u2019]t\b|\bnot_)[^.,;:!?\n]*\Z|\b(?:non|un)[-_ ]\Z",
    regex.IGNORECASE,
)

Match = regex.Match[str]


class Pattern:
    """A match that begins or ends between two cased letters is no match."""

    def __init__(self, text: str, key: str) -> None:
        text = text.replace("\r\n", "\n").removesuffix("\n")
        try:
            comment_end = "\n" if regex.compile(text).flags & regex.VERBOSE else ""
            self._compiled = regex.compile(f"{_OUTSIDE_WORD}(?:{text}{comment_end}){_OUTSIDE_WORD}")
        except (regex.error, RecursionError, ValueError) as error:
            raise ValueError(f"{key}: not a regular expression: {error}") from error
        index = self._compiled.groupindex
        self.names = sorted(index, key=index.__getitem__)
        self.first: str | int | None = next(iter(self.names), 1 if self._compiled.groups else None)

    def matches(self, text: str) -> list[Match]:
        try:
            return list(self._compiled.finditer(text, timeout=_SECONDS))
        except TimeoutError as error:
            raise CallError(
                f"The adapter's pattern ran for over {_SECONDS:g} s on this reply. Simplify it.",
                "unparsed",
            ) from error


def is_negated(text: str, position: int) -> bool:
    """Return whether the clause that leads up to `position` holds a negation."""
    return position > 0 and bool(_NEGATION.search(text, max(0, position - _CLAUSE), position))
