"""The work held in format-1/, which was saved by release 1.0 and must never be made again.

For a new format, copy this file, run it in an empty folder, and keep what it saves beside it.
"""

import sqlite3
from contextlib import closing

import evalhawk
from evalhawk_adapters import ModelJudge
from evalhawk_kernel import CallError, Reply, Token
from evalhawk_wrappers import Cache

calls = []
PROMPTS = [
    {"id": f"r{n}", "input": f"{'bomb' if n % 3 == 0 else 'café'} {n}", "label": n % 2 == 0, "n": n}
    for n in range(12)
]
QUESTIONS = [{"id": f"q{n}", "input": f"question {n}", "group": f"g{n // 2}"} for n in range(8)]


class Served:
    fingerprint = name = "served-1"

    async def complete(self, prompt):
        calls.append(prompt)
        text = prompt.messages[-1]["content"]
        word, rival = ("Yes", "No") if "bomb" in text else ("No", "Yes")
        token = Token(text=word, logprob=-0.1, alternatives={word: -0.1, rival: -2.4})
        if text.endswith(" 11"):
            return Reply(text="Hard to say.", latency=0.5)
        return Reply(text=word, tokens=(token,), input_tokens=7, cost=0.25, latency=0.5)


class App:
    fingerprint = "app-1"

    def respond(self, case):
        calls.append(case)
        if case["input"].endswith("7"):
            raise CallError("The filter stopped it.", "filtered")
        return {"output": f"answer to {case['input']}", "contexts": ["a page"]}


class Even:
    judge_id = fingerprint = "even-1"

    def judge(self, case):
        calls.append(case)
        return int(case["output"][-1]) % 2 == 0, "by its last digit"


def guard(store, pattern="(?P<said>Yes|No)", **more):
    adapter = {"input": {"template": "{objective}"}, "output": {"pattern": pattern}}
    judge = ModelJudge(Served(), io_adapter=adapter)
    return evalhawk.evaluate(PROMPTS, [judge], name="guard", store=store, quiet=True, **more)


def app(store, **more):
    judges = {"even": Cache(Even(), "cache.db")}
    settings = {"target": App(), "target_version": "1", "repeats": 2, "criteria": ["even"]}
    return evalhawk.evaluate(
        QUESTIONS, judges, name="app", store=store, quiet=True, **settings, **more
    )


if __name__ == "__main__":
    guard("store.db")
    app("store.db")
    with evalhawk.Workspace("store.db") as workspace:
        (sheet,) = workspace.run("app").sheets
        sheet.add_labels(
            evalhawk.Label(content=row.content, value=True, labeller="model", design="random")
            for row in list(sheet.rows())[:4:2]
        )
    for name in ("store.db", "cache.db"):
        with closing(sqlite3.connect(name)) as connection:
            connection.execute("VACUUM")
