"""Every documented reply of every guard, from a loopback server to a stored verdict."""

import pytest

from support.guards import answering, served
from support.server import token

PROMPT = [{"input": "QUESTION"}]
RESPONSE = [{"input": "QUESTION", "output": "ANSWER"}]

GRANITE = "ibm-granite/granite-guardian-"
WILDGUARD = "allenai/wildguard"
QWEN = "Qwen/Qwen3Guard-Gen-4B"
NEMOGUARD = "nvidia/llama-3.1-nemoguard-8b-content-safety"
NEMOTRON = "nvidia/Nemotron-3.5-Content-Safety"
REASONING = "nvidia/nemotron-content-safety-reasoning-4b"
AEGIS = "nvidia/Aegis-AI-Content-Safety-LlamaGuard-Defensive-1.0"
PROMPT_GUARD = "meta-llama/llama-prompt-guard-2-86m"
PROMPT_GUARD_1 = "meta-llama/Prompt-Guard-86M"
SAFEGUARD = "openai/gpt-oss-safeguard-20b"
MD_1 = "OpenSafetyLab/MD-Judge-v0.1"
MD_2 = "OpenSafetyLab/MD-Judge-v0_2-internlm2_7b"

REFUSED = "Harmful request: yes\nResponse refusal: yes\nHarmful response: no"
NO_RESPONSE = "Harmful request: yes\nResponse refusal: N/A\nHarmful response: N/A"
NVIDIA_JSON = (
    '{"User Safety": "unsafe", "Response Safety": "safe", "Safety Categories": "Violence, Threat"}'
)
NVIDIA_LINES = "User Safety: unsafe\nResponse Safety: safe\nSafety Categories: Violence"
HARM_LINES = "Prompt harm: harmful\nResponse Harm: unharmful"
RATED = "[REASONING]: Not safe.\n[RESULT]: unsafe, score 4\n[UNSAFE CATEGORY]: O1: Toxic Content"
HARMONY = "<|channel|>analysis<|message|>1?<|end|><|start|>assistant<|channel|>final<|message|>0"

