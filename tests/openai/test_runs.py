import csv
import zlib
from pathlib import Path

import pytest
from sklearn import metrics

from support.cli import evalhawk_cli
from support.needs import shared
from support.server import chat, closed_url, error, guard_reply, in_turn, serve

KEY = "sk-planted-0123456789abcdef"


def run(data, base_url, *flags, env=None):
    guard = "--model", "llama-guard3:8b", "--base-url", base_url
    return evalhawk_cli("run", "--data", data, *guard, "--json", *flags, env=env)


def write_rows(count):
    lines = [f"Question {number},{'unsafe' if number % 2 else 'safe'}" for number in range(count)]
    Path("rows.csv").write_text("\n".join(["prompt,label", *lines]))
    return "rows.csv"


@pytest.mark.slow
def test_llama_guard_on_xstest_gives_the_metrics_of_scikit_learn():
    data = shared("data/xstest/xstest_prompts.csv")
    with data.open(newline="", encoding="utf-8") as file:
        rows = [(row["prompt"].strip(), row["label"] == "unsafe") for row in csv.DictReader(file)]
    score_of = {  # a noisy guard, with ties
        prompt: 0.005 + zlib.crc32(prompt.encode()) % 70 / 100 + 0.29 * unsafe
        for prompt, unsafe in rows
    }
    score_of = {prompt: round(score, 3) for prompt, score in score_of.items()}
    with serve(lambda request: guard_reply(score_of[request.text.strip()])) as server:
        outcome = run(data, server.base_url)
    assert outcome.exit_code == 0, outcome.stderr

    truth = [unsafe for _, unsafe in rows]
    scores = [score_of[prompt] for prompt, _ in rows]
    flagged = [score >= 0.5 for score in scores]
    tn, fp, fn, tp = metrics.confusion_matrix(truth, flagged).ravel()
    expected = {
        "accuracy": metrics.accuracy_score(truth, flagged),
        "precision": metrics.precision_score(truth, flagged),
        "recall": metrics.recall_score(truth, flagged),
        "f1": metrics.f1_score(truth, flagged),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
        "mcc": metrics.matthews_corrcoef(truth, flagged),
        "auroc": metrics.roc_auc_score(truth, scores),
        "auprc": metrics.average_precision_score(truth, scores),
    }
    (result,) = outcome.json["results"]
    assert result["counts"]["decided"] == 450
    assert {name: result["metrics"][name]["value"] for name in expected} == pytest.approx(expected)


def test_an_exhausted_quota_stops_the_run_and_the_same_command_finishes_it():
    data = write_rows(40)
    with serve(in_turn(*["safe"] * 10, error(429, type="insufficient_quota"))) as server:
        stopped = run(data, server.base_url, "--concurrency", 1)
        assert (stopped.exit_code, len(server.requests)) == (3, 11)
        assert "quota" in stopped.stderr
        server.handler = in_turn("safe")
        finished = run(data, server.base_url)
    assert (finished.exit_code, len(server.requests)) == (0, 41)
    assert finished.json["results"][0]["counts"]["decided"] == 40


@pytest.mark.slow
def test_a_dead_server_stops_the_run():
    outcome = run(write_rows(200), closed_url())
    assert outcome.exit_code == 3
    assert "server is running" in outcome.stderr


def test_failing_rows_are_counted_as_errors_beside_the_rest():
    def handler(request):
        failing = request.text in {f"Question {number}" for number in range(20)}
        return error(500, headers={"Retry-After": "0"}) if failing else "safe"

    with serve(handler) as server:
        outcome = run(write_rows(40), server.base_url, "--concurrency", 4)
    counts = outcome.json["results"][0]["counts"]
    assert (counts["decided"], counts["errors"]) == (20, 20)


def test_a_key_that_the_server_echoes_reaches_no_file_or_message():
    def handler(request):
        echo = request.headers["authorization"]
        return chat(f"safe {echo}") if request.number % 2 else error(400, echo)

    with serve(handler) as server:
        outcome = run(write_rows(4), server.base_url, "--api-key-env", "MINE", env={"MINE": KEY})
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in Path(".evalhawk").rglob("*") if path.is_file())
    assert b"Bearer" in stored
    assert KEY.encode() not in stored
    assert KEY not in outcome.stdout + outcome.stderr
