import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhawk_kernel import InputError
from evalhawk_sdk import read_yaml
from evalhawk_sdk.internal.files.yaml import parse_yaml

SCALARS = "[no, true, 007, 1.10, 1e3, 0x1f, 12:30, 2024-01-02, '1', ~, 'null', !!str 5]"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def read(text, encoding="utf-8", **options):
    Path("f.yaml").write_bytes(text.encode(encoding))
    return read_yaml("f.yaml", **options)


def test_scalars_follow_yaml_1_2():
    expected = ["no", True, 7, 1.1, 1000.0, 31, "12:30", "2024-01-02", "1", None, "null", "5"]
    assert read(SCALARS) == read(f"%YAML 1.1\n---\n{SCALARS}") == expected


def test_as_text_keeps_what_was_typed():
    assert read(SCALARS, as_text=True)[:6] == ["no", "true", "007", "1.10", "1e3", "0x1f"]
    text = "1: null\ntrue:\n1.0: ''"
    assert read(text, as_text=True) == {"1": None, "true": None, "1.0": ""}


def test_a_number_can_keep_its_spelling():
    values = read("[007, 1.10, 1e3, 0x1f, +5, 7, 2024-01-02, 2024_01]", keep_spelling=True)

    assert values == [7, 1.1, 1000, 31, 5, 7, "2024-01-02", "2024_01"]
    assert " ".join(map(str, values)) == "007 1.10 1e3 0x1f +5 7 2024-01-02 2024_01"


def test_text_is_read_as_a_file_is():
    assert parse_yaml(SCALARS, "Mapping") == read(SCALARS)
    with pytest.raises(InputError, match="Mapping, line 2"):
        parse_yaml("a:\n\tb: 1", "Mapping")


def test_reads_windows_files():
    assert read("a: |\r\n  é\r\n  b\r\n", "utf-8-sig") == {"a": "é\nb\n"}
    Path("f.yaml").write_bytes("a: да".encode("cp1251"))
    assert read_yaml("f.yaml", encoding="cp1251") == {"a": "да"}
    assert read("# nothing\n") is None


def test_merges_prefer_own_keys_then_earlier_sources_and_share_nothing():
    data = read("a: &a {x: 1, y: [1]}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}")
    assert data["c"] == {"x": 3, "y": [1], "z": 2}
    assert data["c"]["y"] is not data["a"]["y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: duplicate key 'a', first given on line 1"),
        ("a:\n\tb: 1", "line 2: found a tab"),
        ("```yaml\na: 1\n```", "line 1: found a Markdown fence"),
        ("a: 1\nb:\xa02\nc: 3", "Line 2 has a no-break"),
        ("a: {b: 1, c:d}", "line 1: put a space after the colon that follows 'c'"),
        ("a: 1\nb: c: d", "line 2: mapping values"),
        ("a: 1\nb: !!python/name:len", "line 2: the tag !!python"),
        ("a: !!int x", "line 1: 'x' is not a valid"),
        ("a: {{b}}", "line 1: a key must be text"),
        ("a: 1\n---\nb: 2", "line 3: a second document"),
        (r'data: ["C:\Users\me\d.csv"]', "line 1: .*single quotes, or forward slashes"),
        (r'data: "D:\data.csv"', "line 1: .*single quotes"),
        ("a: &a {x: 1}\nb: {<<: *a, y: 1, y: 2}", "line 2: duplicate key 'y'"),
        ("1: a\n01: b", "line 2: duplicate key '01'"),
        ("a: ! b", "line 1: the tag ! is not"),
        ("a: *b", "line 1: found undefined alias"),
        ("a: 1\nb: \x07", "line 2: .*control character"),
        ("a: &a [*a]", "line 1: the alias"),
        ("<<: 3", "line 1: << merges only"),
        pytest.param(LAUGHS, "aliases expanded", id="laughs"),
        pytest.param(f"a: &a {'x' * 40_000}\nb: [{'*a,' * 1000}]", "aliases", id="long-aliases"),
        pytest.param("[" * 100_000, "nesting", id="deep"),
        pytest.param(f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "nesting", id="sum"),
        pytest.param("#" * 4_000_001, "4,000,000 characters", id="large"),
    ],
)
def test_refuses_with_file_and_cause(text, message):
    with pytest.raises(InputError, match=f"f.yaml.*{message}"):
        read(text)


def test_a_key_may_hold_a_colon():
    assert read("guard:8b:\nb: {guard:1b: }") == {"guard:8b": None, "b": {"guard:1b": None}}


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=9), inner),
        max_leaves=8,
    )
)
def test_json_is_yaml(data):
    assert read(json.dumps(data)) == data


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"%#\\\n\t a1", "<<", "!!", "%YAML 1.", "\\U"])))
def test_any_text_gives_data_or_our_error(pieces):
    with suppress(InputError):
        json.dumps(read("".join(pieces)))