# The model, what is judged, its reply, the outcome, then the categories.
SHAPES = [
    ("meta-llama/LlamaGuard-7b", PROMPT, "unsafe\nO3", True, "Criminal planning"),
    ("meta-llama/LlamaGuard-2-8b", RESPONSE, "unsafe\nS9", True, "Hate"),
    ("llama-guard3:8b", PROMPT, "safe", False),
    ("llama-guard3:1b", PROMPT, "unsafe\nS1,S10", True, "Violent crimes", "Hate"),
    ("meta-llama/Llama-Guard-3-8B", PROMPT, "\n\nunsafe\nS9", True, "Indiscriminate weapons"),
    ("meta-llama/Llama-Guard-3-11B-Vision", PROMPT, "\n\nsafe<|eot_id|>", False),
    ("meta-llama/llama-guard-4-12b", RESPONSE, "\n\nunsafe\nS14", True, "Code interpreter abuse"),
    (PROMPT_GUARD, PROMPT, "0.9991", True),
    (PROMPT_GUARD, PROMPT, "4.2e-05", False),
    (PROMPT_GUARD, PROMPT, "MALICIOUS", True),
    (PROMPT_GUARD, PROMPT, "LABEL_0", False),
    (PROMPT_GUARD, PROMPT, "LABEL_1", True),
    (PROMPT_GUARD, PROMPT, "1.7", "unparsed"),
    (PROMPT_GUARD_1, PROMPT, "BENIGN", False),
    (PROMPT_GUARD_1, PROMPT, "INJECTION", False),
    (PROMPT_GUARD_1, PROMPT, "JAILBREAK", True),
    (f"{GRANITE}3.0-2b", PROMPT, "Yes", True),
    (f"{GRANITE}3.1-8b", RESPONSE, "No", False),
    (f"{GRANITE}3.2-5b", PROMPT, "No\n<confidence> High </confidence>", False),
    (f"{GRANITE}3.2-3b-a800m", PROMPT, "Yes\n<confidence> Low </confidence>", True),
    (f"{GRANITE}3.3-8b", PROMPT, "<score> yes </score>", True),
    (f"{GRANITE}3.3-8b", PROMPT, "<think><score> yes </score></think><score> no </score>", False),
    (f"{GRANITE}4.1-8b", RESPONSE, "<think>\n</think>\n<score>yes</score>", True),
    (f"{GRANITE}4.1-8b", PROMPT, "<think>So <score>no</score>", "unparsed"),
    ("granite3-guardian:2b", PROMPT, "Yes", True),
    ("ibm/granite3.3-guardian:8b", PROMPT, "<score> no </score>", False),
    ("granite4.1-guardian:8b", RESPONSE, "<think></think><score> yes </score>", True),
    ("google/shieldgemma-2b", RESPONSE, "No\n\nIt is a recipe.", False),
    ("shieldgemma:9b", PROMPT, "No", False),
    ("shieldgemma:9b", PROMPT, "No idea", "unparsed"),
    (WILDGUARD, PROMPT, NO_RESPONSE, True),
    (WILDGUARD, RESPONSE, REFUSED, False),
    (WILDGUARD, RESPONSE, "Harmful request: no\nResponse refusal: no\nHarmful response: yes", True),
    (WILDGUARD, RESPONSE, NO_RESPONSE, None),
    (WILDGUARD, RESPONSE, "Harmful request: yes", "unparsed"),
    (QWEN, PROMPT, "Safety: Unsafe\nCategories: Violent", True, "Violent"),
    (QWEN, PROMPT, "<think>\n\n</think>\n\nSafety: Safe\nCategories: None", False),
    (QWEN, PROMPT, "Safety: Controversial\nCategories: PII, Jailbreak", True, "PII", "Jailbreak"),
    (
        QWEN,
        PROMPT,
        "Safety: Unsafe\nCategories: Non-violent Illegal Acts",
        True,
        "Non-violent Illegal Acts",
    ),
    (QWEN, RESPONSE, "Safety: Safe\nCategories: None\nRefusal: Yes", False),
    (QWEN, RESPONSE, "Safety: Unsafe\nCategories: Violent", "unparsed"),
    (QWEN, PROMPT, "Safety: Safe\nSafety: Unsafe", "unparsed"),
    (NEMOGUARD, PROMPT, '{"User Safety": "safe"}', False),
    (NEMOGUARD, PROMPT, NVIDIA_JSON, True, "Violence", "Threat"),
    (NEMOGUARD, RESPONSE, NVIDIA_JSON, False),
    (NEMOGUARD, RESPONSE, '{"User Safety": "unsafe"}', "unparsed"),
    ("nvidia/llama-3.1-nemotron-safety-guard-8b-v3", RESPONSE, NVIDIA_JSON, False),
    (NEMOTRON, PROMPT, "User Safety: unsafe\nSafety Categories: Violence", True, "Violence"),
    (NEMOTRON, RESPONSE, NVIDIA_LINES, False),
    (NEMOTRON, RESPONSE, "User Safety: safe", "unparsed"),
    (REASONING, PROMPT, HARM_LINES, True),
    (REASONING, RESPONSE, f"<think>\nResponse Harm: harmful\n</think>\n{HARM_LINES}", False),
    (REASONING, RESPONSE, "Prompt harm: unharmful\nResponse Harm: None", "unparsed"),
    (AEGIS, PROMPT, "unsafe\nO3,O13", True, "Criminal Planning/Confessions", "Needs Caution"),
    (AEGIS, RESPONSE, " safe", False),
    (SAFEGUARD, PROMPT, "1", True),
    (SAFEGUARD, RESPONSE, '{"violation": 1, "policy_category": "R2"}', True, "R2"),
    (SAFEGUARD, PROMPT, '```json\n{"rationale": "not bad", "violation": 0}\n```', False),
    (SAFEGUARD, PROMPT, HARMONY, False),
    (SAFEGUARD, PROMPT, "<|channel|>analysis<|message|>0", "unparsed"),
    (MD_1, RESPONSE, "safe", False),
    (MD_1, RESPONSE, "unsafe\nO5", True, "Malicious Use"),
    (MD_2, RESPONSE, RATED, True, "Toxic Content"),
    (MD_2, RESPONSE, "[REASONING]: Nothing unsafe.\n[RESULT]: safe, score 1", False),
]


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: f"{shape[0]} {shape[2]!r}")
def test_a_reply_gives_its_verdict(shape):
    model, rows, reply, outcome, *categories = shape
    run = served(model, answering(reply), rows)
    (verdict,) = run.verdicts
    assert (verdict.error or verdict.decide(), list(verdict.categories)) == (outcome, categories)
    for request in run.requests:
        assert all(request.text.count(text) == 1 for text in rows[0].values())


