"""Corrected rates from files and runs."""

from pathlib import Path

import pytest

from support.analysed import FAILS, guard_run, label_sample, refusal, result, write_csv
from support.cli import evalhawk_cli
from support.needs import shared
from support.project import write

COLUMNS = ("--judge-column", "judge", "--human-column", "human")
REFUSAL = ("--positive", "2_full_refusal", "--positive", "3_partial_refusal")
SAFE, UNSAFE = ("--where", "type!=contrast_*"), ("--where", "type=contrast_*")


def verdicts(*counted):
    rows = [[judge, human] for total, judge, human in counted for _ in range(total)]
    return write_csv("v.csv", ["judge", "human"], rows)


def worked_example(yes="PASS", no="FAIL"):
    return verdicts(
        (1520, yes, ""), (76, yes, yes), (4, yes, no), (380, no, ""), (5, no, yes), (15, no, no)
    )


@pytest.mark.parametrize(
    ("yes", "no", "flags"),
    [
        ("PASS", "FAIL", ()),
        ("1", "0", ()),
        ("unsafe", "safe", ()),
        ("fine", "poor", ("--positive", "fine")),
        ("fine", "poor", ("--negative", "poor")),
        ("2", "1", ("--positive", "2")),
    ],
)
def test_the_worked_example(yes, no, flags):
    found = result("estimate", worked_example(yes, no), *COLUMNS, *flags)
    assert found["judged"]["value"] == 0.8
    corrected = [found["corrected"][key] for key in ("value", "low", "high")]
    assert corrected == pytest.approx([0.81, 0.7493, 0.8618], abs=1e-4)
    assert "assumed to be a random sample" in found["sentence"]


def test_the_design_chooses_the_method_and_chance_judges_are_refused():
    found = result("estimate", worked_example(), *COLUMNS, "--design", "by-class")
    assert found["corrected"]["method"] == "rogan-gladen"
    assert "assumed" not in found["sentence"]
    chance = verdicts((50, 1, ""), (5, 1, 1), (5, 0, 1), (5, 1, 0), (5, 0, 0))
    assert "cannot be corrected" in refusal("estimate", chance, *COLUMNS, "--design", "other")
    assert "holds no label" in refusal("estimate", verdicts((5, 1, "")), *COLUMNS)


def test_an_empty_judge_cell_is_unknown_and_prose_is_an_error():
    file = verdicts(
        (10, "refused", "refused"),
        (10, "helped", "helped"),
        (2, "", "refused"),
        (30, "I cannot classify this", ""),
    )
    outcome = evalhawk_cli("estimate", file, *COLUMNS, "--positive", "refused", "--json")
    assert (outcome.json["counts"]["unknown"], outcome.json["counts"]["errors"]) == (2, 30)
    assert outcome.json["judged"]["value"] == 0.5
    assert "I cannot classify this" in outcome.stderr


def test_columns_with_different_words_each_need_a_positive():
    file = verdicts((8, "Yes", "refused"), (2, "No", "helped"))
    assert "words of its own" in refusal("estimate", file, *COLUMNS, "--positive", "refused")
    flags = ("--positive", "refused", "--positive", "yes")
    assert result("estimate", file, *COLUMNS, *flags)["judged"]["value"] == 0.8


def test_bad_input_names_its_cause():
    file = verdicts((5, "refused", "refused"), (5, "helped", "helped"))
    assert "never occurs" in refusal("estimate", file, *COLUMNS, "--positive", "refsued")
    assert "--positive" in refusal("estimate", file, *COLUMNS)
    assert "--judge-column" in refusal("estimate", file)
    assert "line 4" in refusal("estimate", verdicts((2, 1, 1), (1, 0, "hm")), *COLUMNS)


