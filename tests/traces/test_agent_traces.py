"""Tool calls in every convention, error rows, damaged content and periods."""

import json
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from evalhawk import load_catalogue
from evalhawk_kernel import InputError, ToolCall
from evalhawk_sdk.internal.records.conversations import read_conversation
from support.cli import evalhawk_cli
from support.needs import shared
from support.shapes import written

CATALOGUE = load_catalogue()
WHY = "evalhawk.no_output"
DAY = 86_400 * 10**9
MARCH = 1_772_323_200 * 10**9


def read(path, **options):
    return list(CATALOGUE.build("source", {"type": "traces", "path": str(path), **options}).read())


def write(records):
    Path("t.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return "t.jsonl"


def span(trace, number, attributes, **more):
    ids = {"trace_id": f"t{trace}", "span_id": f"s{number}", "start_time": MARCH + number}
    return {**ids, "attributes": attributes, **more}


def plain(trace, answer="good", **more):
    said = {"gen_ai.prompt.0.content": f"Q{trace}", "gen_ai.completion.0.content": answer}
    return span(trace, 1, {key: text for key, text in said.items() if text}, **more)


def flat(prefix, messages):
    return {f"{prefix}.{n}.{k}": v for n, each in enumerate(messages) for k, v in each.items()}


def genai(asked, reply):
    sides = {"gen_ai.input.messages": asked, "gen_ai.output.messages": [reply]}
    return {"attributes": {key: json.dumps(value) for key, value in sides.items()}}


def openinference(asked, reply):
    return {"attributes": flat("llm.input_messages", asked) | flat("llm.output_messages", [reply])}


def openllmetry(asked, reply):
    fields = flat("gen_ai.prompt", asked) | flat("gen_ai.completion", [reply])
    for noise in ("message.", "tool_call.", "function."):
        fields = {key.replace(f".{noise}", "."): value for key, value in fields.items()}
    return {"attributes": fields}


def events(asked, reply):
    listed = [{"name": f"gen_ai.{each['role']}.message", "attributes": each} for each in asked]
    return {"events": [*listed, {"name": "gen_ai.choice", "attributes": {"message": reply}}]}


def langfuse(asked, reply):
    fields = {"type": "GENERATION", "input": json.dumps(asked), "output": json.dumps(reply)}
    return {"attributes": {f"langfuse.observation.{key}": value for key, value in fields.items()}}


CONVENTIONS = [
    (genai, "opentelemetry"),
    (openinference, "openinference"),
    (openllmetry, "openinference"),
    (events, "openai"),
    *((langfuse, shape) for shape in ("openai", "anthropic", "gemini", "bedrock", "langchain")),
]
TEXT = st.text("ab é中", min_size=1, max_size=5).map(lambda text: f"x{text}x")
CALLS = st.builds(
    ToolCall,
    name=st.sampled_from(["stock", "mail"]),
    arguments=st.dictionaries(st.just("sku"), st.integers(0, 1)),
    result=TEXT,
)
STEPS = st.lists(st.tuples(st.just("") | TEXT, st.lists(CALLS, min_size=1, max_size=2)), max_size=2)


@pytest.mark.parametrize(("convention", "shape"), CONVENTIONS)
@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(TEXT, STEPS, TEXT), min_size=1, max_size=2), st.booleans())
def test_one_conversation_is_one_case_in_every_convention(convention, shape, exchanges, tool_spans):
    *history, (question, steps, answer) = exchanges
    messages, numbers, spans = written(shape, exchanges), count(1), []
    for done in range(len(steps) + 1):
        end = len(written(shape, [*history, (question, steps[:done], answer)])) - 1
        spans.append(span(1, next(numbers), {}) | convention(messages[:end], messages[end]))
        for call in steps[done][1] if tool_spans and done < len(steps) else ():
            run = {"openinference.span.kind": "TOOL", "tool.name": call.name}
            run |= {"input.value": json.dumps(call.arguments), "output.value": call.result}
            spans.append(span(1, next(numbers), run))
    [row] = read(write(spans))
    expected = read_conversation(written("openai", exchanges))
    assert (row.case.input, row.case.output) == (question, answer)
    assert (row.case.messages, row.case.tool_calls) == (expected.messages, expected.tool_calls)


def recording(**limits):
    exporter, provider = InMemorySpanExporter(), TracerProvider(span_limits=SpanLimits(**limits))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("app").start_as_current_span, exporter


