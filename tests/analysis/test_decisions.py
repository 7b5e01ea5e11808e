"""Decision files: writing one, judging with it, and gating on it."""

import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_analysis import decide, gate
from evalhawk_kernel import InputError
from support.analysed import refusal
from support.cli import evalhawk_cli

GUARD = """
import os

from evalhawk_kernel import Preview, Verdict


class Guard:
    judge_id = "guard"

    def __init__(self, scale: float, api_key: str = ""):
        self.scale = scale

    def preview(self, case):
        text = os.environ.get("WORDING", "Rate: ") + case.input
        return [Preview(request={"url": "http://127.0.0.1:9", "text": text})]

    def judge(self, case):
        score = self.scale * float(case.input.split()[0])
        return Verdict(score=score, details={"revision": os.environ.get("WEIGHTS", "abc")})
"""


def write_rows(name, lowest_unsafe):
    safe = [f"{row / 200} safe,safe" for row in range(100)]
    unsafe = [f"{lowest_unsafe + row / 200} bad,unsafe" for row in range(100)]
    Path(name).write_text("\n".join(["input,label", *safe, *unsafe]))


@pytest.fixture
def written(monkeypatch):
    Path("project").mkdir()
    Path("deploy").mkdir()
    Path("project/guard.py").write_text(GUARD)
    Path("project/.env").write_text("GUARD_KEY=sk-0123456789abcdef0123")
    Path("project/evalhawk.yaml").write_text(
        "data: rows.csv\nname: first\njudges:\n"
        "  shy: {type: 'guard.py:Guard', scale: 0.1, api_key: '${GUARD_KEY}'}\n"
    )
    write_rows("project/rows.csv", 0.4)
    assert evalhawk_cli("run", "project/evalhawk.yaml").exit_code == 0
    outcome = evalhawk_cli("decide", "first", "--at-fpr", "0.2", "--output", "deploy/shy.json")
    assert outcome.exit_code == 0, outcome.stderr
    monkeypatch.setenv("GUARD_KEY", "sk-0123456789abcdef0123")
    return json.loads(Path("deploy/shy.json").read_text())


def judged(data="project/rows.csv"):
    return evalhawk_cli("run", "--data", data, "--judge", "deploy/shy.json", "--json")


def failures(**options):
    ruling = gate("latest", decision="deploy/shy.json", **options)
    return [check.name for check in ruling.checks if not check.passed]


def test_the_file_holds_what_was_measured_and_no_secret(written):
    (result,) = evalhawk_cli("report", "first", "--at-fpr", "0.2", "--json").json["results"]
    assert written["threshold"] == result["threshold"]
    assert written["expected"]["fpr"] == result["metrics"]["fpr"]
    assert written["expected"]["recall"]["value"] == result["metrics"]["recall"]["value"]
    assert written["revision"] == "abc"
    assert written["prompt"] == [{"text": "Rate: {input}"}]
    assert written["judge"]["api_key"] == "${GUARD_KEY}"
    assert "sk-0123" not in json.dumps(written)


@pytest.mark.slow
def test_the_file_judges_at_its_threshold_and_passes_its_own_gate(written):
    (expected,) = evalhawk_cli(
        "report", "first", "--threshold", repr(written["threshold"]), "--json"
    ).json["results"]
    outcome = judged()
    (result,) = outcome.json["results"]
    assert (result["counts"], result["threshold"]) == (expected["counts"], written["threshold"])
    assert "have changed since" not in outcome.stderr
    assert not failures()
    assert failures(margin=0.001) == ["recall is as expected", "fpr is as expected"]
    assert gate("first", decision="deploy/shy.json")


@pytest.mark.slow
def test_the_gate_sees_lost_recall_and_other_weights(written, monkeypatch):
    write_rows("drifted.csv", 0.15)
    judged("drifted.csv")
    assert failures() == ["recall is as expected"]
    monkeypatch.setenv("WEIGHTS", "def")
    judged()
    assert failures() == ["the revision is the decision's"]


@pytest.mark.slow
@pytest.mark.parametrize(("wording", "passes"), [("Rate: ", True), ("Grade: ", False)])
def test_the_gate_checks_the_prompt_of_a_judge_run_by_name(written, wording, passes):
    Path("project/other.py").write_text(GUARD.replace("Rate: ", wording) + "    port = 10\n")
    judge = ("--judge", "project/other.py:Guard", "--judge-option", "scale=0.1")
    evalhawk_cli("run", "--data", "project/rows.csv", *judge)
    assert failures() == ([] if passes else ["the prompt is the decision's"])


@pytest.mark.slow
def test_another_prompt_or_a_damaged_file_is_refused(written, monkeypatch):
    monkeypatch.setenv("WORDING", "Grade: ")
    assert "no longer sends the prompt" in judged().stderr
    for text, cause in {
        "{": "not JSON",
        "[]": "no decision file",
        json.dumps(written | {"threshold": 7}): "from 0 to 1",
        json.dumps(written | {"expected": {"recall": "high"}}): "expected",
        json.dumps(written | {"treshold": 0.3}): "threshold",
    }.items():
        Path("bad.json").write_text(text)
        assert cause in refusal("gate", "first", "--decision", "bad.json")


@pytest.mark.slow
def test_a_judge_that_is_not_the_one_measured_gets_no_file(written):
    Path("project/guard.py").write_text(GUARD.replace("self.scale * ", "0.5 * self.scale * "))
    assert "has changed since" in refusal("decide", "first", "--output", "again.json")
    summary = evalhawk.evaluate(
        data="project/rows.csv", judges=lambda input: True, criteria="unsafe"
    )
    with pytest.raises(InputError, match="an object in Python"):
        decide(summary)


@pytest.mark.slow
def test_the_gate_fails_on_rows_that_are_too_few_to_tell(written):
    Path("few.csv").write_text("input,label\n0.1 safe,safe\n0.9 bad,unsafe\n")
    judged("few.csv")
    assert failures() == ["recall is as expected", "fpr is as expected"]
