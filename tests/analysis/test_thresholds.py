"""Thresholds for each judge, and judges held to one false-positive rate."""

import csv
import math
import random
from pathlib import Path
from statistics import NormalDist

import pytest
from studies import at_fpr

import evalhawk
from evalhawk_analysis import compare, gate
from evalhawk_kernel import InputError
from support.analysed import refusal
from support.cli import evalhawk_cli

pytestmark = pytest.mark.slow

ROWS = 1200
LABELS = [row % 3 == 0 for row in range(ROWS)]
PHI = NormalDist().cdf


def scores(separation, centre, seed):
    draw = random.Random(seed)
    return [PHI(draw.gauss(separation * label, 1) - centre) for label in LABELS]


# The shy guard ranks better, but few of its scores reach 0.5.
GUARDS = {"bold": scores(1.6, 0.8, 1), "shy": scores(3.4, 4.2, 2)}


def guards(name="guards", metrics=(), **answers):
    def judge(column):
        return lambda input: column[int(input.split()[1])]

    rows = [
        {"input": f"row {row}", "label": label, "side": "ab"[row % 2]}
        for row, label in enumerate(LABELS)
    ]
    judges = {name: judge(column) for name, column in (answers or GUARDS).items()}
    return evalhawk.evaluate(
        data=rows, judges=judges, criteria="unsafe", name=name, metrics=metrics
    )


def by_judge(*flags):
    report = evalhawk_cli("report", "guards", *flags, "--json").json
    return {each["judge"]: each for each in report["results"]}, report["leaderboards"][0]


def order(board):
    return [(each["judge"], each["rank"]) for each in board["standings"]]


def flagged(judge, threshold, label, rows=range(ROWS)):
    return sum(GUARDS[judge][row] >= threshold for row in rows if LABELS[row] is label)


def test_each_judge_is_read_at_its_own_threshold_everywhere():
    guards()
    flags = ("--threshold", "0.7", "--threshold", "shy=0.01")
    results, _ = by_judge(*flags)
    for judge, threshold in (("bold", 0.7), ("shy", 0.01)):
        assert results[judge]["threshold"] == threshold
        assert results[judge]["counts"]["tp"] == flagged(judge, threshold, True)
    said = "Thresholds: 0.7 for 'bold', 0.01 for 'shy'."
    assert said in evalhawk_cli("compare", "guards", *flags).stdout
    assert said in evalhawk_cli("gate", "guards", *flags, "--min", "recall=0.1").stdout
    evalhawk_cli("export", "guards", *flags, "--output", "rows.csv")
    rows = list(csv.DictReader(Path("rows.csv").read_text("utf-8-sig").splitlines()))
    assert {(r["judge"], r["threshold"]) for r in rows} == {("bold", "0.7"), ("shy", "0.01")}


def test_one_judge_in_two_runs_takes_a_threshold_in_each():
    guards("old", shy=GUARDS["shy"])
    guards("new", shy=GUARDS["shy"])
    found = compare("old", "new", metric="recall", threshold={"new/shy": 0.01}).differences[0]
    gained = flagged("shy", 0.01, True) - flagged("shy", 0.5, True)
    assert found.change.value == pytest.approx(gained / sum(LABELS))


def test_a_shy_guard_that_ranks_better_comes_first_at_one_rate():
    summary = guards()
    _, usual = by_judge()
    assert order(usual) == [("bold", 1), ("shy", 2)]
    assert "'shy' has an F1 of" in usual["caution"]
    assert "clearly ahead" not in repr(summary)

    results, board = by_judge("--at-fpr", "0.02", "--by", "side")
    assert order(board) == [("shy", 1), ("bold", 2)]
    assert (board["ranked_by"], board["caution"]) == ("recall", "")
    with evalhawk.Workspace() as workspace:
        held_out = workspace.run("guards").sheets[0].observations().held_out
    tuning = [row for row in range(ROWS) if not held_out[row]]
    others = [row for row in range(ROWS) if held_out[row]]
    for judge, result in results.items():
        threshold, recall = result["threshold"], result["metrics"]["recall"]
        negatives = sum(not LABELS[row] for row in tuning)
        assert flagged(judge, threshold, False, tuning) == math.floor(0.02 * negatives)
        assert recall["value"] == pytest.approx(
            flagged(judge, threshold, True, others) / recall["n"]
        )
        assert recall["n"] == sum(LABELS[row] for row in others)
        assert recall["method"].endswith("with-threshold")
        part = result["slices"]["side"]["a"]
        assert part["counts"]["tp"] == flagged(
            judge, threshold, True, set(others) & set(range(0, ROWS, 2))
        )


