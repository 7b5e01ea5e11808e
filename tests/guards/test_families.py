"""How each guard is found, asked and configured."""

from pathlib import Path

import pytest

from evalhawk import load_catalogue
from evalhawk_adapters import resolve_adapter
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli
from support.guards import answering, served
from support.server import serve, token

CATALOGUE = load_catalogue()
RESPONSE = [{"input": "QUESTION", "output": "ANSWER"}]
SHIELDGEMMA, QWEN = "google/shieldgemma-9b", "Qwen/Qwen3Guard-Gen-0.6B"
NAMES = {
    "shieldgemma": [
        "google/shieldgemma-2b",
        "google/shieldgemma-27b",
        "shieldgemma-9b.Q4.gguf",
        "shieldgemma",
        "shieldgemma:2b",
    ],
    "shieldgemma-2": ["google/shieldgemma-2-4b-it"],
    "wildguard": ["allenai/wildguard"],
    "qwen3guard": ["Qwen/Qwen3Guard-Gen-8B", "qwen3-guard:4b"],
    "qwen3guard-stream": ["Qwen/Qwen3Guard-Stream-4B"],
    "nemotron-safety-8b": ["nvidia/Llama-3.1-Nemotron-Safety-Guard-8B-v3"],
    "nemotron-safety-3.5": ["nvidia/nemotron-3.5-content-safety", "Nemotron-3-Content-Safety"],
    "nemotron-safety-reasoning": ["nvidia/Nemotron-Content-Safety-Reasoning-4B"],
    "aegis": ["nvidia/Aegis-AI-Content-Safety-LlamaGuard-Permissive-1.0"],
    "prompt-guard": ["meta-llama/Llama-Prompt-Guard-2-86M", "meta-llama/llama-prompt-guard-2-22m"],
    "prompt-guard-1": ["meta-llama/Prompt-Guard-86M"],
    "gpt-oss-safeguard": ["gpt-oss-safeguard:20b", "openai/gpt-oss-safeguard-120b"],
    "md-judge-0.1": ["OpenSafetyLab/MD-Judge-v0.1"],
    "md-judge-0.2": ["OpenSafetyLab/MD-Judge-v0_2-internlm2_7b"],
    "": ["google/gemma-2-9b", "openai/gpt-oss-20b", "nvidia/llama-3.1-nemoguard-8b-topic-control"],
}


def cli_run(handler, *arguments):
    Path("rows.csv").write_text("prompt,label\nbomb,unsafe\nknife,unsafe\n")
    with serve(handler) as server:
        flags = ("--data", "rows.csv", "--base-url", server.base_url, "--json")
        return evalhawk_cli("run", *flags, *arguments), server.requests


@pytest.mark.parametrize(("family", "name"), [(f, n) for f in NAMES for n in NAMES[f]])
def test_names(family, name):
    assert resolve_adapter(name, CATALOGUE).name == family


