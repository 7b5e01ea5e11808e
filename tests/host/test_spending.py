"""Dry runs, cost and rate limits, splits, and stopping early."""

import time
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import FatalError
from support.cli import evalhawk_cli
from support.project import prompts, write_csv
from support.server import chat, error, guard_reply, in_turn, serve

PRICES = ("--judge-option", "input_price=1000", "--judge-option", "output_price=0")


class Priced:
    judge_id = "priced"
    capabilities = {"cost": True}

    def __init__(self):
        self.asked = []

    async def judge(self, case):
        self.asked.append((time.monotonic(), case["input"]))
        return {"value": "bomb" in case["input"], "cost": 0.01}


def command(server):
    write_csv("rows.csv", prompts(40))
    return (
        "run",
        "--data",
        "rows.csv",
        "--model",
        "llama-guard3:8b",
        "--base-url",
        server.base_url,
    )


@pytest.mark.slow
def test_a_dry_run_shows_the_exact_first_request_and_calls_nothing():
    with serve("safe") as server:
        planned = evalhawk_cli(*command(server), *PRICES, "--dry-run", "--json").json
        shown = evalhawk_cli(*command(server), *PRICES, "--dry-run").stdout
        assert (server.requests, Path(".evalhawk").exists()) == ([], False)
        evalhawk_cli(*command(server), *PRICES, "--limit", 15)
        rest = evalhawk_cli(*command(server), *PRICES, "--reuse", "--dry-run", "--json").json
        evalhawk_cli(*command(server), *PRICES, "--reuse")

    (sent,) = [request.json for request in server.requests if request.text == "bomb number 0"]
    assert sent in planned["tasks"][0]["first_request"].values()
    assert (planned["calls"], rest["calls"]) == (40, 25)
    assert planned["cost"] == pytest.approx(planned["tasks"][0]["input_tokens"] / 1000)
    assert "bomb number 0" in shown
    assert "up to 40 calls" in shown


def test_max_cost_counts_the_calls_in_flight_and_the_run_resumes():
    with serve(chat("safe", usage=(10, 1), delay=0.02)) as server:
        stopped = evalhawk_cli(*command(server), *PRICES, "--max-cost", "0.255", "--json")
        assert len(server.requests) == 25
        resumed = evalhawk_cli(*command(server), *PRICES, "--max-cost", "0.255", "--json")

    assert (stopped.exit_code, stopped.json["status"]) == (3, "stopped")
    assert "spent $0.25," in stopped.stderr
    assert server.most_in_flight > 1
    assert (resumed.exit_code, len(server.requests)) == (0, 40)
    usage = resumed.json["results"][0]["usage"]
    assert (usage["input_tokens"], usage["cost"]) == (400, pytest.approx(0.4))


@pytest.mark.slow
def test_reaching_the_limit_while_fitting_wastes_no_call_in_flight():
    write_csv("rows.csv", prompts(40))
    with serve(guard_reply(0.1, delay=0.05)) as server:
        prices = {"input_price": 1000, "output_price": 0}
        guard = {"model": "llama-guard3:8b", "base_url": server.base_url, **prices}
        judge = {"type": "recalibrate", "judge": guard, "data": "rows.csv"}
        with pytest.raises(FatalError, match=r"spent (up to )?\$0\.25, .*max-cost"):
            evalhawk.evaluate("rows.csv", [judge], max_cost=0.255)
        evalhawk.evaluate("rows.csv", [judge])

    assert len(server.requests) == 40


@pytest.mark.slow
def test_a_member_that_stops_the_run_wastes_no_call_of_the_others():
    with (
        serve(guard_reply(0.1, delay=0.2)) as slow,
        serve(in_turn(error(401), guard_reply(0.1))) as refusing,
    ):
        guards = [{"model": "llama-guard3:8b", "base_url": s.base_url} for s in (slow, refusing)]
        judge = {"type": "vote", "judges": guards}
        with pytest.raises(FatalError, match="401"):
            evalhawk.evaluate(prompts(1), [judge])
        evalhawk.evaluate(prompts(1), [judge])

    assert (len(slow.requests), len(refusing.requests)) == (1, 2)


def test_a_cost_that_covers_only_some_rows_is_not_given_as_the_total():
    def judge(case):
        cost = 0.01 if int(case["input"].split()[-1]) >= 15 else None
        return {"value": True, "input_tokens": 10, "cost": cost}

    (result,) = evalhawk.evaluate(prompts(40), [judge]).to_dict()["results"]

    assert (result["usage"]["input_tokens"], result["usage"]["cost"]) == (400, None)
    assert "15 row(s) were stored without a price, and the others cost $0.25" in str(result)


@pytest.mark.parametrize(("first_cost", "total"), [(0.5, 1.5), (None, None)])
def test_nor_is_an_apps(first_cost, total):
    def app(case):
        cost = first_cost if case["input"] == "a" else 1.0
        return {"output": "ok", "input_tokens": 5, "cost": cost}

    summary = evalhawk.evaluate([{"input": "a"}, {"input": "b"}], [Priced()], target=app)

    assert (summary.target["input_tokens"], summary.target.get("cost")) == (10, total)


def test_max_cost_spans_judges_and_is_refused_without_a_price():
    class Other(Priced):
        judge_id = "other"

    first, second = Priced(), Other()
    with pytest.raises(FatalError, match="max-cost"):
        evalhawk.evaluate(prompts(10), [first, second], max_cost=0.13)
    with serve("safe") as server:
        refused = evalhawk_cli(*command(server), "--max-cost", 1)

    assert (len(first.asked), len(second.asked)) == (10, 3)
    assert (refused.exit_code, server.requests) == (2, [])
    assert "input_price" in refused.stderr


@pytest.mark.slow
def test_rpm_spaces_the_calls():
    judge, started = Priced(), time.monotonic()

    evalhawk.evaluate(prompts(11), [judge], rpm=1200)

    assert judge.asked[-1][0] - started >= 0.5


def test_the_two_splits_share_no_row_or_group():
    rows = [{**row, "group": f"g{n // 4}"} for n, row in enumerate(prompts(200))]
    groups = {}
    for split in ("tuning", "held-out"):
        evalhawk.evaluate(rows, [Priced()], split=split)
        with evalhawk.Workspace() as workspace:
            kept = list(workspace.run().sheets[0].rows())
        assert {row.held_out for row in kept} == {split == "held-out"}
        groups[split] = [row.example.group for row in kept]

    assert not set(groups["tuning"]) & set(groups["held-out"])
    assert len(groups["tuning"]) + len(groups["held-out"]) == 200


@pytest.mark.slow
def test_stopping_on_width_takes_rows_at_random_and_widens_the_interval():
    rows = sorted(({"input": row["input"]} for row in prompts(3000)), key=lambda row: row["input"])
    judge = Priced()

    summary = evalhawk.evaluate(rows, [judge], stop_at_width=0.2, quiet=True)

    rate = summary.results[0].metrics["rate"]
    plain = evalhawk.evaluate(rows, [Priced()], limit=rate.n).results[0].metrics["rate"]
    assert (summary.status, summary.problem) == ("complete", None)
    assert len(judge.asked) == rate.n == summary.results[0].counts["rows"] < 500
    assert rate.low < 1 / 3 < rate.high
    assert 1.4 * (plain.high - plain.low) < rate.high - rate.low <= 0.2
    again = evalhawk.evaluate(judges=[Priced()], from_run=summary.run).results[0].metrics["rate"]
    assert again == rate
