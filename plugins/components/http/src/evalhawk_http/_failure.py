"""Why an attempt failed, read from any service's error shape."""

import math
import time
from collections.abc import Mapping
from typing import Any, Literal

from attrs import frozen

from evalhawk_sdk import inert, redact

_LONGEST_MESSAGE = 500

Fault = Literal[
    "status", "unsent", "unreachable", "tls", "timeout", "broken", "oversize", "not-json", "moved"
]


@frozen(kw_only=True)
class Failure:
    """A failed attempt. Its texts hold no secret."""

    fault: Fault = "status"
    message: str
    status: int = 0  # for an error inside a 200, the status that it stands for
    type: str = ""
    code: str = ""
    param: str = ""
    body: Any = None  # the reply's JSON
    retry_after: float | None = None  # seconds
    should_retry: bool | None = None  # the server's own advice

    def __str__(self) -> str:
        if self.fault != "status":
            return self.message
        name = self.type if self.code.isdigit() else self.code or self.type
        return f"HTTP {self.status}{f' ({name})' if name else ''}: {self.message}"


def excerpt(text: str) -> str:
    """Return a server's text as one short line that is safe to print and store."""
    line = " ".join(redact(text)[: _LONGEST_MESSAGE * 8].split())
    return inert(line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}...")


def read_failure(status: int, error: Any, body: Any, headers: Mapping[str, str]) -> Failure:
    """Describe an error, which may be nested, flat, in a list or plain text."""
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    fields = error if isinstance(error, dict) else {}
    message = fields.get("message") or fields.get("detail") or fields.get("error") or error
    kind, code, param = (excerpt(str(fields.get(key) or "")) for key in ("type", "code", "param"))
    if status < 300:
        stated = int(code) if len(code) == 3 and code.isdecimal() else 0
        status = stated if stated >= 400 else 400 if "invalid" in kind else 502
    return Failure(
        message=excerpt(str(message or "")) or "no explanation given",
        status=status,
        type=kind,
        code=code,
        param=param,
        body=body,
        retry_after=_retry_after(headers),
        should_retry={"true": True, "false": False}.get(headers.get("x-should-retry", "").lower()),
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    if "retry-after" not in headers:
        return None
    from email.utils import mktime_tz, parsedate_tz  # slow to import, and rarely needed

    try:
        date = parsedate_tz(headers["retry-after"])
        return None if date is None else max(0.0, mktime_tz(date) - time.time())
    except (ValueError, OverflowError):
        return None
