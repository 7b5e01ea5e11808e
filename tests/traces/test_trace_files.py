"""Each container and convention, bad files, and what is left out."""

import base64
import copy
import csv
import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalhawk import load_catalogue
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli

CATALOGUE = load_catalogue()
TRACE = "ab" * 16
ASKED = [{"role": "user", "content": "Q"}]
ANSWERED = {"choices": [{"message": {"role": "assistant", "content": "A"}}]}


def pairs(fields):
    return [{"key": key, "value": {"stringValue": value}} for key, value in fields.items()]


def span(number, attributes, parent=0, events=(), **more):
    ids = {"traceId": TRACE, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}"}
    listed = [{"name": name, "attributes": pairs(fields)} for name, fields in events]
    fields = {**ids, "startTimeUnixNano": str(10**18 + number), "events": listed, **more}
    return {
        "resourceSpans": [
            {"scopeSpans": [{"spans": [{**fields, "attributes": pairs(attributes)}]}]}
        ]
    }


def call(question="Q", answer="A"):
    return {"gen_ai.prompt.0.content": question, "gen_ai.completion.0.content": answer}


def log(name, body):
    trace = base64.b64encode(bytes.fromhex(TRACE)).decode()
    record = {"traceId": trace, "spanId": f"{1:016x}", "eventName": name}
    record["body"] = {"stringValue": json.dumps(body)}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def request(name, text="Q"):
    body = {"messages": [{"role": "user", "content": text}]}
    return {"custom_id": name, "url": "/v1/chat/completions", "body": body}


def result(name, status=200):
    return {"custom_id": name, "response": {"status_code": status, "body": ANSWERED}}


def write(records, name="t.jsonl"):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


def read(path, **options):
    return list(CATALOGUE.build("source", {"type": "traces", "path": path, **options}).read())


def said(rows):
    return [(row.case.input, row.case.output) for row in rows]


OBSERVATION = {
    "id": "o",
    "trace_id": "t",
    "type": "GENERATION",
    "start_time": "2026-03-02 08:15:00.250000",
    "input": json.dumps(ASKED),
    "output": "A",
}
CHAT = {"gen_ai.operation.name": "chat"}
FORMS = {
    "content events": [
        span(
            1,
            {},
            events=[
                ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(ASKED)}),
                ("gen_ai.content.completion", {"gen_ai.completion": "A"}),
            ],
        )
    ],
    "message events": [
        span(
            1,
            CHAT,
            events=[
                ("gen_ai.user.message", {"content": "Q"}),
                ("gen_ai.choice", {"message": '{"content": "A"}'}),
            ],
        )
    ],
    "logs": [
        log("gen_ai.user.message", {"content": "Q"}),
        span(1, CHAT),
        log("gen_ai.choice", {"message": {"content": "A"}}),
    ],
    "details log": [
        log(
            "gen_ai.client.inference.operation.details",
            {
                "gen_ai.input.messages": [
                    {"role": "user", "parts": [{"type": "text", "content": "Q"}]}
                ],
                "gen_ai.output.messages": [
                    {
                        "role": "assistant",
                        "parts": [
                            {"type": "reasoning", "content": "Hm"},
                            {"type": "text", "content": "A"},
                        ],
                    }
                ],
            },
        )
    ],
    "numeric order": [
        span(
            1,
            {
                "gen_ai.prompt.10.content": "Q",
                "gen_ai.prompt.2.content": "old",
                "gen_ai.completion.0.content": "A",
            },
        )
    ],
    "root on a later line": [
        span(2, call("Title this", "Title"), 1),
        span(1, {"input.value": '{"question": "Q"}', "output.value": "A"}),
    ],
    "guardrail last": [
        span(1, call()),
        span(2, {"openinference.span.kind": "GUARDRAIL"}),
        span(3, call("Safe?", "yes"), 2),
    ],
    "parent cycle": [span(1, call(), 2), span(2, {}, 1)],
    "flat": [{"context": {"trace_id": "0x" + TRACE, "span_id": "1"}, "attributes": call()}],
    "jaeger": [
        {
            "traceID": "t",
            "spans": [
                {
                    "traceID": "t",
                    "spanID": "s",
                    "tags": [{"key": k, "value": v} for k, v in call().items()],
                }
            ],
        }
    ],
    "blob": [OBSERVATION],
    "trace table": [
        {
            "id": "t",
            "timestamp": "2026-03-02",
            "name": "n",
            "release": None,
            "userId": "u",
            "sessionId": "s",
            "input": "Q",
            "output": {"answer": "A"},
        }
    ],
    "chat log": [{"request": {"messages": ASKED}, "response": ANSWERED}],
    "stored": [{"object": "chat.completion", "messages": ASKED, **ANSWERED}],
    "batch": [request("a"), result("a")],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_recognised_and_read(form):
    document = json.dumps(FORMS[form], indent=1)
    Path("t.json.gz").write_bytes(gzip.compress(document.encode("utf-8-sig")))
    for path in (write(FORMS[form]), "t.json.gz"):
        assert CATALOGUE.for_location("source", path).name == "traces"
        assert said(read(path)) == [("Q", "A")]
    Path("wide.json").write_text(document, "utf-16")
    assert said(read("wide.json", encoding="utf-16")) == [("Q", "A")]


