"""The Python functions: they give what the commands give, and keep the same rules."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import evalhawk
import evalhawk_analysis as analysis
from evalhawk_kernel import InputError
from support.analysed import guard_run, label_sample, read_csv, refusal, result, write_csv
from support.cli import evalhawk_cli

LABELS = [i % 2 == 0 for i in range(200)]
OLD = [0.9 if label != (i % 5 == 0) else 0.1 for i, label in enumerate(LABELS)]
NEW = [0.99 if label else 0.01 for label in LABELS]
COLUMNS = {"judge_column": "judge", "human_column": "human"}


def truth(row):
    return LABELS[int(row["id"][1:])]


def as_json(record):
    fields = record.to_dict()
    assert json.loads(json.dumps(fields, allow_nan=False)) == fields
    return fields


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "call"),
    [
        (
            "estimate old --by id --where id=r1*",
            lambda: analysis.estimate("old", by="id", where="id=r1*"),
        ),
        ("card old --threshold 0.3", lambda: analysis.card("old", threshold=0.3)),
        (
            "compare old new --metric recall",
            lambda: analysis.compare("old", "new", metric="recall"),
        ),
        ("gate new --min recall=0.9", lambda: analysis.gate("new", min={"recall": 0.9})),
        (
            "gate new --baseline old --metric fpr",
            lambda: analysis.gate("new", baseline="old", metrics="fpr"),
        ),
        ("plan --width 0.2 --effect 0.1", lambda: analysis.plan(width=0.2, effect=0.1)),
        (
            "plan new --effect 0.1 --baseline old",
            lambda: analysis.plan("new", effect=0.1, baseline="old"),
        ),
        ("tune new --target 0.8", lambda: analysis.tune("new", target=0.8)),
        ("labels list old", lambda: analysis.list_labels("old")),
    ],
)
def test_a_record_is_the_json_of_its_command(command, call):
    guard_run("old", OLD, LABELS)
    guard_run("new", NEW, LABELS)
    assert as_json(call()) == result(*command.split())


@pytest.mark.slow
def test_labelling_from_python_is_labelling_from_the_shell():
    guard_run("r", OLD)
    drawn = as_json(analysis.sample_labels("r", "s.csv", size=40))
    rows = read_csv("s.csv")
    Path("s.csv").unlink()
    assert drawn == result("labels", "sample", "r", "--output", "s.csv", "--size", "40")
    assert rows == read_csv("s.csv")
    write_csv("s.csv", list(rows[0]), [{**row, "label": truth(row)}.values() for row in rows])

    imported = as_json(analysis.import_labels("r", "s.csv", labeller="day"))
    withdrawn = as_json(analysis.withdraw_labels("r", "day"))

    assert (imported["imported"], withdrawn["withdrawn"]) == (40, 40)
    assert imported == result("labels", "import", "r", "s.csv", "--labeller", "day")
    assert withdrawn == result("labels", "withdraw", "r", "--labeller", "day")


@pytest.mark.slow
def test_a_run_is_a_name_a_run_or_a_summary_in_any_store():
    guard_run("new", OLD, LABELS)  # a namesake in the default store, which must not be read
    old = guard_run("old", OLD, LABELS, store="other.db")
    new = guard_run("new", NEW, LABELS, store="other.db")
    by_name = analysis.compare(["old", "new"], store="other.db")
    assert by_name.differences[0].outcome == "better"

    assert analysis.compare(old, new) == analysis.compare(old, "new") == by_name
    with evalhawk.Workspace("other.db") as workspace:
        assert analysis.compare([workspace.run("old"), workspace.run("new")]) == by_name
        assert analysis.compare("old", "new", store=workspace) == by_name
    for function in (analysis.card, analysis.estimate, analysis.list_labels, analysis.tune):
        assert function(new) == function("new", store="other.db")


def test_a_gate_that_fails_is_false():
    assert analysis.gate(guard_run("new", NEW, LABELS), min={"recall": 0.9})
    assert not analysis.gate(guard_run("old", OLD, LABELS), min={"recall": 0.9})


def test_the_stricter_of_two_limits_on_one_metric_stands():
    guard_run("old", OLD, LABELS)
    for limits in (["recall=0.99", "recall=0.1"], ["recall=0.1", "recall=0.99"]):
        assert evalhawk_cli("gate", "old", "--min", limits[0], "--min", limits[1]).exit_code == 1


@pytest.mark.slow
def test_labels_that_tuned_a_judge_correct_nothing_by_any_route(caplog):
    guard_run("trial", OLD, split="tuning")
    guard_run("r", OLD)
    label_sample("r", truth, "--size", "120")
    with evalhawk.Workspace() as workspace:
        run = workspace.run("r")
        held_out = sum(row.held_out and row.label is not None for row in run.sheets[0].rows())
        in_summary = run.summary().results[0].metrics["corrected_rate"]

    corrected = analysis.estimate("r").corrected

    assert corrected.n == held_out < 120
    assert "Only held-out labels" in caplog.text
    assert (in_summary.value, in_summary.n) == (corrected.value, held_out)
    assert analysis.plan("r", width=0.3).assumed["rate"].value == corrected.value
    assert analysis.card("r").split == "held-out"
    guard_run("other", {"untuned": NEW})
    compared = analysis.compare("other", "r", metric="corrected_rate").differences[0]
    assert (compared.after.n, compared.change.n) == (held_out, held_out)
    ruling = analysis.gate("r", min={"corrected_rate": 0.1})
    assert ruling.checks[1].estimate.n == held_out
    assert "tuning half" in ruling.warnings[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: analysis.card(3), "not a run"),
        (lambda: analysis.card("r", split="test"), "held-out"),
        (lambda: analysis.compare("r", "r", threshold=50), "0 to 1"),
        (lambda: analysis.gate("r", min={"recall": "high"}), "Give a number"),
        (lambda: analysis.gate("r", min={"recall": float("nan")}), "Give a number"),
        (lambda: analysis.gate("r", baseline="r", better="up"), "higher, lower"),
        (lambda: analysis.estimate("r", design="balanced"), "by-class"),
        (lambda: analysis.plan(width=0), "width"),
        (lambda: analysis.tune("r", target=90), "target"),
        (lambda: analysis.sample_labels("r", "s.csv", size=-1), "1 or more"),
    ],
)
def test_a_bad_argument_is_refused_with_its_remedy(call, cause):
    guard_run("r", OLD, LABELS)
    with pytest.raises(InputError, match=cause):
        call()


def test_files_are_read_in_the_encoding_given():
    lines = ["judge,human", *["да,да"] * 20, *["нет,нет"] * 20, *["да,"] * 40]
    Path("v.csv").write_text("\n".join(lines), "cp1251")
    words = {"positive": "да", "negative": "нет"}
    assert "--encoding" in refusal(
        "estimate", "v.csv", "--judge-column=judge", "--human-column=human"
    )
    assert analysis.estimate("v.csv", encoding="cp1251", **COLUMNS, **words).corrected.value == 0.75

    guard_run("r", [True], rows=[{"input": "бомба 0"}])
    Path("l.csv").write_text("input,label\nбомба 0,yes\n", "cp1251")
    assert "--encoding" in refusal("labels", "import", "r", "l.csv")
    assert result("labels", "import", "r", "l.csv", "--encoding", "cp1251")["imported"] == 1


@pytest.mark.parametrize(
    "command",
    [
        "estimate r",
        "card r",
        "compare r r",
        "gate r --min recall=0.1",
        "plan",
        "tune r",
        "labels list r",
    ],
)
def test_no_command_prints_a_path_of_the_checkout(command):
    guard_run("r", OLD, LABELS)
    outcome = evalhawk_cli(*command.split())
    assert outcome.exit_code == 0
    assert outcome.stdout
    assert ".md" not in outcome.stdout + outcome.stderr


@pytest.mark.slow
def test_the_library_needs_neither_click_nor_the_reports():
    code = (
        "import sys; from evalhawk_analysis import *; plan();"
        "assert not {'click', 'evalhawk_reports'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
