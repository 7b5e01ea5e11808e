"""The options that every chat backend takes, and the client that they describe."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.messages.secrets import is_secret_parameter

from .._address import Address
from .._client import Client
from .._credentials import Credentials


def check_options(
    model: str,
    temperature: float | None,
    max_tokens: int | None,
    parameters: Mapping[str, Any],
    reserved: Collection[str],
    top_logprobs: int | None = None,
) -> None:
    """Raise `InputError` for a bad one. `parameters` may hold none of the `reserved` fields."""
    if not model.strip():
        raise InputError("The model's name is empty. Give the name that the server knows it by.")
    if temperature is not None and not 0 <= temperature < math.inf:
        raise InputError(f"temperature is {temperature}. Give 0 or more, or null to send none.")
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"max_tokens is {max_tokens}. Make it 1 or more.")
    if top_logprobs is not None and top_logprobs < 2:
        raise InputError(
            f"top_logprobs is {top_logprobs}, but a score compares at least 2 tokens. "
            "Raise it, or set logprobs to false."
        )
    for name in reserved:
        if name in parameters:
            raise InputError(f"parameters cannot set '{name}', which evalhawk decides. Remove it.")


def client_for(
    address: Address, keys: Credentials, headers: Mapping[str, str] | None = None, **options: Any
) -> Client:
    """Return a client that sends and masks the keys. Their headers win over `headers`."""
    sent = {**(headers or {}), **keys.headers}
    return Client(address, headers=sent, secrets=keys.secrets, key_remedy=keys.remedy, **options)


def routing(headers: Mapping[str, str]) -> list[dict[str, str]]:
    """Return a fingerprint's part for any headers that are no keys: one may choose the model."""
    chosen = {k.lower(): v for k, v in headers.items() if not is_secret_parameter(k)}
    return [chosen] if chosen else []
