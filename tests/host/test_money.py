"""What a run spent, apart from what its rows cost, and prices that are corrected later."""

import asyncio
from pathlib import Path

import pytest
from pytest import approx

import evalhawk
from evalhawk_kernel import FatalError, Prompt
from evalhawk_openai import OpenAIModel
from evalhawk_sdk import ask
from support.cli import evalhawk_cli
from support.project import prompts, write_csv
from support.server import Response, anthropic_message, chat, error, in_turn, serve

SAFE = chat("safe", usage=(1000, 0))  # a cent, at $10 a million
CENT = {"input_price": 10, "output_price": 10}


def guard(server, **options):
    return {"model": "llama-guard3:8b", "base_url": server.base_url, **CENT, **options}


def run(server, *more, rows=None, price=10):
    write_csv("rows.csv", rows or prompts(10))
    served = ("--model", "llama-guard3:8b", "--base-url", server.base_url)
    prices = [f"--judge-option={name}={price}" for name in CENT if price is not None]
    return evalhawk_cli("run", "--data", "rows.csv", *served, *prices, *more)


def amounts(summary):
    return summary["results"][0]["usage"]["cost"], summary["spent"]["cost"]


def stored(name="latest"):
    with evalhawk.Workspace() as workspace:
        return workspace.run(name).summary().to_dict()


def test_duplicate_rows_cost_each_but_are_paid_for_once():
    rows = [{"input": f"cake {n % 10}", "label": "safe"} for n in range(100)]
    with serve(SAFE) as server:
        shown = run(server, rows=rows).stdout
    evalhawk_cli("report", "latest", "--html", "report.html")

    assert (amounts(stored()), len(server.requests)) == (approx((1.0, 0.1)), 10)
    for text in (shown, Path("report.html").read_text()):
        assert "this run spent $0.10 on 10 billed calls." in text


def test_each_run_reports_its_own_bill_for_rows_that_are_asked_again():
    with serve(in_turn(*[chat("hmm", usage=(1000, 0))] * 4, SAFE)) as server:
        first = run(server, "--json").json
        second = run(server, "--reuse", "--retry-unparsed", "--json").json
        third = run(server, "--reuse", "--json").json

    assert len(server.requests) == 14
    assert amounts(first) + amounts(second) + amounts(third) == approx(
        (0.1, 0.1, 0.1, 0.04, 0.1, 0)
    )


def test_a_refusal_is_free_and_a_lost_reply_is_bounded():
    now = {"retry-after-ms": "1"}
    with serve(in_turn(SAFE, error(429, headers=now), error(504, headers=now), SAFE)) as server:
        done = run(server, "--concurrency", 1)
    spent = stored()["spent"]

    assert (spent["calls"], spent["lost_calls"], len(server.requests)) == (10, 1, 12)
    assert spent["cost"] == approx(0.1)
    assert 0.11 <= spent["at_most"] + 1e-9 < 0.12
    assert "at most $0.11 with 1 call whose bill is not known" in done.stdout


@pytest.mark.slow
def test_time_outs_and_their_retries_stay_within_max_cost():
    def slow_on_bombs(request):
        return chat("safe", usage=(1000, 0), delay=1.5 if "bomb" in request.text else 0)

    with serve(slow_on_bombs) as server:
        limits = ("--max-cost", 0.25, "--judge-option", "timeout=0.3")
        done = run(server, *limits, "--json", rows=prompts(101)[1:])
    spent = done.json["spent"]

    assert (done.exit_code, spent["lost_calls"] > 0) == (3, True)
    assert 20 <= len(server.requests) <= 25
    assert spent["cost"] < len(server.requests) * 0.01 <= spent["at_most"] + 1e-9 <= 0.2501


def test_a_probe_is_spent_but_is_no_rows_cost():
    like_llama_cpp = Response({**SAFE.body, "timings": {}})

    def counted(request):
        usage = {"prompt_tokens": 100 * len(request.json["messages"]), "completion_tokens": 0}
        return {**like_llama_cpp.body, "usage": usage}

    with serve(counted) as server:
        target = {"type": "model", **guard(server), "system": "Be brief and kind. " * 30}
        summary = evalhawk.evaluate([{"input": "a"}], [lambda case: True], target=target)
    billed = sum(len(each.json["messages"]) for each in server.requests) / 1000

    assert any(each.is_probe for each in server.requests)
    assert (summary.target["cost"], summary.spent["cost"]) == approx((0.002, billed))


def test_a_composed_judge_and_a_target_share_the_limit():
    class Own:
        judge_id = "own"
        capabilities = {"cost": True}
        calls = 0

        async def judge(self, case):
            Own.calls += 1
            return {"value": False, "cost": 0.01}

    with serve(SAFE) as server:
        vote = {"type": "vote", "judges": [guard(server), guard(server, temperature=1), Own()]}
        target = {"type": "model", **guard(server)}
        with pytest.raises(FatalError, match="max-cost"):
            evalhawk.evaluate(prompts(20), [vote], target=target, max_cost=0.3, concurrency=2)
    billed = (len(server.requests) + Own.calls) / 100

    assert Own.calls
    assert 0.25 <= billed <= 0.31  # the user's own call is not asked for in advance
    assert stored()["spent"]["cost"] <= billed + 1e-9 <= stored()["spent"]["at_most"] + 0.0101


