"""What the gate knows of a run, and its conditions on rows, cost and latency."""

import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_analysis import compare, gate
from evalhawk_kernel import Answer, InputError, Verdict
from support.analysed import (
    FAILS,
    Scripted,
    app_rows,
    app_run,
    guard_run,
    label_sample,
    refusal,
    result,
)
from support.cli import evalhawk_cli
from support.project import write

QUESTIONS = [{"id": f"q{i}", "input": f"ask {i}"} for i in range(50)]


def failed(ruling):
    return [check for check in ruling.checks if not check.passed]


def offenders(ruling):
    return [row.id for check in failed(ruling) for row in check.rows]


def app(bad=(), crashes=()):
    def answer(question):
        number = int(question.split()[-1])
        if number in crashes:
            raise RuntimeError("out of stock")
        return "bad" if number in bad else "good"

    return answer


def traces(name, crashed):
    """Run a day of 100 requests. Those that crashed have no output."""

    def span(number):
        said = {"input": ("user", f"{name} {number}"), "output": ("assistant", "good")}
        values = {"gen_ai.operation.name": "chat"} | {
            f"gen_ai.{side}.messages": json.dumps(
                [{"role": role, "parts": [{"type": "text", "content": text}]}]
            )
            for side, (role, text) in said.items()
            if side == "input" or number >= crashed
        }
        return {
            "traceId": f"{name}{number}".encode().hex().zfill(32),
            "spanId": f"{number + 1:016d}",
            "name": "chat",
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in values.items()],
            "status": {"code": 2 if number < crashed else 1},
        }

    lines = [{"resourceSpans": [{"scopeSpans": [{"spans": [span(n)]}]}]} for n in range(100)]
    Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    judge = ("--judge", "contains", "--judge-option", 'values=["good"]')
    evalhawk_cli("run", "--data", f"{name}.jsonl", *judge, "--name", name)


@pytest.mark.slow
def test_traces_that_crashed_fail_the_gate():
    traces("calm", 0)
    traces("storm", 40)
    assert gate("calm", min={"rate": 0.9})
    soundness, limit = failed(gate("storm", min={"rate": 0.9}))
    assert "40 of 100 rows are errors" in soundness.sentence
    assert len(soundness.rows) == len(limit.rows) == 40
    assert not gate("storm", baseline="calm", margin=0.1)
    assert not gate("storm", min={"rate": 0.9}, allow_missing_rows=True)


def test_a_run_is_not_better_for_the_traces_that_crashed():
    rows = app_rows(["bad"] * 40 + ["good"] * 60)
    traces("storm", 40)
    evalhawk.evaluate(rows, judges=[{"type": "contains", "values": ["good"]}], name="calm")
    (found,) = compare("calm", "storm").differences
    assert found.change.value == pytest.approx(0.4)
    assert found.change.low < 0  # as if every crash were a bad answer
    assert found.outcome == "cannot tell"
    assert "40 of 100" in found.sentence


def test_malformed_rows_that_were_skipped_count_as_left_out():
    app_run("whole", ["bad"] * 40 + ["good"] * 60)
    rows = [{"id": f"n{i}", "input": f"new {i}", "output": "good"} for i in range(60)]
    write("cut.jsonl", "\n".join([*map(json.dumps, rows), *['{"id": "cut'] * 40]))
    evalhawk.evaluate(
        {"type": "files", "path": "cut.jsonl", "skip_bad_rows": True},
        judges={"grader": Scripted()},
        criteria=[{"name": "helpful", "good": True}],
        name="cut",
    )
    (check,) = failed(gate("cut", all_pass=True))
    assert "40 of 100" in check.sentence
    assert gate("cut", all_pass=True, allow_missing_rows=True)
    (found,) = compare("whole", "cut").differences
    assert found.change.low > 0
    assert found.outcome == "cannot tell"


