"""Files of labels: corrections, ids, notes, and importing into another store."""

from pathlib import Path

import pytest

import evalhawk_analysis as analysis
from support.analysed import (
    guard_run,
    refusal,
    result,
    write_csv,
)
from support.cli import evalhawk_cli
from support.sampled import accuracy, draw, gold, number, save


def test_unsure_in_a_file_of_verdicts_is_open_and_its_group_column_is_found():
    lines = [["yes", "yes" if i % 3 else "unsure", i // 10] for i in range(60)]
    lines += [["no", "no" if i < 90 else "", i // 10] for i in range(60, 400)]
    write_csv("v.csv", ["judge", "human", "Group"], lines)
    command = ("estimate", "v.csv", "--judge-column", "judge", "--human-column", "human")
    found = result(*command)
    assert found["counts"]["open"] == 20
    assert found == result(*command, "--group-column", "Group")
    assert found["corrected"] != result(*command, "--group-column", "")["corrected"]


@pytest.mark.slow
def test_a_corrected_file_corrects_the_labels():
    verdicts = [i % 2 == 0 for i in range(100)]
    guard_run("r", verdicts)
    result("labels", "import", "r", gold("labels.csv", 0), "--design", "random")
    assert result("labels", "import", "r", gold("fixed.csv", 20))["changed"] == 20
    assert accuracy("r") == (0.8, 100)
    assert analysis.list_labels("r").designs == {"random": 100}
    result("labels", "withdraw", "r", "--labeller", "fixed")
    assert accuracy("r") == (1.0, 100)
    guard_run("corrected-data", verdicts, [said != (i < 20) for i, said in enumerate(verdicts)])
    assert accuracy("corrected-data") == (0.8, 100)


def test_a_file_corrects_the_datas_labels_in_later_runs_too():
    verdicts = [i % 2 == 0 for i in range(100)]
    guard_run("r", verdicts, verdicts)
    result("labels", "import", "r", gold("fixed.csv", 20))
    guard_run("later", verdicts, verdicts)
    assert accuracy("r") == accuracy("later") == (0.8, 100)


@pytest.mark.slow
def test_an_unnamed_file_that_contradicts_a_labeller_must_say_whose_it_is():
    guard_run("r", [i % 2 == 0 for i in range(100)])
    result("labels", "import", "r", gold("a.csv", 0), "--labeller", "Day")
    assert "--labeller Day" in refusal("labels", "import", "r", gold("b.csv", 20))
    result("labels", "import", "r", "b.csv", "--labeller", "DAY")
    assert accuracy("r") == (0.8, 100)
    assert result("labels", "withdraw", "r", "--labeller", "day")["withdrawn"] == 100


@pytest.mark.parametrize(("in_run", "in_file"), [("{}", "{}.0"), ("{}.0", "{}")])
def test_ids_rewritten_as_floats_match(in_run, in_file):
    rows = [{"id": in_run.format(i), "input": f"text {i}"} for i in range(12)]
    guard_run("r", [True] * 12, rows=rows)
    file = write_csv("l.csv", ["id", "label"], [[in_file.format(i), "yes"] for i in range(12)])
    assert analysis.import_labels("r", file).imported == 12


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_notes_are_listed_and_exported_to_a_file_that_imports_again(name):
    guard_run("r", [True] * 3)
    lines = [["r0", "unsure", "needs context"], ["r1", "yes", ""]]
    file = write_csv("l.csv", ["id", "label", "note"], lines)
    analysis.import_labels("r", file, labeller="day", design="random")
    assert "needs context" in evalhawk_cli("labels", "list", "r").stdout
    result("labels", "list", "r", "--disputed", "--output", name)
    text = Path(name).read_text(encoding="utf-8")
    assert "text 1" not in text
    Path(name).write_text(text.replace("unsure", "no"), encoding="utf-8")
    listed = analysis.import_labels("r", name) and analysis.list_labels("r")
    assert (listed.rows[0].label, listed.rows[0].notes) == (False, {"day": "needs context"})
    assert listed.designs == {"random": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "has_copies"), [("random", True), ("random", False), ("by-verdict", False)]
)
def test_a_labelled_sample_gives_the_same_estimate_in_a_fresh_store(design, has_copies):
    rows = [{"input": f"text {i * (i % 2) if has_copies else i}"} for i in range(400)]
    for store in ("a.db", "b.db"):
        guard_run("r", [i % 5 == 0 for i in range(400)], rows=rows, store=store)
    for name in ("one.csv", "two.csv"):
        drawn = draw("r", name, size=30, seed=7, design=design, store="a.db")
        save(name, [{**row, "label": number(row) % 3 == 0} for row in drawn])
        for store in ("a.db", "b.db"):
            analysis.import_labels("r", name, store=store)
        assert analysis.estimate("r", store="a.db") == analysis.estimate("r", store="b.db")


def test_a_draw_by_other_verdicts_is_no_sample_in_a_fresh_store():
    guard_run("r", [i < 10 for i in range(100)], store="a.db")
    guard_run("r", [i < 20 for i in range(100)], store="b.db")
    drawn = draw("r", size=20, design="by-verdict", store="a.db")
    analysis.import_labels("r", save("l.csv", [{**x, "label": 1} for x in drawn]), store="b.db")
    assert analysis.list_labels("r", store="b.db").designs == {"picked": 20}


def test_labels_are_found_under_the_name_of_the_criterions_opposite():
    guard_run("r", [i % 4 == 0 for i in range(20)])
    path = write_csv("mine.csv", ["id", "is_safe"], [[f"r{i}", i % 4 > 0] for i in range(20)])
    result("labels", "import", "r", path, "--design", "random")
    assert accuracy("r") == (1.0, 20)
