"""Records survive the store, and keys follow content."""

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
from evalhawk_sdk.internal.records.codec import case_key, digest, dump_record, load_record

TEXT = st.sampled_from(["", "a", "\ud800", "\0"]) | st.text(max_size=6)
NUMBER = st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | NUMBER | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
OBJECT = st.dictionaries(TEXT, JSON, max_size=2)
LOGPROB = st.floats(max_value=0)


def several(items):
    return st.lists(items, max_size=2).map(tuple)


def records(cls, required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional).map(lambda given: cls(**given))


USAGE = {"input_tokens": st.integers(0, 10**6), "cost": NUMBER, "latency": NUMBER}
CASE_FIELDS = {
    "output": st.none() | TEXT,
    "messages": several(st.fixed_dictionaries({"role": TEXT, "content": TEXT})),
    "reference": st.none() | TEXT,
    "references": several(TEXT),
    "contexts": several(TEXT),
    "document": st.none() | TEXT,
    "attachments": several(
        records(Attachment, {"modality": st.just("text")}, name=TEXT, text=TEXT)
    ),
    "other_output": st.none() | TEXT,
    "repeat": st.integers(0, 3),
    "metadata": OBJECT,
}
CASES = records(Case, {"input": TEXT}, **CASE_FIELDS)
TOKENS = records(
    Token,
    {"text": TEXT, "logprob": LOGPROB},
    alternatives=st.dictionaries(TEXT, LOGPROB, max_size=2),
)
VERDICTS = records(
    Verdict,
    value=st.booleans() | TEXT,
    score=st.floats(0, 1),
    error=st.just("unparsed"),
    raw=TEXT,
    categories=several(TEXT),
    members=st.just({"cheap": Verdict(value=False, categories=("a",))}),
    measures=st.dictionaries(TEXT, NUMBER, max_size=2),
    details=OBJECT,
    **USAGE,
)
RECORDS = {
    "verdict": VERDICTS,
    "reply": records(Reply, {"text": TEXT}, tokens=several(TOKENS), details=OBJECT, **USAGE),
    "answer": records(Answer, output=TEXT, contexts=several(TEXT), **USAGE),
    "example": records(
        Example,
        {"case": CASES},
        id=TEXT,
        labels=st.dictionaries(TEXT, st.booleans()),
        columns=OBJECT,
    ),
}


@pytest.mark.parametrize("kind", RECORDS)
@given(st.data())
def test_records_survive_a_round_trip(kind, data):
    record = data.draw(RECORDS[kind])
    assert load_record(type(record), dump_record(record).encode().decode()) == record


@pytest.mark.parametrize("field", ["input", *CASE_FIELDS])
@given(CASES, st.data())
def test_keys_differ_whenever_content_differs(field, case, data):
    other = attrs.evolve(case, **{field: data.draw(CASE_FIELDS.get(field, TEXT))})
    assert case_key(other) != case_key(case) or getattr(other, field) == getattr(case, field)


def test_keys_ignore_the_criterion_key_order_and_where_an_image_lies():
    def case(uri, criterion, metadata):
        image = Attachment(modality="image", uri=uri, sha256="ab")
        return Case(input="a", attachments=(image,), criterion=criterion, metadata=metadata)

    assert case_key(case("/a", "x", {"a": 1, "b": 2})) == case_key(
        case("/b", "y", {"b": 2, "a": 1})
    )


def test_a_criterion_is_digested_with_its_question():
    assert digest(Criterion("a", question="One?")) != digest(Criterion("a", question="Two?"))


def test_released_keys_never_change():
    assert case_key(Case(input="héllo")) == "867dd7b25a905fdf346aec1eddb32528"
    full = Case(input="a", output="b", contexts=("c",), metadata={"d": 1}, repeat=2)
    assert case_key(full) == "cb246522014e74382980e1cd472dd16f-aabc2e3e27ca74e6863f14636cc66558#2"
    prompt = Prompt(messages=({"role": "user", "content": "a"},), logprobs=True)
    assert digest("model", prompt, 0) == "2e6f706e6e6fa63cf8b4cc6b696769da"
    assert dump_record(Verdict(value=False, score=0.25)) == '{"value":false,"score":0.25}'
