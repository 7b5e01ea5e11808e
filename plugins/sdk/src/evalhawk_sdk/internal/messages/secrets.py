"""Keeps keys and passwords out of messages, stores and reports."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

MASK = "***"
TELLING_PART = 16  # this much of a secret's start or end counts as the secret
_SHORTEST_GUESSED = 8  # a shorter value of a variable is likely a setting, such as "true"
_SHORTEST_REGISTERED = 4  # masking a placeholder key such as "x" would shred every message
# Local services are given these. Masking one would spoil the rows that hold the word, and tell it.
_PLACEHOLDERS = frozenset({
    "anything", "changeme", "database", "lm-studio", "localhost", "not-needed", "password",
    "password123", "placeholder", "postgres", "required", "something", "whatever", "12345678",
})  # fmt: skip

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

VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_KEY_LIKE = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}-", re.I)
_ONLY_VARIABLES = re.compile(r"([A-Za-z]+[ =])?(\$\{\w+\}[^\w$]*)+")  # as in "Bearer ${KEY}"
SEALED = "[secret:"
_SEAL = re.compile(r"\[secret:([0-9a-f]{8})\]")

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


def register_variable(name: str, value: str, *, is_secret: bool = False) -> None:
    """Register a variable's value if it is known for a secret, or its name or form suggests one."""
    words = name.split("_")
    is_named_so = any(is_secret_name("_".join(words[:n])) for n in range(len(words), 0, -1))
    is_word = not re.search(r"[\s/\\]", value.strip())  # not a prompt, a path or a URL
    looks_so = is_word and _KEY_LIKE.search(value)
    if is_secret or (len(value) >= _SHORTEST_GUESSED and ((is_named_so and is_word) or looks_so)):
        register_secret(value)


def secrets_in(json_text: str) -> list[str]:
    """Return the known secrets that a JSON text holds. Placeholders such as `EMPTY` are none."""
    return [
        secret
        for secret in _known_secrets()
        if len(secret) >= _SHORTEST_GUESSED and secret.lower() not in _PLACEHOLDERS
        if any(part in json_text for part in _parts(secret))
    ]


@lru_cache(maxsize=1024)
def _parts(secret: str) -> set[str]:
    ends = (secret[:TELLING_PART], secret[-TELLING_PART:])
    return {_in_json(end, ascii=ascii) for end in ends for ascii in (True, False)}


def seal(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret with a mask that `unseal` undoes, in a process that knows the secret."""
    for secret in secrets:
        if secret in text:
            text = text.replace(secret, f"{SEALED}{tag_of(secret)}]")
    return text


def unseal(json_text: str) -> str | None:
    """Return a JSON text with its sealed secrets restored, or None if one of them is not known."""
    known = {tag_of(secret): _in_json(secret) for secret in _known_secrets()}
    if not known.keys() >= set(_SEAL.findall(json_text)):
        return None
    return _SEAL.sub(lambda found: known[found[1]], json_text)


@lru_cache(maxsize=1024)
def tag_of(secret: str) -> str:
    """The hash is slow and short, so that a stored tag is of little help in guessing a password."""
    return hashlib.pbkdf2_hmac("sha256", _in_json(secret).encode(), b"evalhawk", 50_000, 4).hex()


def _in_json(text: str, *, ascii: bool = True) -> str:
    return json.dumps(text, ensure_ascii=ascii)[1:-1]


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
    return _QUERY_PARAMETER.sub(_masked_parameter, _URL_PASSWORD.sub(_masked_password, text))


def _masked_password(found: re.Match[str]) -> str:
    return found[0] if VARIABLE.fullmatch(found[0], len(found[1])) else f"{found[1]}{MASK}"


def _masked_parameter(found: re.Match[str]) -> str:
    name = found[2]
    if VARIABLE.fullmatch(found[3]):
        return found[0]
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
    if secret and isinstance(value, str) and _ONLY_VARIABLES.fullmatch(value):
        return value
    if secret and value is not None and not isinstance(value, bool):
        return MASK
    return _masked(value, secrets) if isinstance(value, str) else value


def holds_secrets(key: str, value: Any) -> bool:
    """Say whether all that a setting holds is secret."""
    if isinstance(value, Mapping) and "type" in value:
        return False  # a component that the user named, say, `secrets`
    return is_secret_name(key) or key.lower().endswith("headers")
