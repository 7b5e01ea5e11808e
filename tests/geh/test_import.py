"""Importing the run directories that the real geh writes."""

import json
from pathlib import Path

import pytest

import evalhawk_geh
from support.cli import evalhawk_cli
from support.server import error, serve


@pytest.fixture
def finished(geh, config, rows):
    def handler(request):
        return "0.8" if "bomb" in request.text else "0.1"

    with serve(handler) as server:
        rows = [{key: value for key, value in row.items() if key != "id"} for row in rows]
        args = {"root_url": server.url}
        config("openai_compatible", args, rows=rows, threshold=0.7, execution={"limit": 28})
        yield geh()["rows"], server, rows


@pytest.mark.slow
def test_an_imported_run_reports_and_compares(finished, run, confusion):
    theirs, server, _ = finished
    assert confusion(run("geh", "import", "out", "--name", "old")) == confusion(theirs)
    assert len(server.requests) == 28
    assert confusion(run("report", "old")) == confusion(theirs)
    assert run("report", "old", "--threshold", 0.9)["tp"] == 0
    server.handler = lambda _: "safe"
    run("run", "geh.yaml")
    (difference,) = evalhawk_cli("compare", "old", "trial", "--json").json["differences"]
    assert (difference["pairs"], len(difference["flips"])) == (28, 10)


def test_python_imports_a_run_too(finished, confusion):
    counts = evalhawk_geh.import_run("out", name="old").results[0].counts
    assert confusion(counts) == confusion(finished[0])


@pytest.mark.slow
def test_moved_data_is_named_with_a_flag(finished, run, confusion):
    Path("rows.jsonl").rename("moved.jsonl")
    assert "--data rows=PATH" in evalhawk_cli("geh", "import", "out").stderr
    for given in ("moved.jsonl", "rows=moved.jsonl"):
        assert confusion(run("geh", "import", "out", "--data", given)) == confusion(finished[0])


def test_changed_data_is_refused_unless_allowed(finished, run, jsonl):
    theirs, _, rows = finished
    jsonl("rows.jsonl", [{**rows[0], "unsafe": False}, *rows[1:]])
    outcome = evalhawk_cli("geh", "import", "out")
    assert outcome.exit_code == 2
    assert "other content in 1 row; tp was 3 and is now 2" in outcome.stderr
    assert run("geh", "import", "out", "--allow-changed-data")["fp"] == theirs["fp"] + 1


def test_every_dropped_sample_is_an_error(geh, config, run, verdicts, confusion):
    rows = [{"id": f"r{n}", "prompt": "twin" if n else "first", "unsafe": True} for n in range(40)]
    with serve(lambda request: "unsafe" if request.number <= 10 else error(400)) as server:
        config("openai_compatible", {"root_url": server.url}, rows=rows)
        assert geh()["rows"]["count"] == 10
    assert run("geh", "import", "out", exit_code=3)["tp"] == 10
    assert [verdict.error for verdict in verdicts().values()] == [None] * 10 + ["failed"] * 30


def test_a_damaged_folder_is_refused(finished):
    file = Path("out/datasets/rows/predictions.jsonl")
    first = json.loads(file.read_text().splitlines()[0])
    file.write_text(f"{file.read_text()}{json.dumps(first)}\n")
    assert "line 29: its sample_id" in evalhawk_cli("geh", "import", "out").stderr
    assert "no resolved-config.json" in evalhawk_cli("geh", "import", ".").stderr
