"""Where a word or a number begins and ends, in any script."""

from functools import lru_cache

import regex

_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc"
_RUN_TOGETHER = r"\p{Line_Break=Complex_Context}"  # Thai, Lao, Khmer, Burmese and the like
_UNSPACED = rf"[{_IDEOGRAPHS}{_RUN_TOGETHER}]"
# What a word of a spaced script is made of. Korean is apart, since particles follow its words.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{Nd}}]--{_UNSPACED}--\p{{Hangul}}]"
_CONTRACTIONS = ("s", "t", "d", "m", "re", "ve", "ll")

_is_unspaced = regex.compile(_UNSPACED).match
_is_korean = regex.compile(r"\p{Hangul}").match
_needs_a_dictionary = regex.compile(_RUN_TOGETHER).search
_ideographs = regex.compile(rf"[{_IDEOGRAPHS}]\p{{P}}*")


def has_whole(value: str, text: str) -> bool:
    """Say whether the text holds the value other than as part of a longer word or number."""
    return value in text and _whole(value).search(text) is not None


def count_words(text: str) -> int | None:
    """Count as word processors do, a Chinese or Japanese character being one. None for Thai."""
    if _needs_a_dictionary(text):
        return None
    return len(_ideographs.sub(" x ", text).split())


@lru_cache(maxsize=4096)
def _whole(value: str) -> regex.Pattern[str]:
    return regex.compile(_start(value) + regex.escape(value) + _end(value), regex.VERSION1)


def _start(value: str) -> str:
    if _is_unspaced(value):
        return ""
    if _is_korean(value):
        return r"(?<!\p{Hangul})"
    start = rf"(?<!{_LETTER}_*)"  # an underscore joins words, but at an edge it is Markdown
    if value[0].isdecimal():  # not after 1. or 1, nor after a sign or a bare decimal point
        return rf"{start}(?<!\d[.,:/])(?<!(?<!{_LETTER}|[-.%)])-|(?<![\w.])\.)"
    return rf"{start}(?<!{_LETTER}')" if value.casefold() in _CONTRACTIONS else start


def _end(value: str) -> str:
    if _is_unspaced(value[-1]) or _is_korean(value[-1]):
        return r"(?!\p{M})"
    end = rf"(?!_*{_LETTER})"
    if value[-1].isdecimal():  # 18.00 is 18, but 18.000 may be thousands
        return rf"(?:\.00?)?{end}(?![.,:/]\d)"
    return rf"{end}(?!'[tT]\b|\+\+|#(?!\w))"  # "can't" is not "can", nor "C++" "C"
