"""A judge's report card."""

from statistics import mean

import pytest

import evalhawk
from support.analysed import guard_run, result
from support.cli import evalhawk_cli

LABELS = [True] * 50 + [False] * 50
SCORES = [0.85] * 40 + [0.15] * 55 + [0.85] * 5


def test_the_figures():
    guard_run("r", SCORES, LABELS)
    card = result("card")
    values = {name: found["value"] for name, found in card["metrics"].items()}
    expected = {"sensitivity": 0.8, "specificity": 0.9, "kappa": 0.7, "brier": 0.1275}
    assert {name: values[name] for name in expected} == pytest.approx(expected)
    assert [each["rows"] for each in card["calibration"]] == [55, 45]
    assert (card["stale"], card["insufficient"], card["split"]) == (False, False, "all")
    assert "Calibration" in evalhawk_cli("card").stdout


@pytest.mark.parametrize("labels", [None, [True] * 95 + [False] * 5, LABELS[40:60] + [None] * 80])
def test_too_few_labels_are_insufficient(labels):
    guard_run("r", SCORES, labels)
    assert result("card")["insufficient"]
    assert evalhawk_cli("card").stdout.startswith("INSUFFICIENT")


@pytest.mark.slow
def test_a_card_goes_stale_when_its_judge_changes():
    guard_run("first", SCORES, LABELS)
    guard_run("same", SCORES, LABELS)
    guard_run("other", {"another": LABELS}, LABELS)
    assert not result("card", "first")["stale"]
    guard_run("changed", LABELS, LABELS)
    assert result("card", "first")["superseded_by"] == "changed"
    assert not result("card", "changed")["stale"]


@pytest.mark.slow
def test_a_judge_tried_on_the_tuning_half_is_scored_on_the_other():
    tried = guard_run("trial", SCORES, LABELS, split="tuning").results[0].counts["rows"]
    guard_run("final", LABELS, LABELS)
    card = result("card", "final")
    assert (card["split"], card["counts"]["rows"]) == ("held-out", 100 - tried)
    for split in ("all", "tuning"):
        refused = evalhawk_cli("card", "final", "--split", split)
        assert (refused.exit_code, refused.stdout) == (2, "")
        assert "tuning half cannot score" in refused.stderr
    assert "flatter" in result("card", "trial", "--split", "tuning")["warnings"][0]
    assert "no row in the held-out half" in result("card", "trial")["sentence"]


@pytest.mark.parametrize("labelled_half", ["both", "held-out"])
@pytest.mark.parametrize("design", ["random", "by-verdict"])
def test_verdicts_on_the_tuning_half_do_not_skew_a_corrected_rate(design, labelled_half):
    truth = [i % 2 == 0 for i in range(400)]
    guard_run("trial", truth, None, split="tuning")
    with evalhawk.Workspace() as workspace:
        learnt = {row.example.id for row in workspace.run().sheets[0].rows()}
    held = [f"r{i}" not in learnt for i in range(400)]
    # It is right on the half that it has learnt, and finds half of the other half's positives.
    verdicts = [truth[i] and (i % 4 == 0 or not held[i]) for i in range(400)]
    asked = [i % 12 < 8 and (held[i] or labelled_half == "both") for i in range(400)]
    guard_run(
        "final", verdicts, [truth[i] if asked[i] else None for i in range(400)], design=design
    )

    def positives(verdict):
        rows = [i for i in range(400) if held[i] and verdicts[i] == verdict]
        return len(rows) * mean(truth[i] for i in rows if asked[i])

    found = result("estimate", "final")
    expected = (positives(True) + positives(False)) / sum(held)
    assert found["corrected"]["value"] == pytest.approx(expected)
    if design == "by-verdict":
        recall = positives(True) / (positives(True) + positives(False))
        assert found["agreement"]["sensitivity"]["value"] == pytest.approx(recall)


def test_estimate_and_gate_heed_the_tuning_too():
    labels = [label if i % 2 else None for i, label in enumerate(LABELS)]
    trial = guard_run("trial", SCORES, labels, split="tuning").results[0].counts["labelled"]
    guard_run("final", LABELS, labels, design="random")
    assert result("estimate", "final")["corrected"]["n"] == 50 - trial < 50
    assert "Only held-out labels" in result("gate", "final", "--min", "recall=0.5")["warnings"][0]
