"""Takes spans and log events out of their containers: OTLP/JSON, Jaeger and flat lists."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from evalhawk_sdk.internal.records.messages import as_object, first, text_of

from ._conventions import Event, read_span
from ._steps import FAILED, Step
from ._values import as_id, as_nanoseconds, decoded, folded, objects

_ERRORS = ("2", "ERROR", "STATUS_CODE_ERROR", "STATUSCODE.ERROR")
_USUAL_CAP = 128  # attributes or events a span, in every SDK
_FLATTENED_LISTS = ("_messages", ".contents", ".tool_calls", "documents")


@frozen(kw_only=True)
class LoggedEvent:
    """A span's event that was exported as a log, perhaps in another file."""

    trace: str
    span: str
    time: int
    event: Event


def read_otlp(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step | LoggedEvent]:
    request = folded(record)
    for batch in _children(request, "resourcespans", "batches"):
        resource = _attributes(as_object(batch.get("resource")).get("attributes"))
        for scope in _children(batch, "scopespans", "instrumentationlibraryspans"):
            for span in _children(scope, "spans"):
                yield _step(span, resource, wanted)
    for batch in _children(request, "resourcelogs"):
        for scope in _children(batch, "scopelogs"):
            for log in _children(scope, "logrecords"):
                yield from _logged({**log, "body": _value(log.get("body"))})


def read_jaeger(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step]:
    processes = as_object(record.get("processes"))
    for span in _children(record, "spans"):
        process = as_object(span.get("process") or processes.get(text_of(span.get("processid"))))
        resource = {**_attributes(process.get("tags")), "service.name": process.get("serviceName")}
        tags = _attributes(span.get("tags"))
        parents = [link.get("spanid") for link in _children(span, "references")]
        start, duration = as_nanoseconds(span.get("starttime")), span.get("duration")
        failed = tags.get("error") in (True, "true")
        usual = {
            "name": span.get("operationname"),
            "parentspanid": parents[0] if parents else span.get("parentspanid"),
            "endtime": start + 1000 * duration if start and isinstance(duration, int) else None,
            "status": "ERROR" if failed else tags.get("otel.status_code"),
            "statusmessage": tags.get("otel.status_description"),
            "droppedattributescount": tags.get("otel.dropped_attributes_count"),
            "attributes": tags,
            "events": [{"attributes": log.get("fields")} for log in _children(span, "logs")],
        }
        yield _step(span | usual, resource, wanted)


def read_flat(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step | LoggedEvent]:
    """Read one span or log, as an SDK's console exporter or a data frame writes it."""
    span = folded(record)
    span |= _ids(first(span, "context", "spancontext"))
    span.setdefault("spanid", span.get("id"))
    if parent := first(span, "parent", "parentspancontext"):
        span["parentspanid"] = _ids(parent).get("spanid", parent)
    span |= {
        key.removeprefix("context."): v for key, v in span.items() if key.startswith("context.")
    }
    if "body" in span:
        yield from _logged(span)
        return
    spread = {k.partition(".")[2]: v for k, v in record.items() if k.startswith("attributes.")}
    # Python's SDK does not write how many it dropped, so a span that is full counts as capped.
    lists = [span.get("attributes"), span.get("events")]
    is_full = any(isinstance(each, dict | list) and len(each) == _USUAL_CAP for each in lists)
    span.setdefault("droppedattributescount", span.get("droppedattributes", is_full))
    span["attributes"] = _attributes(span.get("attributes")) | spread
    if span.get("spankind") and spread:  # Phoenix moves the kind out of the attributes
        span["attributes"].setdefault("openinference.span.kind", span["spankind"])
    resource = as_object(span.get("resource"))
    yield _step(span, _attributes(resource.get("attributes", resource)), wanted)


def _ids(context: Any) -> dict[str, Any]:
    """Read a span's context: an object, perhaps inside another, or the tuple of Python's SDK."""
    if isinstance(context, list):
        return dict(zip(("traceid", "spanid"), context, strict=False))
    fields = folded(as_object(context))
    inner = first(fields, "context", "spancontext")
    return _ids(inner) if inner else {k: fields[k] for k in ("traceid", "spanid") if k in fields}


def _children(parent: dict[str, Any], *names: str) -> list[dict[str, Any]]:
    return [folded(child) for child in objects(first(parent, *names), names[0])]


def _step(span: dict[str, Any], resource: dict[str, Any], wanted: Sequence[str]) -> Step:
    status = first(span, "status", "statuscode")
    status = folded(status) if isinstance(status, dict) else {"code": status}
    cause = first(status, "message", "description") or span.get("statusmessage") or FAILED
    failed = text_of(first(status, "code", "statuscode")).upper() in _ERRORS
    step = Step(
        trace=as_id(span.get("traceid"), 32),
        id=as_id(span.get("spanid"), 16),
        parent=as_id(first(span, "parentspanid", "parentid"), 16),
        start=as_nanoseconds(first(span, "starttimeunixnano", "starttime", "timestamp")),
        end=as_nanoseconds(first(span, "endtimeunixnano", "endtime")),
        error=text_of(cause) if failed else "",
    )
    if not step.trace or not step.id:
        raise ValueError("a span lacks its trace id or span id")
    step.take_columns({"name": span.get("name")})
    events = [_event(each) for each in _children(span, "events", "spanevents")]
    attributes = resource | _attributes(span.get("attributes"))
    dropped = (span.get("droppedattributescount"), span.get("droppedeventscount"))
    read_span(step, attributes, events, any(count not in (None, 0, "0") for count in dropped))
    step.take_columns({name: attributes.get(name) for name in wanted})
    return step


def _event(event: dict[str, Any]) -> Event:
    fields = _attributes(event.get("attributes"), flatten=False)
    name = first(event, "eventname", "name") or first(fields, "event.name", "event")
    return text_of(name), fields | as_object(decoded(event.get("body")))


def _logged(log: dict[str, Any]) -> Iterator[LoggedEvent]:
    event = _event(log)
    if not event[0].startswith("gen_ai."):
        return  # an ordinary log line
    trace, span = as_id(log.get("traceid"), 32), as_id(log.get("spanid"), 16)
    if not trace or not span:
        raise ValueError("a GenAI log event lacks the trace id or span id that ties it to a call")
    time = as_nanoseconds(first(log, "timeunixnano", "observedtimeunixnano", "timestamp"))
    yield LoggedEvent(trace=trace, span=span, time=time, event=event)


def _attributes(given: Any, *, flatten: bool = True) -> dict[str, Any]:
    given = decoded(given)
    if isinstance(given, dict):
        return dict(_dotted(given, "")) if flatten else given
    pairs = objects(given, "attributes")
    return {text_of(pair.get("key")): _value(pair.get("value")) for pair in pairs}


def _dotted(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Spell nested attributes as the conventions do: `llm.input_messages.0.message.role`."""
    for key, value in fields.items():
        name = prefix + key
        if isinstance(value, list) and name.endswith(_FLATTENED_LISTS) and "gen_ai" not in name:
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, dict):
            yield from _dotted(value, f"{name}.")
        yield name, value


def _value(wrapped: Any) -> Any:
    """Unwrap an OTLP AnyValue."""
    if not isinstance(wrapped, dict):
        return wrapped
    for kind, value in folded(wrapped).items():
        if kind == "arrayvalue":
            return [_value(item) for item in objects(as_object(value).get("values"), "values")]
        if kind == "kvlistvalue":
            pairs = objects(as_object(value).get("values"), "values")
            return {text_of(pair.get("key")): _value(pair.get("value")) for pair in pairs}
        if kind.endswith("value"):
            return value
    return None
