"""The form in which every check reads text."""

import unicodedata

import regex

_ARTICLES = ("a", "an", "the")
# A sign, or a mark within or just before a number, is part of it: -5 is not 5, nor 1.5 15.
_PUNCTUATION = regex.compile(r"(?![-.]\d|(?<=\d)[,:/]\d|[#%_])\p{P}")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")
_WIDE = [*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B)]
_TYPED = {
    **dict.fromkeys([0x02BC, *range(0x2018, 0x201C), 0x2039, 0x203A, 0xFF07], "'"),
    **dict.fromkeys([0xAB, 0xBB, *range(0x201C, 0x2020), 0xFF02], '"'),
    **dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2212], "-"),  # hyphens and the minus, not dashes
    **dict.fromkeys([0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " "),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _WIDE},
}


def as_typed(text: str) -> str:
    """Drop invisible characters, and make quotes, hyphens, spaces and wide letters plain."""
    return text if text.isascii() else _INVISIBLE.sub("", text).translate(_TYPED)


def composed(text: str) -> str:
    """Join each accent to its letter, since macOS and some editors save them apart."""
    return unicodedata.normalize("NFC", text)


def normalised(text: str) -> str:
    return composed(as_typed(text))


def comparable(text: str, *, ignore_case: bool, loose: bool = False) -> str:
    """Return the text normalised and trimmed. `loose` drops case, punctuation and articles."""
    text = normalised(text).strip()
    if not loose:
        return composed(text.casefold()) if ignore_case else text
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = _PUNCTUATION.sub(" ", folded).split()
    # The answer "A" or "?" must not become the empty answer.
    return " ".join([word for word in words if word not in _ARTICLES] or words) or folded