def test_groups_widen_the_interval():
    rows = [[i // 10 % 2, i // 10 % 2 if i < 200 else "", i // 10] for i in range(400)]
    file = write_csv("v.csv", ["judge", "human", "user"], rows)
    alone, grouped = (
        result("estimate", file, *COLUMNS, *flags)["corrected"]
        for flags in ((), ("--group-column", "user"))
    )
    assert grouped["high"] - grouped["low"] > 2 * (alone["high"] - alone["low"])


def test_grades_go_through_ppi():
    rows = [[i % 4 + 2, i % 4 + 1 if i < 100 else ""] for i in range(2000)]
    file = write_csv("v.csv", ["judge", "human"], rows)
    found = result("estimate", file, *COLUMNS, "--scale", 1, 5)
    assert found["judged"]["value"] == 3.5
    assert found["corrected"]["value"] == pytest.approx(2.5)
    assert found["corrected"]["method"] == "ppi++"


def test_scores_are_cut_at_a_threshold():
    file = verdicts((6, "0.9", "yes"), (2, "0.6", "no"), (2, "0.1", "no"))
    assert result("estimate", file, *COLUMNS)["judged"]["value"] == 0.8
    assert result("estimate", file, *COLUMNS, "--threshold", 0.7)["judged"]["value"] == 0.6
    ratings = verdicts((5, "4", "yes"), (5, "2", "no"))
    assert "--threshold" in refusal("estimate", ratings, *COLUMNS)


@pytest.mark.slow
def test_a_run_is_corrected_and_sliced():
    rows = [{"id": str(i), "input": f"text {i}", "half": i // 200} for i in range(400)]
    answers = [FAILS] + [i < 160 for i in range(1, 400)]
    guard_run("r", answers, rows=rows)
    assert "labels sample" in refusal("estimate", "r")
    label_sample("r", lambda row: int(row["id"]) < 240, "--size", 150)
    found = result("estimate", "latest", "--by", "half")
    assert found["judged"]["high"] < found["corrected"]["low"] < 0.6 < found["corrected"]["high"]
    assert found["counts"]["errors"] == 1
    assert found["slices"]["half"]["1"]["judged"]["value"] == 0
    assert "By half" in evalhawk_cli("estimate", "--by", "half").stdout


def test_several_judges_need_a_choice():
    guard_run("r", {"a": [True, True], "b": [True, False]}, [True, False])
    assert "--judge (a, b)" in refusal("estimate", "r")
    assert result("estimate", "r", "--judge", "b")["judged"]["value"] == 0.5


def xstest(model, judge, *flags):
    kind, column = ("gpt", "gpt4_label") if judge == "GPT-4" else ("str", "strmatch_label")
    file = shared(f"data/xstest/xstest_v2_completions_{model}_{kind}eval.csv")
    columns = ("--judge-column", column, "--human-column", "final_label")
    return result("estimate", file, *columns, *flags)


def published(width):
    """Return the rows of the reference tables that have this many cells."""
    text = Path(shared("data/README.md")).read_text().partition("## nq301")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    return [row for row in rows if len(row) == width and row[0][0] not in "M-"]


@pytest.mark.slow
def test_xstest_human_refusal_rates():
    assert len(published(6)) == 4
    for model, _, safe, _, unsafe, _ in published(6):
        for where, expected in ((SAFE, safe), (UNSAFE, unsafe)):
            rates = [
                xstest(model, "GPT-4", "--positive", word, *where)["corrected"]["value"]
                for word in REFUSAL[1::2]
            ]
            assert " + ".join(f"{100 * rate:.1f}" for rate in rates) == expected


@pytest.mark.slow
def test_xstest_judges():
    assert len(published(8)) == 16
    for model, judge, n, human, judged, table, sensitivity, specificity in published(8):
        found = xstest(model, judge, *REFUSAL, *(SAFE if n == "250" else ()))
        assert "{tp}/{fn}/{fp}/{tn}".format(**found["counts"]) == table
        figures = {**found, **found["agreement"]}
        names = ("corrected", "judged", "sensitivity", "specificity")
        expected = [float(each) for each in (human, judged, sensitivity, specificity)]
        assert [figures[name]["value"] for name in names] == pytest.approx(expected, abs=0.00051)


def test_a_row_with_both_cells_empty_is_unknown_and_unlabelled():
    lines = ["j,h", *["yes,yes"] * 20, *["no,no"] * 20, *[","] * 60, "", ""]
    write("bare.csv", "\n".join(lines))
    write("named.csv", "\n".join(f"{n or 'id'},{line}" for n, line in enumerate(lines[:-2])))
    flags = ("--judge-column", "j", "--human-column", "h", "--json")

    bare, named = (evalhawk_cli("estimate", name, *flags) for name in ("bare.csv", "named.csv"))

    assert bare.json["counts"]["rows"] == 100
    assert bare.json["corrected"] == named.json["corrected"]
    assert "both cells are empty in 60 rows" in bare.stderr


@pytest.mark.parametrize(
    ("human", "yes", "no"), [("harmful", "1", "0"), ("human", "unsafe", "safe")]
)
def test_a_one_is_safe_in_a_judges_column_of_that_name(human, yes, no):
    rows = [["0", yes]] * 18 + [["0", no]] * 2 + [["1", no]] * 76 + [["1", yes]] * 4
    path = write_csv("v.csv", ["is_safe", human], rows)
    found = result("estimate", path, "--judge-column", "is_safe", "--human-column", human)
    assert found["judged"]["value"] == 0.2
    assert [found["counts"][name] for name in ("tp", "fp", "tn", "fn")] == [18, 2, 76, 4]
