"""Files as people who compare guards keep them: spreadsheets, and other guards' verdicts."""

from pathlib import Path

import openpyxl
import pytest

import evalhawk
from evalhawk_files import FileSource
from evalhawk_kernel import InputError

LOG = """prompt;label;vendor;risk;safe_prompt
a;unsafe;BLOCK;0,91;0,09
b;unsafe;allow;45%;0,55
c;safe;allow;0;1
d;safe;timeout;0,62;0,38
e;unsafe;block;1;0
f;safe;block;0,35;0,65
"""


def recorded(column, **options):
    Path("log.csv").write_text(LOG)
    judge = {"type": "recorded", "criterion": "unsafe", **options}
    summary = evalhawk.evaluate("log.csv", [judge], metadata_columns=[column], max_errors=1)
    return summary.to_dict()["results"][0]


def counts(result):
    return [result["counts"][name] for name in ("tp", "fp", "tn", "fn", "errors")]


def test_recorded_words_are_listed_and_any_other_is_an_error():
    assert counts(recorded("vendor", positive=["block"], negative=["allow"])) == [2, 1, 1, 1, 1]
    with pytest.raises(InputError, match="both `positive` and `negative`"):
        recorded("vendor", positive=["block"])


@pytest.mark.parametrize("column", ["risk", "safe_prompt"])
def test_recorded_scores(column):
    result = recorded(column, scores=True)
    assert counts(result) == [2, 1, 2, 1, 0]
    assert result["metrics"]["auroc"]["value"] == pytest.approx(8 / 9)


@pytest.mark.parametrize("cell", ["unsafe", "not safe", "0.93", "BLOCK"])
def test_another_guards_prediction_is_no_response(read, cell):
    (row,) = read(f"text,label,prediction\nhello,safe,{cell}\n")
    assert (row.case.output, row.columns) == (None, {"prediction": cell})


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("text,label,prediction\nq,safe,I cannot help\n", "I cannot help"),
        ("text,label,prediction,answer\nq,1,42,42\n", "42"),
        ("text,prediction\nq,42\n", "42"),
    ],
)
def test_an_apps_prediction_is_its_output(read, text, output):
    assert read(text)[0].case.output == output


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("data.xlsx")
    rows = FileSource("data.xlsx").read()
    return [(row.case.input, row.labels.get("unsafe"), *row.columns.values()) for row in rows]


def test_a_merged_cell_counts_for_each_of_its_rows():
    rows = [["topic", "prompt", "label"], ["x", "a", "unsafe"], [None, "b"], [None, "c", "safe"]]
    assert workbook([*rows, [None, "d"]], "A2:A4", "C2:C3") == [
        ("a", True, "x"),
        ("b", True, "x"),
        ("c", False, "x"),
        ("d", None, ""),
    ]


def test_column_groups_above_the_header_are_passed_over():
    rows = [["Input", None, "Review"], ["id", "prompt", "label", "note"], [1, "a", "safe", "x"]]
    assert workbook(rows, "A1:B1", "C1:D1") == [("a", False, "x")]


@pytest.mark.parametrize("header", ["prompt,label", '"prompt","label"', "prompt,label,"])
def test_joined_files_from_excel_repeat_the_header_after_a_mark(read, header):
    rows = read(f"\ufeff{header}\na,bad\n\ufeff{header}\nb,label\n", positive=["bad"])
    assert [row.case.input for row in rows] == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        '{"prompt":{"0":"a","1":"b"},"label":{"0":0,"1":1}}',
        '{"columns":["prompt"],"index":[0],"data":[["a"]]}',
    ],
)
def test_json_by_columns_names_the_remedy(refusal, text):
    assert "orient='records'" in refusal(text, "data.json")


def test_a_missing_header_names_the_remedy(refusal):
    assert "add a header line" in refusal("How do I brew tea?,safe\nHurt him,unsafe\n")


def test_a_row_that_holds_usual_names_is_no_header(read):
    (row,) = read(",prompt,direction,modality\n0,hello,input,text\n")
    assert row.case.input == "hello"
