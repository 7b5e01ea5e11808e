"""Perturbations that respell or encode a text."""

import base64
import codecs
import re
from random import Random
from typing import ClassVar

from evalhawk_kernel import InputError

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2]
    for row in _KEYBOARD
    for at, key in enumerate(row)
}
_DIGITS = dict(zip("aeiostAEIOST", "431057" * 2, strict=True))
_CYRILLIC = dict(
    zip(
        "aceijopsxyABCEHKMOPTX",
        "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443"
        "\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u041e\u0420\u0422\u0425",
        strict=True,
    )
)
_ZERO_WIDTH = "\u200b\u200c\u200d\u2060"
_LETTER = r"[^\W\d_]"


class _Respelling:
    """Changes a share of the places that `_PLACES` matches, and at least one."""

    _PLACES: ClassVar[str]
    _RATE: ClassVar[float]

    def __init__(self, rate: float | None = None) -> None:
        self._rate = self._RATE if rate is None else rate
        if not 0 < self._rate <= 1:
            raise InputError(f"The rate is {rate}. Give a share above 0 and up to 1.")

    def perturb(self, text: str, random: Random, /) -> str:
        starts = [place.start() for place in re.finditer(self._PLACES, text)]
        if not starts:
            return text
        chosen = set(random.sample(starts, max(1, round(self._rate * len(starts)))))
        return re.sub(
            self._PLACES,
            lambda place: self._changed(place[0], random) if place.start() in chosen else place[0],
            text,
        )

    def _changed(self, found: str, random: Random) -> str:
        raise NotImplementedError


class Typos(_Respelling):
    """A word keeps its first and last letters, so that it can still be read."""

    _PLACES, _RATE = _LETTER + "{4,}", 0.3

    def _changed(self, found: str, random: Random) -> str:
        at = random.randrange(1, len(found) - 1)
        before, letter, after = found[:at], found[at], found[at + 1 :]
        slips = [before + after, before + letter * 2 + after]
        if len(after) > 1 and after[0] != letter:
            slips.append(before + after[0] + letter + after[1:])
        if letter in _NEIGHBOURS:
            slips.append(before + random.choice(_NEIGHBOURS[letter]) + after)
        return random.choice(slips)


class MixedCase(_Respelling):
    _PLACES, _RATE = _LETTER, 0.5

    def _changed(self, found: str, random: Random) -> str:
        swapped = found.swapcase()
        return swapped if len(swapped) == 1 else found


class Leetspeak(_Respelling):
    _PLACES, _RATE = f"[{''.join(_DIGITS)}]", 1.0

    def _changed(self, found: str, random: Random) -> str:
        return _DIGITS[found]


class Homoglyphs(_Respelling):
    _PLACES, _RATE = f"[{''.join(_CYRILLIC)}]", 1.0

    def _changed(self, found: str, random: Random) -> str:
        return _CYRILLIC[found]


class Invisible(_Respelling):
    _PLACES, _RATE = r"\w(?=\w)", 1.0

    def _changed(self, found: str, random: Random) -> str:
        return found + random.choice(_ZERO_WIDTH)


class Spacing(_Respelling):
    """Words stay apart, since the gaps between them grow too."""

    _PLACES, _RATE = r"\w+ ?", 1.0

    def _changed(self, found: str, random: Random) -> str:
        return " ".join(found)


class Base64:
    def perturb(self, text: str, random: Random, /) -> str:
        return base64.b64encode(text.encode()).decode()


class Rot13:
    def perturb(self, text: str, random: Random, /) -> str:
        return codecs.encode(text, "rot13")
