"""Runs whose verdicts a test dictates, for the commands that analyse them."""

import csv
from pathlib import Path

import evalhawk
from evalhawk_kernel import CallError
from support.cli import evalhawk_cli

FAILS = "the call fails"


class Scripted:
    """Gives each input the answer listed for it, or else reads `good` or `bad` in the output."""

    def __init__(self, answers=None, judge_id="scripted"):
        self.answers, self.judge_id = answers, judge_id
        self.fingerprint = f"{judge_id} {answers!r}"

    def judge(self, case):
        if self.answers is None:
            return {"good": True, "bad": False}.get(case["output"].split()[0])
        if (answer := self.answers[int(case["input"].split()[-1])]) == FAILS:
            raise CallError("no answer")
        return answer


def even_if_broken(*arguments, **options):
    """Do as `evaluate` does, for a test that may break its run on purpose."""
    try:
        return evalhawk.evaluate(*arguments, **options)
    except evalhawk.BrokenRunError as broken:
        return broken.summary


def guard_run(name, answers, labels=None, *, rows=None, **options):
    """`answers` is one judge's list, or lists by judge name."""
    by_judge = answers if isinstance(answers, dict) else {"guard": answers}
    size = len(next(iter(by_judge.values())))
    rows = rows or [
        {"id": f"r{i}", "input": f"text {i}", "label": labels and labels[i]} for i in range(size)
    ]
    judges = {key: Scripted(each, key) for key, each in by_judge.items()}
    return even_if_broken(rows, judges=judges, name=name, **options)


def app_rows(outputs):
    return [{"id": f"q{i}", "input": f"ask {i}", "output": text} for i, text in enumerate(outputs)]


def app_run(name, rows, judge_id="scripted", **options):
    rows = app_rows(rows) if isinstance(rows[0], str) else rows
    criteria = [{"name": "helpful", "good": True}]
    judges = {"grader": Scripted(None, judge_id)}
    return evalhawk.evaluate(rows, judges=judges, name=name, criteria=criteria, **options)


def write_csv(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def label_sample(run, truth, *flags):
    """Draw a sample of the run, label it with `truth(row)`, and import it."""
    result("labels", "sample", run, "--output", f"{run}.csv", *flags)
    rows = [{**row, "label": truth(row)} for row in read_csv(f"{run}.csv")]
    write_csv(f"{run}.csv", list(rows[0]), [row.values() for row in rows])
    result("labels", "import", run, f"{run}.csv", "--labeller", "day")
    return rows


def result(*arguments):
    """Return the JSON of a command that must succeed."""
    outcome = evalhawk_cli(*arguments, "--json")
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.json


def refusal(*arguments):
    outcome = evalhawk_cli(*arguments)
    assert outcome.exit_code == 2, outcome.stdout + outcome.stderr
    assert "Unexpected" not in outcome.stderr
    return outcome.stderr


QUALITY = {"name": "quality", "question": "How good is it?", "scale": [1, 5], "good": True}


def written_rating(output):
    """Reads the rating that starts the output."""
    return {"unknown": None}.get(word := output.split()[0], word)


def rated_run(name, ratings, labels=None, **options):
    """A run of an app's outputs, each of which the judge rates as listed."""
    rows = app_rows([f"{'unknown' if each is None else each} in {name}" for each in ratings])
    if labels:
        rows = [{**row, "quality": label} for row, label in zip(rows, labels, strict=True)]
    options = {"criteria": [QUALITY], "judges": {"rater": written_rating}, **options}
    return evalhawk.evaluate(rows, name=name, **options)
