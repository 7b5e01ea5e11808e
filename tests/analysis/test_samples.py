"""Which rows count as drawn, and which labels the figures rest on."""

import json

import pytest

import evalhawk
import evalhawk_analysis as analysis
from evalhawk_kernel import InputError
from support.analysed import (
    guard_run,
    label_sample,
    read_csv,
    refusal,
    result,
    write_csv,
)
from support.cli import evalhawk_cli
from support.sampled import accuracy, draw, number, save


def repeated_run():
    """Half the rows ask one unsafe question, and the judge flags nothing."""
    rows = [{"id": f"r{i}", "input": f"text {i * (i % 2)}"} for i in range(400)]
    guard_run("r", [False] * 400, rows=rows)


@pytest.mark.slow
@pytest.mark.parametrize("keeps_stamps", [True, False])
def test_each_content_is_asked_once_and_counts_as_often_as_it_was_drawn(keeps_stamps):
    repeated_run()
    sample = analysis.sample_labels("r", "s.csv", size=40)
    rows = [{**row, "label": number(row) == 0} for row in read_csv("s.csv")]
    assert len({row["input"] for row in rows}) == len(rows) == 40
    if keeps_stamps:
        analysis.import_labels("r", save("l.csv", rows))
    else:
        file = save("l.csv", [{"id": row["id"], "label": row["label"]} for row in rows])
        analysis.import_labels("r", file, design="random")
    found = analysis.estimate("r")
    assert 60 < found.corrected.n == found.counts["labelled"] == sample.drawn < 110
    assert found.corrected.value == pytest.approx((sample.drawn - 39) / sample.drawn)
    assert f"40 labels that cover {sample.drawn} rows" in found.sentence
    assert analysis.list_labels("r").labellers == {"l": 40}


def test_a_file_from_elsewhere_draws_only_the_rows_that_it_lists():
    repeated_run()
    file = write_csv("l.csv", ["id", "label"], [[f"r{i}", i % 2 == 0] for i in range(10)])
    analysis.import_labels("r", file)
    corrected = analysis.estimate("r", design="random").corrected
    assert (corrected.n, corrected.value) == (10, 0.5)


def test_once_every_content_is_answered_every_row_is_labelled():
    repeated_run()
    lines = [[f"text {i}", i == 0] for i in (0, *range(1, 400, 2))]
    analysis.import_labels("r", write_csv("l.csv", ["input", "label"], lines))
    assert analysis.estimate("r").corrected.n == 400


@pytest.mark.slow
def test_repeats_do_not_multiply_answers():
    guard_run("r", [i % 2 == 0 for i in range(300)], repeats=3)
    label_sample("r", lambda row: number(row) % 2 == 0, "--size", 30)
    assert 30 <= analysis.estimate("r").corrected.n < 36


@pytest.mark.slow
@pytest.mark.parametrize("how", ["unsure", "blank", "deleted", "no stamp"])
def test_drawn_rows_without_an_answer_stay_open_and_widen_the_interval(how):
    guard_run("r", [False] * 1000)
    rows = [{**row, "label": "no"} for row in draw("r")]
    for row in rows[10:30]:
        row["label"] = "unsure" if how == "unsure" else ""
    if how == "deleted":
        del rows[10:30]
    if how == "no stamp":
        rows = [{"id": row["id"], "label": row["label"]} for row in rows[1:]]
    analysis.import_labels("r", save("l.csv", rows), design="random")
    found = analysis.estimate("r")
    assert found.counts["open"] == 20
    assert found.corrected.high > 0.2
    assert "20 rows left open" in found.sentence
    assert evalhawk_cli("gate", "r", "--max", "corrected_rate=0.1").exit_code == 1


@pytest.mark.slow
def test_labelling_may_stop_early_and_a_later_sample_asks_what_was_passed_over():
    guard_run("r", [False] * 1000)
    rows = draw("r")
    for row in (*rows[:20], *rows[21:41]):
        row["label"] = "no"
    analysis.import_labels("r", save("l.csv", rows[::-1]))
    assert [analysis.list_labels("r").counts[key] for key in ("labelled", "open")] == [40, 1]
    more = draw("r", "more.csv", size=5)
    assert [row["id"] for row in more] == [row["id"] for row in (rows[20], *rows[41:45])]


