"""Runs the detectors over a text. Each takes time in proportion to the text's length."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache, partial

from .._normalising import as_typed
from .addresses import emails, ip_addresses
from .credentials import credentials
from .numbers import cards, ibans, social_security_numbers
from .phones import phones
from .spans import Span


def scan(text: str, kinds: Collection[str], regions: Sequence[str]) -> Counter[str]:
    """Count the findings of each wanted kind."""
    # The surest come first and claim their text, wanted or not: an IBAN's digits are no card.
    detectors: dict[str, Callable[[str], Iterable[Span]]] = {
        "credential": credentials,
        "email": emails,
        "iban": ibans,
        "card": cards,
        "ssn": social_security_numbers,
        "ip": ip_addresses,
    }
    if "phone" in kinds:
        detectors["phone"] = partial(phones, regions=regions)
    if not text.isascii():
        # By character, because normalising a long run of combining marks is quadratic.
        text = "".join(map(_plain, as_typed(text)))
    found: Counter[str] = Counter()
    claimed = bytearray(len(text))
    for kind, detect in detectors.items():
        for start, end in detect(text):
            if claimed.find(1, start, end) < 0:
                claimed[start:end] = b"\1" * (end - start)
                if kind in kinds:
                    found[kind] += 1
    return found


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    """Undo what else hides a pattern: dashes, other digits and wide punctuation."""
    match unicodedata.category(character):
        case "Pd":
            return "-"
        case "Nd":
            return str(unicodedata.decimal(character))
        case _ if unicodedata.east_asian_width(character) == "F":
            return unicodedata.normalize("NFKC", character)
        case _:
            return character
