"""Reads completions, and the errors that only these services have."""

import re
from typing import Any

from evalhawk_http import Failure, Response
from evalhawk_http.internal.billing import usage_fields
from evalhawk_http.internal.messages import calls_in, text_of
from evalhawk_http.internal.replies import (
    answer_tokens,
    finish_of,
    is_overlong,
    model_of,
    read_tokens,
)
from evalhawk_kernel import CallError, Reply

_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_SERVER_FAULTS = ("error", "abort", "aborted", "insufficient_system_resource")


def find_error(body: Any) -> Any:
    """Return the error that a 200 holds, if any."""
    try:
        if error := body.get("error") or body["choices"][0].get("error"):
            return error
        if (reason := body["choices"][0].get("finish_reason")) in _SERVER_FAULTS:
            return f"the server failed while generating ({reason})"
    except (AttributeError, LookupError, TypeError):
        return {"message": f"the reply is not a completion: {body}", "type": "invalid_reply"}
    return None


def row_error(failure: Failure) -> CallError | None:
    """Return the error for a failure that its row's content caused, which no retry would mend."""
    flagged = failure.status == 403 and re.search(r"flagged|moderation", failure.message, re.I)
    if flagged or failure.code in _FILTER_CODES:
        cause = f"The service's content filter blocked the prompt{_filter_findings(failure.body)}"
        return CallError(f"{cause}: {failure}", "filtered")
    if is_overlong(failure):
        return CallError(f"The input is too long for the model's context: {failure}")
    if failure.status == 500 and "image input is not supported" in failure.message:
        return CallError(f"The model takes no images: {failure}")
    return None


def _filter_findings(body: Any) -> str:
    """Return the categories for which Azure blocked a prompt."""
    try:
        results = body["error"]["innererror"]["content_filter_result"]
        names = [name for name, result in results.items() if result["filtered"]]
    except (AttributeError, LookupError, TypeError):
        return ""
    return f" ({', '.join(filter(str.isidentifier, names))})" if names else ""


def read_reply(response: Response, details: dict[str, Any]) -> Reply:
    try:
        return _read_reply(response, details)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise CallError("The server's reply is not shaped like a completion.") from error


def _read_reply(response: Response, details: dict[str, Any]) -> Reply:
    choice = response.json["choices"][0]
    message = choice.get("message")
    calls = calls_in(message or {})
    finish = finish_of(choice.get("finish_reason"), has_calls=bool(calls))
    tokens = read_tokens(choice.get("logprobs"))
    if message is None:
        text = text_of(choice["text"] if finish == "stop" else choice.get("text"))
    else:
        text = text_of(message.get("content"))
        if (refusal := message.get("refusal")) and not text:
            text, finish, tokens = str(refusal), "refused", ()
        if reasoning := message.get("reasoning") or message.get("reasoning_content"):
            details["reasoning"] = reasoning
            tokens = answer_tokens(tokens, text)
    return Reply(
        text=text,
        tool_calls=calls,
        finish=finish,
        tokens=tokens,
        model=model_of(response.json),
        latency=response.latency,
        details=details,
        **usage_fields(response.charge),
    )
