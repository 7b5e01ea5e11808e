"""Reads messages, and the errors that only Anthropic has."""

import re
from typing import Any, Literal

from evalhawk_http import Failure, Prices, Response
from evalhawk_kernel import CallError, Reply

_FINISHES: dict[Any, Literal["length", "refused"]] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refused",
}
_THINKING = ("thinking", "redacted_thinking")
_OVERLONG = re.compile(r"prompt is too long|context.(limit|size|window)", re.I)


def find_error(body: Any) -> Any:
    """Return the error that a 200 holds, if any."""
    if isinstance(body, dict) and (body.get("error") or "content" in body):
        return body.get("error")
    # With this code, a server that never sends messages counts as the wrong route.
    return {"message": f"the reply is not an Anthropic message: {body}", "code": 404}


def row_error(failure: Failure) -> CallError | None:
    """Return the error for a failure that its row's content caused, which no retry would mend."""
    if failure.status == 400 and "content filter" in failure.message.lower():
        return CallError(f"The service's content filter intervened: {failure}", "filtered")
    if failure.status == 413:
        return CallError(f"The request is too large: {failure}")
    if failure.status == 400 and _OVERLONG.search(failure.message):
        return CallError(f"The input is too long for the model's context: {failure}")
    return None


def read_reply(response: Response, details: dict[str, Any], prices: Prices) -> Reply:
    try:
        return _read_reply(response, details, prices)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError("The server's reply is not shaped like a message.") from error


def _read_reply(response: Response, details: dict[str, Any], prices: Prices) -> Reply:
    message = response.json
    blocks, stop = message["content"] or (), message.get("stop_reason")
    if stop == "schema_enforcement_failed":
        raise CallError("The model's reply does not fit the schema asked for.", "unparsed")
    if thoughts := [block for block in blocks if block["type"] in _THINKING]:
        details["reasoning"] = "".join(block.get("thinking", "") for block in thoughts)
    if stop in _FINISHES:
        details["stop_reason"] = stop
    if message.get("stop_details"):
        details["stop_details"] = message["stop_details"]
    counts = {k: v for k, v in (message.get("usage") or {}).items() if type(v) is int}
    read = counts.get("cache_read_input_tokens", 0)
    stored = counts.get("cache_creation_input_tokens", 0)
    asked = counts["input_tokens"] + read + stored if "input_tokens" in counts else None
    written = counts.get("output_tokens")
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        finish=_FINISHES.get(stop, "stop"),
        input_tokens=asked,
        output_tokens=written,
        cost=prices.cost(asked, written, cache_read=read, cache_written=stored),
        latency=response.latency,
        details=details,
    )
