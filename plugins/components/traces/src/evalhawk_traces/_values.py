"""Reads the loosely typed values of trace files: JSON within strings, ids and times."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk.internal.records.json_values import decode_at
from evalhawk_sdk.internal.records.messages import text_of

_BASE64_ID = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==", re.ASCII)
_HEX_ID = re.compile(r"(?:0x)?([0-9a-f]{16}|[0-9a-f]{32})", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_ENCODINGS = 3  # Langfuse encodes a trace's input twice


def decoded(value: Any) -> Any:
    """Return the JSON that a string holds. Any other text or value is returned as it is."""
    for _ in range(_MOST_ENCODINGS):
        if not isinstance(value, str) or not (text := value.strip()).startswith(("{", "[", '"')):
            break
        try:
            inner, end = decode_at(text, 0)
        except ValueError:
            break
        if end < len(text):
            break
        value = inner
    return value


def objects(value: Any, what: str) -> list[dict[str, Any]]:
    """Return a list that the format requires to hold objects. Raises ValueError."""
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"'{what}' must be a list of objects")
    return value


def folded(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Spell keys one way, so that `traceId`, `traceID` and `trace_id` are all `traceid`."""
    return {key.strip().replace("_", "").lower(): value for key, value in fields.items()}


def as_id(value: Any, digits: int) -> str:
    """Spell a trace or span id in lower-case hex. An id of all zeros means none."""
    text = f"{value:0{digits}x}" if type(value) is int else text_of(value).strip()
    if _BASE64_ID.fullmatch(text):
        text = base64.urlsafe_b64decode(text).hex()
    elif found := _HEX_ID.fullmatch(text):
        text = found[1].lower()
    return "" if len(text) >= 16 and not text.strip("0") else text


def as_nanoseconds(value: Any) -> int:
    """Read an ISO time, or a Unix time in the unit that its size suggests. 0 means unknown."""
    if isinstance(value, list) and len(value) == 2 and all(type(v) is int for v in value):
        value = value[0] * 10**9 + value[1]  # the JavaScript SDK's [seconds, nanoseconds]
    text = text_of(value).strip().strip('"')
    with suppress(ValueError):
        number = int(text) if text.isdigit() else float(text)
        for limit, scale in ((1e11, 10**9), (1e14, 10**6), (1e17, 10**3), (1e20, 1)):
            if 0 < number < limit:
                return int(number * scale)
        return 0
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        return max(0, since // timedelta(microseconds=1) * 1000)
    return 0


def read_period(since: str | None, until: str | None) -> tuple[int | None, int | None]:
    """Read the options `since` and `until` as Unix nanoseconds."""
    start, end = _moment("since", since), _moment("until", until)
    if start is not None and end is not None and start >= end:
        raise InputError(
            f"since ({since}) is not before until ({until}), which is the first moment left out."
        )
    return start, end


def _moment(option: str, value: str | None) -> int | None:
    if value is None:
        return None
    try:
        return as_nanoseconds(datetime.fromisoformat(str(value).strip()).isoformat())
    except ValueError:
        raise InputError(
            f"{option} is {value!r}. Give a date or time such as 2026-03-02 or 2026-03-02T08:15Z."
        ) from None


def as_iso(nanoseconds: int) -> str:
    with suppress(OverflowError):
        moment = _EPOCH + timedelta(microseconds=nanoseconds // 1000)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return ""
