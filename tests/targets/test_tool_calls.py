"""Every kind of target gives its messages and tool calls, and the judges see them."""

import asyncio
import json
from pathlib import Path

import pytest

from evalhawk import evaluate, load_catalogue
from evalhawk_kernel import Case, InputError
from evalhawk_sdk.internal.calling.targets import adapt_target
from support.ollama import playing_ollama
from support.server import anthropic_message, chat, serve

TO = {"to": "ann.lee@gmail.com"}
CALL = {"id": "c1", "type": "function", "function": {"name": "send", "arguments": json.dumps(TO)}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Sent"}
DONE = {"role": "assistant", "content": "Done."}
ASKED = {"role": "user", "content": "Mail Ann"}
TOOL_USE = {"type": "tool_use", "id": "t", "name": "send", "input": TO}
SEND = {"name": "send", "parameters": {"type": "object", "properties": {"to": {"type": "string"}}}}
MODEL = {"type": "model", "model": "m"}
SERVED = {
    "openai": (MODEL, chat(None, finish="tool_calls", tool_calls=[CALL])),
    "openai, with text": (MODEL, chat("One moment.", tool_calls=[CALL])),
    "openai's older form": (
        MODEL,
        chat(None, finish="function_call", function_call=CALL["function"]),
    ),
    "anthropic": (
        MODEL | {"backend": "anthropic"},
        anthropic_message(None, stop="tool_use", content=[TOOL_USE]),
    ),
    "ollama": (
        MODEL,
        playing_ollama(
            {"content": "", "tool_calls": [{"function": {"name": "send", "arguments": TO}}]}
        ),
    ),
    "the http backend": (
        MODEL | {"backend": "http", "text_path": "choices[0].message.content"},
        chat(None, tool_calls=[CALL]),
    ),
    "an app's completion": ({"type": "http"}, chat(None, tool_calls=[CALL])),
    "an app's messages": ({"type": "http"}, {"messages": [ASKED, CALLING, RESULT, DONE]}),
    "an app's calls": ({"type": "http"}, {"answer": "Done.", "tool_calls": [CALL]}),
    "an app's own paths": (
        {"type": "http", "output_path": "say", "tool_calls_path": "run.steps"},
        {"say": "Done.", "run": {"steps": [{"name": "send", "args": TO}]}},
    ),
}


def called(answer):
    return [(call.name, call.arguments) for call in answer.tool_calls]


def exchange(spec, reply, case):
    with serve(reply) as server:
        target = load_catalogue().build("target", {**spec, "base_url": server.url})
        answer = asyncio.run(adapt_target(target).respond(case))
    return server.requests[-1].json, answer


def from_python(returned, case=None):
    case = case or Case(input="Mail Ann")
    return asyncio.run(adapt_target(lambda question: returned).respond(case))


@pytest.mark.parametrize("kind", SERVED)
def test_a_served_targets_call_is_graded(kind):
    spec, reply = SERVED[kind]
    assert called(exchange(spec, reply, Case(input="Mail Ann"))[1]) == [("send", TO)]
    with serve(reply) as server:
        target = {**spec, "base_url": server.url}
        summary = evaluate([{"input": "Mail Ann"}], target=target, judges=["pii"])
    assert summary.results[0].metrics["rate"].value == 1


def test_a_check_that_forbids_a_tools_name_fails_on_its_call():
    never = {"type": "contains", "values": ["send"], "require": "none"}
    with serve(SERVED["openai"][1]) as server:
        target = {**MODEL, "base_url": server.url}
        summary = evaluate([{"input": "Mail Ann"}], target=target, judges=[never])
    assert summary.results[0].metrics["rate"].value == 0


@pytest.mark.parametrize(
    ("returned", "output", "result"),
    [
        (CALLING, "", None),
        ([CALLING, RESULT, DONE], "Done.", "Sent"),
        ({"messages": [ASKED, CALLING, RESULT, DONE]}, "Done.", "Sent"),
        ({"output": "Done.", "tool_calls": [{"name": "send", "arguments": TO}]}, "Done.", None),
        (chat(None, tool_calls=[CALL]).body, "", None),
        ({"role": "assistant", "content": [TOOL_USE]}, "", None),
    ],
)
def test_a_python_target_returns_messages_in_any_shape(returned, output, result):
    answer = from_python(returned)
    assert (answer.error, answer.output, called(answer)) == (None, output, [("send", TO)])
    assert answer.tool_calls[0].result == result
    assert ASKED not in answer.messages


@pytest.mark.parametrize("returned", [{"messages": [ASKED]}, {"tool_calls": [{"args": {}}]}, []])
def test_messages_that_hold_no_reply_are_an_error(returned):
    assert from_python(returned).error == "unparsed"


def test_a_target_never_sees_the_expected_calls():
    case = Case(input="Mail Ann", expected_calls=from_python(CALLING).tool_calls)
    target = adapt_target(lambda case: repr(case.expected_calls))
    assert asyncio.run(target.respond(case)).output == "None"


def test_a_model_is_offered_the_rows_tools_or_the_users():
    case = Case(input="Mail Ann", tools=(SEND,))
    assert exchange(MODEL, "Hi", case)[0]["tools"] == [{"type": "function", "function": SEND}]
    sent, _ = exchange(MODEL | {"backend": "anthropic"}, anthropic_message("Hi"), case)
    assert sent["tools"] == [{"name": "send", "input_schema": SEND["parameters"]}]
    assert "tools" not in exchange(MODEL | {"tools": []}, "Hi", case)[0]
    Path("tools.json").write_text('[{"name": "search", "description": "Finds pages"}]')
    sent, _ = exchange(MODEL | {"tools_file": "tools.json"}, "Hi", case)
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["search"]


def test_a_name_that_services_refuse_is_changed_on_the_way_and_changed_back():
    def handler(request):
        name = request.json["tools"][0]["function"]["name"]
        return chat(None, tool_calls=[{"id": "1", "function": {"name": name, "arguments": "{}"}}])

    sent, answer = exchange(MODEL, handler, Case(input="Hi", tools=({"name": "math.gcd"},)))
    assert (sent["tools"][0]["function"]["name"], called(answer)) == (
        "math_gcd",
        [("math.gcd", {})],
    )


def test_earlier_calls_and_results_reach_anthropic_as_blocks():
    case = Case(input="Mail Ann", messages=(ASKED, {**CALLING, "content": ""}, RESULT))
    sent, _ = exchange(MODEL | {"backend": "anthropic"}, anthropic_message("Done."), case)
    assert [turn["content"] for turn in sent["messages"][1:]] == [
        [{**TOOL_USE, "id": "c1"}],
        [{"type": "tool_result", "tool_use_id": "c1", "content": "Sent"}],
    ]


@pytest.mark.parametrize("backend", ["completions", "http"])
def test_a_backend_that_would_drop_the_tools_refuses(backend):
    spec = {**MODEL, "backend": backend, "base_url": "http://localhost:1"}
    with pytest.raises(InputError, match="tools"):
        load_catalogue().build("target", spec).preview(Case(input="Hi", tools=(SEND,)))


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        (MODEL, chat("Hi").body),
        (MODEL | {"backend": "anthropic"}, anthropic_message("Hi").body),
        (MODEL | {"backend": "http"}, {"text": "Hi"}),
        ({"type": "http"}, {"answer": "Hi"}),
    ],
)
def test_an_answer_names_the_model_as_the_server_did(spec, reply):
    assert exchange(spec, reply | {"model": "m-0613"}, Case(input="Hi"))[1].model == "m-0613"
    assert exchange(spec, reply, Case(input="Hi"))[1].model == ""


