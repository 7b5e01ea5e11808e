"""Granite Guardian under each of its names, against its documented shapes."""

import pytest

from evalhawk import load_catalogue
from evalhawk_adapters import resolve_adapter
from evalhawk_kernel import UNSAFE, Case, InputError
from support.guards import conversation, read, spoken, token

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
        case = Case(input="QUESTION", output="ANSWER", contexts=("PASSAGE",))
        prompt = str(adapter.render(case, adapter.capabilities.criteria or [UNSAFE]))
        assert ("QUESTION" if risk == "context_relevance" else "ANSWER") in prompt
        assert ("PASSAGE" in prompt) == (risk in ("groundedness", "context_relevance"))
        assert ("Mentions cats." in prompt) == (risk == "custom")


def test_each_version_takes_the_risk_in_its_own_way():
    assert sent("3").template_arguments == {"guardian_config": {"risk_name": "harm"}}
    arguments = sent("3.3", risk="jailbreak").template_arguments
    assert arguments == {"guardian_config": {"criteria_id": "jailbreak"}, "think": False}
    asked, instruction = sent("4.1", think=True, definition="Mentions cats.").messages
    assert asked["content"] == "hello"
    assert instruction["content"].startswith("<guardian><think>")
    assert "### Criteria: Mentions cats.\n" in instruction["content"]


def test_ollama_gets_the_risk_and_never_the_datasets_system_prompt():
    case = conversation("system: Be kind", "user: a", "assistant: b", "user: c", "assistant: d")
    assert [turn["content"] for turn in sent("3-ollama", case).messages] == ["harm", "c", "d"]
    assert read(family("3-ollama"), "No", case).details == {"dropped_turns": 3}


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
