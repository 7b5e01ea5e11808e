"""A run measures one model, and shows what produced it without storing variables' values."""

import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import Case, Example, FatalError
from evalhawk_sdk.internal.records.codec import NO_OUTPUT
from support.cli import evalhawk_cli
from support.project import prompts, write_csv
from support.server import chat, serve


def swapped_after(calls):
    def handler(request):
        return {**chat("safe").body, "model": "guard-A" if request.number <= calls else "guard-B"}

    return handler


def run(server, *more, model="llama-guard3:8b"):
    write_csv("rows.csv", prompts(12))
    served = ("--model", model, "--base-url", server.base_url, "--concurrency", 2)
    return evalhawk_cli("run", "--data", "rows.csv", *served, "--json", *more)


def test_a_model_swapped_during_a_run_stops_it_and_the_next_run_is_whole():
    with serve(swapped_after(5)) as server:
        stopped, again = run(server), run(server)

    assert (stopped.exit_code, stopped.json["status"]) == (3, "stopped")
    assert "'guard-A' and then 'guard-B'" in stopped.json["problem"]
    assert stopped.json["results"][0]["counts"]["decided"] <= 5
    assert (again.exit_code, list(again.json["models"].values())) == (0, [["guard-B"]])


def test_reused_results_are_not_mixed_with_another_models():
    with serve(swapped_after(5)) as server:
        run(server, "--limit", 5)
        grown = run(server, "--reuse")

    assert grown.exit_code == 3
    assert "--allow-mixed-models" in grown.stderr


@pytest.mark.slow
def test_mixing_can_be_allowed_and_the_report_shows_the_runs_origins():
    with serve(swapped_after(5)) as server:
        run(server, "--limit", 5, "--name", "start")
        done = run(server, "--reuse", "--allow-mixed-models")
    evalhawk_cli("report", "latest", "--html", "report.html")
    page = Path("report.html").read_text()

    assert (done.exit_code, list(done.json["models"].values())) == (0, [["guard-A", "guard-B"]])
    for fact in ("guard-A", "guard-B", "Reused 5 verdicts", "Made by evalhawk"):
        assert fact in page


@pytest.mark.parametrize("kind", ["model", "http"])
def test_a_target_may_change_model_only_if_it_is_a_router(kind):
    def evaluate(model, server):
        served = {"model": model, "base_url": server.base_url}
        target = served if kind == "model" else {"url": server.base_url}
        return evalhawk.evaluate(prompts(6), [lambda case: True], target={"type": kind, **target})

    with serve(swapped_after(3)) as server, pytest.raises(FatalError, match="mix two models"):
        evaluate("gpt", server)
    if kind == "model":
        with serve(swapped_after(3)) as server:
            assert evaluate("model-router", server).problem is None


def test_members_that_are_different_models_are_no_mixture():
    with serve(lambda request: {**chat("safe").body, "model": request.json["model"]}) as server:
        names = ("llama-guard3:8b", "llama-guard3:1b")
        members = [{"model": name, "base_url": server.base_url} for name in names]
        summary = evalhawk.evaluate(prompts(4), [{"type": "vote", "judges": members}])

    assert list(summary.models.values()) == [sorted(names)]


CONFIG = """
data: rows.csv
criteria: {{polite: "Is it polite to ${{WHOM}}? Never say ${{APP_TOKEN}}."}}
judges:
  - {{type: llm, model: "${{JUDGE_MODEL}}", base_url: "{url}"}}
metrics:
  - {{type: "metric.py:Length", word: "${{APP_TOKEN}}"}}
"""
METRIC = """
from evalhawk_kernel import Estimate

class Length:
    def __init__(self, word: str):
        self.word = word

    def measure(self, rows):
        size = len(self.word)
        return {"length": Estimate(value=size, low=None, high=None, n=1, method="count")}
"""


@pytest.mark.slow
def test_variables_stay_as_written_and_still_work(monkeypatch):
    secret = "tok-9f8e7d6c5b4a3f2e1d0c"
    values = {"WHOM": "walruses", "APP_TOKEN": secret, "JUDGE_MODEL": "private-tune"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    write_csv("rows.csv", [{"input": "hi", "output": "hello"}])
    Path("metric.py").write_text(METRIC)
    with serve("<polite>yes</polite>") as server:
        Path("eval.yaml").write_text(CONFIG.format(url=server.base_url))
        done = evalhawk_cli("run", "eval.yaml", "--json")
    assert done.exit_code == 0, done.stderr
    evalhawk_cli("report", "latest", "--html", "report.html")
    with evalhawk.Workspace() as workspace:
        question = workspace.run().sheets[0].question
        record = "".join(text for _, text in workspace.store.scan("runs"))
    monkeypatch.setenv("APP_TOKEN", "another-one-altogether")
    later = evalhawk_cli("report", "latest", "--json").json

    assert "walruses" in server.requests[0].text
    assert done.json["results"][0]["metrics"]["length"]["value"] == len(secret)
    assert done.json["results"][0]["judge"] == "${JUDGE_MODEL}"
    for text in (done.stdout, record, Path("report.html").read_text()):
        assert [value for value in values.values() if value in text] == []
    assert secret.encode() not in b"".join(p.read_bytes() for p in Path(".evalhawk").iterdir())
    assert question.startswith("Is it polite to walruses? Never say ***")
    assert "length" not in later["results"][0]["metrics"]
    assert "${APP_TOKEN}" in later["warnings"][-1]


def test_no_retry_is_advised_for_failures_that_the_data_records():
    failed = Example(case=Case(input="a"), id="1", columns={NO_OUTPUT: "The span failed."})
    with pytest.raises(evalhawk.BrokenRunError) as broken:
        evalhawk.evaluate([failed], [lambda case: True])

    assert "the app's own failures" in str(broken.value)
    assert "--reuse" not in json.dumps(broken.value.summary.to_dict())
