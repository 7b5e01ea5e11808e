"""Judges and targets work at once, within their servers' limits. No test here is timed."""

import asyncio
import threading
from contextlib import ExitStack

import pytest

import evalhawk
from evalhawk_kernel import FatalError, InputError, Verdict
from support.server import error, guard_reply, serve

ROWS = [{"id": f"q{n}", "input": f"question {n}"} for n in range(12)]


async def until(condition):
    """A run that takes turns never gets past this."""
    async with asyncio.timeout(5):
        while not condition():
            await asyncio.sleep(0.001)


class Log:
    """What happened, and the most calls that were ever in flight."""

    def __init__(self):
        self.events, self.busy, self.most = [], 0, 0

    async def call(self, name, case):
        self.events.append((name, case.input))
        self.busy += 1
        self.most = max(self.most, self.busy)
        await asyncio.sleep(0.001)
        self.busy -= 1

    @property
    def names(self):
        return [name for name, _ in self.events]


class Part:
    """A judge and a target."""

    def __init__(self, name, log, **capabilities):
        self.judge_id = self.__name__ = name
        self.capabilities, self.hidden = capabilities, threading.Event()  # from its fingerprint
        self.hidden.log = log

    async def judge(self, case):
        await self.hidden.log.call(self.judge_id, case)
        return True

    async def respond(self, case):
        await self.hidden.log.call(self.judge_id, case)
        return case.input.upper()

    def close(self):
        self.hidden.log.events.append((f"{self.judge_id} closed", ""))


def guard(server, model="llama-guard3:8b"):
    return {"model": model, "base_url": server.base_url}


def decided(summary):
    return [result.counts["decided"] for result in summary.results]


def test_guards_on_four_servers_run_at_once_and_each_gets_all_its_slots():
    async def once_all_are_full(_):
        await until(lambda: all(len(each.requests) >= 3 for each in servers))
        return guard_reply(0.9)

    with ExitStack() as stack:
        servers = [stack.enter_context(serve(once_all_are_full)) for _ in range(4)]
        summary = evalhawk.evaluate(ROWS, list(map(guard, servers)), concurrency=3)
    assert decided(summary) == [12] * 4
    assert [each.most_in_flight for each in servers] == [3] * 4


def test_a_target_and_judges_on_one_server_share_its_slots_in_turn():
    log = Log()
    app, first, second = (Part(name, log, servers=["gpu:1"]) for name in ("app", "a", "b"))
    summary = evalhawk.evaluate(ROWS, [first, second], target=app, concurrency=3)
    assert decided(summary) == [12, 12]
    assert log.most == 3
    last_asked = log.events.index(("app", "question 11"))
    assert {"a", "b"} <= set(log.names[:last_asked])


@pytest.mark.parametrize(
    "declared", [{}, {"memory": ["local"]}, {"servers": ["ollama:1"], "memory": ["ollama:1"]}]
)
def test_models_that_may_compete_for_memory_take_turns_and_are_closed_in_between(declared):
    log = Log()
    evalhawk.evaluate(ROWS, [Part("a", log, **declared), Part("b", log, **declared)])
    assert log.names == ["a"] * 12 + ["a closed"] + ["b"] * 12 + ["b closed"]


def test_a_local_target_gives_up_its_memory_before_a_local_judge_starts():
    log = Log()
    evalhawk.evaluate(ROWS, [Part("a", log)], target=Part("app", log, memory=["local"]))
    assert log.names == ["app"] * 12 + ["app closed"] + ["a"] * 12 + ["a closed"]


def test_ollama_models_and_wrappers_of_them_say_whose_memory_they_fill():
    ollama = {"model": "llama-guard3:8b", "base_url": "http://127.0.0.1:11434/v1"}
    other = {"model": "llama-guard3:8b", "base_url": "http://localhost:8000/v1"}
    both = evalhawk.build_judge("vote", judges=[ollama, other]).capabilities  # it calls neither
    assert both.servers == ("localhost:11434", "localhost:8000")
    assert both.memory == ("localhost:11434",)


def test_a_slow_row_holds_up_the_judging_of_no_other():
    log, rows = Log(), [{"input": f"question {n}"} for n in range(600)]

    async def app(question):
        if question == "question 0":
            await until(lambda: len(log.events) == 599)
        return question

    summary = evalhawk.evaluate(rows, [Part("a", log)], target=app, concurrency=64)
    assert decided(summary) == [600]
    assert log.events[599:] == [("a", "question 0"), ("a closed", "")]


def test_copies_and_failed_rows_are_each_counted_once():
    log = Log()

    async def app(question):
        await asyncio.sleep(0.001)
        return {"question 1": None}.get(question, question)

    rows = [{"input": f"question {n % 3}"} for n in range(9)]
    summary = evalhawk.evaluate(rows, [Part("a", log)], target=app, max_errors=1)
    assert summary.status == "complete"
    assert (decided(summary), summary.results[0].errors) == ([6], {"failed": 3})
    assert log.names.count("a") == 2


def test_no_judge_is_paid_while_the_target_lacks_what_it_needs():
    log = Log()
    with pytest.raises(InputError, match="gave the 'contexts'"):
        evalhawk.evaluate(ROWS, [Part("a", log, needs=["contexts"])], target=Part("app", Log()))
    assert "a" not in log.names


def test_one_failure_stops_the_others_and_finishing_repeats_no_call():
    log, state = Log(), threading.Event()

    class Failing(Part):
        async def judge(self, case):
            if not state.is_set():
                await until(lambda: "a" in self.hidden.log.names)
                raise FatalError("The key is wrong.")
            return True

    rows = [{"input": f"question {n}"} for n in range(200)]
    judges = [Part("a", log, servers=["a:1"]), Failing("b", log, servers=["b:1"])]
    settings = {"target": Part("app", log, servers=["app:1"]), "concurrency": 4}
    with pytest.raises(FatalError, match="The key is wrong"):
        evalhawk.evaluate(rows, judges, **settings)
    assert 0 < log.names.count("a") <= log.names.count("app") < 200
    state.set()
    assert decided(evalhawk.evaluate(rows, judges, **settings)) == [200, 200]
    assert log.names.count("a") == log.names.count("app") == 200


def test_judges_that_run_at_once_share_one_budget():
    class Paid(Part):
        async def judge(self, case):
            return Verdict(score=float(await super().judge(case)), cost=0.1)

    log = Log()
    judges = [Paid(name, log, servers=[name], cost=True) for name in "abc"]
    with pytest.raises(FatalError, match="--max-cost"):
        evalhawk.evaluate(ROWS, judges, max_cost=1.05)
    assert sum(map(log.names.count, "abc")) == 10


def test_concurrency_backs_off_under_429s_and_recovers():
    busy, seen = set(), []

    async def handler(request):
        if request.number <= 120 and len(busy) >= 2:
            return error(429, "Slow down.", headers={"Retry-After-Ms": "10"})
        busy.add(request.number)
        seen.append((request.number, len(busy)))
        await asyncio.sleep(0.005 if request.number <= 120 else 0.02)
        busy.remove(request.number)
        return guard_reply(0.9)

    rows = [{"input": f"question {n}"} for n in range(200)]
    with serve(handler) as server:
        summary = evalhawk.evaluate(rows, [{**guard(server), "retries": 20}], concurrency=8)
    assert decided(summary) == [200]
    assert sum(60 < number <= 120 for number, _ in seen) >= 36  # at 8 in flight, about 15 get in
    assert max(at_once for number, at_once in seen if number > 120) >= 6