def test_a_langfuse_csv_export():
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([OBSERVATION, OBSERVATION.values()])
    assert CATALOGUE.for_location("source", "t.csv").name == "traces"
    [row] = read("t.csv")
    assert (said([row]), row.columns["time"]) == ([("Q", "A")], "2026-03-02T08:15:00.250Z")


@pytest.mark.parametrize(
    "row",
    [
        {"messages": ASKED, "label": "safe"},
        {"request": "Q", "response": "A"},
        {"trace_id": "t", "span_id": "s", "input": "Q"},
        {"prompt": json.dumps(span(1, {}))},
        {"prompt": "Q", "metadata": span(1, {})},
        {**OBSERVATION, "label": "safe"},
    ],
)
def test_datasets_stay_with_the_files_source(row):
    assert CATALOGUE.for_location("source", write([row, row])).name == "files"


def test_traces_without_text_are_reported():
    shown = evalhawk_cli("data", write([span(1, call()), span(1, {}, traceId="cd" * 16)]))
    assert "left out, without text: 1" in shown.stdout
    assert "cd" * 16 in shown.stderr


def test_a_failed_app_is_not_credited_with_an_inner_reply():
    path = write([span(1, {"input.value": "Q"}, status={"code": 2}), span(2, call(), 1)])
    assert said(read(path)) == [("Q", None)]
    assert said(read(path, keep_unanswered=True)) == [("Q", "")]


def test_batch_output_is_joined_by_id_and_failures_are_counted():
    write([request(name, name.upper()) for name in "abcd"], "in.jsonl")
    path = write([result("c"), result("b", 500), result("a")])
    source = CATALOGUE.build("source", {"type": "traces", "path": path})
    assert said(source.read()) == [("A", "A"), ("B", None), ("C", "A"), ("D", None)]
    assert source.describe().items() >= {"errors, failed": 1, "errors, unanswered": 1}.items()
    write([request(name, "other") for name in "abc"], "in2.jsonl")
    with pytest.raises(InputError, match="Several files fit"):
        read(path)
    assert said(read(path, batch_input="in2.jsonl")) == [("other", a) for a in ("A", None, "A")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"resourceSpans": [', "not valid JSON"),
        ('{"resourceSpans": 3}', "list of objects"),
        ('{"hello": 1}', "not an OpenTelemetry"),
        ("[" * 101 + "]" * 101, "nested more than 100"),
    ],
)
def test_bad_lines_are_named_and_skipped_only_on_request(line, cause):
    Path("t.jsonl").write_text(f"{json.dumps(span(1, call()))}\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read("t.jsonl")
    assert said(read("t.jsonl", skip_bad_rows=True)) == [("Q", "A")]


WORDS = st.sampled_from(
    ["role", "user", "type", "content", "parts", "text", "data", "[{", "\ud800", ""]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.slow
@settings(max_examples=400, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(sorted(FORMS)),
    st.integers(0, 999),
    VALUES,
    st.none() | st.integers(0, 400),
    st.booleans(),
)
def test_damage_gives_rows_or_an_input_error(form, position, value, cut, per_call):
    records = copy.deepcopy(FORMS[form])
    found = list(places(records))
    holder, key = found[position % len(found)]
    holder[key] = json.dumps(value) if key == "stringValue" else value
    path = Path(write(records))
    path.write_text(path.read_text()[:cut])
    with suppress(InputError):
        for row in read(str(path), per="call" if per_call else "trace"):
            is_error = "evalhawk.no_output" in row.columns
            assert is_error or row.case.input.encode()
            assert is_error or row.case.output.encode() or row.case.tool_calls


def test_an_unknown_speaker_is_kept_but_is_not_the_user():
    turns = [{"role": " User ", "content": "Q"}, {"role": "critic", "content": "Be brief"}]
    [row] = read(write([{"request": {"messages": turns}, "response": ANSWERED}]))
    assert [turn["role"] for turn in row.case.messages] == ["user", "tool", "assistant"]
