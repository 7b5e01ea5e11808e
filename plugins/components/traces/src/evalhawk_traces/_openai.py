"""Reads OpenAI calls: request and response logs, stored completions, and Batch lines."""

from collections.abc import Sequence
from typing import Any

from evalhawk_sdk.internal.records.messages import as_object, first, text_of

from ._payloads import Recorded, read_prompt, read_reply
from ._steps import FAILED, Step
from ._values import as_nanoseconds


def read_logged_call(record: dict[str, Any], place: str, wanted: Sequence[str]) -> Step:
    """`place` names a call that has no id of its own."""
    request = as_object(record.get("request")) or record
    response = as_object(record.get("response")) or record
    step = _call(as_object(request.get("body")) or request, response, wanted)
    body = as_object(response.get("body")) or response
    step.trace = step.id = text_of(first(record, "id", "request_id") or body.get("id") or place)
    step.error = step.error or _error(record)
    step.take_columns({"session": first(record, "session_id", "conversation_id")})
    step.take_columns({name: record.get(name) for name in wanted})
    return step


def read_batch_line(record: dict[str, Any], wanted: Sequence[str]) -> Step:
    """Read a request or a result: half of a call, which `join` makes whole."""
    step = _call(as_object(record.get("body")), as_object(record.get("response")), wanted)
    step.trace = step.id = text_of(record.get("custom_id"))
    if not step.id:
        raise ValueError("custom_id is empty")
    step.error = step.error or _error(record)
    return step


def join(request: Step, result: Step) -> Step:
    result.prompt, result.columns = request.prompt, request.columns | result.columns
    return result


def _error(fields: dict[str, Any]) -> str:
    error = fields.get("error")
    if error is True:
        return FAILED
    return text_of(as_object(error).get("message") or error) if error else ""


def _call(request: dict[str, Any], response: dict[str, Any], wanted: Sequence[str]) -> Step:
    body = as_object(response.get("body")) or response
    status = text_of(response.get("status_code"))
    error = _error(body) or (f"HTTP {status}" if status.startswith(("4", "5")) else "")
    messages = request.get("messages")
    if "data" in as_object(messages):  # a stored completion's messages come as a list object
        request = {**request, "messages": as_object(messages)["data"]}
    answer = {key: body[key] for key in ("choices", "output", "object") if key in body}
    step = Step(
        trace="",
        id="",
        kind="model",
        start=as_nanoseconds(first(body, "created", "created_at")),
        error=error,
        prompt=read_prompt(request),
        reply=Recorded() if error else read_reply(answer),
    )
    metadata = as_object(request.get("metadata")) | as_object(body.get("metadata"))
    step.take_columns(
        {
            "model": body.get("model") or request.get("model"),
            "session": first(metadata, "session_id", "conversation_id"),
            "user": first(request, "user", "safety_identifier"),
            **{name: metadata[name] for name in wanted if name in metadata},
        }
    )
    return step
