"""`export` writes every row and count, keeps text as text, and spoils no file."""

import csv
import io
import json
import os
import re
import sqlite3
from contextlib import closing
from html import unescape
from pathlib import Path

import openpyxl
import pytest
from markdown_it import MarkdownIt

import evalhawk
from evalhawk_kernel import Verdict
from support.analysed import FAILS, Scripted, guard_run, read_csv, refusal, result, write_csv
from support.cli import evalhawk_cli
from support.reported import AWKWARD, HEBREW, READABLE, awkward_run

SUFFIXES = ("csv", "jsonl", "xlsx", "md")


def exported(name, *flags):
    """Return the records of each table in the file."""
    result("export", "--output", name, *flags)
    path = Path(name)
    if path.suffix == ".csv":
        return [read_csv(path)]
    if path.suffix == ".jsonl":
        return [[json.loads(line) for line in path.read_text("ascii").splitlines()]]
    if path.suffix == ".xlsx":
        grids = [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
    else:
        html = MarkdownIt("commonmark").enable("table").render(path.read_text("utf-8"))
        tags = set(re.findall(r"<(\w+)", html))
        assert tags <= {
            "h1",
            "h2",
            "p",
            "strong",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
            "br",
        }
        grids = [
            [
                list(map(unescape, re.findall(r"<t[hd]>(.*?)</t[hd]>", row)))
                for row in table.split("<tr>")[1:]
            ]
            for table in html.split("<table>")[1:]
        ]
    return [[dict(zip(head, row, strict=True)) for row in rows] for head, *rows in grids]


@pytest.fixture
def mixed():
    unread = Verdict(error="unparsed", reason="No verdict", raw="hm")
    return guard_run("r", [0.9, 0.6, 0.25, None, FAILS, unread], [True, False] * 3)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_row_is_written_with_its_outcome(mixed, suffix):
    rows, *counts = exported(f"out.{suffix}")
    assert [(row["id"], row["outcome"]) for row in rows] == [
        ("r0", "right"),
        ("r1", "false positive"),
        ("r2", "false negative"),
        ("r3", "unknown"),
        ("r4", "error"),
        ("r5", "error"),
    ]
    assert rows[2]["score"] == (0.25 if suffix in ("jsonl", "xlsx") else "0.25")
    if suffix in ("xlsx", "md"):
        assert [int(counts[0][0][name]) for name in ("errors", "failed", "unparsed")] == [2, 1, 1]
    assert exported(f"out.{suffix}", "--threshold", "0.2")[0][2]["outcome"] == "right"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_summary_has_the_reports_numbers_and_the_error_counts(mixed, suffix):
    tables = exported(f"out.{suffix}", "--summary")
    recall = next(record for record in tables[-1] if record["metric"] == "recall")
    for name in ("value", "low", "high", "n", "worst", "best"):
        expected = getattr(mixed.results[0].metrics["recall"], name)
        assert float(recall[name]) == pytest.approx(expected, rel=1e-3)
    names = ("rows", "decided", "unknown", "errors", "unparsed", "failed", "missing")
    assert [int(tables[0][0][name]) for name in names] == [6, 3, 1, 2, 1, 1, 0]
    said = Path("out.md").read_text() if suffix == "md" else tables[0][0]["problem"]
    assert "2 of 6 rows are errors" in said


def test_stdout_takes_the_rows_and_stderr_the_counts(mixed):
    outcome = evalhawk_cli("export", "r", "--output", "-", "--format", "jsonl")
    errors = [json.loads(line)["error"] for line in outcome.stdout.splitlines()]
    assert errors == [None] * 4 + ["failed", "unparsed"]
    assert "3 decided, 1 unknown, 2 errors (1 unparsed, 1 failed)" in outcome.stderr
    assert "more than the 1%" in outcome.stderr


@pytest.mark.slow
@pytest.mark.parametrize("kind", AWKWARD)
def test_users_text_stays_text(kind):
    text, shown = AWKWARD[kind], READABLE[kind]
    awkward_run(text)
    expected = {
        "jsonl": text,
        "xlsx": shown,
        "csv": f"'{shown}" if kind == "formula" else shown,
        "md": f"\u2068{shown}\u2069" if text == HEBREW else shown,
    }
    for suffix, cell in expected.items():
        row = exported(f"rows.{suffix}")[0][0]
        others = () if suffix == "md" else ("raw", "data.topic")
        assert {row[name] for name in ("id", "judge", "output", "reason", *others)} == {cell}
        assert suffix == "md" or row["run"] == (shown if suffix == "jsonl" else cell)
        metrics = exported(f"summary.{suffix}", "--summary")[-1]
        assert cell in {record["slice_value"] for record in metrics}
    for path in Path().glob("*.xlsx"):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert not {cell.data_type for cell in cells} & {"f", "e"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", AWKWARD)
def test_the_terminal_shows_text_and_obeys_none(kind):
    awkward_run(AWKWARD[kind])
    commands = (["runs"], ["report", "--html", "a.html"], ["export", "--output", "a.csv"])
    for command in commands:
        outcome = evalhawk_cli(*command, env={"COLUMNS": "400"})
        printed = outcome.stdout + outcome.stderr
        assert READABLE[kind] in printed
        assert not set(printed) & set("\x1b\x07\u202e")


def test_csv_disarms_formulas_and_keeps_numbers():
    texts = ["+A1", "-A1", "@SUM(A1)", " =1", "\t1", "＝1", "-1+1", "-1.5", "a=b;=1+1", "a\nb"]
    rows = [{"input": f"t {at}", "output": text} for at, text in enumerate(texts)]
    guard_run("r", [Verdict(value=True, measures={"gain": -0.5})] * len(texts), rows=rows)
    result("export", "--output", "out.csv")
    stream = io.StringIO(Path("out.csv").read_bytes().decode("utf-8-sig"))
    found = list(csv.DictReader(stream, quoting=csv.QUOTE_NONNUMERIC))
    assert [row["output"] for row in found] == [f"'{text}" for text in texts[:7]] + texts[7:]
    assert found[0]["measure.gain"] == -0.5


def test_xlsx_takes_what_excel_would_refuse_or_change():
    texts = ["\x00\x0b\uffff", "#N/A", "😀" * 20_000, "_x0041_"]
    rows = [{"input": f"t {at}", "output": t, "key": 10**18 + 1} for at, t in enumerate(texts)]
    guard_run("r", [True] * 4, rows=rows)
    assert "Cells cut at the 32,767" in evalhawk_cli("export", "--output", "a.xlsx").stderr
    found = exported("a.xlsx")[0]
    outputs = [row["output"] for row in found]
    assert outputs[:3] == [r"\x00\x0b\uffff", "#N/A", "😀" * 16_380 + " [cut]"]
    assert outputs[3] in ("_x005F_x0041_", "_x0041_")  # openpyxl's reader may leave the escape
    assert found[0]["data.key"] == "1000000000000000001"


def test_a_column_that_only_the_last_row_has_is_kept():
    guard_run("r", [True, True], rows=[{"input": "t 0"}, {"input": "t 1", "late": [1, "a"]}])
    assert [row["data.late"] for row in exported("out.csv")[0]] == ["", '[1, "a"]']


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_part_way_leaves_the_earlier_file(suffix):
    guard_run("r", [True] * 600)
    with closing(sqlite3.connect(".evalhawk/evalhawk.db")) as connection, connection:
        connection.execute(
            "UPDATE entries SET value = replace(value, ?, ?)",
            ('"text 599"', '"text 599","attachments":[1]'),
        )
    Path(f"out.{suffix}").write_text("earlier")
    assert evalhawk_cli("export", "--output", f"out.{suffix}").exit_code != 0
    assert Path(f"out.{suffix}").read_text() == "earlier"
    assert not list(Path().glob(".*.part"))


@pytest.mark.slow
def test_the_store_and_the_data_are_never_overwritten():
    data = write_csv("data.csv", ["input"], [["t 0"]])
    evalhawk.evaluate(data, judges=[Scripted([True])], store="runs.csv")
    Path("link.csv").symlink_to("runs.csv")
    for name in ("runs.csv", "./link.csv", "runs.csv-wal", "data.csv"):
        flags = ("--store", "runs.csv", "--format", "csv", "--output", name)
        assert "left alone" in refusal("export", *flags)
    assert read_csv(data) == [{"input": "t 0"}]
    assert result("report", "--store", "runs.csv")["results"][0]["counts"]["decided"] == 1


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_replaced_file_keeps_its_link_and_permissions(mixed):
    Path("private.csv").touch(0o600)
    Path("link.csv").symlink_to("private.csv")
    result("export", "--output", "link.csv")
    assert len(read_csv("private.csv")) == 6
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--output", "out.txt"], "give --format"),
        (["--output", "out.html"], "report --html"),
        (["--output", ".", "--format", "csv"], "is a folder"),
        (["--output", ".evalhawk/evalhawk.db/out.csv"], "cannot be written"),
        (["--output", "out.csv", "--by", "topic"], "Add --summary"),
        (["--output", "-", "--format", "xlsx"], "need a file"),
        (["--output", "out.csv", "--threshold", "2"], "from 0 to 1"),
        (["nope", "--output", "out.csv"], "no run 'nope'"),
    ],
)
def test_refusals_give_the_remedy(mixed, flags, remedy):
    assert remedy in refusal("export", *flags)
    assert not list(Path().glob("out*"))