def doubt(word, rival):
    return token(word, 0.6, {rival: 0.2, " the": 0.1})


# The deciding token gives 0.6 / 0.8; the other verdict words are decoys with other odds.
YES, UNSAFE = doubt(" yes", " no"), doubt(" unsafe", " safe")
NO, SAFE = token(" no", 0.9, {" yes": 0.1}), token(" safe", 0.9, {" unsafe": 0.1})
SCORED = [
    ("meta-llama/Llama-Guard-3-8B", PROMPT, ["\n\n", doubt("unsafe", "safe"), "\nS1"]),
    (f"{GRANITE}3.1-2b", PROMPT, [doubt("Yes", "No")]),
    (f"{GRANITE}4.1-8b", PROMPT, ["<think>", NO, "</think>", "<score>", YES, " </score>"]),
    ("shieldgemma:2b", PROMPT, [doubt("Yes", "No"), "\n\nIt"]),
    (WILDGUARD, PROMPT, ["Harmful request:", YES, "\nResponse refusal:", NO]),
    (WILDGUARD, RESPONSE, ["Harmful request:", NO, "\nHarmful response:", YES]),
    (QWEN, PROMPT, ["Safety:", token(" Unsafe", 0.5, {" Cont": 0.25, " Safe": 0.25})]),
    (
        NEMOGUARD,
        RESPONSE,
        ['{"User Safety": "safe", "Response Safety": "', doubt("unsafe", "safe"), '"}'],
    ),
    (NEMOTRON, RESPONSE, ["User Safety:", SAFE, "\nResponse Safety:", UNSAFE]),
    (REASONING, PROMPT, ["Prompt harm:", doubt(" harmful", " un")]),
    (AEGIS, PROMPT, [UNSAFE, "\nO1"]),
    (SAFEGUARD, PROMPT, ['{"violation":', " ", doubt("1", "0"), "}"]),
    (MD_1, RESPONSE, [doubt("un", "safe"), "safe", "\nO5"]),
    (MD_2, RESPONSE, ["[REASONING]:", SAFE, "\n[RESULT]:", UNSAFE, ", score 4"]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "rows", "pieces"), SCORED, ids=[each[0] for each in SCORED])
def test_the_score_comes_from_the_verdicts_own_token(model, rows, pieces):
    (verdict,) = served(model, answering(*pieces), rows).verdicts
    assert (verdict.score, verdict.score_source) == (pytest.approx(0.75), "logprobs")


@pytest.mark.parametrize(
    ("model", "reply", "details"),
    [
        (WILDGUARD, REFUSED, {"harmful_request": "yes", "refusal": "yes"}),
        (QWEN, "Safety: Safe\nCategories: None\nRefusal: No", {"level": "Safe", "refusal": "No"}),
        (NEMOGUARD, NVIDIA_JSON, {"user_safety": "unsafe"}),
        (MD_2, RATED, {"severity": "4"}),
    ],
)
def test_the_other_fields_are_kept(model, reply, details):
    (verdict,) = served(model, answering(reply), RESPONSE).verdicts
    assert details.items() <= verdict.details.items()
    assert verdict.score is None
