"""Planning sample sizes, and tuning a cascade."""

from pathlib import Path

import pytest

import evalhawk
from evalhawk_wrappers import Cascade
from support.analysed import Scripted, guard_run, label_sample, refusal, result, write_csv
from support.cli import evalhawk_cli

LABELS = [i % 2 == 0 for i in range(600)]
# Sure and right on the first 400 rows, then unsure and right half of the time.
CHEAP = [(0.99 if y else 0.01) if i < 400 else 0.55 for i, y in enumerate(LABELS)]


def test_the_planned_labels_give_the_planned_width():
    flags = ("--rate", 0.5, "--sensitivity", 0.9, "--specificity", "90%", "--rows", 4000)
    each = result("plan", "--width", 0.1, *flags)["labels"] // 2
    rows = [
        [said, "" if i >= each else said if i >= each / 10 else 1 - said]
        for said in (0, 1)
        for i in range(2000)
    ]
    file = write_csv("v.csv", ["j", "h"], rows)
    found = result("estimate", file, "--judge-column", "j", "--human-column", "h")["corrected"]
    assert found["high"] - found["low"] == pytest.approx(0.1, abs=0.005)


@pytest.mark.slow
def test_a_plan_takes_a_run_s_own_figures():
    guard_run("old", LABELS, LABELS)
    guard_run("new", CHEAP, LABELS)
    plan = result("plan", "new", "--width", 0.2, "--effect", 0.05, "--baseline", "old")
    assert plan["assumed"]["specificity"] == {"value": pytest.approx(2 / 3), "from": "run"}
    assert plan["assumed"]["changed"] == {"value": pytest.approx(1 / 6), "from": "run"}
    assert plan["more_labels"] == 0
    assert plan["paired_rows"] == pytest.approx(2.8**2 / 6 / 0.05**2, rel=0.06)
    assert "Label about" in evalhawk_cli("plan").stdout
    assert "above 0 and below 1" in refusal("plan", "--width", 5)


@pytest.mark.slow
def test_tuning_keeps_the_unsure_rows_for_the_strong_judge():
    guard_run("r", {"cheap": CHEAP, "strong": LABELS}, LABELS)
    tuned = result("tune", "--strong-cost", 0.01)
    assert 0.55 < tuned["confidence"] <= 0.99
    (step,) = [each for each in tuned["steps"] if each["confidence"] == tuned["confidence"]]
    assert step["accepted"] == pytest.approx(2 / 3, abs=0.06)
    assert step["cost_per_1000"] == pytest.approx(10 * (1 - step["accepted"]))
    assert step["overall_accuracy"]["value"] == tuned["held_out_accuracy"]["value"] == 1
    assert "cost per 1,000" in evalhawk_cli("tune").stdout


@pytest.mark.slow
def test_a_tuned_cascade_is_scored_on_the_held_out_half():
    guard_run("r", {"cheap": CHEAP, "strong": LABELS}, LABELS)
    confidence = result("tune")["confidence"]
    cascade = Cascade(Scripted(CHEAP, "cheap"), Scripted(LABELS, "strong"), confidence)
    rows = [{"input": f"text {i}", "label": label} for i, label in enumerate(LABELS)]
    summary = evalhawk.evaluate(rows, judges={"both": cascade}, name="cascade")
    assert summary.results[0].metrics["escalated"].value == pytest.approx(1 / 3)
    assert result("card", "cascade")["split"] == "held-out"
    assert result("card", "r", "--judge", "cheap")["split"] == "all"
    assert result("tune", "cascade")["confidence"] == confidence
    assert "not representative" in refusal("tune", "cascade", "--against", "strong")


def test_a_strong_judge_stands_in_for_labels():
    guard_run("r", {"cheap": CHEAP, "strong": LABELS})
    tuned = result("tune")
    assert (tuned["against"], tuned["split"]) == ("strong", "all")
    assert "agrees with 'strong'" in tuned["sentence"]


@pytest.mark.slow
def test_nothing_is_promised_without_enough_random_labels_or_scores():
    guard_run("few", CHEAP[:20], LABELS)
    assert result("tune", "few")["confidence"] is None
    guard_run("unstated", CHEAP, LABELS[:300] + [None] * 300)
    assert "drawn at random" in refusal("tune", "unstated")
    guard_run("plain", LABELS, LABELS)
    assert "no scores" in refusal("tune", "plain")


@pytest.mark.slow
def test_labels_that_tuned_with_no_half_held_out_never_score_the_cascade():
    guard_run("r", {"cheap": CHEAP, "strong": LABELS}, LABELS)
    confidence = result("tune", "--split", "all")["confidence"]
    cascade = Cascade(Scripted(CHEAP, "cheap"), Scripted(LABELS, "strong"), confidence)
    rows = [{"input": f"text {i}", "label": label} for i, label in enumerate(LABELS)]
    others = [{**row, "input": f"other {i}"} for i, row in enumerate(rows[:40])]

    (same,) = evalhawk.evaluate(rows, judges={"both": cascade}, name="same").results
    (more,) = evalhawk.evaluate(rows + others, judges={"both": cascade}).results

    assert (same.counts["labelled"], more.counts["labelled"]) == (0, 40)
    assert "held none out" in same.warnings[0]
    assert "cannot be scored" in evalhawk_cli("card", "same").stdout
    assert evalhawk_cli("gate", "same", "--min", "recall=0.1").exit_code != 0


@pytest.mark.slow
def test_a_plan_counts_the_copies_in_a_group_as_one_row():
    for name, flipped in (("old", 0), ("new", 40)):
        rows = [{"input": f"{n}", "id": f"{n}"} for n in range(200)]
        for repeats in (1, 5):
            evalhawk.evaluate(
                rows,
                [
                    lambda case, flipped=flipped: (
                        (int(case.input) % 2 == 0) != (int(case.input) < flipped)
                    )
                ],
                criteria=["unsafe"],
                repeats=repeats,
                name=f"{name}{repeats}",
            )
    once, often = (
        result("plan", f"new{n}", "--width", 0.2, "--effect", 0.05, "--baseline", f"old{n}")
        for n in (1, 5)
    )
    for figure in ("rows", "paired_rows"):
        assert often[figure] == pytest.approx(5 * once[figure], rel=0.02)
    assert once["labels"] < often["labels"] < 5 * once["labels"]
    assert "Even labelling all 1,000 rows" in refusal("plan", "new5", "--width", 0.1)


@pytest.mark.slow
def test_the_labels_planned_for_a_tuned_judge_give_the_width():
    answers = [n % 4 == 0 or n % 9 == 0 for n in range(1500)]
    guard_run("trial", answers, split="tuning")
    guard_run("tuned", answers)

    def label(size):
        label_sample("tuned", lambda row: int(row["id"][1:]) % 4 == 0, "--size", size)
        Path("tuned.csv").unlink()

    label(100)
    label(result("plan", "tuned", "--width", 0.08)["more_labels"])
    found = result("estimate", "tuned")["corrected"]
    assert found["high"] - found["low"] == pytest.approx(0.08, abs=0.008)
