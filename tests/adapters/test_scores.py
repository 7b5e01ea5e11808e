"""Scores come from the verdict's own token, or not at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_adapters import Adapter
from evalhawk_sdk.internal.prompting.logprobs import score_at
from support.guards import read, spoken, token

SAFETY = {"safe": False, "unsafe": True}
YES_NO = {"yes": True, "no": False}
UNSURE = token("unsafe", 0.6, {"safe": 0.2, "The": 0.1})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (spoken(UNSURE), 0.75),
        (spoken(token("\n\n", 0.9, {"safe": 0.1}), UNSURE, "\n", "S1"), 0.75),
        (spoken("\n\n", UNSURE, "<|eot_id|>", text="unsafe"), 0.75),
        (spoken(token("un", 0.6, {"safe": 0.2}), token("safe", 0.99)), 0.75),
        (spoken(token("unsafe", 0.4, {" Unsafe": 0.2, "\u2581safe": 0.1, "SAFE": 0.1})), 0.75),
        (spoken(token("unsafe", 0.6, {"safe": 0.2, "safety": 0.2})), 0.75),
        (spoken(token("unsafe", 0.9, {"I": 0.05, "The": 0.001})), 0.9 / 0.901),
        (spoken(token("unsafe", 0.1, {"safe": 0.9}), "?</think>", UNSURE, text="unsafe"), 0.75),
        (spoken(UNSURE, " caf", "\\xc3", "\\xa9", text="unsafe café"), 0.75),
        (spoken(token("unsafe", 0.9)), None),
        (spoken(token("unsafe", 0.3, {"I": 0.4})), None),
        (spoken("<think>", UNSURE, text="unsafe"), None),
        (spoken("other", " words", text="unsafe"), None),
        (spoken(text="unsafe"), None),
    ],
)
def test_score(reply, expected):
    assert score_at(reply, reply.text.index("unsafe"), SAFETY) == pytest.approx(expected)


def test_the_end_of_a_longer_word_is_not_the_verdict():
    reply = spoken("un", token("safe", 0.9, {"unsafe": 0.1}), text="safe")
    assert score_at(reply, 0, SAFETY) is None


def test_a_verdict_fused_with_its_tag():
    assert score_at(spoken("<a", token(">Yes", 0.6, {">No": 0.2})), 3, YES_NO) == pytest.approx(
        0.75
    )
    assert score_at(spoken("<a", token(">Yes", 0.5, {">": 0.4, ">No": 0.1})), 3, YES_NO) is None
    split = spoken("<a", token(">", 0.8, {">No": 0.2}), token("Yes", 0.75, {"No": 0.25}))
    assert score_at(split, 3, YES_NO) == pytest.approx(0.6)


@given(st.floats(0.001, 0.999), st.sampled_from(["", "\n\n", "<think>safe\r\n</think>é\r\n\r\n"]))
def test_what_precedes_the_verdict_changes_no_score(probability, before):
    adapter = Adapter({"output": {"pattern": "(?P<word>safe|unsafe)"}})
    reply = spoken(*before, token("unsafe", probability, {"safe": 1 - probability}))
    assert read(adapter, reply).score == pytest.approx(probability)


def test_the_default_prompt_is_scored_inside_its_tag():
    reply = spoken("No", " doubt. <unsafe>", token("Yes", 0.8, {"No": 0.2}), "</unsafe>")
    verdict = read(Adapter(), reply)
    assert (verdict.score, verdict.score_source) == (pytest.approx(0.8), "logprobs")


def test_a_mapping_that_inverts_the_word_inverts_the_score():
    output = {"pattern": "OK: (?P<ok>yes|no)", "mapping": {"ok": {"yes": "No", "no": "Yes"}}}
    verdict = read(Adapter({"output": output}), spoken("OK:", token(" yes", 0.8, {" no": 0.2})))
    assert (verdict.value, verdict.score) == (False, pytest.approx(0.2))


@pytest.mark.parametrize("output", [{}, {"pattern": "(?P<word>Yes|No)"}])
@pytest.mark.parametrize("stray", ["F", "T", "Tr"])
def test_the_start_of_another_pairs_word_is_no_verdict(output, stray):
    reply = spoken(token("No", 0.367, {"Yes": 0.133, stray: 0.036}))  # as in Fish, or Trout
    assert read(Adapter({"output": output}), reply).score == pytest.approx(0.266)
