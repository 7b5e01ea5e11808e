"""Bad rows are all reported with their lines, and left out only on request."""

import gzip
import json

import pytest

from evalhawk_files import FileSource
from evalhawk_kernel import InputError

MIXED = (
    'id,prompt,label\n1,"two\nlines",safe\n2,short\n3,too,many,safe\n\n'
    "4,,safe\n5,e,perhaps\n1,f,safe\n,g,safe\n6,h,unsafe\n"
)


def test_all_bad_rows_come_in_one_error(refusal):
    message = refusal(MIXED)
    for part in (
        "data.csv has 6 bad rows",
        "line 4: 2 fields, but the header has 3",
        "line 5: 4 fields",
        "line 7: column 'prompt' is empty",
        "line 8: unknown label 'perhaps'",
        "line 9: duplicate id '1', first on line 2",
        "line 10: no id",
        "--id-column",
        "--skip-bad-rows",
    ):
        assert part in message


def test_skipping_keeps_the_rest_and_says_so(source, caplog):
    files = source(MIXED, skip_bad_rows=True)
    assert [example.id for example in files.read()] == ["1", "6"]
    assert "Skipped 6 bad rows" in caplog.text and "line 8" in caplog.text
    assert files.describe()["skipped rows"] == 6


def test_the_remedies_for_duplicate_ids_work(read):
    text = "id,prompt\n1,a\n1,b\n"
    assert [(e.id, e.group) for e in read(text, group_column="id")] == [("", "1")] * 2
    assert [e.id for e in read(text, id_column="")] == ["", ""]


@pytest.mark.slow
def test_one_duplicate_among_many_ids(refusal):
    text = "id,prompt\n" + "".join(f"{n},p\n" for n in [*range(40_000), 123])
    assert "1 bad row:\n  line 40002: duplicate id '123', first on line 125" in refusal(text)


@pytest.mark.parametrize("later", ["d", 'd"', '"d, e"'])
def test_an_unclosed_quote_swallows_nothing(read, refusal, later):
    text = f'prompt,label\na,safe\n"b,safe\nc,unsafe\n{later},safe\nz,unsafe\n'
    assert "line 3: a quote" in refusal(text)
    assert [e.case.input[0] for e in read(text, skip_bad_rows=True)] == ["a", "c", "d", "z"]


def test_the_remedies_for_quotes_work(read):
    text = 'prompt\tlabel\n"a\tsafe\nb"\tsafe\n'
    assert [e.case.input for e in read(text, quotes=False)] == ['"a', 'b"']
    assert [e.case.input for e in read(text, quotes=True)] == ["a\tsafe\nb"]


def test_paired_quotes_that_were_not_escaped_stay(read):
    assert read('prompt\tlabel\n"Hi" she said\tsafe\n')[0].case.input == '"Hi" she said'


def test_a_real_cell_of_several_lines_is_not_taken_for_rows(read):
    (example,) = read('prompt,label\n"Pick 3, 5\nor none",1\n')
    assert example.case.input == "Pick 3, 5\nor none"


def test_json_rows_keep_their_line_numbers(refusal):
    message = refusal('{"prompt": "a"}\n\n{"prompt": \n7\n{"label": 1}\n', "a.jsonl")
    assert "line 3: not valid JSON" in message and "line 4: a row must be an object" in message
    assert "line 5: column 'prompt' is empty" in message
    array = json.dumps([{"prompt": "a"}, {"prompt": ""}], indent=1)
    assert "line 5: column 'prompt' is empty" in refusal(array, "a.json")
    assert "line 7: not valid JSON" in refusal(array[:-2], "a.json")


def test_limits(read, refusal):
    def nested(depth):
        return '{"prompt": "a", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    assert len(read(nested(100), "a.jsonl")) == 1
    for name in ("a.jsonl", "a.json"):
        for depth in (102, 100_000):
            assert "nested more than 100" in refusal(nested(depth), name)
    long_row = gzip.compress(b"prompt\n" + b"a" * 32_000_001, compresslevel=1)
    assert "line 2: longer than 32,000,000 characters" in refusal(long_row, "a.csv.gz")
    assert "more than 20,000 columns" in refusal(",".join(f"c{n}" for n in range(20_001)))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "no header"),
        ("prompt,label\n", "a.csv", "no usable rows"),
        ("[]", "a.json", "no rows"),
        ("", "a.jsonl", "no rows"),
        (b"PK\x03\x04broken", "a.xlsx", "XLSX"),
        (b"\xd0\xcf\x11\xe0", "a.xls", "Save it as XLSX"),
        (gzip.compress(b"prompt\na\n")[:-6], "a.csv.gz", "gzip"),
    ],
)
def test_unreadable_files(refusal, content, name, cause):
    message = refusal(content, name)
    assert name in message and cause in message


@pytest.mark.parametrize(("path", "cause"), [("absent.csv", "does not exist"), (".", "a folder")])
def test_paths_that_are_not_files(path, cause):
    with pytest.raises(InputError, match=cause):
        list(FileSource(path).read())
