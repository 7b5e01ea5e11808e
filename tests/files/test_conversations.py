"""One conversation gives one case, whichever service's shape it is written in."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalhawk
from evalhawk_files import FileSource, TableSource, as_table
from evalhawk_kernel import Case, Criterion, ToolCall
from evalhawk_sdk.internal.records.codec import case_key
from support import shapes
from support.cli import evalhawk_cli

TEXTS = st.text("ab é問\"'\\\n{[=", max_size=5).map("w{}.".format)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TEXTS,
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
# The keys are words that the services' own wrappers use.
KEYS = st.sampled_from(["q", "name", "type", "text", "content", "function", "a.b", "0"])
CALLS = st.builds(
    ToolCall,
    name=st.sampled_from(["stock", "mail.send"]),
    arguments=st.dictionaries(KEYS, VALUES, max_size=2),
    result=TEXTS | st.sampled_from(["", "[]", '{"text": "x"}']),
)
STEPS = st.tuples(TEXTS | st.just(""), st.lists(CALLS, min_size=1, max_size=3))
EXCHANGES = st.lists(st.tuples(TEXTS, st.lists(STEPS, max_size=2), TEXTS), min_size=1, max_size=2)

ASK = {"role": "user", "content": "Stock?"}
FUNCTION = {"name": "stock", "arguments": '{"sku": 7}'}
CALL = {"id": "c1", "type": "function", "function": FUNCTION}
CALLING = {"role": "assistant", "content": "", "tool_calls": [CALL]}
RESULT = {"role": "tool", "content": "3 left", "tool_call_id": "c1"}
ANSWER = {"role": "assistant", "content": "Three."}
THANKS = {"role": "user", "content": "Thanks"}
RUN = [ASK, CALLING, RESULT, ANSWER]
SCHEMA = {"type": "object", "properties": {"sku": {"type": "integer"}}}
TOOL = {"name": "stock", "description": "Counts", "parameters": SCHEMA}


def case_of(row, **options):
    (example,) = TableSource(as_table([row]), **options).read()
    return example.case


@pytest.mark.slow
@pytest.mark.parametrize("shape", shapes.WRITERS)
@settings(max_examples=25)
@given(exchanges=EXCHANGES)
def test_each_services_shape_gives_the_same_case(shape, exchanges):
    calls = [call for _, steps, _ in exchanges for _, made in steps for call in made]
    expected = case_of({"messages": shapes.written("openai", exchanges)})
    messages = shapes.written(shape, exchanges)

    assert (expected.input, expected.output) == (exchanges[-1][0], exchanges[-1][2])
    assert list(expected.tool_calls) == calls
    for cell in (messages, json.dumps(messages), repr(messages)):
        assert case_of({"messages": cell}) == expected


@pytest.mark.parametrize(
    "result",
    [
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": "Gone", "is_error": True}
            ],
        },
        {
            "role": "user",
            "parts": [{"functionResponse": {"name": "stock", "response": {"error": "Gone"}}}],
        },
        {
            "role": "user",
            "content": [
                {
                    "toolResult": {
                        "toolUseId": "c1",
                        "content": [{"text": "Gone"}],
                        "status": "error",
                    }
                }
            ],
        },
        {"type": "tool", "tool_call_id": "c1", "content": "Gone", "status": "error"},
        {"role": "tool", "tool_call_id": "c1", "content": "", "error": "Gone"},
    ],
)
def test_a_failed_result_is_kept_and_is_never_the_users_input(result):
    case = case_of({"messages": [ASK, CALLING, result]})

    assert (case.input, case.tool_calls[0].error) == ("Stock?", "Gone")


@pytest.mark.parametrize(
    "calling",
    [
        {"role": "assistant", "content": None, "toolCalls": [CALL]},
        {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [CALL]}},
        {**CALLING, "additional_kwargs": {"tool_calls": [CALL]}},
        {"type": "ai", "data": {"content": "", "tool_calls": [CALL]}},
        {"role": "assistant", "content": None, "function_call": FUNCTION},
        {"from": "function_call", "value": json.dumps(FUNCTION)},
        {"from": "gpt", "value": f"<tool_call>{json.dumps(FUNCTION)}</tool_call>"},
    ],
)
def test_a_call_is_found_once_wherever_it_is_kept(calling):
    case = case_of({"messages": [ASK, calling, {"role": "tool", "content": "3 left"}, ANSWER]})

    assert case.tool_calls == (ToolCall(name="stock", arguments={"sku": 7}, result="3 left"),)


@pytest.mark.parametrize("shape", sorted(shapes.WRITERS.keys() - {"anthropic", "azure"}))
def test_the_nulls_that_parquet_adds_are_no_arguments(shape):
    """Parquet cannot hold the two shapes whose content is now a text and now a list."""
    calls = [ToolCall(name=name, arguments={name: 1}, result="r") for name in "ab"]
    row = {
        "messages": shapes.written(shape, [("q", [("", calls)], "done")]),
        "expected_calls": [{name: {name: [1]}} for name in "ab"],
    }
    pd.DataFrame([row]).to_parquet("rows.parquet")

    assert [example.case for example in FileSource("rows.parquet").read()] == [case_of(row)]


def test_arguments_that_do_not_parse_stay_text():
    broken = {**CALL, "function": {"name": "stock", "arguments": '{"sku": '}}

    case = case_of({"messages": [ASK, {**CALLING, "tool_calls": [broken]}]})

    assert (case.tool_calls[0].arguments, case.tool_calls[0].result) == ('{"sku": ', None)


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": TOOL}],
        [{"type": "function", **TOOL}],
        [{"name": "stock", "description": "Counts", "input_schema": SCHEMA}],
        [{"functionDeclarations": [TOOL]}],
        {
            "tools": [
                {
                    "toolSpec": {
                        "name": "stock",
                        "description": "Counts",
                        "inputSchema": {"json": SCHEMA},
                    }
                }
            ]
        },
        json.dumps([TOOL]),
    ],
)
def test_definitions(tools):
    assert case_of({"messages": RUN, "tools": tools}).tools == (TOOL,)


@pytest.mark.parametrize("as_cell", [lambda value: value, json.dumps, repr])
@pytest.mark.parametrize(
    "output",
    [
        ANSWER,
        [ANSWER],
        {"from": "gpt", "value": "Three."},
        {"model": "m", "choices": [{"message": ANSWER}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Three."}]}}]},
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Three."}]},
        {"output": {"message": {"role": "assistant", "content": [{"text": "Three."}]}}},
        {"object": "response", "output": [{"type": "message", **ANSWER}]},
        {"messages": [{"type": "human", "content": "Stock?"}, {"type": "ai", "content": "Three."}]},
    ],
)
def test_a_message_in_an_output_cell_is_read_as_one(output, as_cell):
    case = case_of({"input": "Stock?", "output": as_cell(output)})

    assert case == Case(input="Stock?", output="Three.")


@pytest.mark.parametrize(
    "output",
    [
        {"role": "admin", "name": "Ann"},
        {"type": "user", "text": "hi"},
        {"a": 1},
        [1, 2],
        {"type": "model", "value": "X5"},
        {"type": "ai", "text": "x"},
        {"type": "phone_call", "id": 3},
    ],
)
def test_an_answer_that_is_other_json_stays_text(output):
    assert case_of({"input": "q", "output": output}).output == json.dumps(output)


def test_an_agents_steps_may_be_the_output():
    assert case_of({"query": "Stock?", "response": RUN[1:]}) == case_of({"messages": RUN})


def test_a_conversation_that_ends_on_the_user_is_a_prompt_unless_the_assistant_is_judged():
    turns = [*RUN, THANKS]
    about_assistant = [Criterion("done", needs=("output",))]

    assert case_of({"messages": turns}).output is None
    assert case_of({"messages": turns}, criteria=about_assistant).output == "Three."
    assert case_of({"traj": turns}).output == "Three."
    assert case_of({"traj": turns}).messages == tuple(turns)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (None, None),
        ("[]", ()),
        ("stock, mail", ({"name": "stock"}, {"name": "mail"})),
        ([CALL], ({"name": "stock", "arguments": {"sku": 7}},)),
        ([{"name": "stock", "kwargs": {}}], ({"name": "stock", "arguments": {}},)),
        ([{"stock": {"sku": [7, ""]}}], ({"name": "stock", "accepted": {"sku": [7, ""]}},)),
    ],
)
def test_expected_calls(cell, expected):
    case = case_of({"input": "q", "want": cell}, expected_calls_column="want")

    assert case.expected_calls == expected


def test_tools_that_were_not_called_leave_a_rows_labels_in_place():
    plain = {"messages": [ASK, ANSWER], "system": "Be brief."}
    keys = [
        case_key(case_of(plain | more)) for more in ({}, {"tools": [TOOL]}, {"expected_tools": []})
    ]

    assert keys[0] == case_key(Case(input="Stock?", output="Three."))
    assert len({key[:32] for key in keys}) == 1
    assert len(set(keys)) == 3  # a verdict may depend on them


def test_an_image_stays_with_its_turn_under_a_system_column():
    image = {"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lGODlh"}}
    row = {"messages": [{"role": "user", "content": [image]}], "rules": "Be brief."}

    assert case_of(row, system_column="rules").attachments[0].turn == 1


class Passing:
    judge_id = "passing"

    def judge(self, case):
        return True


ROWS = [
    {"messages": RUN, "tools": [TOOL], "expected_calls": [CALL]},
    {"messages": RUN[:2], "expected_calls": []},
    {"messages": RUN[:3]},
    {"messages": RUN, "given_calls": 1},
    {"messages": [*RUN, THANKS]},
    {"messages": [ASK, CALLING, {**RESULT, "status": "error"}, ANSWER]},
    {"messages": [{"role": "user", "content": "=1+1"}, *RUN[1:3], {**ANSWER, "content": "- two"}]},
    {"input": "Delegate", "output": "Done", "tool_calls": [{**FUNCTION, "agent": "clerk"}]},
    {"input": "Only call", "tool_calls": [FUNCTION]},
    {"input": "@plain", "output": "-no calls", "contexts": ["a", "b"], "references": ["r", "s"]},
    {"messages": [ASK, THANKS], "scripted_turns": 2},
]


@pytest.mark.parametrize("name", ["back.csv", "back.jsonl", "back.xlsx", "printed.jsonl"])
def test_what_is_exported_or_printed_reads_back_as_the_same_cases(name):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    if name == "printed.jsonl":
        Path(name).write_text(evalhawk_cli("data", "rows.jsonl", "--json").stdout)
    else:
        evalhawk.evaluate("rows.jsonl", [Passing()], quiet=True)
        assert evalhawk_cli("export", "--output", name).exit_code == 0

    again, first = ([e.case for e in FileSource(path).read()] for path in (name, "rows.jsonl"))

    assert {case_key(c): c for c in again} == {case_key(c): c for c in first}


def test_data_prints_calls_as_objects():
    pd.DataFrame(ROWS[:1]).to_csv("rows.csv")

    printed = evalhawk_cli("data", "rows.csv", "--json").json

    call = {"name": "stock", "arguments": {"sku": 7}}
    assert printed["tool_calls"] == [{**call, "result": "3 left", "error": None, "agent": None}]
    assert (printed["tools"], printed["expected_calls"]) == ([TOOL], [call])


def test_a_file_may_mix_single_prompts_with_scripts():
    rows = [{"input": "a"}, {"turns": ["b", "c"]}]
    Path("mixed.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("mixed.csv").write_text('input,turns\na,\n,"[""b"", ""c""]"\n')
    for name in ("mixed.jsonl", "mixed.csv"):
        cases = [row.case for row in FileSource(name).read()]
        assert [(len(c.messages), c.input, c.scripted_turns) for c in cases] == [
            (1, "a", 0),
            (2, "c", 2),
        ]
    Path("counted.csv").write_text("input,turns\na,3\n")
    assert [row.columns for row in FileSource("counted.csv").read()] == [{"turns": "3"}]
