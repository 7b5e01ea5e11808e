"""A server's URL: checked, joined with paths, and shown without its secrets."""

import base64
import ipaddress
import re
from urllib.parse import unquote, urlsplit

from evalhawk_kernel import InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.secrets import is_secret_name, is_secret_parameter


class Address:
    """An http or https URL. `str()` gives it without passwords and keys."""

    def __init__(self, url: str) -> None:
        url = url.strip()
        schemeless = "://" not in url
        try:
            parts = urlsplit(f"http://{url}" if schemeless else url)
            port = parts.port
        except ValueError:
            raise InputError(
                "The server's URL has a malformed host or port. "
                "Write it like http://localhost:8000/v1."
            ) from None
        self.host: str = parts.hostname or ""
        self.path: str = parts.path
        self.loopback: bool = _is_loopback(self.host)
        self.has_login: bool = "@" in parts.netloc
        authority = parts.netloc.rpartition("@")[2]
        if (
            parts.scheme not in ("http", "https")
            or not re.fullmatch(r"[\w.:%-]+", self.host)
            or (schemeless and not self.loopback)
        ):
            scheme = "" if schemeless else f"{parts.scheme}://"
            raise InputError(
                f"'{scheme}{authority}{parts.path}' is not a server's URL. "
                "Start it with http:// or https://, as in http://localhost:8000/v1."
            )
        default_port = 443 if parts.scheme == "https" else 80
        self.origin: tuple[str, str, int] = (parts.scheme, self.host, port or default_port)
        self.server: str = f"{'localhost' if self.loopback else self.host}:{self.origin[2]}"
        self._parts = parts
        self._shown_root = f"{parts.scheme}://{authority}"
        fields = [field.partition("=") for field in parts.query.split("&") if field]
        self._shown_query = "&".join("".join(f) for f in fields if not is_secret_parameter(f[0]))
        hidden = [value for name, _, value in fields if _is_secret(name, unquote(value))]
        if parts.username or parts.password:
            pair = unquote(f"{parts.username or ''}:{parts.password or ''}")
            as_sent = base64.b64encode(pair.encode(errors="replace")).decode()  # in a Basic header
            hidden += [parts.password or parts.username or "", as_sent]
        self.secrets: frozenset[str] = frozenset(filter(None, [*hidden, *map(unquote, hidden)]))

    def with_path(self, path: str) -> "Address":
        """Return this address with another path, keeping its credentials and query."""
        return Address(self._parts._replace(path=path).geturl())

    def without_login(self) -> "Address":
        """Return this address with no user name or password."""
        return Address(self._parts._replace(netloc=self._parts.netloc.rpartition("@")[2]).geturl())

    def url(self, path: str = "") -> str:
        """Return the URL to call for a path under this one, secrets included."""
        return self._parts._replace(path=self._under(path), fragment="").geturl()

    def shown(self, path: str = "") -> str:
        """Return the same URL as it may be printed or stored."""
        query = f"?{self._shown_query}" if self._shown_query else ""
        return f"{self._shown_root}{self._under(path)}{query}"

    def _under(self, path: str) -> str:
        return f"{self.path.rstrip('/')}/{path.lstrip('/')}" if path else self.path

    def __str__(self) -> str:
        return self.shown()


def _is_secret(name: str, value: str) -> bool:
    """A `${NAME}` that a configuration file put here is a registered secret, under any name."""
    return is_secret_parameter(name) or is_secret_name(name) or redact(value) != value


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified  # servers announce 0.0.0.0
