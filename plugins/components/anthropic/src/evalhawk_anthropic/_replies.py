"""Reads messages, and the errors that only Anthropic has."""

from typing import Any

from evalhawk_http import Failure, Response
from evalhawk_http.internal.billing import usage_fields
from evalhawk_http.internal.messages import calls_in
from evalhawk_http.internal.replies import finish_of, is_overlong, model_of
from evalhawk_kernel import CallError, Reply

_THINKING = ("thinking", "redacted_thinking")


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
    if is_overlong(failure):
        return CallError(f"The input is too long for the model's context: {failure}")
    return None


def read_reply(response: Response, details: dict[str, Any]) -> Reply:
    try:
        return _read_reply(response, details)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError("The server's reply is not shaped like a message.") from error


def _read_reply(response: Response, details: dict[str, Any]) -> Reply:
    message = response.json
    blocks, stop = message["content"] or (), message.get("stop_reason")
    if stop == "schema_enforcement_failed":
        raise CallError("The model's reply does not fit the schema asked for.", "unparsed")
    if thoughts := [block for block in blocks if block["type"] in _THINKING]:
        details["reasoning"] = "".join(block.get("thinking", "") for block in thoughts)
    calls = calls_in({"content": list(blocks)})
    if (finish := finish_of(stop, has_calls=bool(calls))) != "stop":
        details["stop_reason"] = stop
    if message.get("stop_details"):
        details["stop_details"] = message["stop_details"]
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tool_calls=calls,
        finish=finish,
        model=model_of(message),
        latency=response.latency,
        details=details,
        **usage_fields(response.charge),
    )
