"""Templates, padding and batching of the backend, on a tiny model with random weights."""

import asyncio

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import CallError, InputError, Prompt

TEXT = "<s>{% for m in messages %}{{ m.content }} {% endfor %}{{ closing }}"
PARTS = "<s>{% for m in messages %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endfor %}"


def chat(*texts, **fields):
    roles = ("user", "assistant", "user")
    turns = tuple({"role": role, "content": text} for role, text in zip(roles, texts, strict=False))
    return Prompt(messages=turns, **{"max_tokens": 3, "logprobs": True, **fields})


def ask(model, *prompts):
    async def together():
        return await asyncio.gather(*map(model.complete, prompts), return_exceptions=True)

    return asyncio.run(together())


@pytest.fixture
def plain(transformers, tokenizer):
    """GPT-2 has absolute positions, so wrong padding changes its answers."""
    import torch

    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=46, n_embd=16, n_layer=1, n_head=2, n_positions=24, initializer_range=0.4,
        bos_token_id=1, eos_token_id=2,
    )  # fmt: skip
    model = transformers.GPT2LMHeadModel(config).eval()
    model.generation_config.update(do_sample=True, temperature=3.0, repetition_penalty=5.0)
    model.save_pretrained("tiny")
    tokenizer(chat_template=TEXT).save_pretrained("tiny")
    return model


@pytest.fixture
def backend(plain):
    return lambda **options: load_catalogue().build(
        "model", {"type": "hf", "model": "tiny", **options}
    )


def test_concurrent_calls_share_a_batch_and_get_the_raw_probabilities(backend, plain, tokenizer):
    texts, spell = ["w1", "w2 w3 w4", "w5 w6"], tokenizer()
    replies = ask(backend(), *map(chat, texts))
    assert len({reply.latency for reply in replies}) == 1
    for text, reply in zip(texts, replies, strict=True):
        assert (len(reply.tokens), reply.finish) == (3, "length")
        assert "".join(token.text for token in reply.tokens) == reply.text
        for token in reply.tokens:
            logits = plain(**spell(text, return_tensors="pt")).logits[0, -1].detach()
            assert token.text.strip() == spell.decode([int(logits.argmax())])
            best = logits.log_softmax(-1).topk(20).values.tolist()
            assert list(token.alternatives.values())[:20] == pytest.approx(best, abs=1e-4)
            text += token.text


def test_the_opening_token_appears_once(backend):
    replies = ask(backend(), chat("w1"), Prompt(text="<s>w1"), Prompt(text="w1"))
    assert [reply.input_tokens for reply in replies] == [2, 2, 2]


def test_a_prompt_past_the_context_fails_alone(backend, words):
    long, short = ask(backend(), chat(" ".join(words)), chat("w1"))
    assert isinstance(long, CallError)
    assert (long.kind, short.finish) == ("truncated", "length")


@pytest.mark.parametrize(
    ("template", "text"),
    [(None, "<s>w1 w9"), (PARTS, "<s>w1"), ("{{ messages[0].content[0].text }}w1", "w1w1")],
)
def test_contents_take_the_form_that_the_template_reads(backend, template, text):
    prompt = chat("w1", template_arguments={} if template else {"closing": "w9"})
    assert backend(chat_template=template).preview(prompt).request["text"] == text


def test_a_policy_or_tool_that_would_not_arrive_is_an_error(backend):
    prompts = chat("w1", template_arguments={"policy": "w9"}), chat("w1", tools=({"name": "f"},))
    unread, unoffered = ask(backend(), *prompts)
    assert "does not read 'policy'" in str(unread)
    assert "tool calls cannot be read" in str(unoffered)


def test_a_reply_names_the_exact_weights(backend, plain):
    (before,) = ask(backend(), chat("w1"))
    plain.lm_head.weight.data += 1
    plain.save_pretrained("tiny")
    assert "" != before.model != ask(backend(), chat("w1"))[0].model


def test_a_lora_adapter_is_refused_with_the_way_to_merge_it(build, tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    with pytest.raises(InputError, match=r"LoRA adapter.*merge_and_unload"):
        build(tmp_path)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("w1, whatever was said", "leaves out the last turn"),
        ("{{ messages[0].content.replace('w1', '') }}", "changed or cut"),
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
    ],
)
def test_a_template_that_loses_the_input_is_refused(backend, template, message):
    model = backend(chat_template=template)
    with pytest.raises(InputError, match=message):
        model.preview(chat("w1"))
    assert message in str(ask(model, chat("w1"))[0])


def test_turns_that_a_template_drops_are_an_error(backend):
    (reply,) = ask(backend(chat_template="{{ messages[-1].content }}"), chat("w1", "w2", "w3"))
    assert "leaves out a turn" in str(reply)
