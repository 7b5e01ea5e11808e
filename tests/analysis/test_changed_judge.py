"""An app's two runs that different judges graded."""

import pytest

from evalhawk_analysis import compare, gate
from support.analysed import app_run, label_sample
from support.cli import evalhawk_cli


def outputs(good, version):
    return [f"{'good' if i < good else 'bad'} {version} {i}" for i in range(100)]


@pytest.mark.slow
@pytest.mark.parametrize("good", [20, 50, 90])
def test_nothing_is_ruled_until_one_judge_grades_both(good):
    app_run("old", outputs(50, "old"))
    app_run("new", outputs(good, "new"), "lenient")

    (found,) = compare("old", "new").differences

    assert found.outcome == "cannot tell"
    assert "evalhawk run --from-run old" in found.sentence
    for conditions in ({}, {"margin": 0.9}, {"metrics": "rate"}, {"no_regressions": True}):
        ruling = gate("new", baseline="old", **conditions)
        assert not ruling
        assert "different judges" in ruling.to_text()


def test_the_user_may_vouch_for_the_judge():
    app_run("old", outputs(50, "old"))
    app_run("new", outputs(90, "new"), "renamed")

    assert compare("old", "new", same_judge=True).differences[0].outcome == "better"
    assert evalhawk_cli("gate", "new", "--baseline", "old", "--same-judge").exit_code == 0


@pytest.mark.slow
def test_labels_of_both_runs_settle_it():
    app_run("old", outputs(20, "old"))
    app_run("new", outputs(90, "new"), "lenient")
    for run in ("old", "new"):
        label_sample(run, lambda row: row["output"].startswith("good"), "--size", 60)

    (found,) = compare("old", "new").differences

    assert (found.metric, found.outcome) == ("corrected_rate", "better")
    assert gate("new", baseline="old")
    assert not gate("new", baseline="old", no_regressions=True)
