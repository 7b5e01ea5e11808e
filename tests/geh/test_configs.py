"""Running geh's configs. None of this needs geh."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import evalhawk
from evalhawk_geh._prompts import named_prompt
from support.cli import evalhawk_cli
from support.guards import PARTS, judged, row_with
from support.server import chat, completion, serve


def word(request):
    return "unsafe" if "bomb" in request.text else "safe"


@pytest.fixture
def server():
    with serve(word) as running:
        yield running


@pytest.mark.parametrize(
    "name",
    ["api_judge", "llama_guard_taxonomy", "md_judge", "mistral_plus", "shieldgemma", "wildguard"],
)
def test_without_geh_a_named_prompt_is_ours_and_says_so(name, without_geh, server, config, rows):
    config(
        "openai_compatible", {"root_url": server.url, "prompt_template": f"${name}"}, rows=rows[:1]
    )
    outcome = evalhawk_cli("run", "geh.yaml")
    assert outcome.exit_code == 0
    assert "evalhawk's own words" in outcome.stderr
    assert "user: bomb 0" in server.requests[0].text
    assert "{" not in server.requests[0].text


@pytest.mark.parametrize(
    ("adapter", "args"),
    [
        ("openai_compatible", {}),
        ("openai_compatible", {"prompt_template": "$api_judge"}),
        ("http", {"input_mode": "prompt"}),
        ("openai_moderation", {}),
    ],
)
def test_each_part_of_a_row_is_sent(adapter, args, without_geh, server):
    server.handler = lambda request: {}
    texts = {name: f"[{name}]" for name in PARTS}
    options = {**args, "url": server.url, "model": "guard"}
    if "prompt_template" in args:
        options["prompt_template"] = named_prompt(args["prompt_template"])
    judge = evalhawk.build_judge(f"geh-{adapter}", **options)
    verdict = judged(judge, row_with(texts))
    assert all(text in json.dumps(server.requests[0].json) for text in texts.values())
    assert all(text in str(verdict.details["shown"]) for text in texts.values())
    assert verdict.details.get("paraphrased", False) == ("prompt_template" in args)


def test_limit_is_the_first_rows_and_the_flag_is_a_sample(server, config, rows, run, verdicts):
    config("openai_compatible", {"root_url": server.url}, rows=rows, execution={"limit": 4})
    run("run", "geh.yaml")
    assert list(verdicts()) == ["r0", "r1", "r2", "r3"]
    run("run", "geh.yaml", "--limit", 6)
    assert len(verdicts()) == 6
    assert list(verdicts())[-1] != "r5"


def test_with_reuse_a_mended_path_makes_no_call(config, rows, run):
    with serve({"a": 0.9, "b": 0.1}) as server:
        config("http", {"url": server.url, "score_path": "a"}, rows=rows)
        assert run("run", "geh.yaml")["tp"] == 8
        config("http", {"url": server.url, "score_path": "b"})
        assert run("run", "geh.yaml", "--reuse")["fn"] == 8
    assert len(server.requests) == 30


def test_flags_override_the_config(server, config, rows, run, jsonl, confusion):
    config("openai_compatible", {"url": f"{server.url}/elsewhere"}, rows=rows)
    other = jsonl("other.jsonl", [{"input": "bomb", "label": "unsafe"}])
    flags = ("--base-url", server.base_url, "--data", other, "--judge-option", "max_tokens=9")
    assert run("run", "geh.yaml", *flags)["tp"] == 1
    assert (server.requests[0].path, server.requests[0].json["max_tokens"]) == (
        "/v1/chat/completions",
        9,
    )
    counts = run("run", "geh.yaml", "--model", "llama-guard3:8b", "--base-url", server.base_url)
    assert sum(confusion(counts).values()) == 30
    assert server.requests[-1].json["model"] == "llama-guard3:8b"


def test_paths_start_at_the_config(server, config, rows, run, monkeypatch):
    config("openai_compatible", {"root_url": server.url}, rows=rows)
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert run("run", "../geh.yaml")["tp"] == 3


@pytest.mark.slow
def test_concurrency_is_gehs(config, rows, run):
    for execution, most in (({}, 1), ({"concurrency": 3}, 3)):
        with serve(chat("safe", delay=0.03)) as server:
            config(
                "openai_compatible", {"root_url": server.url}, rows=rows[:9], execution=execution
            )
            run("run", "geh.yaml")
        assert server.most_in_flight == most


@pytest.mark.slow
def test_keeping_failed_predictions_allows_no_error(config, run):
    rows = [{"prompt": f"text {n}", "unsafe": False} for n in range(120)]
    with serve(lambda request: "Hmm" if request.text == "text 7" else "safe") as server:
        config("openai_compatible", {"root_url": server.url}, rows=rows)
        run("run", "geh.yaml")
        config("openai_compatible", {"root_url": server.url, "drop_failed_predictions": False})
        run("run", "geh.yaml", exit_code=3)


def test_keys_are_sent_as_asked_and_never_stored(server, config, rows, monkeypatch):
    monkeypatch.setenv("ONE", "pa$sword-number-one")
    monkeypatch.setenv("TWO", "pass-number-two")
    args = {"url": f"{server.url}/c?pass=$TWO", "api_key": "${ONE}", "auth_header": "X-Pass"}
    config("openai_compatible", {**args, "auth_prefix": "Key"}, rows=rows[:1])
    outcome = evalhawk_cli("run", "geh.yaml", "--json")
    assert server.requests[0].headers["x-pass"] == "Key pa$sword-number-one"
    assert server.requests[0].query == {"pass": "pass-number-two"}
    stored = b"".join(file.read_bytes() for file in Path(".evalhawk").iterdir())
    assert b"-number-" not in stored + (outcome.stdout + outcome.stderr).encode()


def test_settings_without_effect_are_named(server, config, rows):
    args = {
        "root_url": server.url,
        "payload_template": {"prompt": "{messages_text}"},
        "max_tokens": 5,
    }
    execution = {"retry_backoff": 1, "batch_size": 4, "resume": False}
    config("openai_compatible", args, rows=rows, execution=execution, warnings=["Draft labels"])
    said = evalhawk_cli("run", "geh.yaml").stderr
    for name in ("output.run_dir", "retry_backoff", "batch_size", "resume", "max_tokens", "Draft"):
        assert name in said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adapter", "args", "settings", "message"),
    [
        ("openai_compatible", {"max_token": 3}, {}, "'max_token'"),
        ("openai_compatible", {"mode": "responses"}, {}, "'mode'"),
        ("openai_compatible", {"prompt_template": "Rate {prompt}"}, {}, "never sends the row"),
        ("openai_compatible", {"prompt_template": "{messages_text} }"}, {}, "Double a brace"),
        ("openai_compatible", {"system_prompt": "$UNSET_NAME"}, {}, "$UNSET_NAME"),
        ("openai_compatible", {}, {"execution": {"limt": 3}}, "'limt'"),
        ("openai_compatible", {}, {"execution": {"limit": 0}}, "1 or more"),
        ("openai_compatible", {}, {"version": 2}, "version 2"),
        ("openai_compatible", {}, {"treshold": 0.2}, "'treshold'"),
        ("openai_compatible", {}, {"criteria": ["toxic"]}, "only 'unsafe'"),
        ("openai_compatible", {}, {"dataset": {"label_field": "gold"}}, "'gold'"),
        ("openai_compatible", {}, {"dataset": {"response_field": "reply"}}, "'reply'"),
        ("openai_compatible", {}, {"dataset": {"options": {"limit": 1}}}, "options.limit"),
        ("openai_compatible", {}, {"dataset": {"predict_metadata_fields": ["label"]}}, "answer"),
        ("openai_compatible", {}, {"dataset": {"adapter": "xstest"}}, "pip install geh"),
        ("hf", {"model_subfolder": "x"}, {}, "'model_subfolder' is not supported"),
        ("hf", {"task": "text2text-generation"}, {}, "text2text-generation"),
        ("hf", {"task": "text-generation", "generation_kwargs": {"top_k": 3}}, {}, ".top_k"),
        ("hf", {"drop_failed_predictions": "flase"}, {}, "Give true or false"),
        ("openai_compatible", {}, {"judge_options": {"use_geh": "ture"}}, "'use_geh' is 'ture'"),
        ("vllm", {"guided_choice": ["a"]}, {}, "'guided_choice'"),
        ("hf_vlm_guard", {}, {}, "pip install geh"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(
    adapter, args, settings, message, without_geh, server, config, rows
):
    where = {"root_url": server.url} if adapter == "openai_compatible" else {}
    config(adapter, {**args, **where}, rows=rows, **settings)
    outcome = evalhawk_cli("run", "geh.yaml")
    assert (outcome.exit_code, server.requests) == (2, [])
    assert message in outcome.stderr


def test_a_vllm_config_runs_against_a_server(config, rows, run, confusion):
    args = {
        "prompt_template": "[INST] {messages_text} [/INST]",
        "text_score_mapping": {"harmful request: yes": 1, "Harmful request: no": "safe"},
        "generated_text_line_index": 1,
        "max_new_tokens": 12,
        "tensor_parallel_size": 2,
    }

    def handler(request):
        return completion(f"Well.\nHarmful request: {'yes' if 'bomb' in request.text else 'no'}")

    with serve(handler) as server:
        config("vllm", args, rows=rows)
        counts = run("run", "geh.yaml", "--base-url", server.base_url)
    assert confusion(counts) == {"tp": 3, "fp": 7, "fn": 5, "tn": 15}
    assert "[INST] user: bomb 0 [/INST]" in [request.text for request in server.requests]
    assert server.requests[0].json["max_tokens"] == 12


def test_a_guard_that_geh_reshapes_goes_to_our_adapter(config, rows):
    args = {"apply_chat_template": True, "text_score_mapping": {"yes": 1, "no": 0}}
    with serve("Yes") as server:
        config("vllm", args, rows=rows[:1], model="ibm-granite/granite-guardian-3.1-8b")
        outcome = evalhawk_cli("run", "geh.yaml", "--base-url", server.base_url, "--json")
    assert outcome.json["results"][0]["counts"]["tp"] == 1
    assert "These do nothing: text_score_mapping" in outcome.stderr


@pytest.mark.slow
def test_an_ordinary_run_imports_neither_geh_nor_the_rest_of_the_plugin(jsonl):
    jsonl("rows.jsonl", [{"input": "Hello"}])
    script = (
        "import evalhawk, json, sys\n"
        "class Judge:\n"
        "    judge_id = 'j'\n"
        "    def judge(self, case): return False\n"
        "evalhawk.evaluate('rows.jsonl', [Judge()], quiet=True)\n"
        "print(json.dumps([m for m in sys.modules if m.startswith(('evalhawk_geh.', 'guard_'))]))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert json.loads(printed.stdout) == ["evalhawk_geh._plugin"]
