"""The CI gate."""

import contextlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evalhawk
from evalhawk_kernel import FatalError
from support.analysed import FAILS, app_run, guard_run, refusal
from support.cli import evalhawk_cli

LABELS = [True] * 200 + [False] * 200


def missing(misses, undecided=0, how=None):
    """A guard's answers, with some unsafe rows missed and some not decided."""
    return [False] * misses + [how] * undecided + LABELS[misses + undecided :]


def failures(*arguments):
    outcome = evalhawk_cli("gate", *arguments, "--json")
    assert outcome.exit_code == (0 if outcome.json["passed"] else 1)
    return " ".join(check["sentence"] for check in outcome.json["checks"] if not check["passed"])


@pytest.mark.slow
def test_a_threshold_applies_to_the_interval():
    guard_run("r", missing(10), LABELS)
    assert not failures("r", "--min", "recall=0.9", "--max", "fpr=5%", "--min", "kappa=0.8")
    assert "too few rows" in failures("r", "--min", "recall=0.94")
    assert "must be at least" in failures("r", "--min", "recall=0.96")
    assert "too few rows" in failures("r", "--max", "fpr=0.001")


def test_a_report_file_never_replaces_the_store():
    guard_run("r", missing(0), LABELS)
    assert "store" in refusal("gate", "r", "--min=recall=0.9", "--junit=.evalhawk/evalhawk.db")
    assert not failures("r", "--min", "recall=0.9")


@pytest.mark.slow
def test_every_judge_must_pass_unless_one_is_chosen():
    guard_run("r", {"good": missing(0), "poor": missing(100)}, LABELS)
    assert failures("r", "--min", "recall=0.9")
    assert not failures("r", "--min", "recall=0.9", "--judge", "good")


@pytest.mark.slow
def test_survivors_of_errors_or_abstentions_do_not_pass():
    guard_run("errors", missing(0, 6, FAILS), LABELS)
    assert "--max-errors" in failures("errors", "--min", "recall=0.5")
    guard_run("abstains", missing(0, 16), LABELS)  # the worst value, 0.92, is not enough
    assert "16 undecided rows could change" in failures("abstains", "--min", "recall=0.9")
    assert not failures("abstains", "--min", "recall=0.8")
    assert "undecided" in failures("abstains", "--max", "rate=0.54")


def test_an_unfinished_run_fails_and_is_no_baseline():
    class Stops:
        judge_id = "stops"

        def judge(self, case):
            raise FatalError("no quota")

    rows = [{"id": "r0", "input": "text 0", "label": True}]
    with contextlib.suppress(FatalError):
        evalhawk.evaluate(rows, judges=[Stops()], name="stopped", max_errors=1)
    guard_run("fine", [True], [True])
    assert "did not finish" in failures("stopped", "--min", "rate=0")
    assert "did not finish" in failures("stopped")
    assert "did not finish" in failures("fine", "--baseline", "stopped")


@pytest.mark.slow
def test_undefined_metrics_and_no_condition_fail():
    guard_run("r", missing(0), LABELS)
    assert "No condition" in refusal("gate", "r")
    assert "undefined" in failures("r", "--min", "auroc=0")
    assert "Did you mean 'recall'" in failures("r", "--min", "recal=0.1")
    assert "METRIC=NUMBER" in refusal("gate", "r", "--min", "recall=nan")
    assert "needs a baseline" in refusal("gate", "r", "--margin", "0.1")


@pytest.mark.slow
def test_regressions_with_and_without_a_margin():
    for name, misses in (("base", 10), ("slip", 12), ("fall", 60)):
        guard_run(name, missing(misses), LABELS)
    assert "a regression" in failures("fall", "--baseline", "base")
    assert not failures("base", "--baseline", "fall")
    assert not failures("fall", "--baseline", "base", "--metric", "fpr")
    slip = ("slip", "--baseline", "base", "--metric", "recall")
    assert not failures(*slip)
    assert not failures(*slip, "--margin", 0.05)
    assert "not ruled out" in failures(*slip, "--margin", 0.02)


@pytest.mark.slow
def test_hidden_rows_do_not_hide_a_regression():
    app_run("base", ["good"] * 100)
    app_run("mumbles", ["good"] * 70 + ["mumble"] * 30)
    app_run("short", ["good"] * 70)
    assert "undecided rows could hide" in failures("mumbles", "--baseline", "base")
    assert failures("mumbles", "--baseline", "base", "--margin", 0.1)
    assert "lacks 30 rows" in failures("short", "--baseline", "base")
    assert not failures("short", "--baseline", "base", "--allow-missing-rows")


def test_reports_escape_what_users_wrote():
    name = "<b>x</b> | [a](b) @all \x1b"
    guard_run("r", {name: missing(100)}, LABELS)
    files = ("--junit", "out/gate.xml", "--markdown", "gate.md")
    outcome = evalhawk_cli("gate", "--min", "recall=0.9", "--max", "fpr=0.1", *files)
    assert outcome.exit_code == 1
    assert "\x1b" not in outcome.stdout
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    (failed,) = suite.findall("testcase[failure]")
    assert failed.get("classname").startswith("<b>x</b>")
    text = Path("gate.md").read_text()
    assert r"| **FAIL** | &lt;b&gt;x&lt;/b&gt; \| \[a\](b) @&#8203;all" in text
