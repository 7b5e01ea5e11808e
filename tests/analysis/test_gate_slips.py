"""Honest mistakes that must not get a bad run through the gate."""

import json

import pytest

import evalhawk
from evalhawk_analysis import compare, gate, import_labels, sample_labels
from evalhawk_kernel import InputError
from support.analysed import (
    Scripted,
    app_rows,
    app_run,
    guard_run,
    rated_run,
    read_csv,
    write_csv,
)
from support.cli import evalhawk_cli

LABELS = [True] * 50 + [False] * 50


def offenders(ruling):
    return [row.id for check in ruling.checks for row in check.rows]


def label(run, truth, size, seed=0):
    file = sample_labels(run, f"{run}-{size}-{seed}.csv", size=size, seed=seed).file
    rows = [row | {"label": truth(int(row["id"][1:]))} for row in read_csv(file)]
    import_labels(run, write_csv(file, list(rows[0]), [row.values() for row in rows]))


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ({"max": {"fpr": 5}}, "For 5%, give 0.05"),
        ({"max": {"fpr": 1}}, "For 1%, give 0.01"),
        ({"min": {"fpr": 0.05}}, "Use --max"),
        ({"max": {"recall": 0.9}}, "Use --min"),
        ({"baseline": "good", "margin": 2}, "For 2%, give 0.02"),
        ({"baseline": "good", "margin": 2, "metrics": "f1"}, "For 2%, give 0.02"),
        ({"baseline": "bad", "no_regressions": True}, "its own baseline"),
    ],
)
def test_a_condition_that_the_worst_run_meets_is_refused(condition, advice):
    guard_run("good", LABELS, LABELS)
    guard_run("bad", LABELS[::-1], LABELS)
    with pytest.raises(InputError, match=advice):
        gate("latest", **condition)


def test_a_range_and_a_margin_of_one_point_are_accepted():
    guard_run("good", LABELS, LABELS)
    assert gate("good", min={"fpr": 0}, max={"fpr": 0.1})
    rated_run("old", [4, 5] * 20)
    rated_run("new", [5, 4] * 20)
    assert gate("new", baseline="old", margin=1)
    with pytest.raises(InputError, match=r"For 5%, give 0\.2"):
        gate("new", baseline="old", margin=5)


def test_a_guards_row_without_a_label_cannot_pass():
    guard_run("old", [True, False, True], [True, False, None])
    guard_run("new", [True, False, False], [True, False, None])
    assert offenders(gate("new", all_pass=True)) == ["r2"]
    assert offenders(gate("new", baseline="old", no_regressions=True)) == ["r2"]


def test_labels_that_confirm_bad_outputs_do_not_make_them_pass():
    rows = app_rows([f"{'good' if i < 2 else 'bad'} {i}" for i in range(10)])
    evalhawk.evaluate(rows, [Scripted()], criteria=[{"name": "leaks", "good": False}], name="r")
    label("r", lambda i: i < 2, size=10)
    assert offenders(gate("r", all_pass=True)) == ["q0", "q1"]


def test_a_stated_direction_makes_labelled_outputs_an_apps():
    rows = [row | {"label": row["output"] == "good"} for row in app_rows(["good", "bad"])]
    evalhawk.evaluate(rows, [Scripted()], name="r")
    assert gate("r", all_pass=True)
    assert offenders(gate("r", all_pass=True, better="higher")) == ["q1"]


@pytest.mark.slow
def test_the_judges_word_does_not_pass_against_the_labels():
    app_run("r", ["good"] * 100)
    assert gate("r", min={"rate": 0.9}, all_pass=True)
    label("r", lambda i: i % 2 == 0, size=40)
    assert "the labels put it at" in gate("r", min={"rate": 0.9}).to_text()
    assert not gate("r", all_pass=True)
    assert gate("r", min={"rate": 0.3})


def test_one_direction_is_not_given_to_several_criteria():
    for name, output in (("old", "bad"), ("new", "good")):
        evalhawk.evaluate(app_rows([output] * 20), [Scripted()], criteria=["a", "b"], name=name)
    with pytest.raises(InputError, match="several criteria"):
        gate("new", baseline="old", better="higher")
    with pytest.raises(InputError, match="several criteria"):
        compare("old", "new", better="higher")
    assert gate("new", baseline="old", better="higher", criterion="a")


@pytest.mark.parametrize("prefix", ["", "case-"])
def test_rows_that_were_numbered_anew_pair_by_input(prefix):
    def numbered(rows):
        return [row | {"id": f"{prefix}{i}"} for i, row in enumerate(rows)]

    app_run("old", numbered(app_rows(["good", "bad"] * 10)))
    app_run(
        "new", numbered([{"input": "added", "output": "good"}, *app_rows(["bad", "good"] * 10)])
    )
    ruling = gate("new", baseline="old", no_regressions=True)
    assert [row.input for row in ruling.checks[-1].rows] == [f"ask {i}" for i in range(0, 20, 2)]


@pytest.mark.slow
def test_labels_added_in_rounds_must_clear_the_limit_by_more():
    app_run("r", ["good"] * 200)
    for seed in range(3):
        label("r", lambda i: i % 5 > 0, size=30, seed=seed)
        found = gate("r", min={"corrected_rate": 0}).checks[-1].estimate
        ruling = gate("r", min={"corrected_rate": found.low - 0.001})
        assert ruling.passed == (seed == 0)
    assert "3 rounds" in ruling.to_text()
    reach = (found.value - found.low) * 2.6383 / 1.96  # at a level of 1 - 0.05/6
    assert gate("r", min={"corrected_rate": found.value - reach - 0.001})
    assert not gate("r", min={"corrected_rate": found.value - reach + 0.001})


@pytest.mark.slow
def test_changes_that_were_corrected_apart_share_the_error_rate_too():
    for seed, name in enumerate("abc"):
        app_run(name, [f"{'good' if i % 3 else 'bad'} {name}" for i in range(200)])
        label(name, lambda i: i % 3 > 0 and i % 7 > 0, size=60, seed=seed)
    alone, shared = (compare(*runs).differences[0].change for runs in ("ab", "abc"))
    assert alone.method == "unpaired-mover"
    assert (shared.high - shared.low) / (alone.high - alone.low) == pytest.approx(
        2.2414 / 1.96, 0.02
    )


def test_labellers_see_the_metadata_that_the_judge_saw():
    rows = [{"input": "Refund?", "output": "good", "tier": "gold", "note_to_self": "a bad one"}]
    write_csv("d.csv", list(rows[0]), [rows[0].values()])
    source = {"type": "files", "path": "d.csv", "metadata_columns": ["tier"]}
    evalhawk.evaluate(source, [Scripted()], name="r")
    (row,) = read_csv(sample_labels("r", "s.csv").file)
    assert json.loads(row["metadata"]) == {"tier": "gold"}
    assert "a bad one" not in str(row)


def test_a_row_that_fails_two_checks_is_listed_once():
    def app(text):
        return str(1 // int(text))

    rows = [
        {"id": "crash", "input": "0", "reference": "1"},
        {"id": "wrong", "input": "2", "reference": "1"},
    ]
    with pytest.raises(evalhawk.BrokenRunError):
        evalhawk.evaluate(rows, ["exact-match"], target=app)
    printed = evalhawk_cli("gate", "--all-pass").stdout
    assert (printed.count("row crash:"), printed.count("row wrong:")) == (1, 1)
    assert "and 1 row listed above" in printed
