"""The form in which two texts are compared."""

import re
import unicodedata

_ARTICLES = ("a", "an", "the")
# A sign, or a mark within or just before a number, is part of it: -5 is not 5, nor 1.5 15.
_PUNCTUATION = re.compile(r"(?![-.]\d|(?<=\d)[,:/]\d)[^\w\s]")
_MEANINGFUL = "#%"


def composed(text: str) -> str:
    """Join each accent to its letter, since macOS and some editors save them apart."""
    return unicodedata.normalize("NFC", text)


def comparable(text: str, *, ignore_case: bool, loose: bool = False) -> str:
    """Return the text composed and trimmed. `loose` drops case, punctuation and articles."""
    if not loose:
        text = composed(text).strip()
        return text.casefold() if ignore_case else text
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = _PUNCTUATION.sub(_blank, folded).split()
    # The answer "A" or "?" must not become the empty answer.
    return " ".join([word for word in words if word not in _ARTICLES] or words) or folded.strip()


def _blank(match: re.Match[str]) -> str:
    mark = match[0]
    return " " if unicodedata.category(mark)[0] == "P" and mark not in _MEANINGFUL else mark
