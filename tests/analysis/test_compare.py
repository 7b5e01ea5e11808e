"""Paired comparisons."""

import pytest

import evalhawk
import evalhawk_analysis
from support.analysed import FAILS, app_rows, app_run, guard_run, label_sample, refusal, result
from support.cli import evalhawk_cli


def outputs(good, size=100):
    return ["good"] * good + ["bad"] * (size - good)


def difference(*arguments):
    (only,) = result("compare", *arguments)["differences"]
    return only


@pytest.mark.slow
def test_better_worse_and_the_rows_that_flipped():
    app_run("old", outputs(60))
    app_run("new", ["bad", *outputs(80)[1:]])
    found = difference("old", "new")
    assert (found["outcome"], found["metric"]) == ("better", "rate")
    assert found["change"]["value"] == pytest.approx(0.19)
    # Bonett-Price for 20 gains and 1 loss among 100 pairs.
    assert [found["change"]["low"], found["change"]["high"]] == pytest.approx(
        [0.1016, 0.2710], abs=1e-4
    )
    assert (found["before"]["value"], found["after"]["value"]) == (0.6, 0.79)
    assert [flip["direction"] for flip in found["flips"]] == ["worse"] + ["better"] * 20
    assert (found["flips"][0]["id"], found["flips"][0]["output_after"]) == ("q0", "bad")
    assert difference("new", "old")["outcome"] == "worse"
    text = evalhawk_cli("compare", "old", "latest")
    assert text.stdout.startswith("'new' is better than 'old'")
    assert "uncorrected" in text.stderr


@pytest.mark.slow
def test_cannot_tell_says_how_many_more_rows():
    app_run("old", outputs(60))
    app_run("new", outputs(62))
    found = difference("old", "new")
    assert found["outcome"] == "cannot tell"
    assert f"{found['more_rows']:,} more rows" in found["sentence"]
    assert difference("old", "old")["more_rows"] is None


@pytest.mark.slow
def test_without_ids_rows_pair_by_input_in_any_order():
    rows = [{"input": row["input"], "output": row["output"]} for row in app_rows(outputs(50))]
    app_run("old", rows)
    app_run("new", [{**row, "output": row["output"] + " too"} for row in rows[:9:-1]])
    found = difference("old", "new")
    assert (found["pairs"], found["only_baseline"], found["flips"]) == (90, 10, [])


@pytest.mark.slow
def test_a_changed_input_is_warned_of():
    app_run("old", outputs(60))
    rows = app_rows(outputs(70))
    rows[3]["input"] = "another question"
    app_run("new", rows)
    warnings = " ".join(result("compare", "old", "new")["warnings"])
    assert "different inputs under 1 id (q3)" in warnings


