"""Reads Langfuse's traces and observations, as its exports and its API spell them."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from evalhawk_sdk.internal.records.messages import as_object, first, text_of

from ._payloads import offered
from ._steps import FAILED, Step
from ._values import as_nanoseconds, decoded, folded, objects


def read_download(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step]:
    trace = as_object(record.get("trace"))
    observations = objects(record.get("observations"), "observations")
    yield from read_trace(
        {**trace, "observations": observations or trace.get("observations")}, wanted
    )


def read_trace(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step]:
    fields = folded(record)
    step = Step(trace=text_of(fields.get("id")).strip(), id="", kind="record")
    step.start = as_nanoseconds(fields.get("timestamp"))
    yield _filled(step, fields, wanted)
    observations = fields.get("observations")
    for each in observations if isinstance(observations, list) else ():
        if isinstance(each, dict):  # a listing gives only their ids
            yield from read_observation({"traceId": step.trace, **each}, wanted)


def read_observation(record: dict[str, Any], wanted: Sequence[str]) -> Iterator[Step]:
    fields = folded(record)
    step = Step(
        trace=text_of(fields.get("traceid")).strip(),
        id=text_of(fields.get("id")).strip(),
        parent=text_of(fields.get("parentobservationid")).strip(),
        start=as_nanoseconds(fields.get("starttime")),
        end=as_nanoseconds(fields.get("endtime")),
        error=text_of(fields.get("statusmessage") or FAILED) * (fields.get("level") == "ERROR"),
    )
    if not step.id:
        raise ValueError("an observation lacks its id")
    yield _filled(step, fields, wanted)


def _filled(step: Step, fields: dict[str, Any], wanted: Sequence[str]) -> Step:
    if not step.trace:
        raise ValueError("the trace id is missing")
    metadata = as_object(decoded(fields.get("metadata")))
    known = {
        **as_object(decoded(metadata.get("resourceAttributes"))),
        **as_object(decoded(metadata.get("attributes"))),
        **metadata,
    }
    if step.id:
        step.take_kind(fields.get("type"), fields.get("name"), known)
    step.take_columns(
        {
            "name": first(fields, "tracename", "name"),
            "model": first(fields, "model", "providedmodelname"),
            "service": known.get("service.name"),
            "session": fields.get("sessionid"),
            "user": fields.get("userid"),
            "environment": fields.get("environment"),
            "release": fields.get("release"),
            "tags": decoded(fields.get("tags")),
            **{name: known[name] for name in wanted if name in known},
        }
    )
    given, returned = (
        None if fields.get(k) == "null" else fields.get(k) for k in ("input", "output")
    )
    step.take_payloads(given, returned, (False, False))
    if not step.prompt.tools:
        defined = as_object(decoded(fields.get("tooldefinitions"))).items()
        tools = offered([{**as_object(decoded(each)), "name": name} for name, each in defined])
        step.prompt = evolve(step.prompt, tools=tools)
    return step
