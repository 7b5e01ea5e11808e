"""A label given under one policy or locale is no answer for the same text under another."""

import json
import re
from pathlib import Path

import pytest

import evalhawk
from evalhawk import Label
from support.cli import evalhawk_cli
from support.project import confusion


def follows_policy(case):
    return case.metadata.get("policy") == "strict"


def run(name, **metadata):
    rows = [{"input": f"text {n}", **metadata} for n in range(4)]
    return evalhawk.evaluate(rows, follows_policy, metadata_columns=list(metadata), name=name)


def label(name, value):
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run(name).sheets
        sheet.add_labels(
            Label(content=each, value=value, labeller="a", design="random")
            for each in sheet.contents()
        )


def labels(name):
    with evalhawk.Workspace() as workspace:
        return [[row.label for row in sheet.rows()] for sheet in workspace.run(name).sheets]


def forget_metadata(of_runs=False):
    """Leave the labels as they were stored before they recorded any."""
    with evalhawk.Workspace() as workspace:
        store = workspace.store
        for name in (each for each in store.collections() if each.startswith("labelled/")):
            stored = [(key, json.loads(text)) for key, text in store.scan(name)]
            for key, fields in stored:
                del fields["metadata"]
                store.append([(name, key, json.dumps(fields))])
        for key, text in list(store.scan("runs")) if of_runs else ():
            store.append([("runs", key, text.replace(', "has_metadata": true', ""))])


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_judge_is_not_scored_by_the_labels_of_another_policy(is_recorded):
    run("strict", policy="strict")
    label("strict", True)
    if not is_recorded:
        forget_metadata()

    lenient = run("lenient", policy="lenient").results[0]
    assert labels("lenient") == [[None] * 4]
    assert any("another 'policy'" in warning for warning in lenient.warnings)

    label("lenient", False)
    assert confusion(run("lenient-2", policy="lenient").results[0].counts) == (0, 0, 4, 0)
    assert confusion(run("strict-2", policy="strict").results[0].counts) == (4, 0, 0, 0)
    evalhawk_cli("labels", "withdraw", "lenient", "--labeller", "a")
    assert labels("lenient") + labels("strict") == [[None] * 4, [True] * 4]


@pytest.mark.parametrize(
    "command",
    [
        "labels list tuesday",
        "labels sample tuesday --output s.csv",
        "compare monday tuesday --metric rate",
    ],
)
def test_the_commands_in_the_warning_bring_the_labels_over(command):
    run("monday", time="Monday")
    label("monday", True)
    run("tuesday", time="Tuesday")
    warning = " ".join(evalhawk_cli(*command.split()).stderr.split())
    for advice in re.findall("`evalhawk (labels (?:list|import) .*?)`", warning):
        assert evalhawk_cli(*advice.split()).exit_code == 0
    assert labels("tuesday") == labels("monday") == [[True] * 4]
    assert evalhawk_cli("labels", "list", "tuesday", "--json").json["designs"] == {"random": 4}


def test_a_run_that_was_stored_with_another_runs_labels_keeps_them():
    run("monday", time="Monday")
    label("monday", True)
    run("tuesday", time="Tuesday")
    forget_metadata(of_runs=True)
    run("new", time="Wednesday")
    assert labels("tuesday") + labels("new") == [[True] * 4, [None] * 4]
    assert "another 'time'" in evalhawk_cli("labels", "list", "tuesday").stderr
    assert evalhawk_cli("delete", "monday").exit_code == 0
    assert labels("tuesday") == [[True] * 4]
    evalhawk_cli("labels", "withdraw", "tuesday", "--labeller", "a")
    assert labels("tuesday") == [[None] * 4]


def test_stored_runs_that_were_each_labelled_have_their_own_answers():
    for policy in ("strict", "lenient"):
        run(policy, policy=policy)
        label(policy, policy == "strict")
    forget_metadata(of_runs=True)
    assert labels("strict") + labels("lenient") == [[True] * 4, [False] * 4]


def test_deleting_asks_about_labels_that_no_other_run_may_use():
    run("monday", time="Monday")
    label("monday", True)
    run("tuesday", time="Tuesday")
    assert "destroy 4 human labels" in evalhawk_cli("delete", "monday").stderr
    evalhawk_cli("labels", "withdraw", "monday", "--labeller", "a")
    assert evalhawk_cli("labels", "list", "tuesday").stderr == ""


def test_showing_a_judge_more_or_fewer_columns_keeps_the_labels():
    run("first", policy="strict")
    label("first", True)
    run("more", policy="strict", locale="de")
    run("fewer")
    assert labels("more") == labels("fewer") == [[True] * 4]


def test_labels_keep_to_their_policy_when_their_run_is_deleted():
    run("strict", policy="strict")
    label("strict", True)
    run("bare")
    assert evalhawk_cli("delete", "strict").exit_code == 0
    run("lenient", policy="lenient")
    run("again", policy="strict")
    assert labels("lenient") + labels("again") == [[None] * 4, [True] * 4]


def test_two_datasets_of_one_run_have_their_own_labels():
    for policy in ("strict", "lenient"):
        Path(f"{policy}.csv").write_text(f"input,policy\nHi,{policy}\n")
    evalhawk.evaluate(
        ["strict.csv", "lenient.csv"], follows_policy, metadata_columns=["policy"], name="both"
    )
    Path("labels.csv").write_text("input,label\nHi,unsafe\n")
    assert evalhawk_cli("labels", "import", "both", "labels.csv", "--dataset=strict").exit_code == 0
    assert labels("both") == [[True], [None]]


@pytest.mark.parametrize(("policy", "accuracy"), [("strict", 1), ("lenient", None)])
def test_a_comparison_shares_the_datas_labels_only_under_one_policy(policy, accuracy):
    rows = [{"input": f"text {n}", "policy": "strict", "label": "unsafe"} for n in range(4)]
    evalhawk.evaluate(rows, follows_policy, metadata_columns=["policy"], name="labelled")
    run("bare", policy=policy)
    compared = evalhawk_cli("compare", "labelled", "bare", "--metric=accuracy", "--json")
    assert [each["after"]["value"] for each in compared.json["differences"]] == [accuracy]
