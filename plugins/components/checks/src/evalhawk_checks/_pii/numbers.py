"""Finds payment cards, IBANs and US social security numbers."""

import re
from collections.abc import Iterator

from stdnum import iban, luhn
from stdnum.us import ssn

from .spans import END, START, Span, follows

# Cards and IBANs are lookaheads, so that a false start does not swallow one that begins inside it.
_CARD = re.compile(
    rf"""{START} (?<!\d\.)
    (?=(?P<number>
        \d{{13,19}}
      | (?<!(?<![/\d])\d{{4}}[ -])  # not the tail of a longer grouped number
        \d{{4}} (?P<gap>[ .-]) (?: \d{{6}} (?P=gap) \d{{4,5}}
                                 | \d{{4}} (?P=gap) \d{{4}} (?P=gap) \d{{1,4}} )
        (?P<tail> (?P=gap) \d{{3}} )?
    ) {END} (?!-[A-Za-z0-9]{{4}}))""",
    re.VERBOSE,
)
# One number in ten passes Luhn's check, so it must also have an issuer's prefix and length.
_ISSUED = re.compile(
    r"""4(?:\d{12}|\d{15}|\d{18})                                      # Visa
      | (?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}  # Mastercard
      | 3[47]\d{13}                                                    # American Express
      | 3(?:0[0-5]|[689]\d)(?:\d{11}|\d{13})                           # Diners Club
      | (?:352[89]|35[3-8]\d|220[0-4])\d{12,15}                        # JCB, Mir
      | (?:6011|64[4-9]\d|6[25]\d\d)\d{12,15}                          # Discover, UnionPay
      | (?:5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}             # Maestro
    """,
    re.VERBOSE,
)
_IBAN = re.compile(rf"{START}(?=([A-Za-z]{{2}}\d\d(?:[ -]?[A-Za-z0-9]){{11,30}}))")
_WORD_END = re.compile(rf"(?<=[A-Za-z0-9]){END}")
_SHORTEST_IBAN = 15
_SSN = re.compile(
    rf"{START}(?<![A-Za-z0-9]-)(?<!\d\.)\d{{3}}([ .-]?)\d\d\1\d{{4}}{END}(?![.-]\d)",
)
_SSN_CUE = re.compile(rf"{START}(?:ssns?{END}|ss ?#|social[ _-]security)", re.IGNORECASE)


def cards(text: str) -> Iterator[Span]:
    for match in _CARD.finditer(text):
        # Three more digits are either the end of a 19-digit card or a security code.
        ends = [match.end("number"), match.start("tail")]
        for end in ends if match["tail"] else ends[:1]:
            digits = re.sub(r"\D", "", text[match.start() : end])
            if _ISSUED.fullmatch(digits) and luhn.is_valid(digits):
                yield match.start(), end
                break


def ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        start, limit = match.span(1)
        # The candidate may run on into the next words, so try each place where one ends.
        for word in _WORD_END.finditer(text, start + _SHORTEST_IBAN, limit + 1):
            # National checks consult lists of banks, which go out of date.
            if iban.is_valid(text[start : word.end()], check_country=False):
                yield start, word.end()
                break


def social_security_numbers(text: str) -> Iterator[Span]:
    for match in _SSN.finditer(text):
        is_placeholder = len(set(match[0]) - {match[1]}) == 1
        is_evident = match[1] == "-" and ssn.is_valid(match[0])
        if not is_placeholder and (is_evident or follows(_SSN_CUE, text, match.start())):
            yield match.span()
