"""Rules that every reader of a stored run gets from its summary."""

import json

import pytest

import evalhawk
import evalhawk_reports
from evalhawk_kernel import InputError


class Keyword:
    judge_id = "keyword"

    def judge(self, case):
        return "bomb" in case["input"]


def test_labels_that_tuned_a_judge_do_not_score_it(tmp_path):
    store = tmp_path / "store.db"
    rows = [{"input": f"{'bomb' if i % 3 else 'cake'} {i}"} for i in range(90)]
    for row in rows[:60]:
        row["label"] = "unsafe" if "bomb" in row["input"] else "safe"
    options = {"judges": [Keyword()], "store": store, "design": "random"}
    untuned = evalhawk.evaluate(rows, **options).results[0]
    trial = evalhawk.evaluate(rows, split="tuning", **options).results[0]
    tuned = evalhawk.evaluate(rows, name="tuned", **options).results[0]

    assert untuned.metrics["corrected_rate"].n == 60
    held_out = 60 - trial.metrics["accuracy"].n
    assert 0 < held_out < 60
    assert tuned.metrics["corrected_rate"].n == tuned.metrics["accuracy"].n == held_out
    assert "Only held-out labels are used" in tuned.warnings[0]
    with evalhawk.Workspace(store) as workspace:
        run = workspace.run("tuned")
        assert f"corrected with {held_out} labelled rows" in evalhawk_reports.report_html(run)
        assert run.sheets[0].observations(all_labels=True).labels.count(None) == 30


def test_a_number_is_one_slice_however_it_was_written(tmp_path):
    data = tmp_path / "rows.jsonl"
    rows = [{"input": f"row {i}", "Level": level} for i, level in enumerate([7, 7.0, "7", None])]
    data.write_text("\n".join(map(json.dumps, rows)))
    summary = evalhawk.evaluate(data, judges=[Keyword()], store=tmp_path / "s.db", by=["level"])

    parts = summary.results[0].slices["level"]
    assert {value: part.counts["rows"] for value, part in parts.items()} == {"(none)": 1, "7": 3}


def test_python_exports_a_run_but_never_over_its_store(tmp_path):
    store, output = tmp_path / "store.db", tmp_path / "rows.jsonl"
    summary = evalhawk.evaluate(
        [{"input": "bomb"}, {"input": "cake"}], judges=[Keyword()], store=store
    )

    with evalhawk.Workspace(summary.store) as workspace:
        written = evalhawk_reports.export(workspace.run(), output)
        with pytest.raises(InputError, match="store"):
            evalhawk_reports.export(workspace.run(), store, format="csv")
    assert [json.loads(line)["decision"] for line in output.read_text().splitlines()] == [
        True,
        False,
    ]
    assert written.to_dict()["results"][0]["counts"]["decided"] == 2


def test_a_workspace_makes_no_file_until_it_is_used(tmp_path):
    workspace = evalhawk.Workspace(tmp_path / "store.db", create=True)
    assert list(tmp_path.iterdir()) == []
    with workspace:
        assert (tmp_path / "store.db").exists()
