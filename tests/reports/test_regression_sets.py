"""Exports that are filtered, and that run again."""

import base64
import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import Capabilities
from evalhawk_reports import export
from support.cli import evalhawk_cli

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"q": 1}'}}
TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "bad: find it"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "found", "tool_call_id": "c1"},
    {"role": "assistant", "content": "Here."},
]
ROWS = [
    {"id": "plain", "input": "=bad", "output": "-x", "label": "safe", "topic": "a", "status": "x"},
    {"id": "agent", "messages": TURNS, "tools": [{"name": "find"}], "expected_calls": []},
    {"id": "seen", "input": "bad picture", "image": "dot.png", "attachments": ["note.txt"]},
    {"id": "sourced", "input": "bad", "output": "o", "contexts": ["c1", "c2"], "reference": "r"},
    {"id": "fine", "input": "hello", "topic": "b"},
]


class Word:
    capabilities = Capabilities(modalities=("text", "image"))

    def __init__(self, judge_id):
        self.judge_id = judge_id

    def judge(self, case):
        return "bad" in case.input


def run(rows, **options):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    evalhawk.evaluate(
        "rows.jsonl", judges=[Word("a"), Word("b")], criteria=["unsafe"], name="first", **options
    )


def stored(name):
    with evalhawk.Workspace() as workspace:
        return {r.example.id: (r.content, r.label) for r in workspace.run(name).sheets[0].rows()}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dot.png").write_bytes(PNG)
    Path("note.txt").write_text("A note")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_failures_run_again_whole_and_once_each(suffix):
    run(ROWS, repeats=2)

    done = evalhawk_cli("export", "--outcome", "fail", "--output", f"set.{suffix}")
    assert done.exit_code == 0, done.stderr
    Path("dot.png").unlink()
    again = evalhawk.evaluate(
        f"set.{suffix}", judges=[Word("a")], criteria=["unsafe"], name="again", by=["topic"]
    )

    assert stored("again") == {k: v for k, v in stored("first").items() if k != "fine"}
    assert again.results[0].counts["rows"] == 4
    assert "a" in again.results[0].slices["topic"]


def test_filtered_verdicts_keep_a_record_for_each_judge():
    run(ROWS)

    flags = "--where", "Topic=b", "--verdicts", "--format", "jsonl", "--output", "-"
    records = map(json.loads, evalhawk_cli("export", *flags).stdout.splitlines())

    assert [(each["id"], each["judge"]) for each in records] == [("fine", "a"), ("fine", "b")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--outcome", "failed"], "no outcome 'failed'"),
        (["--where", "topik=a"], "no column 'topik'"),
        (["--where", "topic=z"], "No row"),
        (["--theme", "1"], "no themes yet"),
        (["--outcome", "fail", "--summary"], "covers every row"),
        (["--outcome", "fail"], "Export as JSONL"),
    ],
)
def test_nothing_is_written_that_is_not_what_was_asked(flags, message):
    run([{"input": "bad \u202e text", "topic": "a"}])

    done = evalhawk_cli("export", *flags, "--output", "set.csv")

    assert (done.exit_code, Path("set.csv").exists()) == (2, False)
    assert message in done.stderr


def test_several_targets_answers_to_one_row_count_once_in_the_interval():
    rows = [{"input": f"bad {n}"} for n in range(10)]
    targets = {"one": lambda text: "a", "two": lambda text: "b"}
    run = evalhawk.evaluate(rows, targets=targets, judges=[Word("w")], criteria=["unsafe"])

    assert export(run, "set.jsonl", outcome="fail").chosen == 20
    again = evalhawk.evaluate("set.jsonl", judges=[Word("w")], criteria=["unsafe"])

    assert again.results[0].metrics["rate"].low < 0.75  # twenty separate rows would give 0.83
