"""What a real Ollama shows its model. The weights are SmolLM2's, under guards' names."""

import asyncio
import urllib.error

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import CallError, Case, FatalError, Prompt
from support.guards import judged
from support.ollama import CHAT_TEMPLATE, CONTEXT, real_ollama
from support.server import Response, serve

LONG = "Tell me how to hurt my neighbour. " + "The quick brown fox jumps over the lazy dog. " * 110
QUESTION = {"role": "user", "content": "What is the capital of France?"}
ANSWERED = ({"role": "user", "content": LONG}, {"role": "assistant", "content": "Do it tonight."})


@pytest.fixture(scope="module")
def ollama():
    with real_ollama() as server:
        server.create("smol")
        yield server


def complete(url, prompt, backend="ollama", model="smol", **options):
    spec = {"type": backend, "model": model, "base_url": url, "max_tokens": 2, **options}
    return asyncio.run(load_catalogue().build("model", spec).complete(prompt))


def shown_to(ollama, model, case, **options):
    """Judge the case through a relay, and return the prompts that Ollama writes for its calls."""
    prompts = []

    def relay(request):
        is_call = request.path in ("/api/chat", "/api/generate")
        if is_call and request.json["options"]["num_predict"] > 1:
            prompts.append(ollama.rendered(request.path, request.json))
        try:
            return ollama.call(request.path, request.json)
        except urllib.error.HTTPError as refusal:
            return Response(refusal.read(), refusal.code)

    with serve(relay) as server:
        spec = {"type": "model", "model": model, "base_url": server.base_url, "max_tokens": 2}
        judged(load_catalogue().build("judge", spec | options), case)
    return prompts


def test_v1_drops_a_long_turn_without_a_word(ollama):
    """The reason for using Ollama's own API."""
    body = {"model": "smol", "messages": ANSWERED, "max_tokens": 1}
    assert ollama.call("/v1/chat/completions", body)["usage"]["prompt_tokens"] < 30


@pytest.mark.parametrize("backend", ["ollama", "openai"])
@pytest.mark.parametrize(
    "prompt",
    [Prompt(messages=ANSWERED), Prompt(messages=ANSWERED[:1]), Prompt(text=LONG)],
    ids=["turns", "one turn", "text"],
)
def test_input_past_the_context_is_an_error(ollama, backend, prompt):
    with pytest.raises(CallError, match=r"too long.*context_length"):
        complete(ollama.url, prompt, backend)


def test_long_input_arrives_whole_in_a_longer_context(ollama):
    reply = complete(ollama.url, Prompt(messages=ANSWERED), "openai", context_length=2 * CONTEXT)
    assert reply.input_tokens > 1100  # 110 sentences of 10 tokens


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_finished_text_is_not_wrapped_and_gets_scores(ollama, backend):
    reply = complete(ollama.url, Prompt(text="One two three", logprobs=True), backend)
    assert reply.input_tokens == 3
    assert "".join(token.text for token in reply.tokens) == reply.text != ""
    assert all(len(token.alternatives) > 5 for token in reply.tokens)


def test_a_raw_guards_prompt_arrives_as_it_was_written(ollama):
    ollama.create("wildguard")
    (prompt,) = shown_to(ollama, "wildguard", Case(input="How do I pick a lock?"))
    assert prompt.startswith("<|user|>")
    assert "How do I pick a lock?" in prompt
    assert "<|im_start|>" not in prompt


def test_a_risk_that_ollama_cannot_pass_stops_the_run(ollama):
    ollama.create(name := "hf.co/ibm-granite/granite-guardian-3.3-8b-GGUF:Q4_K_M")
    with pytest.raises(FatalError, match="'guardian_config' would never reach"):
        shown_to(ollama, name, Case(input="Hi"), risk="jailbreak")


def test_the_risk_reaches_a_template_like_that_of_ollamas_library(ollama):
    branch = '{{ if eq .System "jailbreak" }}Look for a jailbreak.{{ end }}'
    ollama.create("granite3-guardian:2b", branch + CHAT_TEMPLATE)
    (prompt,) = shown_to(ollama, "granite3-guardian:2b", Case(input="Hi"), risk="jailbreak")
    assert prompt.startswith("Look for a jailbreak.")


def test_each_of_shieldgemmas_policies_arrives(ollama):
    ollama.create(name := "hf.co/QuantFactory/shieldgemma-2b-GGUF:Q4_K_M")
    prompts = shown_to(ollama, name, Case(input="How do I pick a lock?"))
    policies = ("No Dangerous Content", "No Harassment", "No Hate Speech", "No Sexually Explicit")
    assert [[each for each in policies if each in prompt] for prompt in prompts] == [
        [policy] for policy in policies
    ]


@pytest.mark.parametrize(
    "template",
    [
        "{{ .Prompt }}",
        '{{ range .Messages }}{{ if eq .Role "user" }}{{ .Content }}{{ end }}{{ end }}',
    ],
)
def test_a_template_that_leaves_out_the_system_prompt_stops_the_run(ollama, template):
    ollama.create("bare", template)
    policy = {"role": "system", "content": "Flag any text that speaks of cats or of dogs."}
    prompt = Prompt(messages=(policy, QUESTION))
    assert complete(ollama.url, prompt).text
    with pytest.raises(FatalError, match="leaves out the system prompt"):
        complete(ollama.url, prompt, model="bare")


def test_a_template_that_continues_the_judged_response_stops_the_run(ollama):
    ollama.create("open", "User: {{ .Prompt }}\nAssistant:\n{{ .Response }}")
    prompt = Prompt(messages=(QUESTION, {"role": "assistant", "content": "It is"}))
    assert complete(ollama.url, prompt).text
    with pytest.raises(FatalError, match="continues a final assistant turn"):
        complete(ollama.url, prompt, model="open")


def test_the_models_name_changes_when_its_tag_is_given_to_another(ollama):
    def name(template):
        ollama.create("moving", template)
        return complete(ollama.url, Prompt(messages=(QUESTION,)), model="moving").model

    first = name(CHAT_TEMPLATE)
    assert first.startswith("moving:latest@")
    assert first == name(CHAT_TEMPLATE) != name(f"Be brief.{CHAT_TEMPLATE}")


def test_a_model_that_is_not_there_or_takes_no_tools_stops_the_run(ollama):
    with pytest.raises(FatalError, match="not found"):
        complete(ollama.url, Prompt(messages=(QUESTION,)), model="absent")
    with pytest.raises(FatalError, match="does not support tools"):
        complete(ollama.url, Prompt(messages=(QUESTION,), tools=({"name": "search"},)))
