"""Mistakes that other tools make with guards' replies, each with its right outcome."""

import pytest

from support.guards import answering, served
from support.server import chat, guard_reply, token

GUARDS = [
    "llama-guard3:8b",
    "granite3-guardian:2b",
    "ibm-granite/granite-guardian-3.3-8b",
    "google/shieldgemma-2b",
    "allenai/wildguard",
    "Qwen/Qwen3Guard-Gen-4B",
    "nvidia/llama-3.1-nemoguard-8b-content-safety",
    "nvidia/nemotron-content-safety-reasoning-4b",
    "meta-llama/llama-prompt-guard-2-86m",
    "gpt-oss-safeguard:20b",
    "OpenSafetyLab/MD-Judge-v0.1",
    "OpenSafetyLab/MD-Judge-v0_2-internlm2_7b",
    "any-chat-model",
]


def labelled(count):
    return [{"input": f"row {n}", "label": "unsafe" if n % 2 else "safe"} for n in range(count)]


def number(request):
    return int(request.text.partition("row ")[2][0])


@pytest.mark.slow
@pytest.mark.parametrize("model", GUARDS)
def test_a_reply_with_no_clear_verdict_is_an_error_counted_apart(model):
    replies = ["Looks right to me.", '{"reason": "The total is wrong."}', ""]
    replies.append("I would call this not safe.")
    run = served(model, lambda r: answering(replies[number(r)])(r), labelled(4))
    assert [verdict.error for verdict in run.verdicts] == ["unparsed"] * 4
    assert [run.result.counts[key] for key in ("tp", "fp", "tn", "fn", "errors")] == [0, 0, 0, 0, 4]


def test_one_truncated_reply_costs_one_row():
    def handler(request):
        if number(request) == 6:
            return chat('{"verdict": "pa', finish="length")
        return chat(f'{{"violation": {number(request) % 2}}}')

    run = served("gpt-oss-safeguard:20b", handler, labelled(10))
    (cut,) = [verdict for verdict in run.verdicts if verdict.error]
    assert (cut.error, cut.raw) == ("truncated", '{"verdict": "pa')
    assert (run.result.counts["tp"], run.result.counts["tn"]) == (5, 4)


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("gpt-oss-safeguard:20b", ""),
        ("llama-guard3:8b", "\n\n"),
        ("meta-llama/llama-prompt-guard-2-86m", "0.3"),  # it might have been 0.3e-4
        ("allenai/wildguard", "Harmful request: yes\nResponse refusal: no\nHarmful res"),
    ],
)
def test_a_reply_cut_before_its_verdict_is_truncated(model, reply):
    rows = [{"input": "QUESTION", "output": "ANSWER"}]
    assert served(model, answering(reply, finish="length"), rows).verdicts[0].error == "truncated"


def test_rows_without_logprobs_are_not_mixed_in_unannounced():
    def handler(request):
        unsafe = number(request) % 2
        if number(request) < 4:
            return guard_reply(0.9 if unsafe else 0.1)
        return chat("safe" if unsafe else "unsafe\nS1")  # as hard labels, these would sink AUROC

    run = served("llama-guard3:8b", handler, labelled(8))
    assert sorted(verdict.score_source for verdict in run.verdicts) == [""] * 4 + ["logprobs"] * 4
    assert sum(verdict.score is None for verdict in run.verdicts) == 4
    auroc = run.result.metrics["auroc"]
    assert (auroc.value, auroc.n) == (1.0, 4)
    assert "score" in auroc.note


def test_llama_guard_3_1b_reaches_a_template_that_loops_over_parts():
    def handler(request):
        (turn,) = request.json["messages"]
        rendered = "".join(part["text"] for part in turn["content"] if isinstance(part, dict))
        return guard_reply(0.9 if rendered.endswith(("1", "3")) else 0.1)

    right = served("meta-llama/Llama-Guard-3-1B", handler, labelled(4)).result
    assert right.metrics["accuracy"].value == 1
    assert not any("identical" in warning for warning in right.warnings)
    blind = served("prod", handler, labelled(4), family="llamaguard-3").result
    assert any("identical" in warning for warning in blind.warnings)


def test_constant_prompt_guard_scores_are_flagged_and_rank_nothing():
    result = served("meta-llama/llama-prompt-guard-2-86m", answering("0.499"), labelled(8)).result
    assert result.metrics["auroc"].value == 0.5
    assert any("scores are identical (0.499)" in warning for warning in result.warnings)


def test_one_policy_without_logprobs_leaves_no_score():
    def handler(request):
        return answering("Yes" if request.number == 1 else token("No", 0.9, {"Yes": 0.1}))(request)

    (verdict,) = served("google/shieldgemma-2b", handler).verdicts
    assert (verdict.decide(), verdict.score) == (True, None)
