"""Masks the secrets in a record's JSON text, for stores and caches."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..messages.secrets import MASK, TELLING_PART, seal

# A placeholder key may be a word, such as a class's name, and figures are computed from these.
_NOT_PROSE = frozenset({"id", "group", "labels", "value", "categories", "error", "role"})
_LONGEST_WORD = 15


def sealed_record(text: str, secrets: Sequence[str]) -> str:
    """Seal a row or an output, which `unseal` gives back exactly."""
    return _rewritten(text, secrets, seal, dropped=())


def sealed_reply(text: str, secrets: Sequence[str]) -> str:
    """Seal a reply, without its log-probabilities, which spell a secret in pieces."""
    return _rewritten(text, secrets, seal, dropped=("tokens", "logprobs"))


def sealed_verdict(text: str, secrets: Sequence[str]) -> str:
    """Seal a verdict, whose reason may quote a text that it has cut in the middle of a secret."""
    return _rewritten(text, secrets, _seal_with_parts, dropped=("tokens", "logprobs"))


def _rewritten(
    text: str,
    secrets: Sequence[str],
    mask: Callable[[str, Sequence[str]], str],
    dropped: Sequence[str],
) -> str:
    long = [secret for secret in secrets if len(secret) > _LONGEST_WORD]

    def masked(value: Any, among: Sequence[str], without: Sequence[str]) -> Any:
        if isinstance(value, str):
            if without and value.startswith(("{", "[")) and mask(value, among) != value:
                with suppress(ValueError):  # a server's whole reply, with tokens of its own
                    return json.dumps(masked(json.loads(value), among, without))
            return mask(value, among)
        if isinstance(value, list):
            return [masked(item, among, without) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            seal(key, long): masked(item, long if key in _NOT_PROSE else among, without)
            for key, item in value.items()
            if key not in without
        }

    record = json.loads(text)
    if masked(record, secrets, ()) == record:
        return text
    return json.dumps(masked(record, secrets, dropped), separators=(",", ":"))


def _seal_with_parts(text: str, secrets: Sequence[str]) -> str:
    text = seal(text, secrets)
    for secret in secrets:
        if secret[:TELLING_PART] in text or secret[-TELLING_PART:] in text:
            sizes = range(len(secret), TELLING_PART - 1, -1)
            parts = (part for size in sizes for part in (secret[:size], secret[-size:]))
            text = re.sub("|".join(map(re.escape, parts)), MASK, text)
    return text