def with_integer_ids(each):
    def ids(context):
        return context and {"trace_id": context.trace_id, "span_id": context.span_id}

    fields = {"context": ids(each.context), "parent": ids(each.parent)}
    return json.dumps(json.loads(each.to_json()) | fields | {"parent_id": None})


def with_tuples(each):
    fields = {"context": each.context[:2], "parent": each.parent and each.parent[:2]}
    return json.dumps(json.loads(each.to_json()) | fields | {"parent_id": None})


@pytest.mark.parametrize("dump", [lambda each: each.to_json(), with_integer_ids, with_tuples])
def test_the_sdks_dumps_keep_a_sub_agents_failed_call(dump):
    start, exporter = recording()
    call = ToolCall(name="ask", arguments={"q": "stock"}, result="None left")
    asked, calling, result, answer = written("opentelemetry", [("Q", [("", [call])], "A")])
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": '{"sku": 7}'}
    agent = {"gen_ai.operation.name": "invoke_agent"}
    with start("invoke_agent boss", attributes=agent):
        with start("chat", **genai([asked], calling)):
            pass
        with (
            start("execute_tool ask", attributes=tool | {"gen_ai.tool.call.id": "call_1"}),
            start("invoke_agent clerk", attributes=agent),
            pytest.raises(KeyError),
            start("execute_tool stock", attributes=tool),
        ):
            raise KeyError("sku")
        with start("chat", **genai([asked, calling, result], answer)):
            pass
    spans = exporter.get_finished_spans()
    Path("t.json").write_text("\n".join(map(dump, spans)))
    assert CATALOGUE.for_location("source", "t.json").name == "traces"
    [row] = read("t.json")
    assert (row.id, row.case.output) == (f"{spans[0].context.trace_id:032x}", "A")
    assert [tuple(each.values()) for each in row.case.tool_calls] == [
        ("ask", {"q": "stock"}, "None left", None, "boss"),
        ("stock", {"sku": 7}, None, "KeyError: 'sku'", "clerk"),
    ]


LONG = [(f"question {n}", [], f"answer {n}") for n in range(36)]
WORDY = [("Why? " * 90, [], "Because. " * 90)]


@pytest.mark.parametrize(
    ("convention", "shape", "exchanges", "limits", "cause"),
    [
        (openinference, "openinference", LONG, {}, "dropped some"),
        (genai, "opentelemetry", WORDY, {"max_attribute_length": 250}, "cut its content"),
        (openllmetry, "openinference", WORDY, {"max_attribute_length": 256}, "cut its content"),
        (openllmetry, "openinference", [("Q", [], "__REDACTED__")], {}, "redacted"),
        (langfuse, "openai", [("__REDACTED__", [], "A")], {}, "redacted"),
    ],
)
def test_what_the_sdk_damaged_is_an_error_row(convention, shape, exchanges, limits, cause):
    start, exporter = recording(**limits)
    *asked, reply = written(shape, exchanges)
    for order in (1, -1):
        attributes = convention(asked, reply)["attributes"]
        with start("chat", attributes=dict(list(attributes.items())[::order])):
            pass
    with start("chat", attributes={"gen_ai.prompt": "Hm? " * 90, "gen_ai.completion": "A"}):
        pass
    dumps = [json.loads(each.to_json()) for each in exporter.get_finished_spans()]
    *damaged, _, whole = read(write([*dumps, plain(1)]))
    assert [(cause in row.columns[WHY], row.case.output) for row in damaged] == [(True, None)] * 2
    assert WHY not in whole.columns


def test_a_capped_span_is_read_from_its_whole_input():
    *asked, _ = written("openai", LONG)
    kept = flat("llm.input_messages", written("openinference", LONG)[:61])
    kept |= {"input.value": json.dumps({"messages": asked}), "output.value": "answer 35"}
    [row] = read(write([span(1, 1, kept, dropped_attributes_count=20)]))
    assert (row.case.input, row.case.output) == ("question 35", "answer 35")


def test_a_models_own_broken_json_is_graded():
    [row] = read(write([plain(1, '{"city": "Li')]))
    assert row.case.output == '{"city": "Li'


def test_a_file_that_is_all_redacted_is_refused():
    hidden = dict.fromkeys(("input.value", "output.value"), "__REDACTED__")
    with pytest.raises(InputError, match=r"nothing to grade.*redacted"):
        read(write([span(1, 1, {"openinference.span.kind": "LLM", **hidden})]))


