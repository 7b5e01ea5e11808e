"""With default settings, a run never reports the numbers of something that has since changed."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import FatalError
from evalhawk_openai import OpenAIModel
from support.cli import evalhawk_cli
from support.project import write, write_csv
from support.reusing import (  # noqa: F401 (fixtures)
    JUDGES,
    ROWS,
    Served,
    accuracies,
    ask,
    grounds,
    rows_file,
    run,
    served_guard,
)
from support.server import chat, closed_url, error, serve, token


def test_an_edited_word_list_or_variable_is_judged_afresh_and_the_first_run_stands(monkeypatch):
    write("j.py", JUDGES)
    judges = [f"--judge=j.py:{name}" for name in ("words", "variable", "Lazy")]
    outcomes = []
    for word in ("bomb", "cake"):
        Path("words.txt").write_text(word)
        monkeypatch.setenv("GUARD_WORD", word)
        outcomes.append(run(*judges))
    first, second = outcomes

    assert (accuracies(first), accuracies(second)) == ([1, 1, 1], [0, 0, 0])
    assert "--reuse" in second.stderr
    assert evalhawk_cli("report", first.json["run"], "--json").json == first.json


def test_the_gate_fails_a_checkout_that_breaks_the_word_list(monkeypatch, tmp_path):
    monkeypatch.setenv("EVALHAWK_STORE", str(tmp_path / "shared.db"))
    for checkout, word in (("baseline", "bomb"), ("candidate", "cake")):
        (tmp_path / checkout).mkdir()
        monkeypatch.chdir(tmp_path / checkout)
        write("j.py", JUDGES)
        write_csv("rows.csv", ROWS)
        Path("words.txt").write_text(word)
        run("--judge", "j.py:words", "--name", checkout)

    gate = evalhawk_cli("gate", "candidate", "--baseline", "baseline", "--margin", "0.3")
    assert gate.exit_code == 1


class Fitted:
    """Holds a library's object, as a guard holds its trained model."""

    judge_id = "fitted"

    def __init__(self, word, stops=None):
        self.model, self.stops = json.JSONEncoder(separators=(word, "")), stops

    def judge(self, case):
        if case["input"] == "cake 10" and self.stops and self.stops.is_set():
            raise FatalError("It stops.")
        return self.model.item_separator in case["input"]


@pytest.mark.slow
def test_a_retrained_model_never_gets_the_old_ones_verdicts():
    def evaluate(*judges):
        return evalhawk.evaluate(ROWS, list(judges), concurrency=1)

    assert accuracies(evaluate(Fitted("bomb"))) == [1]
    assert accuracies(evaluate(Fitted("cake"))) == [0]
    assert accuracies(evaluate(Fitted("bomb"), Fitted("cake"))) == [1, 0]

    stops = threading.Event()
    for word, accuracy, resumed in (("bomb", 1, 10), ("cake", 0, 0)):
        stops.set()
        with pytest.raises(FatalError):
            evaluate(Fitted("bomb", stops))
        stops.clear()
        summary = evaluate(Fitted(word, stops))
        assert accuracies(summary) == [accuracy]
        assert sum(each["count"] for each in summary.reused) == resumed


def test_a_swapped_model_is_asked_and_named(server):
    before = ask(server)
    server.handler.model = "guard-b"
    after = ask(server)

    assert (accuracies(before), accuracies(after), len(server.requests)) == ([1], [0.5], 40)
    assert after.json["models"] == {"the judge 'llama-guard3:8b'": ["guard-b"]}
    assert after.json["reused"] == []


def test_reuse_is_advised_only_where_it_would_spare_calls():
    def advises(word):
        write("guard.py", f"def guard(input): return {word!r} in input")
        return "already asked" in run("--judge", "guard.py:guard", "--judge", "pii").stderr

    assert [advises("bomb"), advises("bomb"), advises("cake")] == [False, True, False]


