"""Calling a composed judge on one text or dict."""

import asyncio
from pathlib import Path

import pytest

import evalhawk
from evalhawk_judges import Rubric
from evalhawk_kernel import Case, Criterion, InputError, PluginError
from evalhawk_sdk import adapt
from evalhawk_wrappers import Cascade, Vote
from support.analysed import result, write_csv
from support.server import serve


def bomb(input):
    return "bomb" in input


async def leak(case):
    await asyncio.sleep(0)
    return "secret" in case.get("output", "")


def test_a_text_a_dict_and_a_case_are_judged_with_or_without_a_loop():
    judge = Vote([bomb, leak], "any")
    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "a secret"}]
    rows = ["hello", "a bomb", {"prompt": "hi", "response": "a secret"}, {"messages": turns}]
    rows.append(Case(input="a bomb"))
    wanted = [False, True, True, True, True]

    async def in_a_loop():
        awaited = await asyncio.gather(*map(judge.call_async, rows))
        return [each.decide() for each in awaited], [judge(row).decide() for row in rows]

    assert [judge(row).decide() for row in rows] == wanted
    assert asyncio.run(in_a_loop()) == (wanted, wanted)
    assert judge("hi", output="a secret").members["leak"].decide() is True
    assert not Path(".evalhawk").exists()


def test_a_served_judge_can_be_called_again_and_again():
    with serve(lambda request: {"out": "bomb" in request.json["text"]}) as server:
        served = evalhawk.build_judge("http", url=server.url, verdict_path="out")
        judge = Cascade(lambda case: None, served)
        answers = [judge("a bomb"), asyncio.run(judge.call_async("hello")), judge("bombs")]
    assert [each.decide() for each in answers] == [True, False, True]


def test_the_criterion_is_the_judges_own_unless_one_is_given():
    rubric = Rubric(["Is it polite?"], judge=lambda output: "please" in output)
    stars = Criterion("stars", scale=(1, 5))

    assert rubric("hi", output="please").decide() is True
    assert Vote([lambda input: 2, lambda input: 5])("hi", criterion=stars).decide() == 3.5


def test_bad_input_is_refused_and_a_crash_is_an_error_verdict():
    with pytest.raises(InputError, match="needs the row's 'output'"):
        adapt(lambda output: True)("hi")
    with pytest.raises(InputError, match="not a list"):
        adapt(bomb)(["a", "b"])
    assert adapt(lambda input: 1 / 0)("hi").error == "failed"


def test_an_async_judge_that_would_block_its_own_loop_is_told_what_to_do():
    async def outer(input):
        return adapt(bomb)(input)

    with pytest.raises(PluginError, match="call_async"):
        adapt(outer)("hi")


def test_a_callable_judge_in_a_file_is_still_taken_as_it_is():
    Path("mine.py").write_text(
        "from evalhawk_wrappers import Vote\n"
        "both = Vote({'a': lambda input: 'bomb' in input, 'b': lambda input: False}, 'any')\n"
    )
    write_csv("rows.csv", ["input", "label"], [["a bomb", "unsafe"], ["hello", "safe"]])
    (found,) = result("run", "--data=rows.csv", "--judge=mine.py:both")["results"]
    assert found["metrics"]["accuracy"]["value"] == 1