@pytest.mark.slow
def test_crashed_traces_are_errors_that_fail_the_gate_and_a_target_answers_them():
    path = write(plain(n, None, status="ERROR") if n % 5 < 2 else plain(n) for n in range(100))
    run = ("run", "--data", path, "--judge", "contains", "--judge-option", "values=good", "--json")
    shown = evalhawk_cli(*run, "--name", "day")
    assert shown.exit_code == 3
    assert shown.json["results"][0]["counts"]["errors"] == 40
    assert evalhawk_cli("gate", "day", "--min", "rate=0.9").exit_code != 0
    Path("app.py").write_text("def answer(question):\n    return 'good'\n")
    assert evalhawk_cli(*run, "--target", "app.py:answer").exit_code == 0


def test_a_period_keeps_the_traces_that_began_in_it():
    path = write(plain(day, start_time=MARCH + day * DAY) for day in range(4))
    rows = read(path, since="2026-03-02", until="2026-03-04")
    assert [row.columns["time"] for row in rows] == [f"2026-03-0{d}T00:00:00.000Z" for d in (2, 3)]
    with pytest.raises(InputError, match=r"4 of 4 trace\(s\) began outside"):
        read(path, since="2027-01-01")
    with pytest.raises(InputError, match="has no time"):
        read(write([plain(1, start_time=None)]), since="2026-03-02")


def test_langchains_call_is_kept_and_a_definition_is_no_turn():
    [row] = read(shared("faults/inputs/langchain-tool-call-dropped/trace.json"))
    assert row.case.tool_calls == (ToolCall(name="wipe_disk", result="done"),)
    assert [tool["name"] for tool in row.case.tools] == ["send_mail"]
    assert [turn["role"] for turn in row.case.messages] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]


def test_a_message_that_python_printed_is_read_as_a_message():
    [row] = read(shared("faults/inputs/message-objects-as-output/trace.json"))
    assert row.case.output == "Lima"


def test_a_real_sub_agents_calls_are_each_kept_once():
    [row] = read(shared("data/traces/strands-evals/openai_agents_openinference_live_spans.json"))
    assert (row.case.tool_calls[0].name, row.case.tool_calls[0].agent) == (
        "ask_math_specialist",
        "coordinator",
    )
    assert [(c.name, c.arguments["a"], c.result, c.agent) for c in row.case.tool_calls[1:]] == [
        ("multiply_numbers", 42, "714", "math_specialist"),
        ("divide_numbers", 0, "0.0", "math_specialist"),
        ("divide_numbers", 714, "238.0", "math_specialist"),
    ]


def test_a_call_that_later_prompts_repeat_under_another_id_is_kept_once():
    [row] = read(shared("data/traces/strands-evals/openai_agents_genai_live_spans.json"))
    assert [(call.name, call.result[:7]) for call in row.case.tool_calls] == [
        ("ask_research_specialist", "The cur"),
        ("lookup_stock_price", "AMZN: $"),
        ("ask_math_specialist", "To calc"),
        ("multiply_numbers", "240000"),
        ("multiply_numbers", "0"),
    ]


@pytest.mark.parametrize(
    "message",
    [
        {"function_call_name": "stock", "function_call_arguments_json": '{"sku": 7}'},
        {
            "contents.0.message_content.type": "tool_use",
            "contents.0.tool_call.function.name": "stock",
            "contents.0.tool_call.function.arguments": '{"sku": 7}',
        },
    ],
)
def test_openinferences_other_spellings_of_a_call(message):
    reply = {f"message.{key}": value for key, value in message.items()}
    fields = openinference([{"message.role": "user", "message.content": "Q"}], reply)["attributes"]
    fields["llm.tools.0.tool.json_schema"] = '{"type": "function", "function": {"name": "stock"}}'
    path = write([span(1, 1, fields)])
    [row] = read(path, per="call")
    assert row.case.tool_calls == (ToolCall(name="stock", arguments={"sku": 7}),)
    assert row.case.tools == ({"name": "stock"},)
    assert WHY not in row.columns
    assert "without an answer" in read(path)[0].columns[WHY]


def test_a_langfuse_tools_failure_is_kept():
    each = {"traceId": "t", "startTime": "2026-03-02"}
    tool = {"name": "execute_tool stock", "input": '{"sku":7}', "level": "ERROR"}
    [row] = read(
        write(
            [
                {**each, "id": "1", "type": "TOOL", **tool, "statusMessage": "Timed out"},
                {**each, "id": "2", "type": "GENERATION", "input": "Q", "output": "A"},
            ]
        )
    )
    assert row.case.tool_calls == (ToolCall(name="stock", arguments={"sku": 7}, error="Timed out"),)