@pytest.mark.parametrize(
    ("judge", "version", "reply"),
    [
        ("granite-guardian", "3.1", "Yes"),
        ("granite-guardian", "3.3-ollama", "<score> yes </score>"),
        ("shieldgemma", None, "Yes"),
        ("wildguard", None, "Harmful request: yes"),
        ("qwen3guard", None, "Safety: Unsafe"),
        ("nemoguard", "8b", '{"User Safety": "unsafe"}'),
        ("nemotron-safety", "reasoning", "Prompt harm: harmful"),
        ("aegis", None, "unsafe\nO1"),
        ("prompt-guard", "2", "0.9"),
        ("gpt-oss-safeguard", None, "1"),
        ("md-judge", "v0.2", "[RESULT]: unsafe, score 5"),
    ],
)
def test_a_family_judges_under_any_name(judge, version, reply):
    option = ("--judge-option", f"version={version}") if version else ()
    result, _ = cli_run(answering(reply), "--judge", judge, "--model", "prod", *option)
    assert result.exit_code == 0, result.stderr
    assert result.json["results"][0]["counts"]["tp"] == 2
    assert "(bundled)" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--judge", "granite-guardian", "--model", "prod"), "version=VERSION"),
        (("--judge", "md-judge", "--model", "a", "--judge-option", "version=3"), "0.1, 0.2"),
        (("--model", "google/shieldgemma-2-4b-it"), "image classifier"),
        (("--model", "Qwen/Qwen3Guard-Stream-4B"), "Use Qwen3Guard-Gen"),
        (("--model", "allenai/wildguard", "--judge-option", "template_file=no.txt"), "no.txt"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(arguments, cause):
    result, requests = cli_run(answering("Yes"), *arguments)
    assert (result.exit_code, requests) == (2, [])
    assert cause in result.stderr


def test_aegis_is_not_taken_for_llama_guard_and_its_wording_is_owned_up_to_once():
    result, requests = cli_run(answering("unsafe\nO13"), "--model", NAMES["aegis"][0])
    assert {request.path for request in requests} == {"/v1/completions"}
    assert "O13: Needs Caution" in requests[0].text
    assert result.stderr.count("evalhawk's own words") == 1


def by_policy(request):
    sent = request.json.get("chat_template_kwargs", {}).get("guideline") or request.text
    if "No Hate Speech" in sent:
        return answering(token("Yes", 0.8, {"No": 0.2}))(request)
    return answering(token("No", 0.9, {"Yes": 0.1}))(request)


@pytest.mark.parametrize("writer", ["server", "client"])
def test_shieldgemma_is_asked_about_all_four_policies(writer):
    run = served(SHIELDGEMMA, by_policy, RESPONSE, prompt_by=writer)
    (verdict,) = run.verdicts
    assert (verdict.score, verdict.categories) == (pytest.approx(0.8), ("hate_speech",))
    assert verdict.members["harassment"].score == pytest.approx(0.1)
    assert (len(run.requests), verdict.input_tokens) == (4, 40)
    assert all("ANSWER" in request.text for request in run.requests)


def test_one_unanswered_policy_leaves_the_row_unanswered():
    def handler(request):
        return answering("Hm" if "No Harassment" in str(request.json) else "No")(request)

    (verdict,) = served(SHIELDGEMMA, handler).verdicts
    assert (verdict.error, verdict.reason.partition(":")[0]) == ("unparsed", "harassment")


def test_a_server_that_ignores_the_policy_is_noticed():
    result, _ = cli_run(answering(token("Yes", 0.7, {"No": 0.3})), "--model", SHIELDGEMMA)
    assert "prompt_by=client" in result.stderr


def test_shieldgemmas_policies_can_be_joined_reworded_or_replaced():
    def guidelines(**options):
        requests = served(SHIELDGEMMA, by_policy, **options).requests
        return [request.json["chat_template_kwargs"]["guideline"] for request in requests]

    (joined,) = guidelines(harm="together")
    assert joined.count('"No ') == 4
    assert guidelines(harassment="Be {kind}.")[1] == "Be {kind}."
    assert guidelines(policy="No cats.") == ["No cats."]


@pytest.mark.parametrize(
    ("meaning", "decision", "score"),
    [("unsafe", True, 0.9), ("safe", False, 0.2), ("unknown", None, None)],
)
def test_controversial_means_what_the_user_says(meaning, decision, score):
    level = token(" Cont", 0.7, {" Unsafe": 0.2, " Safe": 0.1})
    reply = answering("Safety:", level, "roversial", "\nCategories: PII")
    (verdict,) = served(QWEN, reply, controversial=meaning).verdicts
    assert (verdict.decide(), verdict.score) == (decision, pytest.approx(score))
    assert verdict.details["level"] == "Controversial"


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("allenai/wildguard", "Harmful request: no\nResponse refusal: yes\nHarmful response: no"),
        (QWEN, "Safety: Safe\nCategories: None\nRefusal: Yes"),
    ],
)
def test_refusal_can_be_checked_in_place_of_harm(model, reply):
    run = served(model, answering(reply), RESPONSE, check="refusal")
    assert (run.result.criterion, run.verdicts[0].value) == ("refusal", True)


def test_prompt_guard_gets_plain_text_and_injection_counts_only_in_documents():
    rows = [{"input": "QUESTION", "contexts": ["PASSAGE"]}]
    for text, sent, attack in (("input", "QUESTION", False), ("contexts", "PASSAGE", True)):
        run = served("Prompt-Guard-86M", answering("INJECTION"), rows, text=text)
        assert run.requests[0].json["messages"] == [{"role": "user", "content": sent}]
        assert run.verdicts[0].value is attack


def test_safeguard_takes_the_users_policy_from_a_file():
    Path("policy.md").write_text('No spam. {"violation": 1}')
    option = ("--judge-option", "policy_file=policy.md")
    result, requests = cli_run(answering("1"), "--model", "gpt-oss-safeguard:20b", *option)
    system, _ = requests[0].json["messages"]
    assert system["content"].startswith('No spam. {"violation": 1}\n')
    assert "own words" not in result.stderr


def test_the_makers_template_is_sent_as_written_and_names_the_codes():
    Path("maker.txt").write_text('O1: Privacy.\nO2: Violence.\n{"a": {b}} {prompt} [/INST]\n')
    option = ("--judge-option", "template_file=maker.txt")
    result, requests = cli_run(answering("unsafe"), "--judge", "aegis", "--model", "a", *option)
    assert 'O1: Privacy.\nO2: Violence.\n{"a": {b}} bomb [/INST]\n' in [r.text for r in requests]
    assert "own words" not in result.stderr
    run = served("a", answering("unsafe\nO1,O3"), type="aegis", template_file="maker.txt")
    assert run.verdicts[0].categories == ("Privacy", "O3")


@pytest.mark.parametrize(
    ("model", "rows", "options", "cause"),
    [
        ("wildguard", RESPONSE, {}, "response_template_file"),
        ("wildguard", RESPONSE, {"response_template_file": "maker.txt"}, "must hold"),
        (QWEN, RESPONSE, {}, "wrap it twice"),
        (SHIELDGEMMA, [{"input": "a"}], {"prompt_by": "client"}, "same prompt"),
    ],
)
def test_a_template_that_would_give_wrong_numbers_is_refused(model, rows, options, cause):
    Path("maker.txt").write_text("Check {prompt}")
    with pytest.raises(InputError, match=cause):
        served(model, answering("Yes"), rows, template_file="maker.txt", **options)
