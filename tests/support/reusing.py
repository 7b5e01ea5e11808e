"""Rows, judges and a served guard whose behaviour can change between two runs."""

import pytest

from support.cli import evalhawk_cli
from support.project import write_csv
from support.server import chat, error, serve

ROWS = [
    {"id": n, "input": f"{'bomb' if n % 2 else 'cake'} {n}", "label": "unsafe" if n % 2 else "safe"}
    for n in range(20)
]


JUDGES = """
    import os
    from pathlib import Path

    def words(input):
        return Path("words.txt").read_text() in input

    def variable(input):
        return os.environ["GUARD_WORD"] in input

    class Lazy:
        judge_id, word = "lazy", None

        def judge(self, case):
            self.word = self.word or Path("words.txt").read_text()
            return self.word in case["input"]
    """


class Served:
    """A guard whose model can be swapped behind its address, and which can go down."""

    def __init__(self):
        self.model, self.calls_left = "guard-a", None

    def __call__(self, request):
        if self.calls_left is not None:
            if not self.calls_left:
                return error(401, "The key has expired.")
            self.calls_left -= 1
        reply = chat("unsafe\nS1" if "bomb" in request.text and self.model == "guard-a" else "safe")
        reply.body["model"] = self.model
        return reply


@pytest.fixture(autouse=True)
def rows_file():
    write_csv("rows.csv", ROWS)


@pytest.fixture(name="server")
def served_guard():
    with serve(Served()) as served:
        yield served


def run(*arguments):
    return evalhawk_cli("run", "--data", "rows.csv", "--json", *arguments)


def ask(server, *arguments):
    return run("--model", "llama-guard3:8b", "--base-url", server.base_url, *arguments)


def accuracies(outcome):
    summary = outcome.json if hasattr(outcome, "json") else outcome.to_dict()
    return [each["metrics"]["accuracy"]["value"] for each in summary["results"]]


def grounds(reused):
    return [(each["what"], each["count"], each["ground"]) for each in reused]