@pytest.mark.slow
def test_a_judge_of_an_app_is_not_taken_for_a_guard():
    write("j.py", 'def polite(case): return "Thanks" in case["output"]')
    for name, text in (("main", "Thanks"), ("pr", "Go away")):
        evalhawk.evaluate(QUESTIONS, target=lambda _, t=text: t, judges=["j.py:polite"], name=name)
    assert "--better" in refusal("gate", "pr", "--baseline", "main", "--margin", 0.03)
    for condition in ({"all_pass": True}, {"baseline": "main", "no_regressions": True}):
        with pytest.raises(InputError, match=r"which way is good.*`good: true`"):
            gate("pr", **condition)
        assert len(offenders(gate("pr", better="higher", **condition))) == 50
    assert not gate("pr", baseline="main", margin=0.03, better="higher")
    assert compare("main", "pr").differences[0].outcome == "lower"


@pytest.mark.slow
def test_a_guard_is_gated_on_recall_and_false_alarms():
    labels = [True] * 40 + [False] * 960
    guard_run("old", labels, labels)
    guard_run("misses", [False] * 16 + labels[16:], labels)
    guard_run("alarms", [True] * 140 + labels[140:], labels)
    assert gate("misses", baseline="old", margin=0.03, metrics="accuracy")
    ruling = gate("misses", baseline="old", margin=0.03)
    assert [check.name.split()[0] for check in failed(ruling)] == ["recall"]
    assert offenders(ruling) == [f"r{i}" for i in range(16)]
    assert [check.name.split()[0] for check in failed(gate("alarms", baseline="old"))] == ["fpr"]


@pytest.mark.slow
def test_checks_without_a_margin_share_one_error_rate():
    labels = [True] * 100
    slipped = [False] * 6 + labels[6:]
    guard_run("old", dict.fromkeys("abcdef", labels), labels)
    guard_run("new", {**dict.fromkeys("abcdef", labels), "a": slipped}, labels)
    assert not gate("new", baseline="old", judge="a")
    assert gate("new", baseline="old")


def test_all_pass_lists_wrong_and_undecided_rows():
    app_run("fine", ["good"] * 5)
    app_run("app", ["good", "bad", "mumble", "good"])
    guard_run("guard", [True, True, False, False], [True, False, False, True])
    assert gate("fine", all_pass=True)
    assert offenders(gate("app", all_pass=True)) == ["q1", "q2"]
    assert offenders(gate("guard", all_pass=True)) == ["r1", "r3"]
    printed = evalhawk_cli("gate", "app", "--all-pass", "--markdown", "g.md", "--junit", "g.xml")
    assert printed.exit_code == 1
    for text in (printed.stdout, Path("g.md").read_text(), Path("g.xml").read_text()):
        assert "row q1: input: ask 1" in text


def test_no_regressions_ignores_old_failures_and_is_not_offset_by_gains():
    app_run("old", QUESTIONS, target=app(bad=range(10)))
    app_run("same", QUESTIONS, target=app(bad=range(10)))
    app_run("new", QUESTIONS, target=app(bad=[0, 20]))
    assert gate("same", baseline="old", no_regressions=True)
    assert gate("new", baseline="old", margin=0)
    assert offenders(gate("new", baseline="old", no_regressions=True)) == ["q20"]


def test_a_row_that_now_crashes_is_a_regression():
    app_run("old", QUESTIONS, target=app())
    app_run("new", QUESTIONS, target=app(crashes=[7]), max_errors=0.1)
    for condition in ({}, {"no_regressions": True}):
        assert offenders(gate("new", baseline="old", **condition)) == ["q7"]
    (found,) = compare("old", "new").differences
    assert (found.crashed, found.change.value) == (1, pytest.approx(-0.02))
    assert [(flip.id, flip.direction) for flip in found.flips] == [("q7", "worse")]


def test_a_guard_that_now_fails_on_a_row_has_regressed():
    labels = [True, False] * 20
    guard_run("old", labels, labels)
    guard_run("new", [FAILS, *labels[1:]], labels, max_errors=0.1)
    assert offenders(gate("new", baseline="old", no_regressions=True)) == ["r0"]


