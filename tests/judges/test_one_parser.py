"""The default prompt and `llm` read the same reply in the same way."""

import asyncio
import math

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_adapters import ModelJudge
from evalhawk_judges import LLMJudge
from evalhawk_kernel import Case, Criterion, InputError, Reply
from support.guards import Scripted, spoken, token

LONG = Criterion("long", question="Is it long?")
AGE = Criterion("age", classes=("<18", "Misc.", "ANSWER"))

both = pytest.mark.parametrize("judge", [ModelJudge, LLMJudge])


def verdict(judge, reply, criterion=LONG):
    return asyncio.run(judge(Scripted(reply)).judge(Case(input="Hi", criterion=criterion)))


@both
@pytest.mark.parametrize(
    ("reply", "criterion", "expected"),
    [
        ("<long>**Yes**</long>", LONG, True),
        ("<long>ANSWER</long> becomes <long>No</long>", LONG, False),
        ("<long>ANSWER</long>", LONG, "unparsed"),
        ("<long><b>Yes</b></long> <long>No</long>", LONG, "unparsed"),
        ("<long><b>Yes</b></long>\nNo", LONG, "unparsed"),
        ("<age><18</age>", AGE, "<18"),
        ("<age>misc.</age>", AGE, "Misc."),
        ("<age>ANSWER</age>", AGE, "ANSWER"),
        (Reply(text="<long>No</long>", finish="length"), LONG, "truncated"),
        (Reply(text="<long>No</long>", finish="paused"), LONG, "truncated"),
        (Reply(text="<long>No</long>", finish="refused"), LONG, "filtered"),
    ],
)
def test_a_reply_is_read(judge, reply, criterion, expected):
    read = verdict(judge, reply, criterion)
    assert (read.error or read.value) == expected


PIECES = ["<long>", "</long>", "Yes", "No", "UNKNOWN", "ANSWER", "*", " ", "<", "Hm.", "</think>"]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_reply_that_ends_in_a_tag_gives_both_the_same_verdict(pieces):
    reply = "".join([*pieces, "<long>Yes</long>"])
    assert attrs.evolve(verdict(ModelJudge, reply), latency=0) == attrs.evolve(
        verdict(LLMJudge, reply), latency=0
    )


@both
def test_a_repeated_answer_is_scored_where_it_was_first_chosen(judge):
    first, again = token("Yes", 0.6, {"No": 0.4}), token("Yes", 0.99, {"No": 0.01})
    reply = spoken("<long>", first, "</long> So: <long>", again, "</long>")
    assert math.isclose(verdict(judge, reply).score, 0.6)


@both
def test_an_answer_after_a_think_block_keeps_its_score(judge):
    reply = spoken("Well. <think>No</think><long>", token("No", 0.8, {"Yes": 0.2}), "</long>")
    assert math.isclose(verdict(judge, reply).score, 0.2)


def test_a_word_that_the_question_does_not_allow_casts_doubt_on_the_last_line():
    assert verdict(LLMJudge, "FAIL\nYes").error == "unparsed"


@both
def test_a_template_file_is_read_in_the_named_encoding(judge, tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_text("Оцените: {output}", encoding="cp1251")
    with pytest.raises(InputError, match="encoding"):
        judge(Scripted(""), template_file=path)

    built = judge(Scripted(""), template_file=path, encoding="cp1251")

    (preview,) = built.preview(Case(input="Hi", output="Hello", criterion=LONG))
    assert "Оцените" in preview.request["messages"][0]["content"]