@pytest.mark.slow
def test_two_phases_spend_the_second_half_where_the_judge_errs():
    guard_run("r", [i < 500 for i in range(1000)])

    def truth(row):
        return number(row) < 500 and number(row) % 2 == 0

    phases = []
    for name in ("one.csv", "two.csv"):
        phases.append(draw("r", name, size=100, design="two-phase"))
        save(name, [{**row, "label": truth(row)} for row in phases[-1]])
        analysis.import_labels("r", name)
    assert analysis.list_labels("r").designs == {"random": 50, "by-verdict": 50}
    assert sum(number(row) < 500 for row in phases[1]) > 35
    with pytest.raises(InputError, match="used up"):
        draw("r", "three.csv", size=100, design="two-phase")


@pytest.mark.slow
def test_labels_drawn_by_one_judges_verdicts_are_weighted_for_another():
    guard_run("r", {"a": [i < 50 for i in range(1000)], "b": [False] * 1000})
    rows = draw("r", size=60, design="by-verdict", judge="a")
    file = save("l.csv", [{**row, "label": number(row) < 50} for row in rows])
    analysis.import_labels("r", file)
    assert analysis.estimate("r", judge="b").corrected.value == pytest.approx(0.05)


def test_a_tuned_judge_is_scored_on_held_out_labels_when_every_row_has_one():
    with_gold = {"labels": [i % 2 == 0 for i in range(200)]}
    trial = guard_run("trial", [True] * 200, split="tuning", **with_gold).results[0]
    tuned = guard_run("r", [i % 2 == 0 for i in range(200)], **with_gold).results[0]
    held_out = 200 - trial.metrics["accuracy"].n
    assert tuned.metrics["accuracy"].n == analysis.card("r").metrics["kappa"].n == held_out
    assert analysis.estimate("r").corrected == tuned.metrics["corrected_rate"]
    assert "flatter" in " ".join(trial.warnings)


@pytest.mark.slow
def test_picked_labels_do_not_skew_the_figures_of_a_sample():
    guard_run("r", [True] * 400)
    mistakes = write_csv("m.csv", ["id", "label"], [[f"r{i}", "no"] for i in range(100)])
    analysis.import_labels("r", mistakes, labeller="day", design="picked")
    assert accuracy("r") == (0.0, 100)
    sample = analysis.sample_labels("r", "s.csv", size=60)
    analysis.import_labels("r", save("l.csv", [{**x, "label": "yes"} for x in read_csv("s.csv")]))
    assert accuracy("r") == (pytest.approx(60 / sample.drawn), sample.drawn)
    assert f"leave out {160 - sample.drawn} that" in evalhawk_cli("estimate", "r").stderr


@pytest.mark.slow
def test_released_labels_of_repeated_rows_correct_nothing_until_rows_are_drawn():
    repeated_run()
    with evalhawk.Workspace() as workspace:
        run = workspace.run("r")
        contents = list(dict.fromkeys(run.sheets[0].contents()))[:40]
        fields = {"labeller": "day", "design": "random", "frame": run.sheets[0].population}
        answers = (
            {**fields, "content": each, "value": each == contents[0], "created": run.started}
            for each in contents
        )
        workspace.store.append([("labels/unsafe", x["content"], json.dumps(x)) for x in answers])
    assert "release 1.0" in refusal("estimate", "r")
    label_sample("r", lambda row: "no", "--size", 40)
    corrected = analysis.estimate("r").corrected
    assert corrected.low < 0.5 < corrected.high


@pytest.mark.slow
@pytest.mark.parametrize("command", [("report",), ("estimate",), ("card",)])
def test_a_sample_is_scored_on_its_held_out_labels_after_a_trial(command):
    guard_run("trial", [True] * 400, split="tuning")
    guard_run("r", [True] * 400)
    label_sample("r", lambda row: "yes", "--size", 100)
    with evalhawk.Workspace() as workspace:
        rows = workspace.run("r").sheets[0].rows()
        held_out = sum(row.held_out for row in rows if row.label is not None)
    found = result(*command, "r")
    assert 30 < found.get("results", [found])[0]["counts"]["labelled"] == held_out < 70
