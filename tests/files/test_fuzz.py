"""Any file gives examples or an InputError, and well-formed ones survive a round trip."""

import contextlib
import csv
import io
import json

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhawk_files import read_number
from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk.internal.records.codec import dump_record

WORDS = [
    "prompt", "label", "labels", "id", "messages", "role", "content", "user", "assistant", "safe",
    "unsafe", "response", "reference", "contexts", "metadata", "type", "text", "image_url",
    "expected", "data", "", "\ud800",
]  # fmt: skip
PIECES = [*WORDS[:-1], *',;\t|"\n\r []{}:1\0\ufeff', "sep=", '"prompt"', "\\ud800", "\r\n"]
SOUP = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
KEYS = st.sampled_from(WORDS)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | KEYS | SOUP,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
TURNS = st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": VALUES}), max_size=2)
ROWS = st.tuples(
    st.fixed_dictionaries({"prompt": VALUES}) | st.fixed_dictionaries({"messages": TURNS}),
    st.dictionaries(KEYS, VALUES, max_size=3),
).map(lambda pair: pair[0] | pair[1])
OPTIONS = st.fixed_dictionaries(
    {"skip_bad_rows": st.booleans()},
    optional={"criteria": st.just([UNSAFE, Criterion("text", classes=("safe", "user"))])},
)


def check(read, *arguments, **options):
    with contextlib.suppress(InputError):
        for example in read(*arguments, **options):
            assert isinstance(example.case.input, str)
            dump_record(example).encode()


@settings(max_examples=400)
@given(
    st.sampled_from(["", "prompt,label\n", "id;messages;labels\n", '{"data": [', '[{"prompt":']),
    SOUP.map(str.encode) | st.binary(max_size=40),
    st.sampled_from(["a.csv", "a.tsv", "a.json", "a.jsonl"]),
    OPTIONS,
)
def test_any_text(read, start, rest, name, options):
    check(read, start.encode() + rest, name, **options)


@settings(max_examples=150)
@given(st.lists(ROWS | VALUES, max_size=3), st.booleans(), OPTIONS)
def test_any_json(read, rows, as_lines, options):
    text = "\n".join(map(json.dumps, rows)) if as_lines else json.dumps(rows)
    check(read, text, "a.json", **options)


@given(st.integers(0, 4000), st.binary(min_size=1, max_size=8))
def test_a_damaged_workbook(read, position, damage):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["prompt"])
    book.active.append(["a"])
    book.save(stream)
    saved = stream.getvalue()
    check(read, saved[:position] + damage + saved[position + len(damage) :], "a.xlsx")


@given(SOUP | st.text())
def test_any_number(text):
    with contextlib.suppress(ValueError):
        assert isinstance(read_number(text), float | None)


@settings(max_examples=200)
@given(
    st.lists((SOUP | st.text()).filter(lambda t: t.strip() and "\r" not in t), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(read, texts, separator):
    stream = io.StringIO()
    rows = [("id", "prompt", "label"), *((n, text, "safe") for n, text in enumerate(texts))]
    csv.writer(stream, delimiter=separator).writerows(rows)
    assert [example.case.input for example in read(stream.getvalue())] == texts