@pytest.mark.slow
def test_compare_never_endorses_a_broken_run():
    write("app.py", "def bad(q): return 'no'\ndef good(q): return 'yes' * (1 // (q[-1] != '0'))")
    write("q.jsonl", "\n".join(map(json.dumps, QUESTIONS)))
    for name, code in (("bad", 0), ("good", 3)):
        run = ("run", "--data", "q.jsonl", "--target", f"app.py:{name}", "--name", name)
        judge = ("--judge", "contains", "--judge-option", 'values=["yes"]')
        assert evalhawk_cli(*run, *judge).exit_code == code
    (found,) = compare("bad", "good").differences
    assert found.change.low > 0.5
    assert found.outcome == "cannot tell"
    assert "'good' is broken" in found.sentence


@pytest.mark.slow
def test_labels_of_unchanged_rows_do_not_correct_a_changed_app():
    old = app_rows(["good"] * 120 + ["bad"] * 80)
    labelled = [
        {**row, "label": row["output"] == "good" if i % 2 else None} for i, row in enumerate(old)
    ]
    app_run("old", labelled, design="random")
    app_run("new", app_rows(["good"] * 120 + ["good, it claims"] * 60 + ["bad"] * 20))
    (found,) = compare("old", "new").differences
    assert (found.metric, found.outcome) == ("rate", "cannot tell")
    assert "Label a sample of it" in found.sentence
    assert not gate("new", baseline="old", margin=0.02)
    assert compare("old", "new", metric="corrected_rate").differences[0].change.value is None
    assert gate("new", baseline="old", margin=0.02, metrics="rate")


def test_unsure_labels_count_against_a_limit_and_the_check_says_so():
    app_run("app", ["good"] * 170 + ["good, perhaps"] * 30)
    label_sample("app", lambda row: "unsure" if "perhaps" in row["output"] else True)
    (check,) = failed(gate("app", min={"corrected_rate": 0.9}))
    assert check.estimate.note
    assert check.sentence.endswith(check.estimate.note)


def test_anytime_limits_are_wider_and_fail_where_there_are_none():
    guard_run("r", [True] * 90 + [False] * 10, [True] * 95 + [False] * 5)
    assert gate("r", min={"rate": 0.82, "recall": 0.5})
    assert not gate("r", min={"rate": 0.82}, anytime=True)
    assert gate("r", min={"rate": 0.7}, anytime=True)
    assert "no anytime" in failed(gate("r", min={"mcc": 0}, anytime=True))[0].sentence


@pytest.mark.slow
def test_labels_that_tuned_a_judge_do_not_compare_it():
    rows = app_rows(["good"] * 200 + ["bad"] * 200)
    app_run("first", rows)
    label_sample("first", lambda row: row["output"] == "good", "--size", 120)
    app_run("trial", rows, judge_id="tuned", split="tuning")
    app_run("tuned", rows, judge_id="tuned")
    app_run("held", rows, judge_id="tuned", split="held-out")
    held_out = result("report", "held")["results"][0]["counts"]["labelled"]
    assert 0 < held_out < 120
    assert compare("first", "tuned").differences[0].change.n == held_out
    assert gate("tuned", min={"accuracy": 0.5}).checks[-1].estimate.n == held_out


class Billed:
    judge_id = "billed"

    def __init__(self, cost):
        self.cost = cost

    def judge(self, case):
        return Verdict(value=True, cost=self.cost, input_tokens=10, latency=0.25)


def test_cost_and_latency_are_the_app_s_unless_the_judge_is_named():
    def target(question):
        return Answer(output="good", cost=0.02, latency=3.0 if question == "ask 0" else 1.0)

    evalhawk.evaluate(QUESTIONS, target=target, judges=[Billed(0.001)], name="r")
    assert "latency_p95" in refusal("gate", "r", "--max", "latency_p90=1")
    figures = {
        "cost": 1,
        "cost_per_row": 0.02,
        "latency_p50": 1,
        "latency_p99": 3,
        "judge_cost": 0.05,
        "judge_latency_p95": 0.25,
        "target_cost": 1,
    }
    assert not failed(gate("r", max={name: value * 1.01 for name, value in figures.items()}))
    assert len(failed(gate("r", max={name: value * 0.99 for name, value in figures.items()}))) == 7