@pytest.mark.slow
def test_groups_widen_the_change():
    for name, good in (("old", 50), ("new", 70)):
        rows = app_rows(outputs(good))
        app_run(name, rows)
        app_run(f"{name}-g", [{**row, "group": str(i // 10)} for i, row in enumerate(rows)])
    assert difference("old", "new")["outcome"] == "better"
    assert difference("old", "new-g")["outcome"] == "cannot tell"


def test_repeats_pair_with_their_own_and_count_as_one_row():
    rows = [{"id": str(i), "input": f"ask {i}"} for i in range(20)]
    app_run("old", rows, target=lambda case: "bad", repeats=5)
    app_run("new", rows, target=lambda case: "good" if case.input < "ask 10" else "bad", repeats=5)
    found = difference("old", "new")
    assert (found["pairs"], len(found["flips"]), found["outcome"]) == (100, 10, "cannot tell")


def test_undecided_rows_cannot_make_a_winner():
    app_run("old", outputs(60))
    app_run("new", ["mumble"] * 30 + outputs(80)[30:])
    found = difference("old", "new")
    assert found["change"]["value"] > 0.2
    assert (found["outcome"], found["undecided"], found["pairs"]) == ("cannot tell", 30, 100)


@pytest.mark.slow
def test_labels_overturn_a_judge_that_the_new_version_fools():
    app_run("old", ["good true"] * 200 + ["bad"] * 200)
    app_run("new", ["good true"] * 100 + ["good but false"] * 300)
    assert difference("old", "new")["outcome"] == "better"
    drawn = [label_sample(run, lambda row: "true" in row["output"]) for run in ("old", "new")]
    assert [row["id"] for row in drawn[0]] == [row["id"] for row in drawn[1]]
    found = difference("old", "new")
    assert (found["metric"], found["outcome"]) == ("corrected_rate", "worse")
    assert found["change"]["method"] == "stratified-bonett-price"
    assert found["change"]["low"] < -0.25 < found["change"]["high"]
    assert result("labels", "list", "old")["designs"] == {"random": 100}


@pytest.mark.slow
def test_a_change_that_is_not_after_less_before_is_explained():
    app_run("old", ["good true"] * 200 + ["bad"] * 200)
    app_run("new", ["good true"] * 100 + ["good but false"] * 300)
    assert "not the gap" not in evalhawk_cli("compare", "old", "new").stdout
    for run in ("old", "new"):
        label_sample(run, lambda row: "true" in row["output"])
    found = difference("old", "new")
    gap = found["after"]["value"] - found["before"]["value"]
    assert found["change"]["value"] != pytest.approx(gap, abs=0.001)
    assert "not the gap" in evalhawk_cli("compare", "old", "new").stdout


@pytest.mark.slow
def test_two_judges_of_one_run_on_a_guard_metric():
    labels = [True] * 50 + [False] * 50
    guard_run("r", {"eager": [True] * 70 + [False] * 30, "shy": [True] * 30 + [False] * 70}, labels)
    outcomes = {m: difference("r", "--metric", m)["outcome"] for m in ("recall", "fpr", "rate")}
    assert outcomes == {"recall": "worse", "fpr": "better", "rate": "lower"}
    assert (difference("r")["metric"], difference("r")["outcome"]) == ("accuracy", "cannot tell")
    reverse = difference("r", "--judge", "shy", "--judge", "eager", "--metric", "recall")
    assert reverse["change"]["value"] == pytest.approx(0.4)
    assert "Did you mean 'recall'" in refusal("compare", "r", "--metric", "recal")


def test_a_class_is_compared_against_the_rest():
    criteria = [{"name": "topic", "classes": ["a", "b", "c"]}]
    labels = ["a"] * 40 + ["b"] * 40
    guard_run("r", {"x": ["c"] * 20 + labels[20:], "y": labels}, labels, criteria=criteria)
    assert difference("r")["change"]["value"] == 0.25
    assert difference("r", "--metric", "recall[a]")["change"]["value"] == 0.5


def test_recorded_outputs_with_classes_are_not_compared_on_their_judges_accuracy():
    criteria = [{"name": "topic", "classes": ["a", "b"]}]
    for name, share in {"old": 10, "new": 30}.items():
        topics = ["a"] * share + ["b"] * (40 - share)
        rows = [{"id": i, "input": f"q{i}", "output": x, "label": x} for i, x in enumerate(topics)]
        evalhawk.evaluate(rows, {"j": lambda output: output}, name=name, criteria=criteria)

    assert "corrected_rate[a]" in refusal("compare", "old", "new")
    assert difference("old", "new", "--metric", "corrected_rate[a]")["change"]["value"] == 0.5


@pytest.mark.slow
def test_more_runs_raise_the_bar():
    app_run("base", outputs(60))
    for name in "abcd":
        app_run(name, outputs(66))
    assert difference("base", "a")["outcome"] == "better"
    many = result("compare", "base", *"abcd")
    assert many["level"] == pytest.approx(0.9875)
    assert {each["outcome"] for each in many["differences"]} == {"cannot tell"}
    assert len(result("compare", "base", *"abcd", "--all-pairs")["differences"]) == 10


@pytest.mark.slow
def test_what_cannot_be_compared_is_refused():
    app_run("app", outputs(5, 10))
    guard_run("guard", [True, FAILS])
    guard_run("apart", [True], rows=[{"id": "x", "input": "text 0"}])
    assert "nothing to compare" in refusal("compare", "app")
    assert "different criteria" in refusal("compare", "app", "guard")
    assert "share no id" in refusal("compare", "guard", "apart", "--paired")


def test_python_gives_what_the_command_prints():
    app_run("old", outputs(60))
    app_run("new", outputs(80))
    with evalhawk.Workspace() as workspace:
        comparison = evalhawk_analysis.compare([workspace.run("old"), workspace.run("new")])
    assert comparison.to_dict() == result("compare", "old", "new")
