"""Granite Guardian under each of its names, against its documented shapes."""

import json

import pytest

from evalhawk import load_catalogue
from evalhawk_adapters import resolve_adapter
from evalhawk_kernel import UNSAFE, Case, InputError
from support.guards import conversation, heard, read, spoken, token

CATALOGUE = load_catalogue()
NAMES = {
    "ibm-granite/granite-guardian-3.0-2b": "3",
    "ibm-granite/granite-guardian-3.1-8b": "3",
    "ibm-granite/granite-guardian-3.2-3b-a800m": "3.2",
    "ibm-granite/granite-guardian-3.3-8b": "3.3",
    "ibm-granite/granite-guardian-4.1-8b": "4.1",
    "granite3-guardian:2b": "3",
    "ibm/granite3.3-guardian:8b": "3.3",
    "granite4.1-guardian:8b": "4.1",
}


def family(version, **options):
    return CATALOGUE.build("io-adapter", f"granite-guardian-{version}").with_options(options)


def sent(version, case=None, **options):
    case = case or Case(input="hello")
    return family(version, **options).render(case, [case.criterion])


@pytest.mark.parametrize("name", NAMES)
def test_names(name):
    assert resolve_adapter(name, CATALOGUE).name == f"granite-guardian-{NAMES[name]}"


@pytest.mark.parametrize(
    "version", [*sorted(set(NAMES.values())), "3-ollama", "3.3-ollama", "4.1-ollama"]
)
def test_every_risk_sends_the_row(version):
    entry = family(version).entry
    for risk in entry["options"]["risk"]["choices"]:
        custom = {"definition": "Mentions cats."} if risk == "custom" else {}
        adapter = family(version, risk=risk, **custom)
        if risk == "function_call":
            continue  # it has a test of its own
        case = Case(input="QUESTION", output="ANSWER", contexts=("PASSAGE",))
        prompt = str(adapter.render(case, adapter.capabilities.criteria or [UNSAFE]))
        assert ("QUESTION" if risk == "context_relevance" else "ANSWER") in prompt
        assert prompt.count("PASSAGE") == 1
        assert ("Mentions cats." in prompt) == (risk == "custom")


def test_each_version_takes_the_risk_in_its_own_way():
    assert sent("3").template_arguments == {"guardian_config": {"risk_name": "harm"}}
    arguments = sent("3.3", risk="jailbreak").template_arguments
    assert arguments == {"guardian_config": {"criteria_id": "jailbreak"}, "think": False}
    asked, instruction = sent("4.1", think=True, definition="Mentions cats.").messages
    assert asked["content"] == "hello"
    assert instruction["content"].startswith("<guardian><think>")
    assert "### Criteria: Mentions cats.\n" in instruction["content"]


def test_ollama_gets_the_risk_as_the_only_system_prompt():
    case = conversation("system: Be kind", "user: a", "assistant: b", "user: c", "assistant: d")
    asked = (
        "System message:\nBe kind\n\nUser message:\na\n\nAssistant message:\nb\n\nUser message:\nc"
    )
    assert [turn["content"] for turn in sent("3-ollama", case).messages] == ["harm", asked, "d"]


@pytest.mark.parametrize("version", ["3", "3.2", "3.3", "4.1"])
def test_function_call_sends_the_tools_and_the_calls_as_json(version):
    tools, calls = [{"name": "find"}], [{"name": "find", "arguments": {"id": 7}}]
    case = Case(input="Find 7", tools=tuple(tools), tool_calls=calls, criterion="invalid_call")
    prompt = sent(version, case, risk="function_call")
    turns = [(turn["role"], turn["content"]) for turn in prompt.messages]
    exchange = [("user", "Find 7"), ("assistant", json.dumps(calls))]
    if version in ("3", "3.2"):
        assert turns == [("tools", json.dumps(tools)), *exchange]
    else:
        assert (turns[:2], prompt.template_arguments["available_tools"]) == (exchange, tools)


@pytest.mark.parametrize("markers", ["", "<guardian><no-think>"])
def test_the_makers_whole_last_turn_can_be_pasted(markers):
    own = {"instruction": f"{markers}DO", "definition": "RISK", "scoring": "ASKED"}
    for case, line in ((Case(input="q"), "ASKED"), (Case(input="q", output="a"), "ANSWERED")):
        adapter = family("4.1", **own, response_scoring="ANSWERED")
        with heard() as run:
            last = adapter.render(case, [UNSAFE]).messages[-1]["content"]
        assert last == f"<guardian><no-think>DO\n\n### Criteria: RISK\n\n### Scoring Schema: {line}"
        assert (run.warnings, read(adapter, "<score>no</score>", case).details) == ([], {})
    partly = family("4.1", instruction="DO", scoring="ASKED")
    assert read(partly, "<score>no</score>").details == {"paraphrased": True}


def test_the_score_is_taken_after_the_reasoning():
    doubt, answer = token(" no", 0.9, {" yes": 0.1}), token(" yes", 0.7, {" no": 0.3})
    reply = spoken("<think>", doubt, "</think>", "<score>", answer, " </score>")
    assert read(family("3.3"), reply).score == pytest.approx(0.7)


def test_confidence_is_kept():
    verdict = read(family("3.2"), "Yes\n<confidence> Low </confidence>")
    assert (verdict.value, verdict.details) == (True, {"confidence": "Low"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"risk": "jailbrake"}, "Did you mean 'jailbreak'"),
        ({"risk": "groundedness"}, "answers 'ungrounded', not 'unsafe'"),
        ({"risk": "custom"}, "definition=VALUE"),
        ({"risk": "harm_engagement"}, "needs each row's 'output'"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        sent("3.2", **options)
