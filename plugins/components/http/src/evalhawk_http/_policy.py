"""What each failure calls for: another attempt, a longer wait, or an end to the run."""

import random
import re

from ._failure import Failure

OVERLOADED = (429, 529)
_LONGEST_WAIT = 120.0
_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 16.0
_BUSY_RETRY_FACTOR = 3  # a busy server gets this many times the usual retries

_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_NO_CREDIT = re.compile(r"credit balance|insufficient (credits?|balance|funds)", re.I)
_BAD_KEY = re.compile(r"(invalid|incorrect).{0,3}api.key|api.key.{0,8}(not valid|invalid)", re.I)
_NO_MODEL = re.compile(
    r"model.{0,120}(not.found|not exist|decommissioned)|"
    r"(unknown|invalid|not a valid|no such) model",
    re.I,
)
_jitter = random.Random()  # its own, so that retries leave a user's seeded generator alone


def _lacks_quota(failure: Failure) -> bool:
    return failure.status == 402 or not _QUOTA_CODES.isdisjoint((failure.type, failure.code))


def _waits_too_long(failure: Failure) -> bool:
    return failure.status in (429, 503) and (failure.retry_after or 0) > _LONGEST_WAIT


def is_fatal(failure: Failure) -> bool:
    """Whether it cannot be the fault of one row, and waiting will not help."""
    return (
        failure.fault in ("tls", "moved")
        or failure.status in (401, 407)
        or _lacks_quota(failure)
        or _waits_too_long(failure)
    )


def is_probably_fatal(failure: Failure) -> bool:
    """Whether it usually strikes every row, though a firewall or one odd row can also cause it."""
    words = f"{failure.code} {failure.message}"
    return (
        failure.fault == "not-json"
        or failure.status in (403, 404, 405)
        or any(pattern.search(words) for pattern in (_NO_CREDIT, _BAD_KEY, _NO_MODEL))
    )


def is_busy(failure: Failure) -> bool:
    """Whether the server works but asks for patience."""
    loading = failure.status == 503 and "loading" in failure.message.lower()
    return loading or failure.status in OVERLOADED


def is_transient(failure: Failure) -> bool:
    if failure.should_retry is not None:
        return failure.should_retry
    if failure.fault == "status":
        return failure.status in (408, 409, 429) or failure.status >= 500
    return failure.fault in ("unreachable", "timeout", "broken", "not-json")


def retry_delay(failure: Failure, retried: int, retries: int) -> float | None:
    """Return the seconds to wait before another attempt, or None when there is to be none."""
    allowed = retries * _BUSY_RETRY_FACTOR if is_busy(failure) else retries
    if retried >= allowed or not is_transient(failure):
        return None
    if failure.retry_after is None:
        backoff = _FIRST_BACKOFF * 2 ** min(retried, 10)
        return min(backoff, _LONGEST_BACKOFF) * _jitter.uniform(0.5, 1)
    if failure.retry_after > _LONGEST_WAIT:
        return None
    return failure.retry_after + _jitter.uniform(0, min(1, failure.retry_after / 4))


def remedy(failure: Failure, key_remedy: str) -> str:
    """Return what the user can do about a failure that strikes every call."""
    words = f"{failure.code} {failure.message}"
    if _lacks_quota(failure) or _NO_CREDIT.search(words):
        return "The account's quota or credit is used up. Add some, or use another key."
    if _waits_too_long(failure):
        return f"The server asks for a wait of {failure.retry_after:.0f} s. Run again after that."
    if failure.status == 407:
        return "The proxy wants credentials. Put them in HTTPS_PROXY or HTTP_PROXY."
    if failure.fault == "unreachable" and "proxy" in failure.message:
        return "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, or name this host in NO_PROXY."
    if failure.status != 401 and _NO_MODEL.search(words):
        return "Check the model's name against those that the server offers."
    if failure.status in (401, 403) or _BAD_KEY.search(words):
        return key_remedy
    if failure.status in (404, 405):
        return "Check the URL's path, and the model's name if there is one."
    if is_busy(failure):
        return "The server stays busy. Wait, or lower the concurrency or the request rate."
    if 400 <= failure.status < 500:
        return "The server refuses every request. Check the options against its message."
    return _REMEDIES.get(failure.fault, "Check that the server is healthy, and read its log.")


_REMEDIES = {
    "unreachable": "Check that the server is running, and the URL's host, port and http or https.",
    "tls": "Use http:// if the server has no TLS. Otherwise its certificate must be in date and "
    "name this host, and a private CA's certificate must be in SSL_CERT_FILE, as PEM.",
    "timeout": "Check that the server is alive. If it is slow, raise the `timeout` option or "
    "lower the concurrency.",
    "moved": "If you trust that address, use it as the URL.",
    "not-json": "Check that the URL is that of the API, not of a web page.",
}
