"""Recognises content that a tracer hid, capped or cut, so that it is never graded."""

import re
from collections.abc import Iterable
from json import JSONDecodeError
from typing import Any

from evalhawk_sdk.internal.records.json_values import decode_at

HIDDEN = "its content was redacted"
CAPPED = "the tracer dropped some of its attributes or events; raise the limit on their count"
CUT = "the tracer cut its content short; raise the limit on an attribute's length"

_PLACEHOLDERS = ("__REDACTED__", "[REDACTED]", "<redacted>", "redacted-by-litellm",
                 "<fully masked due to failed mask function>")  # fmt: skip
_TOO_LARGE = "<truncated due to size exceeding limit>"
_JSON = re.compile(r'\s*(\[\s*)*\{\s*"')
# A model may write broken JSON of its own, which is graded. It does not write these keys.
_ENVELOPE = re.compile(
    r'"(messages|choices|candidates|generations|parts|kwargs)":\s*[\[{]'
    r'|"role":\s*"(system|user|assistant|model)"|"id":\s*"(chatcmpl-|resp_|msg_)'
)
_SHORTEST_LIMIT = 64


def damage_in(value: Any, *, is_json: bool = False) -> str:
    """Return why a recorded value is not the real one, or ""."""
    if not isinstance(value, str):
        return ""
    if (text := value.strip().strip('"')) in _PLACEHOLDERS:
        return HIDDEN
    if text == _TOO_LARGE:
        return CUT
    is_recorded_json = _JSON.match(value) and (is_json or _ENVELOPE.search(value))
    return CUT if is_recorded_json and _stops_short(value) else ""


def damage_in_text(text: str) -> str:
    """As `damage_in`, for a message, arguments or a document. These may quote broken JSON."""
    if not text.startswith(("{", "[{")):
        return damage_in(text)
    return HIDDEN if f'"{_PLACEHOLDERS[0]}"' in text else ""


def length_limit(longest: Iterable[tuple[int, int]]) -> int | None:
    """Return the length at which plain text was cut, given each span's longest (length, hash).

    Nothing marks such text. It shows when the longest values differ but have one round length.
    """
    found = set(longest)
    length = max(found, default=(0, 0))[0]
    is_round = length % 100 == 0 or length.bit_count() == 1
    repeats = sum(each == length for each, _ in found) > 1
    return length if length >= _SHORTEST_LIMIT and is_round and repeats else None


def _stops_short(text: str) -> bool:
    """Tell JSON that ends too soon from text that only begins with JSON."""
    try:
        decode_at(text := text.strip(), 0)
    except JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or error.pos >= len(text) - len("\\u0000")
    except ValueError:
        return False
    return False