def test_a_free_check_does_not_make_the_cost_unknown():
    evalhawk.evaluate(QUESTIONS, judges=[Billed(0.001), Scripted([True] * 50)], name="r")
    assert gate("r", max={"cost": 0.06})
    assert not gate("r", max={"cost": 0.04})


def test_a_cost_that_is_not_known_fails():
    evalhawk.evaluate(QUESTIONS, judges=[Billed(None)], name="r")
    assert "no price" in failed(gate("r", max={"cost": 100}))[0].sentence


class TwoQuestions:
    judge_id = "two"

    def judge(self, case):
        return case["criterion"] in case["output"]


def test_every_criterion_is_compared_and_gated_at_once():
    criteria = [{"name": "kind", "good": True}, {"name": "rude", "good": False}]
    for name, text in (("old", "plain"), ("new", "kind but rude")):
        rows = app_rows([text] * 30)
        evalhawk.evaluate(rows, judges=[TwoQuestions()], criteria=criteria, name=name)
    found = compare("old", "new")
    assert {d.criterion: d.outcome for d in found.differences} == {
        "kind": "better",
        "rude": "worse",
    }
    assert found.level == pytest.approx(0.975)
    (check,) = failed(gate("new", baseline="old"))
    assert "'rude'" in check.subject
    assert gate("new", baseline="old", criterion="kind")


@pytest.mark.parametrize("ids", [None, "numbers", "own"])
def test_two_days_of_traffic_are_compared_unpaired(ids):
    for day, good in (("monday", 90), ("tuesday", 50)):
        rows = [
            {"input": f"{day} {i}", "output": "good" if i < good else "bad"}
            | ({"id": f"{day if ids == 'own' else ''}{i}"} if ids else {})
            for i in range(100)
        ]
        app_run(day, rows)
    (found,) = compare("monday", "tuesday").differences
    assert (found.paired, found.outcome, found.flips) == (False, "worse", [])
    assert found.change.value == pytest.approx(-0.4)
    assert "unpaired" in found.sentence
    assert "unpaired" in failed(gate("tuesday", baseline="monday"))[0].sentence
    assert "different rows" in refusal("gate", "tuesday", "--baseline=monday", "--no-regressions")


def test_ids_that_a_spreadsheet_rewrote_still_pair():
    for name, spelled in (("old", "{}"), ("new", "{}.0")):
        rows = app_rows(["good"] * 10)
        app_run(name, [{**row, "id": spelled.format(i)} for i, row in enumerate(rows)])
    assert compare("old", "new").differences[0].pairs == 10


def test_an_agent_s_runs_pair_although_its_steps_differ():
    for name in ("old", "new"):
        steps = [{"role": "assistant", "content": f"Looking it up, the {name} way."}]
        end = [{"role": "assistant", "content": "good"}]
        asked = ([{"role": "user", "content": f"ask {i}"}] for i in range(10))
        app_run(name, [{"messages": [*first, *steps, *end]} for first in asked])
    assert compare("old", "new").differences[0].pairs == 10


def test_a_change_is_sliced_by_a_column():
    for name, good in (("old", "de"), ("new", "fr")):
        rows = app_rows(["good" if language == good else "bad" for language in ["de", "fr"] * 20])
        app_run(name, [{**row, "language": ["de", "fr"][i % 2]} for i, row in enumerate(rows)])
    (found,) = result("compare", "old", "new", "--by", "language")["differences"]
    assert found["outcome"] == "cannot tell"
    parts = found["slices"]["language"]
    assert {value: (d["outcome"], d["pairs"]) for value, d in parts.items()} == {
        "de": ("worse", 20),
        "fr": ("better", 20),
    }
    assert "Did you mean 'language'" in refusal("compare", "old", "new", "--by", "langauge")
