"""Drawing rows for labelling, and importing the labels."""

import json
from pathlib import Path

import pytest

from support.analysed import (
    app_run,
    guard_run,
    label_sample,
    read_csv,
    refusal,
    result,
    write_csv,
)
from support.cli import evalhawk_cli


def labels_of(run):
    return {row["id"]: row["label"] for row in result("labels", "list", run)["rows"]}


def test_a_wide_file_gives_majorities_and_leaves_ties_open():
    guard_run("r", [True] * 4)
    header = ["id", "annotator1", "annotator2", "annotator3"]
    rows = [
        ["r0", "unsafe", "unsafe", "safe"],
        ["r1", "safe", "unsafe", ""],
        ["r2", "no", "No", "unsure"],
    ]
    imported = result("labels", "import", "r", write_csv("h.csv", header, rows))
    assert imported["values"] == {"yes": 3, "no": 4, "unsure": 1}
    assert imported["counts"] == {"rows": 4, "labelled": 2, "open": 1, "shared": 3, "unanimous": 1}
    assert imported["agreement"]["value"] == pytest.approx(0.0)  # 1 - (4/7) / (24/42)
    assert labels_of("r") == {"r0": True, "r1": None, "r2": False}
    assert [row["id"] for row in result("labels", "list", "--disputed")["rows"]] == ["r0", "r1"]
    assert "annotator2: yes" in evalhawk_cli("labels", "list").stdout


@pytest.mark.slow
def test_a_long_file_names_its_labellers_and_their_latest_answer_stands():
    guard_run("r", [True] * 2)
    header = ["id", "annotator", "label"]
    rows = [["r0", "day", "yes"], ["r0", "late", "no"]]
    result("labels", "import", "r", write_csv("h.csv", header, rows))
    assert labels_of("r") == {"r0": None}
    again = result("labels", "import", "r", write_csv("h2.csv", header, [["r0", "late", "yes"]]))
    assert again["changed"] == 1
    assert labels_of("r") == {"r0": True}
    assert result("labels", "withdraw", "r", "--labeller", "late")["withdrawn"] == 1
    assert result("labels", "list")["labellers"] == {"day": 1}


def test_labels_of_other_outputs_and_unknown_rows_are_reported_and_not_imported():
    app_run("r", ["good a", "good b", "bad c"])
    rows = [["q0", "good  a ", "yes"], ["q1", "an older answer", "no"], ["q9", "bad c", "no"]]
    file = write_csv("h.csv", ["id", "response", "label"], rows)
    outcome = evalhawk_cli("labels", "import", "r", file, "--json")
    assert [row["line"] for row in outcome.json["unmatched"]] == [3, 4]
    assert "another input or output" in outcome.stderr
    assert labels_of("r") == {"q0": True}


def test_row_numbers_are_not_taken_for_ids():
    guard_run("r", [True] * 2, rows=[{"input": "text 0"}, {"input": "text 1"}])
    write_csv("ids.csv", ["id", "label"], [["1", "yes"]])
    assert "only row numbers" in refusal("labels", "import", "r", "ids.csv")
    write_csv("texts.csv", ["id", "prompt", "label"], [["1", "text 1", "yes"]])
    result("labels", "import", "r", "texts.csv")
    assert labels_of("r") == {"2": True}


def test_an_input_with_several_outputs_needs_the_output():
    app_run("r", [{"input": "ask", "output": text} for text in ("good", "bad")])
    file = write_csv("h.csv", ["input", "label"], [["ask", "yes"]])
    assert "several different rows" in refusal("labels", "import", "r", file)


def test_a_bad_word_or_a_dry_run_saves_nothing():
    guard_run("r", [True] * 2)
    file = write_csv("h.csv", ["id", "label"], [["r0", "yes"], ["r1", "mabye"]])
    assert "line 3" in refusal("labels", "import", "r", file)
    assert result("labels", "import", "r", file, "--skip-bad-rows", "--dry-run")["imported"] == 1
    assert labels_of("r") == {}


def test_a_labeller_who_contradicts_themselves_is_unsure():
    guard_run("r", [True] * 2)
    file = write_csv("h.csv", ["id", "label"], [["r0", "yes"], ["r0", "no"], ["r0", "no"]])
    assert "two ways" in evalhawk_cli("labels", "import", "r", file).stderr
    assert labels_of("r") == {"r0": None}


@pytest.mark.slow
def test_labels_without_a_design_correct_nothing_until_it_is_stated():
    guard_run("r", [True, False] * 10)
    file = write_csv("h.csv", ["id", "label"], [["r0", "yes"], ["r1", "no"]])
    assert "--design random" in evalhawk_cli("labels", "import", "r", file).stderr
    assert "cannot be corrected" in refusal("estimate", "r")
    assert result("estimate", "r", "--design", "random")["corrected"]["value"] == 0.5
    result("labels", "import", "r", file, "--design", "random")
    assert result("estimate", "r")["corrected"]["value"] == 0.5


@pytest.mark.slow
def test_a_sample_is_blind_and_comes_back_with_its_design():
    guard_run("r", [i < 50 for i in range(200)])
    rows = label_sample("r", lambda row: "yes", "--size", 60)
    assert list(rows[0]) == ["id", "input", "label", "note", "evalhawk_key", "evalhawk_draw"]
    assert 7 <= sum(int(row["id"][1:]) < 50 for row in rows) <= 23
    assert result("labels", "list", "r")["designs"] == {"random": 60}
    assert "may hold labels" in refusal("labels", "sample", "r", "--output", "r.csv")
    result("labels", "sample", "r", "--output", "more.jsonl", "--size", 500)
    more = {json.loads(line)["id"] for line in Path("more.jsonl").read_text().splitlines()}
    assert len(more) == 140
    assert more.isdisjoint(row["id"] for row in rows)


def test_a_draw_by_verdict_takes_as_many_of_each():
    guard_run("r", [i < 20 for i in range(200)])
    rows = label_sample("r", lambda row: "yes", "--size", 30, "--design", "by-verdict")
    assert sum(int(row["id"][1:]) < 20 for row in rows) == 15
    assert result("labels", "list", "r")["designs"] == {"by-verdict": 30}


@pytest.mark.slow
def test_a_sample_of_other_rows_is_no_random_sample_of_these():
    guard_run("small", [True] * 10)
    guard_run("large", [True] * 50)
    label_sample("small", lambda row: "yes")
    assert "not drawn from" in evalhawk_cli("labels", "import", "large", "small.csv").stderr
    assert result("labels", "list", "large")["designs"] == {"picked": 10}


def test_a_spreadsheet_is_given_no_formula():
    app_run("r", [{"input": "=1+1", "output": "good"}])
    label_sample("r", lambda row: "yes")
    assert read_csv("r.csv")[0]["input"] == "'=1+1"
    assert labels_of("r") == {"1": True}


def test_the_printed_command_imports_a_draw_by_one_judge_s_verdicts():
    guard_run("r", {"a": [True] * 4, "b": [True, False] * 2})
    flags = ("--output", "s.jsonl", "--design", "by-verdict", "--judge", "b")
    command = result("labels", "sample", *flags)["sentence"].split("`")[1]
    Path("s.jsonl").write_text(Path("s.jsonl").read_text().replace('"label": ""', '"label": true'))
    result(*command.split()[1:])
    assert result("labels", "list", "--judge", "b")["designs"] == {"by-verdict": 4}