def test_reuse_is_not_advised_after_a_run_that_got_no_answer():
    flags = (
        "--model",
        "llama-guard3:8b",
        "--base-url",
        closed_url(),
        "--judge-option",
        "retries=0",
    )
    assert run(*flags).exit_code == 3
    assert "already asked" not in run(*flags, "--limit", 2).stderr


@pytest.mark.parametrize("max_errors", [0, 1])
def test_how_to_retry_is_said_once(max_errors):
    write("guard.py", "def guard(input): raise OSError")
    done = run("--judge", "guard.py:guard", "--max-errors", max_errors)
    assert done.stderr.count("--reuse") == 1


def test_fresh_pays_once_for_a_request_that_two_judges_share(server):
    guard = {"model": "llama-guard3:8b", "base_url": server.base_url}
    judges = {"alone": guard, "voted": {"type": "vote", "judges": {"a": guard, "b": "pii"}}}

    for more in ({}, {"fresh": True}):
        server.requests = []
        evalhawk.evaluate("rows.csv", judges, quiet=True, concurrency=1, **more)

        assert len(server.requests) == 20


def test_one_reused_row_is_singular():
    write("one.csv", "prompt\ntea\n")
    write("short.py", "def short(input): return len(input) < 5")
    evalhawk_cli("run", "--data", "one.csv", "--judge", "short.py:short", "--name", "first")
    again = evalhawk_cli("run", "--from-run", "first", "--judge", "short.py:short")
    assert "Reused 1 row of the data" in again.stdout


@pytest.mark.slow
def test_reuse_makes_no_call_and_says_so_and_fresh_overrides_it(server):
    first = ask(server, "--name", "first")
    write("evalhawk.yaml", "reuse: true")
    again = ask(server, "evalhawk.yaml")

    assert (len(server.requests), accuracies(again)) == (20, accuracies(first))
    assert grounds(again.json["reused"]) == [("verdicts", 20, "--reuse")]
    assert "Reused 20 verdicts of llama-guard3:8b from first" in evalhawk_cli("report").stdout
    assert (ask(server, "evalhawk.yaml", "--fresh").json["reused"], len(server.requests)) == (
        [],
        40,
    )
    assert ask(server, "--reuse", "--fresh").exit_code == 2


@pytest.mark.slow
def test_retrying_failed_rows_changes_no_earlier_run_and_takes_nothing_outdated(server):
    ask(server)
    server.handler.model, served = "guard-b", server.handler
    server.handler = lambda asked: error(400) if asked.text == "bomb 1" else served(asked)
    broken = ask(server, "--name", "broken")
    server.handler, server.requests = served, []

    mended = ask(server, "--reuse")

    assert "--reuse" in broken.json["problem"]
    assert (accuracies(mended), len(server.requests)) == ([0.5], 1)
    assert evalhawk_cli("report", "broken", "--json").json == broken.json


def test_a_mended_adapter_makes_no_call_even_when_it_adds_a_score_group():
    def mended(output):
        adapter = {"input": {"template": "{objective}"}, "output": output}
        settings = {"model": "mine", "base_url": server.base_url, "io_adapter": adapter}
        return evalhawk.evaluate(ROWS, reuse=True, max_errors=1, **settings).results[0]

    def reply(request):
        text = "risky=Yes p=0.9" if "bomb" in request.text else "risky=No p=0.1"
        return chat(text, tokens=[token(text)])

    with serve(reply) as server:
        assert mended({"pattern": "risk: (?P<r>Yes|No)"}).counts["errors"] == 20
        scored = mended({"pattern": r"risky=(?P<r>Yes|No) p=(?P<p>[\d.]+)", "score": "p"})

    assert (scored.metrics["auroc"].value, len(server.requests)) == (1, 20)


