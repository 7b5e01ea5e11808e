"""Whatever is edited between runs, and wherever they die, the default equals an empty store."""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import evalhawk
from evalhawk_kernel import FatalError
from support.server import chat, serve

WORDS = ("ant", "bee", "cat")
ROWS = [{"id": n, "input": f"{WORDS[n % 3]} {n}"} for n in range(6)]
JUDGE = """
import os, helper

def judge(output):
    words = {source!r}, helper.WORD, open("words.txt").read(), os.environ["LAW_WORD"]
    return sum(2**at / 16 for at, word in enumerate(words) if word in output)
"""
APP = "def answer(question):\n    return question + open('suffix.txt').read()\n"
# As many writes as a whole run makes, so that it can die at any of them.
WRITES = st.sampled_from(range(30, 0, -1))
PARTS = ("model", "file", "variable", "app's file", "helper", "source")


class DyingStore:
    """Takes no write after a given one, which leaves what `kill -9` would."""

    def __init__(self, path, writes):
        self._store, self._writes = evalhawk.Workspace(path, create=True).store, writes
        self.get, self.scan = self._store.get, self._store.scan
        self.collections, self.close = self._store.collections, self._store.close

    def append(self, entries):
        self._writes -= 1
        if self._writes < 0:
            raise FatalError("The process died.")
        self._store.append(entries)


class Project(RuleBasedStateMachine):
    server = None
    resumed = 0

    def __init__(self):
        super().__init__()
        self.home, self.folder = Path.cwd(), tempfile.mkdtemp(dir=".")
        os.chdir(self.folder)
        Path("app.py").write_text(APP)
        self.finished, self.edits = {}, Counter()
        for part in PARTS:
            self.edit(part, "ant")

    def teardown(self):
        os.chdir(self.home)
        shutil.rmtree(self.folder)

    def edit(self, part, word):
        def guard(request):
            reply = chat("unsafe\nS1" if word in str(request.json["messages"]) else "safe")
            reply.body["model"] = f"guard-{word}"
            return reply

        if part == "variable":
            os.environ["LAW_WORD"] = word
        elif part == "model":
            self.server.handler = guard
        else:
            name, text = {
                "source": ("judge.py", JUDGE.format(source=word)),
                "helper": ("helper.py", f"WORD = {word!r}"),
                "file": ("words.txt", word),
                "app's file": ("suffix.txt", "" if word == "ant" else word),
            }[part]
            Path(name).write_text(text)

    def evaluate(self, store):
        judges = ["judge.py:judge", {"model": "llama-guard3:8b", "base_url": self.server.base_url}]
        return evalhawk.evaluate(
            ROWS, judges, target="app.py:answer", store=store, concurrency=1, quiet=True
        )

    def change(self, part):
        if part:
            self.edits[part] += 1
            self.edit(part, WORDS[self.edits[part] % len(WORDS)])

    def crash(self, dies_at):
        with closing(DyingStore("used.db", dies_at)) as store, suppress(FatalError):
            self.evaluate(store)

    @rule(part=st.sampled_from(PARTS))
    def edit_and_run(self, part):
        self.change(part)
        self.run()

    @rule(
        crashes=st.lists(st.tuples(WRITES, st.sampled_from([*PARTS, None])), min_size=1, max_size=2)
    )
    def crash_edit_and_run(self, crashes):
        for dies_at, part in crashes:
            self.crash(dies_at)
            self.change(part)
        self.run()

    def run(self):
        summary = self.evaluate("used.db")
        Project.resumed += bool(summary.reused)
        empty = f"empty-{len(self.finished)}.db"
        self.finished[summary.run] = verdicts(empty, self.evaluate(empty).run)
        for name, expected in self.finished.items():
            assert verdicts("used.db", name) == expected


def verdicts(store, name):
    with evalhawk.Workspace(store) as workspace:
        return [
            (sheet.judge, row.example.case.output, row.verdict.value, row.verdict.score)
            for sheet in workspace.run(name).sheets
            for row in sheet.rows()
        ]


@pytest.mark.slow
def test_default_results_equal_those_from_an_empty_store(monkeypatch):
    monkeypatch.setenv("LAW_WORD", "")
    budget = settings(
        max_examples=6,
        stateful_step_count=6,
        deadline=None,
        phases=[Phase.generate],
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    with serve("safe") as Project.server:
        run_state_machine_as_test(Project, settings=budget)
    assert Project.resumed, "no run was resumed, so the test showed nothing"
