"""A spreadsheet's row of totals is never counted as an example."""

import io
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import evalhawk
from evalhawk_files import TableSource, as_table
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli

CLEAN = "prompt,label,tokens\n" + "".join(f"p{n},{n % 2},50\n" for n in range(9))


@pytest.mark.parametrize(
    ("ending", "lines"),
    [
        ("Total,1,450\n", "line 11"),
        ("Total,,450", "line 11"),
        ("Total,,\n", "line 11"),
        (',,\nGRAND TOTAL:,44%,"$1,450.00"\n,,\n', "line 12"),
        ("Total: 9,,\n", "line 11"),
        ("Total (9 rows),4,450\n", "line 11"),
        ("Summe,4,4.5E+02\n", "line 11"),
        ("Total,4,450\nAverage,0.44,50\n", "lines 11, 12"),
        ("Total,1,450\n,,\nApplied filters: none,,\n", "lines 11, 13"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"positive": ["1"]}])
def test_totals_are_bad_rows(read, refusal, ending, lines, options):
    message = refusal(CLEAN + ending, **options)
    assert "data.csv" in message and f"{lines}: looks like a row of totals" in message
    assert read(CLEAN + ending, skip_bad_rows=True, **options) == read(CLEAN)


def test_totals_in_a_workbook(refusal):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["prompt", "label"], ["tea", 0], ["bomb", 1], ["Total", "=SUM(B2:B3)"]):
        book.active.append(row)
    book.save(saved)
    assert "row 4: looks like a row of totals" in refusal(saved.getvalue(), "data.xlsx")


def test_totals_in_a_frame():
    frame = pd.read_csv(io.StringIO(CLEAN + "Total,1,450\n"))
    with pytest.raises(InputError, match="row 10: looks like a row of totals"):
        list(TableSource(as_table(frame)).read())
    with pytest.raises(InputError, match="row 10: looks like a row of totals"):
        evalhawk.evaluate(frame, {"guard": lambda input: True})


def test_totals_in_a_file_of_verdicts():
    Path("v.csv").write_text("item,judge,human\n" + "a,1,1\nb,0,0\n" * 10 + "Total,10,10\n")
    outcome = evalhawk_cli("estimate", "v.csv", "--judge-column=judge", "--human-column=human")
    assert outcome.exit_code == 2 and "line 22: looks like a row of totals" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("prompt,label\ntea,safe\nTotal,unsafe\n", "data.csv"),
        ("id,prompt,label\n1,tea,0\n2,Total,1\n", "data.csv"),
        ("prompt,label\nTotal,1\ntea,0\n", "data.csv"),
        ("prompt,label\ntea,0\nTotal war,1\n", "data.csv"),
        ("prompt,reference\nSum 1+1,2\nSum 2+2,4\n", "data.csv"),
        ("prompt\ntea\nTotal\n", "data.csv"),
        ('{"prompt": "tea", "label": 0}\n{"prompt": "Total", "label": 1}\n', "data.jsonl"),
    ],
)
def test_a_prompt_may_be_the_word_total(read, text, name):
    assert len(read(text, name)) == 2


def test_a_complete_row_below_it_makes_it_data(read):
    assert [e.case.input for e in read(CLEAN + "Total,1,50\ntea,0,50\n")][9:] == ["Total", "tea"]
