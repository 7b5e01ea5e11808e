"""Whose answers a withdrawal takes away, and from which runs."""

import pytest

import evalhawk
import evalhawk_analysis as analysis
from support.analysed import (
    guard_run,
    write_csv,
)
from support.sampled import gold


def labelled_by(run):
    return analysis.list_labels(run).labellers


def test_names_that_differ_by_case_or_spacing_are_one_labeller():
    guard_run("r", [True] * 3)
    lines = [["r0", "yes", "Night Shift"], ["r1", "yes", " night  shift"]]
    analysis.import_labels("r", write_csv("a.csv", ["id", "label", "labeller"], lines))
    second = write_csv("b.csv", ["id", "label"], [["r0", "no"]])
    assert analysis.import_labels("r", second, labeller="NIGHTSHIFT ").changed == 1
    assert [row.label for row in analysis.list_labels("r").rows] == [False, True]
    assert list(labelled_by("r").values()) == [2]
    assert analysis.withdraw_labels("r", "night\tshift").withdrawn == 2


@pytest.mark.slow
@pytest.mark.parametrize("size", [100, 120], ids=["the same rows", "more rows"])
@pytest.mark.parametrize("imported_in_both", [True, False])
def test_withdrawing_in_one_run_leaves_another_its_own_labels(size, imported_in_both):
    guard_run("a", [True] * 100)
    guard_run("b", [False] * size)
    for run in "ab" if imported_in_both else "a":
        analysis.import_labels(run, gold("l.csv", 0), labeller="day", design="random")
    withdrawal = analysis.withdraw_labels("b", "day")
    assert withdrawal.kept_by == ([] if imported_in_both else ["a"])
    assert (labelled_by("a"), labelled_by("b")) == ({"day": 100}, {})
    assert analysis.list_labels("a").designs == {"random": 100}
    analysis.withdraw_labels("a", "day")
    guard_run("later", [True] * 110)
    assert labelled_by("a") == labelled_by("later") == {}


def test_an_undo_brings_back_the_borrowed_label_and_leaves_it_in_its_own_run():
    guard_run("a", [True] * 100)
    guard_run("b", [True] * 120)
    analysis.import_labels("a", gold("l.csv", 0), labeller="day", design="random")
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run("b").sheets
        given = {"content": next(sheet.contents()), "labeller": "day", "design": "random"}
        sheet.add_labels([evalhawk.Label(value=False, **given)])
        sheet.add_labels([evalhawk.Label(value=None, withdrawn=True, **given)])
    first = [analysis.list_labels(run).rows[0] for run in "ab"]
    assert [(row.label, row.design) for row in first] == [(True, "random"), (True, "picked")]
