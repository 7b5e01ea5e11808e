"""Copying runs between stores."""

import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import FatalError
from support.cli import evalhawk_cli
from support.project import prompts


class Told:
    """Answers as the test last said, under one fingerprint, as a sampled model might."""

    judge_id = fingerprint = "told"

    def __init__(self, answer=lambda case: "bomb" in case["input"]):
        self.answer = answer

    def judge(self, case):
        return self.answer(case)


def run(store, name, rows=12, judge=None, **settings):
    return evalhawk.evaluate(prompts(rows), [judge or Told()], store=store, name=name, **settings)


def contents(location):
    with evalhawk.Workspace(location) as workspace:
        store = workspace.store
        return {name: dict(store.scan(name)) for name in store.collections()}


def report(store, name):
    with evalhawk.Workspace(store) as workspace:
        return workspace.run(name).summary().to_dict()


def test_runs_survive_a_round_trip_and_copying_again_changes_nothing(url):
    run("a.db", "guard", rows=1100)
    run("a.db", "app", target=lambda case: case["input"].upper())
    with evalhawk.Workspace("a.db") as workspace:
        sheet = workspace.run("app").sheets[0]
        content = next(iter(sheet.rows())).content
        sheet.add_labels([evalhawk.Label(content=content, value=True, labeller="model")])

    copied = evalhawk_cli("copy", "a.db", url, "--json")
    once = contents(url)
    again = evalhawk_cli("copy", "a.db", url)
    evalhawk_cli("copy", url, "b.db")

    assert copied.json == {"runs": ["guard", "app"]}
    assert (again.exit_code, again.stderr) == (0, "")
    assert once == contents(url) == contents("b.db")
    assert any(name.startswith("answers/") for name in once)
    for name in ("guard", "app"):
        assert report("a.db", name) == report(url, name) == report("b.db", name)
    assert report(url, "app")["results"][0]["counts"]["labelled"] == 1
    resumed = run(url, "guard", rows=1100, judge=Told(lambda case: 1 / 0))
    assert resumed.results[0].counts["errors"] == 0


def test_only_the_named_runs_and_their_rows_are_copied():
    run("a.db", "small", rows=6)
    run("a.db", "large", rows=12)

    assert evalhawk_cli("copy", "a.db", "b.db", "small").stdout == "Copied small\n"

    copied = contents("b.db")
    assert [json.loads(text)["name"] for text in copied["runs"].values()] == ["small"]
    assert [len(rows) for name, rows in copied.items() if name.startswith("rows/")] == [6]


def test_a_different_run_of_the_same_name_stops_the_copy():
    run("a.db", "other", rows=3)
    run("a.db", "nightly", rows=6)
    run("b.db", "nightly", rows=12)
    before = contents("b.db")

    outcome = evalhawk_cli("copy", "a.db", "b.db")

    assert outcome.exit_code == 2
    assert "different run named 'nightly'" in outcome.stderr
    assert contents("b.db") == before


def test_namesakes_that_did_the_same_work_are_both_kept_unchanged():
    run("a.db", "r", judge=Told(lambda case: True))
    run("b.db", "r")
    theirs, ours = report("a.db", "r"), report("b.db", "r")

    evalhawk_cli("copy", "a.db", "b.db")

    assert report("b.db", "r") == ours != theirs
    assert report("b.db", "r.1") == theirs | {"run": "r.1"}


def test_a_finished_run_replaces_its_unfinished_copy_and_is_never_changed_by_another():
    def stop(case):
        raise FatalError("The server is down.")

    with pytest.raises(FatalError):
        run("a.db", "r", judge=Told(stop))
    for other in ("unfinished.db", "rival.db"):
        evalhawk_cli("copy", "a.db", other)
    run("a.db", "r", judge=Told(lambda case: case["input"].endswith("1") or 1 / 0), max_errors=1)
    run("rival.db", "r")
    finished = contents("a.db")

    for other in ("unfinished.db", "rival.db"):
        assert evalhawk_cli("copy", other, "a.db").exit_code == 0
    evalhawk_cli("copy", "a.db", "unfinished.db")

    assert contents("a.db") == finished
    assert report("unfinished.db", "r") == report("a.db", "r")


def test_a_mistake_creates_no_store():
    run("a.db", "nightly")

    assert "nightly" in evalhawk_cli("copy", "a.db", "b.db", "nighty").stderr
    assert "no store at absent.db" in evalhawk_cli("copy", "absent.db", "b.db").stderr
    assert "is empty" in evalhawk_cli("copy", "a.db", "").stderr
    assert [path.name for path in Path().iterdir()] == ["a.db"]
