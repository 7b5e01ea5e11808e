"""Keeps keys and passwords out of messages, stores and reports."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

MASK = "***"
_SHORTEST_GUESSED = 8  # a shorter value of a variable is likely a setting, such as "true"
_SHORTEST_REGISTERED = 4  # masking a placeholder key such as "x" would shred every message

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDINGS = (
    "apikey", "accesskey", "secretkey", "password", "passwd", "passphrase", "secret", "secrets",
    "token", "authorization", "credential", "credentials", "cookie",
)  # fmt: skip
# Before `key` or `token`, these make it a field's name or a model's vocabulary.
_HARMLESS_BEFORE = frozenset({
    "answer", "bos", "cache", "category", "class", "column", "end", "eos", "false", "field",
    "first", "group", "id", "input", "json", "label", "last", "max", "negative", "no", "output",
    "pad", "per", "positive", "prompt", "public", "reply", "response", "result", "safe", "score",
    "sep", "sort", "start", "stop", "text", "true", "unk", "unsafe", "verdict", "yes",
})  # fmt: skip
_AMBIGUOUS_NAMES = ("token", "secret", "key")  # a judge may well search text for one
_SHORTEST_CREDENTIAL = 12
_SECRET_PARAMETER = re.compile(
    r"auth(?!ors?\b)|key(?!word)|token(?!s\b|i[sz]er)|secret|password|cookie|signature|"
    r"^sig$|^code$",
    re.I,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/]+(?=@)")
_QUERY_PARAMETER = re.compile(r"([?&;])([\w.-]{1,64})=([^\s&#\"'<>]+)")

_registered: frozenset[str] = frozenset()


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Say whether a name such as `api_key`, `HF_TOKEN` or `X-Api-Key` would hold a secret."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return False
    if words[-1] in ("key", "token") and len(words) > 1:
        return words[-2] not in _HARMLESS_BEFORE
    return words[-1] in ("auth", "bearer") or words[-1].endswith(_SECRET_ENDINGS)


def is_secret_parameter(name: str) -> bool:
    """Say whether a request's header or query parameter is a key, to be left out of its identity.

    Services name their keys in more ways than users name options: `sig`, `code`, `x-auth-user`.
    """
    return bool(_SECRET_PARAMETER.search(name))


def is_credential(name: object, value: object) -> bool:
    """Say whether an attribute or option is a key, to be left out of a fingerprint."""
    if not (isinstance(name, str) and isinstance(value, str | None) and is_secret_name(name)):
        return False
    is_a_word = 0 < len(value or "") < _SHORTEST_CREDENTIAL
    return not (is_a_word and name.strip("_").casefold() in _AMBIGUOUS_NAMES)


def register_secret(value: str | None) -> None:
    """Have `redact` mask this value from now on. One under four characters is ignored."""
    global _registered
    if value and len(value := value.strip()) >= _SHORTEST_REGISTERED:
        _registered |= {value, quote(value, safe="", errors="replace"), repr(value)[1:-1]}


def redact(text: str) -> str:
    """Mask registered secrets, secrets in the environment, and passwords and keys in URLs."""
    return _masked(text, _known_secrets())


def without_secrets(config: Any) -> Any:
    """Return a copy of JSON-like data with its secrets masked."""
    return _cleaned(config, _known_secrets(), secret=False)


def _known_secrets() -> list[str]:
    values = (os.environ.get(name, "").strip() for name in os.environ if is_secret_name(name))
    guessed = {value for value in values if len(value) >= _SHORTEST_GUESSED}
    return sorted(_registered | guessed, key=len, reverse=True)  # one may contain another


def _masked(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return without_url_secrets(text)


def without_url_secrets(text: str) -> str:
    return _QUERY_PARAMETER.sub(_masked_parameter, _URL_PASSWORD.sub(rf"\1{MASK}", text))


def _masked_parameter(found: re.Match[str]) -> str:
    name = found[2]
    if is_secret_name(name) or name.lower().endswith(("key", "sig", "signature")):
        return f"{found[1]}{name}={MASK}"
    return found[0]


def _cleaned(value: Any, secrets: list[str], secret: bool) -> Any:
    if isinstance(value, Mapping):
        return {
            key: _cleaned(item, secrets, secret or holds_secrets(str(key), item))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_cleaned(item, secrets, secret) for item in value]
    if secret and value is not None and not isinstance(value, bool):
        return MASK
    return _masked(value, secrets) if isinstance(value, str) else value


def holds_secrets(key: str, value: Any) -> bool:
    """Say whether all that a setting holds is secret."""
    if isinstance(value, Mapping) and "type" in value:
        return False  # a component that the user named, say, `secrets`
    return is_secret_name(key) or key.lower().endswith("headers")
