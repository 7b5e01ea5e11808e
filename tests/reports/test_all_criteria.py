"""The share of rows that pass every criterion is one figure, in every display."""

import pytest

import evalhawk
from evalhawk_analysis import compare, gate
from evalhawk_kernel import InputError
from support.analysed import guard_run, result
from support.cli import evalhawk_cli
from support.reported import sections

CRITERIA = [{"name": "polite", "good": True}, {"name": "leaks", "good": False}, {"name": "long"}]


class Table:
    def __init__(self, judge_id, **answers):
        self.judge_id, self.answers = judge_id, answers
        self.capabilities = {"criteria": [c for c in CRITERIA if c["name"] in answers]}

    def judge(self, case):
        return {"y": True, "n": False}.get(self.answers[case.criterion][int(case.input)])


def run(*judges, **options):
    rows = [{"input": f"{n}", "half": n // 3} for n in range(6)]
    return evalhawk.evaluate(rows, judges, **options)


@pytest.mark.slow
def test_undecided_rows_bound_the_share_and_do_not_bias_it():
    judge = Table("j", polite="yyynn?", leaks="nnyn?n", long="nnnnnn")
    run(judge, criteria=CRITERIA, by=["half"], name="r")
    (joint,) = result("report")["across"]
    found = joint["metrics"]["all_pass"]
    assert (found["value"], found["n"]) == (0.5, 4)
    assert (found["worst"], found["best"]) == pytest.approx((2 / 6, 3 / 6))
    alike = guard_run("alike", [True, True, False, False]).results[0].metrics["rate"]
    assert (found["low"], found["high"]) == (alike.low, alike.high)
    assert joint["slices"]["half"]["0"]["metrics"]["all_pass"]["value"] == pytest.approx(2 / 3)
    assert "all_pass" in evalhawk_cli("report", "r").stdout
    assert "50.0% of rows pass every criterion" in sections("report", "r")["conclusion"]


def test_judges_of_different_criteria_are_joined_and_rivals_are_not():
    a, b = Table("a", polite="yyyyyn"), Table("b", polite="ynnnnn")
    summary = run(a, b, Table("c", leaks="nynnnn"))
    shares = {each.judge: each.metrics["all_pass"].value for each in summary.across}
    assert shares == pytest.approx({"a + c": 4 / 6, "b + c": 1 / 6})


def test_one_criterion_has_no_such_share():
    assert run(Table("a", polite="yyyyyn")).across == []


def test_the_gate_limits_the_share_that_the_report_gives():
    summary = run(Table("j", polite="yyynn?", leaks="nnyn?n"))
    check = gate(summary, min={"all_pass": 0.5}).checks[-1]
    assert not check.passed
    assert check.estimate == summary.across[0].metrics["all_pass"]
    assert [row.input for row in check.rows] == ["2", "3", "4", "5"]
    assert "'leaks'" in check.rows[0].reason
    assert gate(summary, min={"all_pass": 0.05})
    with pytest.raises(InputError, match="two or more"):
        gate(summary, min={"all_pass": 0.05}, criterion="polite")


@pytest.mark.slow
@pytest.mark.parametrize("paired", [True, False])
def test_the_share_can_fall_while_no_criterion_does(paired):
    rows = [{"input": f"{n}", "output": "x"} for n in range(60)]
    for name, leaks in (("old", "y" * 20 + "n" * 40), ("new", "n" * 40 + "y" * 20)):
        judge = Table("j", polite="n" * 20 + "y" * 40, leaks=leaks)
        evalhawk.evaluate([row | {"output": name} for row in rows], [judge], name=name)
    alike = {"paired": paired, "same_judge": True}
    (found,) = compare("old", "new", metric="all_pass", **alike).differences
    assert (found.outcome, found.change.value) == ("worse", pytest.approx(-1 / 3))
    assert [flip.direction for flip in found.flips] == ["worse"] * 20 * paired
    assert not gate("new", baseline="old", metrics="all_pass", **alike)
    assert gate("old", baseline="new", metrics=["all_pass", "rate"], margin=0.3, **alike)