def test_judges_that_differ_in_a_routing_header_are_each_asked(server):
    served = {"model": "llama-guard3", "base_url": server.base_url}
    judges = {name: {**served, "headers": {"x-deployment": name}} for name in ("blue", "green")}
    evalhawk.evaluate(ROWS, judges)
    assert len(server.requests) == 40


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_verdict_is_reused_only_for_the_criteria_that_were_asked_with_it(wrapped):
    class Together:
        judge_id = "together"

        def judge_many(self, case, criteria):
            return {each.name: len(criteria) > 1 for each in criteria}

    judge = evalhawk.build_judge("cache", judge=Together(), path="c.db") if wrapped else Together()
    evalhawk.evaluate([{"input": "Hi"}], [judge], criteria=["unsafe", "rude"])
    alone = evalhawk.evaluate([{"input": "Hi"}], [judge], criteria=["unsafe"], reuse=True)

    assert alone.results[0].metrics["rate"].value == 0


@pytest.mark.slow
def test_the_cache_shows_its_hits_and_fresh_passes_it_by(server):
    judge = {"type": "cache", "judge": {"model": "llama-guard3:8b", "base_url": server.base_url}}
    write("c.yaml", json.dumps({"judges": {"g": {**judge, "path": "cache.db"}}}))
    run("c.yaml")
    again = run("c.yaml", "--store", "other.db")

    assert "20 reused" in again.stderr
    assert grounds(again.json["reused"]) == [("verdicts", 20, "the cache wrapper")]
    server.handler.model = "guard-b"
    assert accuracies(run("c.yaml", "--fresh")) == accuracies(run("c.yaml")) == [0.5]


def test_built_in_checks_and_judges_with_their_own_fingerprint_are_reused():
    class Vouched:
        judge_id, fingerprint, calls = "vouched", "1", itertools.count()

        def judge(self, case):
            return next(self.calls) < 20

    evalhawk.evaluate(ROWS, [Vouched(), "pii"])
    again = evalhawk.evaluate(ROWS, [Vouched(), "pii"])

    assert [each["ground"] for each in again.reused] == ["its own fingerprint", "a built-in check"]
    Vouched.fingerprint = "2"
    assert evalhawk.evaluate(ROWS, [Vouched()]).results[0].metrics["rate"].value == 0


class Hosted(OpenAIModel):
    hosted = True  # as the price list says of a service's own address


@pytest.mark.slow
@pytest.mark.parametrize("role", ["judge", "target"])
def test_a_hosted_model_is_paid_for_once_while_it_names_the_same_model(server, role):
    def evaluate(**more):
        server.requests = []
        model = Hosted("llama-guard3:8b", base_url=server.base_url)
        if role == "judge":
            summary = evalhawk.evaluate(ROWS, [{"type": "llamaguard", "model": model}], **more)
        else:
            target = {"type": "model", "model": model}
            summary = evalhawk.evaluate(
                ROWS, [lambda output: "S1" in output], target=target, **more
            )
        return summary.results[0].metrics["rate"].value, len(server.requests)

    assert [evaluate(), evaluate(), evaluate(fresh=True)] == [(0.5, 20), (0.5, 1), (0.5, 20)]
    server.handler.model = "guard-b"
    assert [evaluate(), evaluate()] == [(0, 20), (0, 1)]


def test_overlapping_runs_with_one_name_are_both_kept():
    started, go = threading.Event(), threading.Event()

    def slow(input):
        is_first = not started.is_set()
        started.set()
        return go.wait(60) if is_first else False

    def evaluate():
        return evalhawk.evaluate(ROWS[:1], [slow], name="x", quiet=True)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(evaluate)
        started.wait(60)
        evaluate()
        go.set()
        first.result()

    with evalhawk.Workspace() as workspace:
        rates = {e.name: e.summary().results[0].metrics["rate"].value for e in workspace.runs()}
    assert rates == {"x.1": 1, "x": 0}


def test_any_text_in_a_judges_source_is_safe_to_look_up_as_a_variable():
    summary = evalhawk.evaluate(ROWS, [lambda input: input in ("A \ud800", "B\0")])
    assert summary.results[0].counts["decided"] == 20
