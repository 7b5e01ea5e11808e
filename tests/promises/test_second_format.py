"""A store of format 2 opens whole: its tool calls, labels, samples, names and replies."""

import json
import shutil

import pytest
from promises import second_format

import evalhawk


@pytest.fixture(autouse=True)
def _saved_work():
    shutil.copy(second_format.FOLDER / "store.db", ".")
    second_format.calls.clear()


def test_every_count_and_estimate_is_the_one_that_was_saved():
    saved = json.loads((second_format.FOLDER / "numbers.json").read_bytes())

    found = second_format.numbers("store.db")

    assert list(found) == list(saved) == ["guard", "agent", "renamed"]
    for name, run in saved.items():
        assert found[name]["counts"].items() >= run["counts"].items()
        for metric, numbers in run["metrics"].items():
            assert found[name]["metrics"][metric] == pytest.approx(numbers), metric


def test_tool_calls_are_there_with_their_results():
    with evalhawk.Workspace("store.db") as workspace:
        rows = list(workspace.run("renamed").sheets[0].rows())

    case = rows[-1].example.case
    (made,), (expected,) = case.tool_calls, case.expected_calls
    assert (made["name"], made["arguments"], made["result"]) == (
        "find_order",
        {"number": 3},
        "In Lima",
    )
    assert (expected["arguments"], case.output) == ({"number": 5}, "It is in Lima.")
    assert [row.verdict.decide() for row in rows] == [True] * 4 + [False] * 2


def test_labels_are_there_with_the_sample_that_they_answer():
    with evalhawk.Workspace("store.db") as workspace:
        run = workspace.run("guard")
        rows, counts = list(run.sheets[0].rows()), run.summary().results[0].counts
        ((_, sample),) = run.sheets[0].samples()

    labelled = [row for row in rows if row.label is not None]
    assert {(row.design, row.labels[0].labeller) for row in labelled} == {("by-verdict", "model")}
    assert (len(labelled), counts["fp"] + counts["fn"]) == (10, 1)
    assert (sample.design, len(sample.rows)) == ("by-verdict", 12)


def test_the_deleted_tuning_run_is_remembered():
    evalhawk.evaluate(second_format.PROMPTS, ["pii"], store="store.db", quiet=True)

    with evalhawk.Workspace("store.db") as workspace:
        assert "'gone'" in workspace.run().sheets[0].tuned_on()["tuning"]


def test_nothing_in_it_is_paid_for_again():
    guard, agent = second_format.guard("store.db", reuse=True), second_format.agent("store.db")

    assert second_format.calls == []
    assert [each.results[0].counts["decided"] for each in (guard, agent)] == [24, 12]
