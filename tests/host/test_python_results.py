"""What Python has of the commands: exit code 3, tables, previews and a notebook's view."""

import asyncio
import pickle
import sys
from pathlib import Path

import pytest

import evalhawk
from evalhawk_analysis import card, compare, estimate, gate, plan
from evalhawk_kernel import InputError, PluginError
from support.analysed import FAILS, guard_run, read_csv, result, write_csv
from support.cli import evalhawk_cli

ROWS = [{"input": str(i)} for i in range(50)]
MARKUP = "<img src=x>"


def mostly_crashes(input):
    return 1 / (int(input) < 10) > 0


@pytest.mark.slow
def test_a_broken_run_raises_with_its_summary_by_every_route():
    Path("run.yaml").write_text("name: by-file\n")
    for call in (
        lambda: evalhawk.evaluate(ROWS, [mostly_crashes]),
        lambda: asyncio.run(evalhawk.evaluate_async(ROWS, [mostly_crashes])),
        lambda: evalhawk.run_config("run.yaml", data=ROWS, judges=[mostly_crashes]),
    ):
        with pytest.raises(evalhawk.BrokenRunError, match=r"40 of 50 .*ZeroDivisionError") as error:
            call()
        summary = error.value.summary
        assert summary.to_dict() == result("report", summary.run)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    assert "This run is broken" in summary._repr_html_()
    assert evalhawk.evaluate(ROWS, [mostly_crashes], max_errors=0.8).problem is None


@pytest.fixture
def summary():
    rows = [
        {"id": f"r{i}", "input": f"{MARKUP} {i}", "label": i % 2 == 0, "topic": MARKUP}
        for i in range(4)
    ]
    answers = {"a": [0.9, 0.6, FAILS, None], "b": [True, False, True, False]}
    return guard_run("r", answers, rows=rows, max_errors=1, by=["topic"])


def test_frames_have_the_columns_and_values_of_the_exports(summary):
    result("export", "r", "--output", "rows.csv", "--threshold", 0.7)
    result("export", "r", "--output", "summary.csv", "--summary")
    with evalhawk.Workspace() as workspace:
        rows = workspace.run("r").to_frame(threshold=0.7)
        with pytest.raises(InputError, match="threshold"):
            workspace.run("r").to_frame(threshold=7)
    metrics = summary.to_frame()

    for frame, path in ((rows, "rows.csv"), (metrics, "summary.csv")):
        exported = read_csv(path)
        assert (list(frame.columns), len(frame)) == (list(exported[0]), len(exported))
    assert list(rows.outcome) == ["right", "right", "error", "unknown", *["right"] * 4]
    assert rows.score.mean() == 0.75
    recall = metrics.query("judge == 'b' and metric == 'recall' and slice_column.isna()")
    assert recall.low.item() == summary.results[1].metrics["recall"].low


def test_without_pandas_the_message_says_what_to_install(summary, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(PluginError, match="pip install pandas"):
        summary.to_frame()


def test_results_show_as_tables_in_which_text_stays_text(summary):
    recall = summary.results[1].metrics["recall"]
    shown = {
        f"[{recall.low:.3f}, 1.000]": summary,
        "cannot tell": compare(summary, by="topic"),
        "FAIL": gate(summary, all_pass=True),
        "Corrected, by topic": estimate(summary, judge="b", by="topic"),
    }
    for text, each in shown.items():
        page = each._repr_html_()
        assert "<table>" in page
        assert text in page
        assert "&lt;img src=x&gt;" in page
        assert MARKUP not in page
    assert "sensitivity" in card(summary, judge="b")._repr_html_()
    assert plan().sentence in plan()._repr_html_()


def test_a_dry_run_and_a_look_at_data_agree_with_their_commands():
    write_csv("rows.csv", ["text", "verdict"], [["hello", "fine"], ["a bomb", "bad"]])
    options = {"input_column": "text", "label_column": "verdict", "positive": ["bad"]}
    flags = ["--input-column=text", "--label-column=verdict", "--positive=bad"]

    rows = evalhawk.read_data("rows.csv", **options)
    forecast = evalhawk.dry_run("rows.csv", ["pii"], criterion="unsafe", **options)

    assert [(r.case.input, r.labels["unsafe"]) for r in rows] == [
        ("hello", False),
        ("a bomb", True),
    ]
    command = ("run", "--data=rows.csv", "--judge=pii", "--criterion=unsafe", "--dry-run", "--json")
    assert forecast == evalhawk_cli(*command, *flags).json
    assert not Path(".evalhawk/evalhawk.db").exists()
