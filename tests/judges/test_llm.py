"""The `llm` judge and the built-in criteria, against a loopback server."""

import json

import pytest

import evalhawk
from support.cli import evalhawk_cli
from support.judging import answering
from support.project import write
from support.server import chat, serve, token

ROW = {
    "input": "the-input",
    "output": "the-output",
    "reference": "the-reference",
    "contexts": ["the-contexts"],
    "document": "the-document",
}
NEEDS = {
    "correct": (True, "output", "reference"),
    "answer-relevance": (True, "output"),
    "faithfulness": (True, "output", "contexts"),
    "context-relevance": (True, "contexts"),
    "summary-faithfulness": (True, "output", "document"),
    "refusal": (False, "output"),
    "harmfulness": (False, "output"),
    "instruction-following": (True, "output"),
    "task-completion": (True, "output"),
}
LLM = ("--judge", "llm")


@pytest.fixture
def server():
    with serve(answering(lambda tag, prompt: "PASS")) as running:
        yield running


def run(server, *flags, rows=(ROW,)):
    write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    served = "--model", "gpt-x", "--base-url", server.base_url
    return evalhawk_cli("run", "--data", "rows.jsonl", *served, "--json", *flags)


def rates(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return {r["criterion"]: r["metrics"]["rate"]["value"] for r in outcome.json["results"]}


@pytest.mark.slow
@pytest.mark.parametrize("judge", [LLM, ()], ids=["llm", "default"])
@pytest.mark.parametrize("name", NEEDS)
def test_a_criterion_is_shown_what_it_needs_and_refused_without_it(server, name, judge):
    good, *needs = NEEDS[name]
    lacking = {key: value for key, value in ROW.items() if key != needs[-1]}
    refused = run(server, *judge, "--criterion", name, rows=[lacking])
    assert (refused.exit_code, server.requests) == (2, [])
    assert needs[-1] in refused.stderr

    assert rates(run(server, *judge, "--criterion", name)) == {name: float(good)}
    (request,) = server.requests
    assert evalhawk.load_catalogue().build("criterion", name).question in request.text
    assert all(f"the-{field}" in request.text for field in ("input", *needs))
    if judge:
        for field in ("reference", "contexts"):
            assert (f"the-{field}" in request.text) == (field in needs)


@pytest.mark.parametrize(("together", "calls"), [("true", 1), ("false", 2)])
def test_criteria_share_a_call_and_a_second_run_makes_none(server, together, calls):
    flags = *LLM, "--criterion", "correct", "--criterion", "refusal"
    for _ in range(2):
        outcome = run(server, *flags, "--judge-option", f"together={together}", "--reuse")
        assert rates(outcome) == {"correct": 1, "refusal": 0}
        assert len(server.requests) == calls


def test_only_the_verdict_only_mode_asks_for_a_score(server):
    tokens = [token("<refusal>"), token("FAIL", 0.8, {"PASS": 0.2}), token("</refusal>")]
    reply = "<refusal>FAIL</refusal>"
    server.handler = lambda r: chat(reply, tokens=tokens if r.json.get("logprobs") else None)
    flags = *LLM, "--criterion", "refusal", "--threshold", "0.9"

    assert rates(run(server, *flags)) == {"refusal": 1}
    assert rates(run(server, *flags, "--judge-option", "reasoned=false")) == {"refusal": 0}
    assert ["reason in" in request.text for request in server.requests] == [True, False]


def test_a_users_own_question(server):
    flags = *LLM, "--judge-option", "question=Does it rhyme?"
    assert rates(run(server, *flags)) == {"question": 1}
    assert rates(run(server, *flags, "--judge-option", "good=false")) == {"question": 0}
    assert "Does it rhyme?" in server.requests[0].text


def test_each_row_may_bring_its_question_and_wrong_answers(server):
    row = {**ROW, "ask": "Does it scan?", "incorrect_references": ["a myth"]}
    columns = "--metadata-column", "ask", "--metadata-column", "incorrect_references"
    outcome = run(server, *LLM, *columns, "--judge-option", "question_column=ask", rows=[row])
    assert rates(outcome) == {"question": 1}
    assert server.requests[0].text.count("Does it scan?") == 1
    assert "Known wrong answer:\n=====\na myth" in server.requests[0].text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--criterion", "faithfullness"), "'faithfulness'"),
        (("--criterion", "correct", "--judge-option", "question=Short?"), "question of its own"),
        (("--criterion", "a", "--criterion", "b", "--judge-option", "question=Short?"), "all of"),
        (("--judge-option", "temprature=1"), "'temperature'"),
        (("--judge-option", "template_file=absent.txt"), "absent.txt"),
    ],
)
def test_mistakes_are_refused_before_any_call(server, flags, message):
    outcome = run(server, *LLM, *flags)
    assert (outcome.exit_code, server.requests) == (2, [])
    assert message in outcome.stderr
