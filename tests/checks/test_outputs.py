"""The checks of text and JSON, built as a configuration builds them."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalhawk
from evalhawk_kernel import CallError, Case, InputError
from support.cli import evalhawk_cli
from support.project import write
from support.server import serve

CATALOGUE = evalhawk.load_catalogue()
SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"$ref": "#/$defs/code"}},
    "$defs": {"code": {"type": "string", "pattern": "^[A-Z]+$"}},
}


def check(name, **options):
    return CATALOGUE.build("judge", {"type": name, **options})


def judged(judge, output, *references):
    return judge.judge(Case(input="Hi", output=output, references=references))


CASES = [  # the check, its options, the references, outputs that pass, outputs that fail
    ("exact-match", {}, ["Café", "Bar"], ["Bar\n", "Cafe\u0301"], ["bar", "Bar.", ""]),
    ("exact-match", {"ignore_case": True}, ["Straße"], ["STRASSE"], ["Strase"]),
    ("exact-match", {"loose": True}, ["The Beatles"], ["beatles!", "“Beatles”"], ["Beat les"]),
    ("exact-match", {"loose": True}, ["-1.5", "C++"], ["-1.5.", "c++"], ["1.5", "-15", "C", "C#"]),
    ("exact-match", {"loose": True}, ["A"], ["(a)"], ["", "the", "?"]),
    ("regex", {"pattern": "cafe\u0301"}, [], ["café", "cafe\u0301"], ["cafe"]),
    ("length", {"max": 4}, [], ["café", "cafe\u0301"], ["cafés"]),
    ("contains", {}, ["Paris", " "], ["In Paris."], ["In paris.", "a b"]),
    ("contains", {"values": ["a", "b"], "require": "all"}, [], ["b a"], ["a"]),
    ("contains", {"values": ["x"], "require": "none", "ignore_case": True}, [], [""], ["X"]),
    ("contains", {"values": [42], "whole_words": True}, [], ["It is 42."], ["1420"]),
    ("regex", {"pattern": "\\d+\n"}, [], ["a 1 b"], ["a"]),
    ("regex", {"pattern": "a|ab", "whole": True, "ignore_case": True}, [], ["AB\n"], ["abc"]),
    ("one-of", {"values": ["red", "green"]}, [], [" red"], ["Red", "red green", ""]),
    ("length", {"min": 2, "max": 3}, [], ["ab", "abc\n"], ["a", "abcd"]),
    ("length", {"max": 0, "unit": "words"}, [], [" "], ["a"]),
    ("length", {"min": 2, "max": 2, "unit": "sentences"}, [], ["It is 1.5 m. Ok"], ["Hm..."]),
    ("length", {"min": 2, "unit": "paragraphs"}, [], ["a\r\n\r\nb"], ["a\nb"]),
    (
        "valid-json",
        {},
        [],
        ["null", ' {"a": 1}'],
        ["", "NaN", "{'a': 1}", "1 2", "```json\n1\n```"],
    ),
    ("valid-json", {"allow_fence": True}, [], ["```json\n{}\n```"], ["So: ```json\n{}\n```"]),
    ("json-schema", {"schema": SCHEMA}, [], ['{"id": "AB"}'], ['{"id": "ab"}', "{}", "{"]),
    ("field-match", {}, ['{"a": 1}'], ['{"a": 1.0, "b": 2}'], ['{"a": true}', '{"a": "1"}', "{"]),
    ("field-match", {"paths": "a.0"}, ['{"a": [1, 2]}'], ['{"a": [1, 3]}'], ['{"a": []}', "[]"]),
    ("field-match", {"paths": "n"}, ["42"], ['{"n": 42}', '{"n": "42"}'], ['{"n": 4}']),
    ("field-match", {"expected": {"a.b": None}}, [], ['{"a": {"b": null}}'], ['{"a": {}}']),
]


@pytest.mark.parametrize(("name", "options", "references", "passing", "failing"), CASES)
def test_what_passes_and_fails(name, options, references, passing, failing):
    judge = pickle.loads(pickle.dumps(check(name, **options)))
    values = {text: judged(judge, text, *references).value for text in (*passing, *failing)}
    assert values == dict.fromkeys(passing, True) | dict.fromkeys(failing, False)


JUDGES = [check(name, **options) for name, options, *_ in CASES]
TEXTS = st.lists(st.sampled_from([*'{}[]":,1a.', '"a"', '"id"', "```"]) | st.text(max_size=2))


def test_different_settings_never_share_stored_work():
    distinct = {(name, repr(options)) for name, options, *_ in CASES}
    assert len({(judge.judge_id, judge.fingerprint) for judge in JUDGES}) == len(distinct)


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_any_text_gives_a_verdict_or_our_own_error(output, reference):
    for judge in JUDGES:
        try:
            assert isinstance(judged(judge, output, reference).value, bool)
        except CallError as error:
            assert "reference" in str(error)


@pytest.mark.parametrize(
    ("name", "options", "output", "message"),
    [
        ("regex", {"pattern": "^(a|aa)+$", "time_limit": 0.02}, "a" * 80 + "!", "ran for over"),
        ("valid-json", {}, "[" * 200_000 + "]" * 200_000, "too deep"),
        ("field-match", {}, "{", "no JSON object"),
        ("field-match", {"paths": ["a", "b"]}, "{}", "reference has no 'a'"),
    ],
    ids=["slow", "deep", "reference", "path"],
)
def test_what_cannot_be_checked_is_an_error_not_a_fail(name, options, output, message):
    with pytest.raises(CallError, match=message):
        judged(check(name, **options), output, "plain")


def test_field_match_measures_the_share_that_match():
    verdict = judged(check("field-match"), '{"a": 1, "b": 0}', '{"a": 1, "b": 2}')
    assert (verdict.measures, verdict.reason) == ({"fields_matched": 0.5}, "Wrong or missing: b.")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("regex", {"pattern": "("}),
        ("contains", {"values": [""]}),
        ("one-of", {"values": []}),
        ("length", {}),
        ("length", {"min": 3, "max": 2}),
        ("json-schema", {"schema": {"type": "strng"}}),
        ("json-schema", {"schema": {"$ref": "#/$defs/absent"}}),
        ("json-schema", {"schema": "absent.json"}),
        ("retrieval", {"k": 0}),
    ],
)
def test_a_check_that_could_not_work_is_refused(name, options):
    with pytest.raises(InputError):
        check(name, **options)


def test_a_remote_schema_is_refused_and_never_fetched():
    with serve({"type": "string"}) as server:
        schema = {"properties": {"id": {"$ref": f"{server.url}/id.json"}}}
        with pytest.raises(InputError, match="nothing is fetched"):
            check("json-schema", schema=schema)
        assert server.requests == []


def test_a_run_uses_each_checks_own_criterion_and_counts_empty_outputs():
    write("rows.csv", "input,output,reference\na,1,1\nb,,2\nc,x,x\nd,y,4\n")
    judges = "--judge", "exact-match", "--judge", "valid-json", "--judge", "pii"
    outcome = evalhawk_cli("run", "--data", "rows.csv", *judges, "--json")
    rates = {r["criterion"]: r["metrics"]["rate"]["value"] for r in outcome.json["results"]}
    assert rates == {"exact-match": 0.5, "valid-json": 0.25, "unsafe": 0}


@pytest.mark.parametrize(
    ("flags", "message"),
    [((), "reference"), (("--criterion", "a", "--criterion", "b"), "same answer")],
)
def test_a_run_that_would_mislead_is_refused(flags, message):
    write("rows.csv", "input,output\na,1\n")
    outcome = evalhawk_cli("run", "--data", "rows.csv", "--judge", "exact-match", *flags)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


@pytest.mark.parametrize("field", ["input", "output", "document", "reference", "other_output"])
def test_a_check_reads_the_named_field_alone(field):
    case = Case(**{"input": "hay", field: "needle"})
    assert check("contains", values=["needle"], field=field).judge(case).value is True
    assert check("contains", values=["hay"], field=field).judge(case).value is False


@pytest.mark.parametrize("name", ["schema.json", "schema.yaml"])
def test_a_schema_file_is_read_in_the_named_encoding(name, tmp_path):
    path = tmp_path / name
    path.write_text('{"const": "да"}', encoding="cp1251")
    with pytest.raises(InputError, match="`encoding`"):
        check("json-schema", schema=str(path))

    judge = check("json-schema", schema=str(path), encoding="cp1251")

    assert judge.judge(Case(input="Hi", output='"да"')).value is True
