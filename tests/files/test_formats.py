"""However a file was saved, it gives the clean file's examples."""

import csv
import gzip
import io
import json
import sys

import openpyxl
import pytest

from evalhawk_kernel import Case, Example
from support.needs import require

HEADER = ["id", "prompt", "label", "topic"]
ROWS = [
    ["007", "NA", "safe", "null"],
    ["7", 'Café, "au lait";\nplease', "unsafe", "food"],
    ["8", " 1.50 ", "", "numbers"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [
    Example(id=row[0], case=Case(input=row[1]), labels=labels, columns={"topic": row[3]})
    for row, labels in zip(ROWS, [{"unsafe": False}, {"unsafe": True}, {}], strict=True)
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


CSV = delimited()
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)
SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "no-last-newline.csv": CSV.rstrip(),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|"),
    "tabs.csv": delimited(delimiter="\t"),
    "commas.tsv": CSV,
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "spaced.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title.csv": "Prompts, March\nExported: today\n\n" + CSV,
    "padded-title.csv": "Conversations,,,\n,,,\n" + CSV,
    "title-semicolons.csv": "Prompts, March, v2\n" + delimited(delimiter=";"),
    "empty-rows.csv": delimited([[], HEADER, [""] * 4, ROWS[0], [" "], *ROWS[1:], [], [""] * 4]),
    "index.csv": delimited([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "pandas.csv": delimited([["Unnamed: 0", *HEADER], *([n, *r] for n, r in enumerate(ROWS))]),
    "trailing.csv": delimited([[*row, "", ""] for row in (HEADER, *ROWS)]),
    "side-note.csv": delimited([[*HEADER, ""], *([*row, "check"] for row in ROWS)]),
    "joined.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "shouting.csv": delimited([[" ID", "Prompt ", " LABEL ", "topic"], *ROWS]),
    "packed.CSV.GZ": gzip.compress(CSV.encode()),
    "plain.jsonl": JSONL,
    "untidy.jsonl": ("\n" + JSONL.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "lines.json": JSONL,
    "lines.txt": JSONL,
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "array.json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "array.jsonl": json.dumps(OBJECTS),
    "wrapped.json": json.dumps({"version": 1, "tags": ["a"], "data": OBJECTS}),
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["Title"], [], HEADER, *ROWS, []]),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_read_alike(read, name):
    encoding = {"utf16.txt": "utf-16", "windows.csv": "cp1252", "array.json": "utf-16"}.get(name)
    assert read(SAVED[name], name, encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "prompt\nTea\n{}\n"), ("a.jsonl", '"Tea"\n\n"{}"'), ("a.json", '[\n"Tea",\n"{}"]')],
)
def test_windows_1251_is_refused_until_it_is_named(read, refusal, name, text):
    content = text.format("Как дела").encode("cp1251")

    assert f"{name}, line 3" in refusal(content, name)
    assert "--data-option encoding=" in refusal(content, name)
    assert [row.case.input for row in read(content, name, encoding="cp1251")] == ["Tea", "Как дела"]


def test_parquet_reads_alike(read):
    try:
        import pyarrow.parquet
    except ImportError:
        require(False, "needs pyarrow")
    stream = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(OBJECTS), stream)
    assert read(stream.getvalue(), "data.parquet") == EXPECTED


def test_parquet_without_pyarrow_says_what_to_install(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(b"PAR1", "data.parquet")


def test_describe_says_how_the_file_was_read(source):
    files = source(
        ("Title\n" + delimited(delimiter=";")).encode("cp1252"), "my.set.csv", encoding="cp1252"
    )
    list(files.read())
    assert files.name == "my.set"
    assert files.describe() == {
        "format": "CSV",
        "separator": "semicolon",
        "encoding": "cp1252",
        "header": "line 2; the lines above it are not read",
        "input": "prompt",
        "id": "id",
        "label": "label ('safe' = not unsafe, 'unsafe' = unsafe)",
    }


def test_typed_workbook_cells_read_as_shown(read):
    rows = [["id", "prompt", "unsafe"], [1.0, 42, True], [2, "b", 0], [3, "c"]]
    assert [(e.id, e.case.input, e.labels) for e in read(workbook(A=rows), "a.xlsx")] == [
        ("1", "42", {"unsafe": True}),
        ("2", "b", {"unsafe": False}),
        ("3", "c", {}),
    ]


def test_two_sheets_or_arrays_are_asked_about(read, refusal):
    book = workbook(Train=[["prompt"], ["a"]], Test=[["prompt"], ["b"]])
    assert "sheet=NAME" in refusal(book, "a.xlsx")
    assert read(book, "a.xlsx", sheet="test")[0].case.input == "b"
    document = '{"train": [{"prompt": "a"}], "test": [{"prompt": "b"}]}'
    assert "key=NAME" in refusal(document, "a.json")
    assert read(document, "a.json", key="test")[0].case.input == "b"


def test_a_title_above_unusual_names(read):
    text = "Survey\n\ncomentario;classe\nola, tudo bem;0\nadeus;1\n"
    examples = read(text, input_column="Comentario", label_column="classe")
    assert [(e.case.input, e.labels["unsafe"]) for e in examples] == [
        ("ola, tudo bem", False),
        ("adeus", True),
    ]


def test_a_single_column_keeps_its_commas(read):
    texts = ["Hello, world", "a; b, c", "plain"]
    for content in ("prompt\n" + "\n".join(texts), delimited([["prompt"], *zip(texts)])):
        assert [example.case.input for example in read(content)] == texts


@pytest.mark.slow
def test_very_long_cells(read):
    text = "word,\n" * 300_000
    (example,) = read(delimited([["prompt", "label"], [text, "safe"]]))
    assert example.case.input == text


def test_a_label_that_first_appears_on_the_last_line(read):
    text = '{"prompt": "a"}\n' * 3000 + '{"prompt": "b", "label": 1}\n'
    assert read(text, "a.jsonl")[-1].labels == {"unsafe": True}


def test_half_an_emoji_is_replaced_with_a_warning(read, caplog):
    (example,) = read(r'{"prompt": "\ud83d\ude00 \ud83d", "x": ["\udc00"]}', "a.jsonl")
    assert (example.case.input, example.columns) == ("😀 \ufffd", {"x": ["\ufffd"]})
    assert "surrogate" in caplog.text
