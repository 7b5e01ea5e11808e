"""Finds credentials whose format gives them away. It does not guess from randomness."""

import re
from collections.abc import Iterator

from .spans import START, Span

_TOKEN = re.compile(
    rf"""{START} (?<![A-Za-z0-9]-)
    (?: (?:AKIA|ASIA)(?=[A-Z2-7]{{16}}\b)               # AWS
      | gh[pousr]_(?=\w{{36}}) | github_pat_ | glpat-   # GitHub, GitLab
      | (?:hf|npm)_(?=[A-Za-z0-9]{{34}})                # Hugging Face, npm
      | sk-(?=[\w-]{{32}})                              # OpenAI, Anthropic
      | [sr]k_live_                                     # Stripe
      | xox[abprs]-                                     # Slack
      | AIza(?=[\w-]{{35}})                             # Google
    ) (?P<secret>[\w-]{{16,256}})""",
    re.VERBOSE | re.ASCII,
)
_WEB_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?s:.){0,200}?[A-Za-z0-9+/]{40}"
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,64}+:(?P<secret>[^\s/@]{1,128}+)@(?=[\w\[])")
_PLACEHOLDER_TOKEN = re.compile(r"example|your[_-]|redacted|x{6}|0{12}", re.IGNORECASE)
_PLACEHOLDER_PASSWORD = re.compile(
    r"[$<{\[].*|%\(?\w+\)?s?|[*x.]+|(?:your|my|db)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token)",
    re.IGNORECASE,
)


def credentials(text: str) -> Iterator[Span]:
    for match in _TOKEN.finditer(text):
        secret = match["secret"]
        is_words = re.fullmatch(r"[a-z_-]+", secret)
        if not is_words and not _PLACEHOLDER_TOKEN.search(secret):
            yield match.span()
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER_PASSWORD.fullmatch(match["secret"]):
            yield match.span("secret")
    for pattern in (_WEB_TOKEN, _PRIVATE_KEY):
        for match in pattern.finditer(text):
            yield match.span()