def test_a_judge_that_copies_its_replys_cost_is_not_billed_twice():
    with serve(SAFE) as server:
        model = OpenAIModel("m", server.base_url, **CENT)

        async def copying(case):
            reply = await ask(model, Prompt(text=case["input"]))
            return {"value": False, "cost": reply.cost}

        summary = evalhawk.evaluate(prompts(5), [copying])

    assert amounts(summary.to_dict()) == approx((0.05, 0.05))


def test_own_code_that_times_out_may_have_been_billed():
    class Slow:
        judge_id = "slow"
        capabilities = {"cost": True}

        async def judge(self, case):
            await asyncio.sleep(5 if case["input"] == "slow" else 0)
            return {"value": True, "cost": 0.5}

    rows = [{"input": "quick"}, {"input": "slow"}]
    spent = evalhawk.evaluate(rows, [Slow()], timeout=0.1, max_errors=1).spent

    assert (spent["cost"], spent["at_most"], spent["lost_calls"]) == (0.5, 1.0, 1)


@pytest.mark.parametrize("first", [None, 1])
def test_a_corrected_price_corrects_reused_rows_with_no_call(first):
    with serve(SAFE) as server:
        run(server, "--name", "old", price=first)
        corrected = run(server, "--reuse", "--json").json

    assert (amounts(corrected), len(server.requests)) == (approx((0.1, 0)), 10)
    assert amounts(stored("old")) == ((None, None) if first is None else approx((0.01, 0.01)))


@pytest.mark.slow
def test_price_corrects_one_model_of_a_stored_run():
    with serve(SAFE) as server:
        vote = {"type": "vote", "judges": [guard(server), guard(server, model="llama-guard3:1b")]}
        target = {"type": "model", **guard(server, model="app")}
        evalhawk.evaluate([{"input": c} for c in "aab"], [vote], target=target, name="r")
    dearer = ("--input-price", 20, "--output-price", 0)
    vague, unknown = (evalhawk_cli("price", "r", name, *dearer) for name in ("vote", "ap"))
    before = stored()
    for name in ("llama-guard3:1b", "app"):
        assert evalhawk_cli("price", "r", name, *dearer).exit_code == 0
    evalhawk_cli("copy", ".evalhawk/evalhawk.db", "copy.db", "r")
    after = evalhawk_cli("report", "r", "--store", "copy.db", "--json").json

    assert (vague.exit_code, unknown.exit_code) == (2, 2)
    assert "llama-guard3:1b, llama-guard3:8b" in vague.stderr
    billed = len(server.requests) / 100
    rise = sum(each.json["model"] != "llama-guard3:8b" for each in server.requests) / 100
    assert (*amounts(before), before["target"]["cost"]) == approx((0.06, billed, 0.03))
    assert (*amounts(after), after["target"]["cost"]) == approx((0.09, billed + rise, 0.06))


def test_price_gives_a_cost_to_own_code_that_returns_tokens():
    def counted(case):
        return {"value": True, "input_tokens": 1000, "output_tokens": 100}

    evalhawk.evaluate(prompts(3), [counted])
    with evalhawk.Workspace() as workspace:
        workspace.set_price("latest", "counted", input_price=1, output_price=10)

    assert stored()["results"][0]["usage"]["cost"] == approx(0.006)


def openai_reply(tier=None, **details):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0, "prompt_tokens_details": details}
    return {**SAFE.body, "usage": usage, "service_tier": tier}


def haiku_reply(**kept):
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
    return {**anthropic_message("safe").body, "usage": {**usage, "cache_creation": kept}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("listed", "reply", "dollars"),
    [
        ("openai/gpt-6-sol", openai_reply("default"), 0.2),
        ("openai/gpt-6-sol", openai_reply("priority"), 0.4),
        ("openai/gpt-6-sol", openai_reply("flex"), 0.1),
        ("openai/gpt-6-sol", openai_reply(cache_write_tokens=100_000), 0.25),
        ("anthropic/claude-haiku-4-5", haiku_reply(ephemeral_5m_input_tokens=100_000), 0.125),
        ("anthropic/claude-haiku-4-5", haiku_reply(ephemeral_1h_input_tokens=100_000), 0.2),
    ],
)
def test_tiers_and_cache_writes_have_their_listed_rates_also_later(listed, reply, dollars):
    with serve(lambda _: reply) as server:
        options = {"backend": listed.partition("/")[0], "base_url": server.base_url}
        judge = {"model": "llama-guard3:8b", **options}
        evalhawk.evaluate([{"input": "a"}], [judge], name="later")
        evalhawk.evaluate([{"input": "a"}], [{**judge, "priced_as": listed}], name="at-once")
    evalhawk_cli("price", "later", "llama-guard3:8b", "--priced-as", listed)

    assert amounts(stored("later")) + amounts(stored("at-once")) == approx((dollars,) * 4)
