"""Finds phone numbers that exist in their country's numbering plan."""

import re
import sys
from collections.abc import Iterator, Sequence

import phonenumbers

from .spans import START, Span, follows

REGIONS = sorted(phonenumbers.SUPPORTED_REGIONS)

# The matcher is slow, so it sees only runs of digits and punctuation, a window at a time.
_RUN = re.compile(r"[+(]{0,2}\d(?:[ ()./+-]{0,4}+\d){6,}+")
_WINDOW = 400
_OVERLAP = 60  # longer than any number
_CUE = re.compile(
    rf"{START}(?:(?:tele)?phone|tel|mobile|cell|fax|call|text|ring|dial|whatsapp|sms|reach|contact)"
    r"(?:s|ed|ing)?(?![a-z])",
    re.IGNORECASE,
)


def phones(text: str, regions: Sequence[str]) -> Iterator[Span]:
    """Yield international numbers, and national ones as they are written in `regions`."""
    for run in _RUN.finditer(text):
        # With its neighbours, the matcher can tell a number from a price or part of a code.
        first, last = max(0, run.start() - 1), min(len(text), run.end() + 6)
        for offset in range(first, max(first + 1, last - _OVERLAP), _WINDOW - _OVERLAP):
            stop = min(offset + _WINDOW, last)
            for start, end in _matches(text[offset:stop], regions):
                start, end = start + offset, end + offset
                is_cut = start == offset != first or end == stop != last
                # Unpunctuated digits are more often an order number or a timestamp.
                is_bare = text[start:end].isdigit()
                if not is_cut and (not is_bare or follows(_CUE, text, start)):
                    yield start, end


def _matches(window: str, regions: Sequence[str]) -> Iterator[Span]:
    for region in regions or (None,):
        for match in phonenumbers.PhoneNumberMatcher(window, region, max_tries=sys.maxsize):
            yield match.start, match.end
