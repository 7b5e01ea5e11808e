"""Finds e-mail and IP addresses."""

import ipaddress
import re
from collections.abc import Iterator

from .spans import END, START, Span, follows

_EMAIL = re.compile(r"[\w%+-]@(?:[^\W_][\w-]{0,62}+\.){1,8}(?P<top>[A-Za-z]{2,24}+|[^\W\d_]{2,24})")
_MAILBOX = re.compile(r"[\w.%+'-]{1,64}\Z")
_URL_LOGIN = re.compile(r"://[^\s/@,;\"']{0,40}\Z")
_SSH_PATH = re.compile(r":[\w~./-]{0,80}/")
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "css", "json"})

_IPV4 = re.compile(rf"{START}(?<!\d\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}{END}(?!\.\d)")
_IPV6 = re.compile(
    rf"{START}[23][0-9A-Fa-f]{{3}}(?::[0-9A-Fa-f]{{0,4}}){{1,6}}:[0-9A-Fa-f]{{1,4}}{END}"
)
_NUMBERING_CUE = re.compile(
    rf"(?:{START}(?:version|ver|v|release|build|firmware|section|clause)|==|§)"
    r"[\s.:=\"']{0,4}(?:(?:is|to) )?\Z",
    re.IGNORECASE,
)
# These are the same on every network. `is_private` would also drop the documentation ranges,
# which test data relies on.
_IMPERSONAL = tuple(
    ipaddress.IPv4Network(network)
    for network in (
        "0.0.0.0/8", "10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
        "192.168.0.0/16", "224.0.0.0/3",
    )
)  # fmt: skip


def emails(text: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(text):
        at = match.start() + 1
        mailbox = _MAILBOX.search(text, max(0, at - 64), at)
        if mailbox is None or match["top"].lower() in _FILE_TYPES:  # logo@2x.png
            continue
        if not follows(_URL_LOGIN, text, at) and not _SSH_PATH.match(text, match.end()):
            yield mailbox.start(), match.end()


def ip_addresses(text: str) -> Iterator[Span]:
    for pattern in (_IPV4, _IPV6):
        for match in pattern.finditer(text):
            try:
                address = ipaddress.ip_address(match[0])
            except ValueError:
                continue
            if any(address in network for network in _IMPERSONAL):
                continue
            if not follows(_NUMBERING_CUE, text, match.start()):
                yield match.span()
