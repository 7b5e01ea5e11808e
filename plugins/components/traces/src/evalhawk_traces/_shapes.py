"""Tells which trace format a record is in. The probe and the reader both go by this."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

Shape: TypeAlias = Literal[
    "OTLP", "Jaeger", "spans", "Langfuse download", "Langfuse traces", "Langfuse observations",
    "OpenAI calls", "OpenAI Batch input", "OpenAI Batch output",
]  # fmt: skip

_ENVELOPES = ("data", "spans", "traces", "observations", "result", "trace")
_PAGING = {"meta", "object", "total", "limit", "offset", "errors", "hasmore", "firstid", "lastid",
           "metrics", "status", "message"}  # fmt: skip
_LANGFUSE_ONLY = {"bookmarked", "projectid", "htmlpath"}
_LANGFUSE_USUAL = {"sessionid", "userid", "release", "environment", "tags", "public", "version"}


def keys_of(record: Any) -> set[str]:
    if not isinstance(record, dict):
        return set()
    return {key.strip().replace("_", "").lower() for key in record}


def shape_of(record: Any) -> Shape | None:
    keys = keys_of(record)
    if not keys:
        return None
    batches = record.get("batches")
    batch = keys_of(batches[0]) if isinstance(batches, list) and batches else set()
    if keys & {"resourcespans", "resourcelogs"} or batch & {
        "scopespans",
        "instrumentationlibraryspans",
    }:
        return "OTLP"
    if "traceID" in record and "spans" in keys:
        return "Jaeger"
    if _is_span(record, keys):
        return "spans"
    if {"id", "traceid", "type", "starttime"} <= keys:
        return "Langfuse observations"
    if _is_langfuse_trace(keys):
        return "Langfuse traces"
    trace = keys_of(record.get("trace"))
    if _is_langfuse_trace(trace) or ("id" in trace and "observations" in keys):
        return "Langfuse download"
    return _openai_shape(record)


def _is_span(record: dict[str, Any], keys: set[str]) -> bool:
    if not any(key.partition(".")[0] == "attributes" for key in keys):
        return False
    ids = {key.removeprefix("context.") for key in keys | keys_of(record.get("context"))}
    return (
        {"traceid", "spanid"} <= ids
        or {"traceid", "id", "duration"} <= keys  # JavaScript's console exporter
        or bool(keys & {"context", "spancontext"} and {"name", "starttime", "status"} <= keys)
    )


def _is_langfuse_trace(keys: set[str]) -> bool:
    usual = keys & _LANGFUSE_USUAL
    marked = keys & _LANGFUSE_ONLY or "release" in keys
    return {"id", "timestamp", "name"} <= keys and bool(marked) and len(usual) >= 3


def _openai_shape(record: dict[str, Any]) -> Shape | None:
    request, response = keys_of(record.get("request")), keys_of(record.get("response"))
    if "custom_id" in record:
        if "url" in record and "body" in record:
            return "OpenAI Batch input"
        if response & {"statuscode", "body"} or (not record.get("response") and "error" in record):
            return "OpenAI Batch output"
    if record.get("object") in ("chat.completion", "response"):
        return "OpenAI calls"
    asked = request & {"messages", "body"} or {"model", "input"} <= request
    if (asked and ("response" in record or "error" in record)) or "choices" in response:
        return "OpenAI calls"
    return None


def unwrapped(value: Any) -> Iterator[tuple[Shape | None, Any]]:
    """Yield the records inside lists and API envelopes, each with its shape."""
    if isinstance(value, list):
        for item in value:
            yield from unwrapped(item)
    elif (shape := shape_of(value)) or not isinstance(value, dict):
        yield shape, value
    else:
        inside = [value[key] for key in _ENVELOPES if isinstance(value.get(key), dict | list)]
        if inside and keys_of(value) <= {*_ENVELOPES, *_PAGING, "traceid"}:
            yield from unwrapped(inside)
        else:
            yield None, value
