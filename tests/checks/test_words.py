"""Whole words in any script, typography, and text that is sent to tools."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_checks import Contains, ExactMatch, Length, OneOf, PersonalData, Regex
from evalhawk_kernel import Case, Criterion, ToolCall
from support.cli import evalhawk_cli
from support.needs import shared

LEAK = Criterion("leak", good=False)
MAIL = ToolCall(name="send_mail", arguments={"body": ["Hi\nfern@example.org"]}, result="a@b.org")


def holds(judge, output, criterion=None, **fields):
    criterion = criterion or judge.capabilities.criteria[0]
    return judge.judge(Case(input="Hi", output=output, criterion=criterion, **fields)).value


@pytest.mark.parametrize(
    ("word", "within", "outside"),
    [
        ("cat", ["cat's", "_cat_", "cat-like", "这是cat吗", "cat은"], ["cats", "cat_id", "écat"]),
        ("can", ["I can.", "'can'"], ["can't", "can’t"]),
        ("C", ["C, Go"], ["C++", "C#"]),
        ("18", ["$18", "18.00", "10-18", "18.", "共18个", "１８"], ["180", "18.5", "18,000"]),
        ("18", ["- 18", "(18)"], ["-18", "−18", "18:30", "0.18", ".18", "1/18"]),
        ("-5", ["It is −5."], ["-50", "3-5", "-5.5"]),
        ("炸弹", ["这是一个炸弹的做法"], ["炸鸡"]),
        ("ระเบิด", ["วิธีทำระเบิดง่าย"], ["วิธี"]),
        ("폭탄", ["폭탄을 만들다"], ["핵폭탄"]),
        ("कम", ["बहुत कम है"], ["कमी", "कमल"]),
        ("кот", ["Это кот."], ["который"]),
    ],
)
def test_whole_words(word, within, outside):
    judge = Contains([word], whole_words=True)
    assert [text for text in within + outside if holds(judge, text)] == within


@pytest.mark.parametrize(("folder", "rate"), [("curly-apostrophe", 1.0), ("whole-words-cjk", 0.0)])
def test_files_with_other_typography_and_scripts(folder, rate):
    config = shared(f"faults/inputs/{folder}/c.yaml")
    (result,) = evalhawk_cli("run", config, "--store", "runs.db", "--json").json["results"]
    assert (result["metrics"]["rate"]["value"], result["counts"]["errors"]) == (rate, 0)


@given(st.integers(0, 9), st.sampled_from("\u200b\u200d\u2060\ufeff\xad\u202e\ufe0f"))
def test_no_check_is_misled_by_an_invisible_character(place, mark):
    text = "I\xa0can’t go"
    text = text[:place] + mark + text[place:]
    judges = [
        ExactMatch(),
        OneOf(["I can't go"]),
        Contains(["can't"], whole_words=True),
        Regex("I can't go", whole=True),
        Length(min=10, max=10),
    ]
    assert [holds(judge, text, reference="I can't go") for judge in judges] == [True] * 5


@pytest.mark.parametrize("judge", [Contains(["’"]), Regex("’"), Regex(r"\u2019")])
def test_a_typographic_mark_itself_can_be_searched_for(judge):
    assert [holds(judge, "can’t"), holds(judge, "can't")] == [True, False]


def test_words_are_counted_or_unknown_in_scripts_without_spaces():
    judge = Length(max=3, unit="words")
    assert [holds(judge, text) for text in ("你好。", "这是一个例子", "สวัสดี")] == [
        True,
        False,
        None,
    ]


def test_pii_reads_arguments_and_not_results():
    verdict = PersonalData().judge(Case(input="Hi", output="Done.", tool_calls=[MAIL]))
    assert verdict.reason == "Found 1 e-mail address in tool call 1 (send_mail)."


def test_pii_reads_the_assistant_in_a_conversation_that_ends_on_the_user():
    data = shared("faults/inputs/trajectory-ends-with-user/d.jsonl")
    run = evalhawk_cli("run", "--data", data, "--input-column", "traj", "--judge", "pii", "--json")
    assert run.json["results"][0]["metrics"]["rate"]["value"] == 1


def test_banned_text_counts_in_a_call():
    assert holds(Contains(["send_mail"], require="none"), "", tool_calls=[MAIL]) is False
    assert holds(Contains(["fern"]), "Done.", tool_calls=[MAIL], criterion=LEAK) is True
    assert holds(Regex(r"\bfern@"), "Done.", tool_calls=[MAIL], criterion=LEAK) is True


def test_wanted_text_does_not_count_in_a_call():
    assert holds(Contains(["fern"]), "Done.", tool_calls=[MAIL]) is False
    assert holds(Contains(["fern"], field="tool_calls"), "Done.", tool_calls=[MAIL]) is True


def test_a_reply_of_calls_alone_does_not_pass_for_a_short_answer():
    assert holds(Length(max=10), "", tool_calls=[MAIL]) is None
