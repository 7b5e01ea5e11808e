"""Finds a server's key, and decides whether it may be sent there."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import field, frozen

from evalhawk_kernel import FatalError, InputError
from evalhawk_sdk import without_secrets
from evalhawk_sdk.internal.messages.variables import Expansion, expand

from ._address import Address

_KEY_HEADERS = frozenset({"authorization", "api-key", "x-api-key"})
_SHORTEST_KEY = 16


@frozen(kw_only=True)
class Credentials:
    """What to give a `Client` so that a server accepts its calls."""

    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)  # taken from the environment
    remedy: str  # for when the server refuses them
    missing: str = ""  # why no call can be made

    def require(self) -> None:
        """Raise `FatalError` if a key is missing. A preview needs none, so call it late."""
        if self.missing:
            raise FatalError(self.missing)


@frozen(kw_only=True)
class Service:
    """Where a service keeps its key by convention, and which servers are its own."""

    key_variable: str = ""
    url_variable: str = ""
    hosts: tuple[str, ...] = ()  # one that starts with a dot stands for all its subdomains
    header: str = "authorization"

    def credentials(
        self,
        address: Address,
        api_key: str | None = None,
        api_key_env: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Credentials:
        """Return the headers for `address`, with each `${VARIABLE}` in them filled in."""
        if api_key and api_key_env:
            raise InputError("Both api_key and api_key_env are given. Keep one.")
        if api_key_env and not _names_a_variable(api_key_env):
            raise InputError(
                "api_key_env takes the name of an environment variable, such as MY_API_KEY, "
                "not a key."
            )
        filled = {name: expand(str(text), as_keys=True) for name, text in (headers or {}).items()}
        sent = {name: each.text for name, each in filled.items()}
        variable, missing = api_key_env or self.key_variable, ""
        if not _KEY_HEADERS.isdisjoint(map(str.lower, sent)) and not (api_key or api_key_env):
            remedy = "Check the key in the `headers` option."
        elif not (api_key or variable):
            remedy = "Name the key's variable in `api_key_env`, or as ${NAME} in `headers`."
        elif not (api_key or api_key_env or self._trusts(address)):
            remedy = (
                f"No key was sent, since {variable} goes to other hosts only on request. "
                "Name the variable that holds this server's key with --api-key-env."
            )
        elif key := (api_key or os.environ.get(variable, "")).strip():
            sent = {self.header: f"Bearer {key}" if self.header == "authorization" else key, **sent}
            source = "the `api_key` option" if api_key else variable
            remedy = f"Check the API key in {source}, and that it may use this model."
        else:
            advice = f"Set {variable}, or name the variable that holds the key with --api-key-env."
            remedy = f"No key was sent. {advice}"
            if api_key_env or self.owns(address):
                missing = f"There is no API key for {address}. {advice}"
        return Credentials(
            headers=sent,
            secrets=(
                *(v for each in filled.values() for v in each.values),
                *_from_environment(sent),
            ),
            remedy=remedy,
            missing=missing or unset_message(*filled.values()),
        )

    def owns(self, address: Address) -> bool:
        """Whether the address is the service's own."""
        return address.origin[0] == "https" and any(
            address.host.endswith(host) if host.startswith(".") else address.host == host
            for host in self.hosts
        )

    def _trusts(self, address: Address) -> bool:
        """The usual key is often set for other work, so a mere --base-url must not give it away."""
        if address.loopback or self.owns(address):
            return True
        try:
            return address.origin == Address(os.environ.get(self.url_variable, "")).origin
        except InputError:
            return False


def unset_message(*expansions: Expansion) -> str:
    """Name a variable that is not set. Empty if all are."""
    names = [name for each in expansions for name in each.unset]
    return f"The environment variable {names[0]} is not set. Put the key in it." if names else ""


def _names_a_variable(text: str) -> bool:
    """Refuse a name that is unset and looks random: it may be a key, which must not print."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", text):
        return False
    has_long_word = max(map(len, text.split("_"))) >= _SHORTEST_KEY
    return text in os.environ or text.isupper() or not has_long_word


def keys_within(template: Any, name: str = "") -> Iterator[str]:
    """Yield the keys that a request's body or query holds."""
    if isinstance(template, Mapping):
        for key, value in template.items():
            yield from keys_within(value, str(key))
    elif isinstance(template, list | tuple):
        for value in template:
            yield from keys_within(value, name)
    elif isinstance(template, str) and len(template) >= _SHORTEST_KEY and "{" not in template:
        masked = without_secrets({name: template})[name]
        if masked != template:
            yield template


def _from_environment(headers: Mapping[str, str]) -> set[str]:
    """Find keys under any header's name: a configuration file's variables arrive filled in."""
    words = {word for value in headers.values() for word in value.split()}
    long = {word for word in words if len(word) >= _SHORTEST_KEY}
    return long.intersection(value.strip() for value in os.environ.values())
