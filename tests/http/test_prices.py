import asyncio
import subprocess
import sys

import pytest

from evalhawk import evaluate
from evalhawk_http import Address, Prices
from evalhawk_kernel import InputError, Prompt
from evalhawk_openai import OpenAIModel
from support.server import chat, serve

OPEN_MODEL = "meta-llama/llama-guard-4-12b"


@pytest.mark.parametrize(
    ("url", "model", "dollars"),
    [
        ("https://api.openai.com/v1", "gpt-4o-mini-2024-07-18", 0.15 + 0.6),
        ("https://team.openai.azure.com/openai/v1", "gpt-4o", 2.5 + 10),
        ("https://api.anthropic.com/v1", "claude-haiku-4-5", 1 + 5),
        ("https://api.groq.com/openai/v1", OPEN_MODEL, 0.2 + 0.2),
        ("https://api.openai.com/v1", "no-such-model", None),
        ("https://team.openai.azure.com/openai/v1", "prod-judge", None),
        ("https://llm.example.com/v1", OPEN_MODEL, None),
        ("https://team--app.modal.run/v1", "moonshotai/Kimi-K3", None),
        ("http://localhost:8000/v1", "gpt-4o", None),
    ],
)
def test_the_address_decides_whose_price_applies(url, model, dollars):
    prices = Prices(Address(url), model)  # looks nothing up online
    assert prices.known == (dollars is not None)
    assert prices.cost(1000, 1000) == pytest.approx(dollars and dollars / 1000)
    assert prices.cost(None, None) is None


def test_local_servers_never_load_the_price_list():
    script = """
import sys
from evalhawk_openai import OpenAIModel
for url in "http://localhost:1", "https://10.0.0.5", "https://gpu", "https://vllm.team.svc":
    assert not OpenAIModel("gpt-4o", url).capabilities.cost
assert OpenAIModel("m", "http://localhost:1", input_price=1, output_price=1).capabilities.cost
assert "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("usage", "options", "millionths"),
    [
        ({}, {}, None),
        ({}, {"input_price": 0, "output_price": 0}, 0),
        ({}, {"input_price": 2, "output_price": 10}, 3000),
        ({"total_tokens": 1300}, {"input_price": 2, "output_price": 10}, 5000),
        ({"prompt_tokens_details": {"cached_tokens": 800}}, {"priced_as": "openai/gpt-4o"}, 2500),
        ({"cost": 7e-6}, {"priced_as": "openai/gpt-4o"}, 7),
        ({"cost": 7e-6}, {"input_price": 2, "output_price": 10}, 3000),
        ({"prompt_tokens": None}, {"input_price": 2, "output_price": 10}, None),
    ],
)
def test_a_replys_cost(usage, options, millionths):
    answer = chat("safe", usage=(1000, 100))
    answer.body["usage"] |= usage
    with serve(answer) as server:
        reply = asyncio.run(OpenAIModel("m", server.url, **options).complete(Prompt(text="Hi")))
    assert reply.cost == pytest.approx(millionths and millionths / 1e6)


def test_a_preview_estimates_tokens_and_cost():
    model = OpenAIModel("m", "http://localhost:1", input_price=2, output_price=10)
    preview = model.preview(Prompt(text="word" * 99, max_tokens=20))
    assert (preview.input_tokens, preview.output_tokens) == (100, 20)
    assert preview.cost == pytest.approx(400e-6)


def test_a_new_price_repeats_no_call():
    with serve("safe") as server:
        for price in (1, 2):
            prices = {"input_price": price, "output_price": price}
            judge = {"type": "model", "model": "m", "base_url": server.url, **prices}
            evaluate([{"input": "Hi"}], judges=[judge], reuse=True)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "options",
    [{"input_price": 1}, {"input_price": -1, "output_price": 1}, {"priced_as": "openai/nothing"}],
)
def test_bad_prices_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Prices(Address("http://localhost:1"), "m", **options).cost(1, 1)