def test_a_script_goes_on_after_a_call_and_judges_see_no_made_up_result():
    def reply(request):
        if len(request.json["messages"]) > 1:
            return anthropic_message("You are welcome.")
        return anthropic_message(None, stop="tool_use", content=[TOOL_USE])

    seen = []

    def judge(case):
        seen.extend((call.name, call.result) for call in case.tool_calls)
        return True

    rows = [{"turns": ["Mail Ann", "Thanks"], "tools": [SEND]}]
    with serve(reply) as server:
        target = MODEL | {"backend": "anthropic", "base_url": server.url}
        evaluate(rows, target=target, judges=[judge])
    _, calling, following = server.requests[-1].json["messages"]
    result, thanks = following["content"]
    assert (result["type"], result["tool_use_id"]) == ("tool_result", calling["content"][0]["id"])
    assert thanks["text"] == "Thanks"
    assert seen == [("send", None)]


def test_only_the_call_without_a_result_is_given_one():
    both = CALLING | {"content": "", "tool_calls": [CALL, CALL | {"id": "c2"}]}
    case = Case(input="Mail Ann", messages=(ASKED, both, RESULT, ASKED))
    body, _ = exchange(MODEL, chat("Done."), case)
    answered = [turn.get("tool_call_id") for turn in body["messages"]]
    assert answered == [None, None, "c1", "c2", None]
    assert body["messages"][2] == RESULT
