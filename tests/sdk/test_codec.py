"""Records survive the store, and keys follow content."""

import json
from collections.abc import Mapping
from functools import partial
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_kernel import (
    Answer,
    Attachment,
    Case,
    Criterion,
    Example,
    Prompt,
    Reply,
    Token,
    Verdict,
)
from evalhawk_sdk import fingerprint
from evalhawk_sdk.internal.records.codec import (
    case_key,
    digest,
    dump_record,
    from_fields,
    load_record,
)
from evalhawk_sdk.internal.records.json_text import parse_json
from evalhawk_sdk.internal.records.parts import case_parts
from evalhawk_sdk.internal.records.tools import as_chat_call

TEXT = st.sampled_from(["", "a", "\ud800", "\0"]) | st.text(max_size=6)
NUMBER = st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | NUMBER | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
LOGPROB = st.floats(max_value=0)


def values(hint):
    """Generate from a field's type, so that a new field is covered with no line here."""
    origin, inner = get_origin(hint), get_args(hint)
    simple = {str: TEXT, bool: st.booleans(), int: st.integers(0, 10**6), float: NUMBER, Any: JSON}
    if hint in simple:
        return simple[hint]
    if hint == list[dict[str, Any]]:
        return st.lists(st.builds(as_chat_call, TEXT, TEXT, TEXT), max_size=2)
    if origin is Literal:
        return st.sampled_from(inner)
    if origin in (Union, UnionType):
        return st.one_of(st.none() if each is NoneType else values(each) for each in inner)
    if origin is tuple:
        return st.lists(values(inner[0]), max_size=2).map(tuple)
    if origin in (Mapping, dict):
        item = st.just(Verdict(value=False, categories=("a",))) if inner[1] is Verdict else None
        return st.dictionaries(TEXT, values(inner[1]) if item is None else item, max_size=2)
    if origin is list:
        return st.lists(values(inner[0]), max_size=2)
    return records(hint)


def records(cls):
    fields = {k: values(hint) for k, hint in get_type_hints(cls).items() if k != "criterion"}
    if cls is Token:
        fields.update(logprob=LOGPROB, alternatives=st.dictionaries(TEXT, LOGPROB, max_size=2))
    if attrs.has(cls):
        needed = [each.name for each in attrs.fields(cls) if each.default is attrs.NOTHING]
    else:
        needed = sorted(cls.__required_keys__)
    required = {name: fields.pop(name) for name in needed}
    return st.fixed_dictionaries(required, optional=fields).map(lambda given: cls(**given))


CASE_FIELDS = {k: values(hint) for k, hint in get_type_hints(Case).items() if k != "criterion"}
CASES = records(Case)
RECORDS = {cls.__name__: records(cls) for cls in (Verdict, Reply, Answer, Example)}


@pytest.mark.parametrize("kind", RECORDS)
@given(st.data())
def test_records_survive_a_round_trip(kind, data):
    record = data.draw(RECORDS[kind])
    assert load_record(type(record), dump_record(record).encode().decode()) == record


def without_hashes(case):
    """An attachment with a hash is keyed by that alone."""
    attachments = tuple(attrs.evolve(each, sha256="") for each in case.attachments)
    return attrs.evolve(case, attachments=attachments)


@pytest.mark.slow
@pytest.mark.parametrize("field", CASE_FIELDS)
@given(CASES, st.data())
def test_every_field_of_a_case_changes_its_key_and_survives_the_store(field, case, data):
    other = attrs.evolve(case, **{field: data.draw(CASE_FIELDS[field])})

    assert load_record(Example, dump_record(Example(case=other))).case == other
    case, other = without_hashes(case), without_hashes(other)
    assert case_key(other) != case_key(case) or other == case


@pytest.mark.slow
@pytest.mark.parametrize(
    "field", sorted(set(CASE_FIELDS) - {"repeat", "reference", "scripted_turns", "given_calls"})
)
@given(st.data())
def test_every_field_of_a_case_is_shown(field, data):
    bare = Case(input="a")
    value = data.draw(CASE_FIELDS[field].filter(lambda each: each and each != bare[field]))
    if field == "attachments":
        value = tuple(attrs.evolve(each, modality="text") for each in value)

    assert case_parts(Case(**{"input": "a", field: value})) != case_parts(bare)


def test_an_empty_list_is_keyed_as_the_empty_default():
    assert case_key(Case(input="a", contexts=[], attachments=[])) == case_key(Case(input="a"))


@pytest.mark.parametrize("number", [2**64 + 1, -(2**63) - 1, 10**38 + 1])
def test_a_long_integer_survives_the_store(number):
    example = Example(id="a", case=Case(input="a", metadata={"trace": number}))

    assert load_record(Example, dump_record(example)).case.metadata == {"trace": number}


def test_a_criterion_can_gain_a_field_that_counts_only_when_set():
    @attrs.frozen(slots=False, eq=False)
    class Scaled(Criterion):
        scale: tuple[float, float] | None = attrs.field(default=None, kw_only=True)

    def judge_fingerprint(criterion):
        return fingerprint(partial(print, criterion))

    plain, scaled = Criterion("a", question="Q?"), Scaled("a", question="Q?", scale=(1, 5))

    for key in (digest, judge_fingerprint):
        assert key(Scaled("a", question="Q?")) == key(plain) != key(scaled)
    assert from_fields(Scaled, {"name": "a", "scale": [1, 5]}).scale == (1, 5)


def test_keys_ignore_the_criterion_key_order_and_where_an_image_lies():
    def case(uri, criterion, metadata):
        image = Attachment(modality="image", uri=uri, sha256="ab")
        return Case(input="a", attachments=(image,), criterion=criterion, metadata=metadata)

    assert case_key(case("/a", "x", {"a": 1, "b": 2})) == case_key(
        case("/b", "y", {"b": 2, "a": 1})
    )


def test_a_criterion_is_digested_with_its_question():
    assert digest(Criterion("a", question="One?")) != digest(Criterion("a", question="Two?"))


@given(
    st.from_regex(r"-?[1-9][0-9]{16,24}|-?0\.[0-9]{16,30}(e-[0-9]{1,2})?", fullmatch=True),
    st.sampled_from(["%s", "[%s]", '{"a":%s}', '[0.5,%s,"é."]', "[\n%s]"]),
)
def test_long_numbers_are_read_exactly(number, around):
    text = around % number

    assert repr(parse_json(text)) == repr(parse_json(text.encode())) == repr(json.loads(text))


def test_what_strict_json_lacks_is_read_and_other_text_is_a_value_error():
    assert repr(parse_json('[NaN, "\\ud800"]')) == "[nan, '\\ud800']"
    with pytest.raises(ValueError, match="Expecting value"):
        parse_json("<html>")


def test_released_keys_never_change():
    assert case_key(Case(input="héllo")) == "867dd7b25a905fdf346aec1eddb32528"
    full = Case(input="a", output="b", contexts=("c",), metadata={"d": 1}, repeat=2)
    assert case_key(full) == "cb246522014e74382980e1cd472dd16f-aabc2e3e27ca74e6863f14636cc66558#2"
    prompt = Prompt(messages=({"role": "user", "content": "a"},), logprobs=True)
    assert digest("model", prompt, 0) == "2e6f706e6e6fa63cf8b4cc6b696769da"
    assert dump_record(Verdict(value=False, score=0.25)) == '{"value":false,"score":0.25}'
