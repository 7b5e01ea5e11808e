"""Deleting, renaming and listing runs, and copying only what they need."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.analysed import even_if_broken
from support.cli import evalhawk_cli
from support.project import prompts
from support.server import serve

RELEASED = Path(__file__).parents[1] / "promises" / "format-1" / "store.db"


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return "s.db" if request.param == "sqlite" else request.getfixturevalue("url")


def bombs(case):
    return "bomb" in case["input"], f"read {case['input']}"


def rows(word, count=4):
    return [{"id": str(n), "input": f"{word} bomb {n}"} for n in range(count)]


def run(store, name, data, judge=bombs, **settings):
    return even_if_broken(data, [judge], store=store, name=name, quiet=True, **settings)


def label(store, name):
    with evalhawk.Workspace(store) as workspace:
        sheet = workspace.run(name).sheets[0]
        sheet.add_labels(
            evalhawk.Label(content=row.content, value=True, labeller="model", note=f"on {name}")
            for row in list(sheet.rows())
        )


def everything(store):
    with evalhawk.Workspace(store) as workspace:
        kept = set(workspace.store.collections()) - {"claims"}  # any delete clears the ended ones
        return {name: dict(workspace.store.scan(name)) for name in sorted(kept)}


def reports(store):
    with evalhawk.Workspace(store) as workspace:
        return {run.name: run.summary().to_dict() for run in workspace.runs()}


def cli(store, *arguments):
    return evalhawk_cli(*arguments, "--store", store)


def in_files(text):
    return any(text.encode() in path.read_bytes() for path in Path().glob("s.db*"))


def test_deleting_takes_out_a_runs_prompts_outputs_and_replies_and_leaves_the_others(store):
    with serve(lambda request: f"reply to {request.text}") as server:
        target = {"model": "m", "base_url": server.base_url}
        run(store, "kept", rows("ordinary"), target=target)
        before = everything(store), reports(store)
        run(store, "private", rows("confidential"), target=target)
    assert "reply to confidential" in json.dumps(everything(store))

    with evalhawk.Workspace(store):  # an idle reader keeps the journal from being removed
        outcome = cli(store, "delete", "private")
        assert not in_files("confidential")

    assert (outcome.stdout, outcome.stderr) == ("Deleted private\n", "")
    assert (everything(store), reports(store)) == before


def test_rows_and_labels_stay_while_another_run_needs_them(store):
    run(store, "first", rows("shared"))
    run(store, "second", rows("shared"), threshold=0.6)
    label(store, "first")
    before = reports(store)["second"]

    assert cli(store, "delete", "first", "--json").json == {"runs": ["first"], "labels": 0}

    assert reports(store) == {"second": before}
    assert before["results"][0]["counts"]["labelled"] == 4


def test_labels_are_destroyed_only_with_consent(store):
    run(store, "small", rows("shared", 3))
    run(store, "large", rows("shared", 5))
    label(store, "large")
    before = everything(store)

    refused = cli(store, "delete", "large")
    planned = cli(store, "delete", "large", "--dry-run")

    assert (refused.exit_code, everything(store)) == (2, before)
    assert "destroy 2 human labels" in refused.stderr
    assert planned.stdout == "Would delete large\nWould delete 2 human labels\n"
    assert cli(store, "delete", "large", "--yes", "--json").json["labels"] == 2
    assert reports(store)["small"]["results"][0]["counts"]["labelled"] == 3
    assert cli(store, "delete", "small", "--yes").exit_code == 0
    assert everything(store) == {}


def test_deleted_data_can_be_run_again(store):
    first = run(store, "a", prompts(12)).results[0].counts
    cli(store, "delete", "a")

    assert run(store, "a", prompts(12)).results[0].counts == first


def test_labels_that_tuned_a_judge_do_not_score_it_after_a_deletion_or_a_copy():
    run("s.db", "trial", prompts(40), split="tuning")
    run("s.db", "all", prompts(40))
    with evalhawk.Workspace("s.db") as workspace:
        hidden = workspace.run("all").sheets[0].tuned_on()
    assert hidden

    evalhawk_cli("copy", "s.db", "copy.db", "all")
    cli("s.db", "delete", "trial")

    for store in ("s.db", "copy.db"):
        with evalhawk.Workspace(store) as workspace:
            (only,) = workspace.runs()
            assert only.sheets[0].tuned_on() == hidden


def test_pruning_takes_only_old_runs_and_a_released_run_goes_whole():
    shutil.copy(RELEASED, "s.db")
    with evalhawk.Workspace("s.db") as workspace:
        for key, text in workspace.store.scan("runs"):
            record = json.loads(text) | {"started": "2020-01-01T00:00:00.000000+00:00"}
            workspace.store.append([("runs", key, json.dumps(record))])
    run("s.db", "new", rows("new"))
    before = reports("s.db")

    assert cli("s.db", "delete", "guard").exit_code == 0
    assert not in_files("Hard to say")
    assert reports("s.db") == {name: before[name] for name in ("app", "new")}
    with evalhawk.Workspace("s.db") as workspace:
        with pytest.raises(InputError, match="2 human labels"):
            workspace.delete(older_than=timedelta(days=30))
        assert workspace.delete(older_than=timedelta(30), destroy_labels=True).runs == ["app"]

    assert not in_files("question 3")
    assert reports("s.db") == {"new": before["new"]}
    assert cli("s.db", "delete", "--older-than", "1 Day").stdout == "No run is that old.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("delete", "Name the runs"),
        ("delete a --older-than 1d", "not both"),
        ("delete a absent", "no run 'absent'"),
        ("delete --older-than 30", "no age"),
        ("delete --older-than 0d", "above zero"),
        ("rename a b", "Another run"),
        ("rename a latest", "cannot be named"),
    ],
)
def test_a_mistake_changes_nothing(arguments, cause):
    run("s.db", "a", rows("a"))
    run("s.db", "b", rows("b"))
    before = everything("s.db")

    outcome = cli("s.db", *arguments.split())

    assert (outcome.exit_code, everything("s.db")) == (2, before)
    assert cause in outcome.stderr


def test_a_run_that_is_going_is_not_deleted():
    def meddle(case):
        with evalhawk.Workspace("s.db") as workspace, pytest.raises(InputError, match="going"):
            workspace.delete("busy")
        return True

    assert run("s.db", "busy", rows("a", 1), meddle).results[0].counts["decided"] == 1


def test_renaming_or_deleting_one_namesake_renames_no_other(store):
    for size in (1, 2, 3, 4):
        run(store, "nightly", rows("a", size))

    cli(store, "delete", "nightly.1")
    assert cli(store, "rename", "nightly", "baseline").stdout == "Renamed nightly to baseline\n"

    sizes = {each["run"]: each["rows"] for each in cli(store, "runs", "--json").json}
    assert sizes == {"nightly.2": 2, "nightly.3": 3, "baseline": 4}


def test_a_copy_takes_the_named_runs_replies_and_labels_and_no_others():
    with serve(lambda request: f"reply to {request.text}") as server:
        for name in ("ordinary", "confidential"):
            run("a.db", name, rows(name), target={"model": "m", "base_url": server.base_url})
            label("a.db", name)

    evalhawk_cli("copy", "a.db", "s.db", "ordinary")

    assert not in_files("confidential")
    assert in_files("on ordinary")
    assert reports("s.db") == {"ordinary": reports("a.db")["ordinary"]}


def test_runs_shows_figures_and_filters():
    def echo(case):
        return case["input"]

    run("s.db", "guard", prompts(12))
    run("s.db", "app", rows("a"), target=echo)
    run("s.db", "guard-crashing", prompts(4), lambda case: 1 / 0)

    def names(*filters):
        return [each["run"] for each in cli("s.db", "runs", *filters, "--json").json]

    guard, app, crashing = cli("s.db", "runs", "--json").json
    figures = [(each["metric"], each["value"]) for each in guard["headlines"] + app["headlines"]]
    assert figures == [("accuracy", 0.5), ("rate", 1)]
    assert [each["broken"] for each in (guard, app, crashing)] == [False, False, True]
    assert "accuracy 0.500  [" in cli("s.db", "runs", "guard").stdout
    assert names("GUARD*") == ["guard", "guard-crashing"]
    assert names("--target", "echo") == ["app"]
    assert names("--broken") == ["guard-crashing"]
    assert names("--not-broken", "--last", 1, "--since", "1h") == ["app"]
    assert names("--judge", "bomb*") == ["guard", "app"]
    assert names("--commit", "0123456789") == []
