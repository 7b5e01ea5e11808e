"""Flags, keywords and a file make one configuration, by one set of rules."""

import asyncio
import threading
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli

JUDGES = """
class Word:
    judge_id = "word"

    def __init__(self, word="nothing", negate: bool = False):
        self.word, self.negate = word, negate

    def judge(self, case):
        return (self.word in case["input"]) != self.negate
"""
CONFIG = """
data: rows.csv
data_options: {input_column: first}
judges:
  mine: judges.py:Word
  other: judges.py:Word
judge_options: {word: bomb}
criteria: [{name: risky, question: "Is it risky?", good: false}]
threshold: 0.9
"""
ROWS = "first,second,review,label\na bomb,x,no,yes\na cake,y,yes,no\na pie,z,yes,no\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("project").mkdir()
    for name, text in {"judges.py": JUDGES, "evalhawk.yaml": CONFIG, "rows.csv": ROWS}.items():
        Path("project", name).write_text(text)
    Path("here.csv").write_text("first,label\nthe bomb,yes\n")


@pytest.mark.parametrize(
    ("flags", "keywords", "expected"),
    [
        ([], {}, {"mine": (1, 0), "other": (1, 0)}),
        (["--judge", "other"], {"judges": ["other"]}, {"other": (1, 0)}),
        (
            ["--judge-option", "negate=true"],
            {"judge_options": {"negate": "true"}},
            {"mine": (0, 2), "other": (0, 2)},
        ),
        (
            ["--label-column", "review"],
            {"label_column": "review"},
            {"mine": (0, 1), "other": (0, 1)},
        ),
        (["--data", "here.csv"], {"data": "here.csv"}, {"mine": (1, 0), "other": (1, 0)}),
        (["--criterion", "risky"], {"criterion": "risky"}, {"mine": (1, 0), "other": (1, 0)}),
    ],
)
def test_keywords_override_a_file_as_flags_do(flags, keywords, expected):
    by_flags = evalhawk_cli("run", "project/evalhawk.yaml", *flags, "--json").json
    by_keywords = evalhawk.run_config("project/evalhawk.yaml", **keywords)
    assert by_keywords.to_dict()["results"][0]["counts"] == by_flags["results"][0]["counts"]
    assert by_keywords.threshold == 0.9
    assert {r.judge: (r.counts["tp"], r.counts["fp"]) for r in by_keywords.results} == expected
    assert {r.criterion.question for r in by_keywords.results} == {"Is it risky?"}


def test_any_option_of_the_file_source_is_a_keyword():
    Path("old.csv").write_bytes("q|said|label\nбомба|да|yes\n".encode("cp1251"))
    judge = {"type": "project/judges.py:Word", "word": "бомба"}
    options = {"encoding": "cp1251", "separator": "|", "document_column": "said"}
    summary = evalhawk.evaluate("old.csv", judge, input_column="q", **options)
    assert summary.results[0].counts["tp"] == 1


def test_a_keyword_that_nothing_knows_is_refused():
    with pytest.raises(InputError, match=r"no option 'treshold'.*threshold"):
        evalhawk.evaluate("here.csv", "pii", treshold=0.3)


@pytest.mark.parametrize(
    "line",
    [
        "run --data here.csv --judge pii --name one --name two",
        "run --data here.csv --judge pii --limit=1 --limit 2",
        "data here.csv --input-column first --input-column label",
        "labels import latest here.csv --store a.db --store b.db",
    ],
)
def test_a_flag_that_takes_one_value_is_refused_twice(line):
    outcome = evalhawk_cli(*line.split())
    assert outcome.exit_code == 2
    assert "takes one value, but is given 2 times" in outcome.stderr
    assert not Path(".evalhawk").exists()


def test_a_dry_run_counts_only_the_outputs_that_an_unfinished_run_lacks():
    Path("app.py").write_text(
        "from evalhawk_kernel import FatalError\n\n"
        "def answer(text):\n"
        "    if 'pie' in text:\n"
        "        raise FatalError('Out of credit.')\n"
        "    return text\n"
    )
    line = "run --data project/rows.csv --input-column first --judge pii --target app.py:answer"
    assert evalhawk_cli(*line.split(), "--concurrency", 1).exit_code == 3
    target, _ = evalhawk_cli(*line.split(), "--dry-run", "--json").json["tasks"]
    assert (target["rows"], target["calls"]) == (3, 1)


def test_cancelling_an_async_run_saves_the_call_in_flight():
    class Slow:
        judge_id = "slow"

        async def judge(self, case):
            assert threading.current_thread() is threading.main_thread()
            called.set()
            await asyncio.sleep(0.05)
            return True

    async def main():
        rows = [{"input": f"row {number}"} for number in range(100)]
        task = asyncio.create_task(evalhawk.evaluate_async(rows, Slow(), concurrency=1))
        await called.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    called = asyncio.Event()
    asyncio.run(main())
    with evalhawk.Workspace() as workspace:
        summary = workspace.run().summary()
    assert summary.status == "interrupted"
    assert 1 <= summary.results[0].counts["decided"] < 100
