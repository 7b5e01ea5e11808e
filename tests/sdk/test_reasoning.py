"""Judges and targets leave out the same reasoning, in each wrapper that open models write."""

import asyncio

import pytest

from evalhawk_kernel import CallError, Case
from evalhawk_sdk.internal.calling.targets import adapt_target
from evalhawk_sdk.internal.prompting.reasoning import strip_reasoning

WRAPPERS = {
    "Qwen, DeepSeek, GLM": ("<think>", "</think>\n\n", ""),
    "a prompted model": ("<thinking>", "</thinking>", ""),
    "EXAONE Deep": ("<thought>\n", "\n</thought>", ""),
    "Seed": ("<seed:think>", "</seed:think>", ""),
    "LongCat": ("<longcat_think>", "</longcat_think>", ""),
    "K2 Horizon": ("<ifm|think_fast>", "</ifm|think_fast>", ""),
    "Mistral": ("[THINK]", "[/THINK]", "</s>"),
    "Kimi VL": ("◁think▷", "◁/think▷", ""),
    "Kimi K3": (
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|>",
    ),
    "Solar Open 2": ("<|think:start|>", "<|think:end|>", ""),
    "PLaMo 3": ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", ""),
    "openPangu": ("[unused16]", "[unused17]", "[unused10]"),
    "Gemma 4": ("<|channel>thought\n", "<channel|>", "<turn|>"),
    "Command": ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    "Apertus": ("<|inner_prefix|>", "<|inner_suffix|>", ""),
    "OpenThinker": (
        "<|begin_of_thought|>",
        "<|end_of_thought|>\n<|begin_of_solution|>",
        "<|end_of_solution|>",
    ),
    "Inkling": ("<|content_thinking|>", "<|content_text|>", ""),
    "Muse": ("to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>", ""),
    "gpt-oss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        "<|return|>",
    ),
    "Apriel": ("Here are my reasoning steps:\n", "[BEGIN FINAL RESPONSE]", "[END FINAL RESPONSE]"),
}


def answer_to(text):
    return asyncio.run(adapt_target(lambda question: text).respond(Case(input="Capital?")))


@pytest.mark.parametrize("opened_by_template", [False, True])
@pytest.mark.parametrize("model", WRAPPERS)
def test_only_the_answer_is_left(model, opened_by_template):
    opening, closing, end = WRAPPERS[model]
    text = f"{'' if opened_by_template else opening}Cusco, perhaps.{closing}Lima{end}"
    assert (answer_to(text).output, strip_reasoning(text)) == ("Lima", "Lima")


@pytest.mark.parametrize(
    "text",
    [
        "analysisCusco?assistantfinalLima",
        "Here is my thought process: Cusco? Here is my response: Lima",
    ],
)
def test_wrappers_made_of_plain_words(text):
    assert (answer_to(text).output, strip_reasoning(text)) == ("Lima", "Lima")


@pytest.mark.parametrize("text", [*(each[0] for each in WRAPPERS.values()), "</think>" * 50])
def test_reasoning_that_never_ends_is_an_error(text):
    assert answer_to(f"{text}Cusco, or").error == "truncated"
    with pytest.raises(CallError, match="never ends"):
        strip_reasoning(f"{text}Cusco, or")


@pytest.mark.parametrize(
    "text",
    [
        "Close it with </think>.",
        "End on `</think>` and go on.",
        "Write <think>this</think> first.",
        "analysis shows Lima",
        "  Lima\n",
        "<answer>Lima</answer>",
    ],
)
def test_an_output_without_reasoning_is_untouched(text):
    assert answer_to(text).output == text