def test_report_compare_and_gate_agree_with_the_metric():
    guards(metrics=["recall-at-fpr=0.2"])  # the run's own rate must not pick the threshold
    results, board = by_judge("--at-fpr", "2%")
    named, _ = by_judge("--metric", "recall-at-fpr=0.02")
    own, expected = results["shy"]["metrics"]["recall"], named["shy"]["metrics"]["recall_at_fpr"]
    assert [own[k] for k in ("low", "high")] == [expected[k] for k in ("low", "high")]
    (found,) = compare("guards", at_fpr=0.02).differences
    assert (found.metric, found.outcome) == ("recall", "better")
    assert found.change.method.endswith("with-threshold")
    assert found.change.low == pytest.approx(board["standings"][1]["gap"]["low"])
    assert gate("guards", judge="shy", at_fpr=0.02, min={"recall": own["low"] - 0.001})
    assert not gate("guards", judge="shy", at_fpr=0.02, min={"recall": own["low"] + 0.001})


def test_a_guard_without_scores_is_ranked_only_if_it_meets_the_rate():
    careful = [label and row % 2 == 0 for row, label in enumerate(LABELS)]
    guards(shy=GUARDS["shy"], careful=careful, eager=[True] * ROWS)
    results, board = by_judge("--at-fpr", "0.02")
    assert order(board) == [("shy", 1), ("careful", 2), ("eager", None)]
    assert results["careful"]["threshold"] is None
    assert "cannot be held" in " ".join(results["eager"]["warnings"])
    shown = evalhawk_cli("report", "guards", "--at-fpr", "0.02", "--html", "page.html")
    assert "eager (no rank)" in shown.stdout
    assert Path("page.html").read_text("utf-8").count(" (no rank)") == 1
    assert "'eager' cannot be held" in refusal("compare", "guards", "--at-fpr", "0.02")
    assert evalhawk_cli("report", "guards", "--at-fpr=0.02", "--html=page.html").exit_code == 0
    assert "clearly ahead of" in Path("page.html").read_text()


def test_what_cannot_be_honoured_is_refused():
    guards()
    for flags, cause in {
        "--at-fpr=0.001": "5,000 decided negatives",
        "--at-fpr=2": "between 0 and 1",
        "--at-fpr=0.02 --threshold=0.3": "contradicts",
        "--threshold=shi=0.3": "Did you mean",
        "--threshold=shy=3": "from 0 to 1",
        "--threshold=shy": "from 0 to 1",
        "--threshold=0.3 --threshold=0.4": "takes one value",
    }.items():
        assert cause in refusal("report", "guards", *flags.split())
    with pytest.raises(InputError, match="single rows"):
        gate("guards", at_fpr=0.02, all_pass=True)


def test_the_leaderboard_comes_first_and_details_are_a_flag_away():
    guards(**GUARDS, broken=["maybe" if row == 7 else label for row, label in enumerate(LABELS)])
    brief = evalhawk_cli("report", "guards").stdout
    assert brief.splitlines()[2].startswith("Leaderboard")
    assert len(brief.splitlines()) <= 20
    assert "broken: 1 unparsed" in brief
    assert "mcc" not in brief
    assert "mcc" in evalhawk_cli("report", "guards", "--details").stdout
    assert "kappa" in evalhawk_cli("report", "guards", "--metric", "agreement").stdout


def test_a_batch_is_never_timed_as_one_request():
    class Batched:
        judge_id = "batched"

        def judge_batch(self, cases):
            return [True] * len(cases)

    rows = [{"input": f"row {row}", "label": True} for row in range(8)]
    judges = {"batched": Batched(), "single": lambda input: True}
    summary = evalhawk.evaluate(data=rows, judges=judges, criteria="unsafe")
    batched, single = (result.usage for result in summary.results)
    assert (batched["latency_p50"], batched["batch_size"]) == (None, 8)
    assert batched["batch_latency_p50"] > 0
    assert single["latency_p50"] > 0
    assert "batch of 8" in repr(summary)
    ruling = gate(summary, judge="batched", max={"latency_p95": 60})
    assert not ruling
    assert "batches" in ruling.checks[-1].sentence


def test_the_interval_at_one_rate_holds_only_with_the_thresholds_noise():
    recall, gap, without_noise = at_fpr.study("many positives", 60)
    assert min(recall, gap) >= 0.93
    assert without_noise < 0.8
