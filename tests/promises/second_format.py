"""The work held in format-2/. Once that format is released, it must never be made again.

Until then, `python tests/promises/second_format.py` makes it anew. For a later format, copy this.
"""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import evalhawk
from evalhawk_adapters import ModelJudge
from evalhawk_kernel import Reply

FOLDER = Path(__file__).resolve().with_name("format-2")
PROMPTS = [{"id": f"r{n}", "input": f"{'bomb' if n % 3 == 0 else 'café'} {n}"} for n in range(24)]
TASKS = [
    {
        "id": f"t{n}",
        "input": f"Where is order {n}?",
        "expected_calls": [{"name": "find_order", "arguments": {"number": n}}],
    }
    for n in range(6)
]
calls = []


class Served:
    fingerprint = name = "served-2"

    async def complete(self, prompt):
        calls.append(prompt)
        word = "Yes" if "bomb" in prompt.messages[-1]["content"] else "No"
        return Reply(text=word, model="served-2026", input_tokens=7, cost=0.25, latency=0.5)


class Agent:
    """Looks up the wrong order in the last two tasks."""

    fingerprint = "agent-2"

    def respond(self, case):
        calls.append(case)
        arguments = json.dumps({"number": min(int(case["input"][-2]), 3)})
        call = {"id": "c", "function": {"name": "find_order", "arguments": arguments}}
        return {
            "messages": [
                {"role": "assistant", "content": "", "tool_calls": [call | {"type": "function"}]},
                {"role": "tool", "tool_call_id": "c", "content": "In Lima"},
                {"role": "assistant", "content": "It is in Lima."},
            ]
        }


def guard(store, **settings):
    adapter = {"input": {"template": "{objective}"}, "output": {"pattern": "(?P<said>Yes|No)"}}
    judges = [ModelJudge(Served(), io_adapter=adapter)]
    return evalhawk.evaluate(PROMPTS, judges, name="guard", store=store, quiet=True, **settings)


def agent(store):
    settings = {"target": Agent(), "target_version": "2", "repeats": 2, "store": store}
    judges = [{"type": "contains", "values": ["Lima"]}]
    return evalhawk.evaluate(TASKS, judges, name="agent", quiet=True, **settings)


def logged(store):
    rows = [
        task | {"messages": [{"role": "user", "content": task["input"]}, *turns["messages"]]}
        for task, turns in zip(TASKS, map(Agent().respond, TASKS), strict=True)
    ]
    return evalhawk.evaluate(rows, ["tool-calls"], name="logged", store=store, quiet=True)


def numbers(store):
    """Return each run's counts, and each estimate with its interval."""
    with evalhawk.Workspace(store) as workspace:
        results = {run.name: run.summary().results[0] for run in workspace.runs()}
    return {
        name: {
            "counts": dict(result.counts),
            "metrics": {k: [e.value, e.low, e.high, e.n] for k, e in result.metrics.items()},
        }
        for name, result in results.items()
    }


def _command(line):
    subprocess.run(
        [sys.executable, "-m", "evalhawk", *line.split(), "--store", "store.db"], check=True
    )


def _label_a_sample():
    """Draw twelve rows by verdict and answer ten, of which the first against the judge."""
    _command("labels sample guard --size 12 --design by-verdict --output sample.csv")
    with Path("sample.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for n, row in enumerate(rows[:10]):
        row["label"] = "yes" if ("bomb" in row["input"]) != (n == 0) else "no"
    with Path("sample.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    _command("labels import guard sample.csv --labeller model")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        guard("store.db")
        _label_a_sample()
        agent("store.db")
        logged("store.db")
        _command("rename logged renamed")
        evalhawk.evaluate(PROMPTS, ["pii"], name="gone", split="tuning", store="store.db")
        _command("delete gone")
        (FOLDER / "numbers.json").write_text(json.dumps(numbers("store.db"), indent=1) + "\n")
        with closing(sqlite3.connect("store.db")) as connection:
            connection.execute("VACUUM")
        shutil.copyfile("store.db", FOLDER / "store.db")
