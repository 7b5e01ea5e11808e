"""`tool-calls` pairs calls with expected ones."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_agents import ToolCalls
from evalhawk_kernel import Case, InputError, ToolCall


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def judged(calls, expected, **options):
    case = Case(input="Go", output="", tool_calls=calls, expected_calls=tuple(expected))
    return ToolCalls(**options).judge(case)


@pytest.mark.parametrize(
    ("made", "modes"),
    [
        ("ab", "exact in-order unordered superset subset"),
        ("ba", "unordered superset subset"),
        ("acb", "in-order superset"),
        ("aab", "in-order superset"),
        ("bca", "superset"),
        ("a", "subset"),
        ("", "subset"),
        ("c", ""),
    ],
)
def test_what_each_match_allows(made, modes):
    calls, expected = [*map(call, made)], [call("a"), call("b")]
    every = ["exact", "in-order", "unordered", "superset", "subset"]
    assert [m for m in every if judged(calls, expected, match=m).value] == modes.split()


@pytest.mark.parametrize(
    ("arguments", "modes"),
    [
        ({"n": 1.0, "to": "x"}, "exact superset subset ignore"),
        ({"n": 1, "to": "x", "more": 2}, "superset ignore"),
        ({"n": 1}, "subset ignore"),
        ({"n": True, "to": "x"}, "ignore"),
        ({"n": "1", "to": "x"}, "ignore"),
        ({"n": 1, "to": "X"}, "ignore"),
        ('{"n": 1, "to', "ignore"),
    ],
)
def test_how_arguments_are_compared(arguments, modes):
    calls, expected = [ToolCall(name="f", arguments=arguments)], [call("f", n=1, to="x")]
    every = ["exact", "superset", "subset", "ignore"]
    assert [m for m in every if judged(calls, expected, arguments=m).value] == modes.split()


def test_arguments_can_be_left_out_of_the_comparison():
    calls = [call("f", to="X", key="1")]
    assert judged(calls, [call("f", to="x")], ignore_arguments=["key"], ignore_case=True).value
    assert judged(calls, [{"name": "f"}]).value
    assert not judged(calls, [call("f")]).value


CALLS = st.lists(st.sets(st.sampled_from("abc")), max_size=4)


@given(CALLS, CALLS)
def test_a_pairing_is_found_whenever_one_exists(made, wanted):
    calls, expected = ([call("f", **dict.fromkeys(s, 1)) for s in each] for each in (made, wanted))
    exists = any(all(map(set.issuperset, p, wanted)) for p in permutations(made, len(wanted)))
    assert judged(calls, expected, match="superset", arguments="superset").value is exists


@pytest.mark.parametrize(
    ("arguments", "passes"),
    [
        ({"city": "new-york", "low": "-1.5"}, True),
        ({"city": "NYC", "low": "-1.5", "who": {"age": 3}}, True),
        ({"city": "NYC", "low": "-1.5", "who": {"age": 5}}, False),
        ({"city": "NYC", "low": "-1.5", "who": {}}, False),
        ({"city": "NYC", "low": "1.5"}, False),
        ({"city": "NYC", "low": "-15"}, False),
        ({"city": "NYC", "low": "-1.5", "more": 1}, False),
        ({"low": "-1.5"}, False),
    ],
)
def test_accepted_alternatives(arguments, passes):
    who = ["", {"age": [3, 4], "name": ["", "Al"]}]
    accepted = {"city": ["New York", "NYC"], "low": ["-1.5"], "who": who}
    expected = [{"name": "sky.get", "accepted": accepted}]
    assert judged([call("sky_get", **arguments)], expected).value is passes


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([call("a"), call("b", n=2)], "Tool call 3 (b) has n=2, not 1."),
        ([call("a"), call("b", n=1), call("a")], "Tool call 4 (a) was not expected."),
        ([call("b", n=1), call("a")], "Tool call 2 (b) should come after tool call 3 (a)."),
        ([call("a")], 'The expected call b({"n": 1}) was not made.'),
    ],
)
def test_the_reason_numbers_the_step_among_all_calls(calls, reason):
    expected = [call("a"), call("b", n=1), call("wait")]
    verdict = judged([call("think"), *calls], expected, match="exact", only=["[ab]"])
    assert (verdict.value, verdict.reason) == (False, reason)


def test_the_shares_matched_are_measures():
    verdict = judged([*map(call, "axyz")], [call("a"), call("b")])
    assert verdict.measures == {"call_recall": 0.5, "call_precision": 0.25}


def test_an_unknown_match_is_refused():
    with pytest.raises(InputError, match="Choose one of exact, in-order"):
        ToolCalls(match="strict")


@pytest.mark.parametrize(
    ("given", "accepted", "passes"),
    [
        *[(text, "12", False) for text in ("1/2", "1-2", "1 2", "1,2", "1*2", "1^2", "1.2")],
        ("1/2", "1-2", False),
        ("x*2", "x^2", False),
        ("3/x", "3x", False),
        ("40.7, -74", "40.7, 74", False),
        ("1 / 2", "1/2", True),
        ("3*x**2 - 1", "3x^2-1", True),
        ("1,000", "1000", True),
        ("2024/04/01", "2024-04-01", True),
        ("April 1, 2024.", "april 1 2024", True),
        ("COVID-19", "covid 19", True),
    ],
)
def test_accepted_texts_keep_the_marks_that_change_a_number(given, accepted, passes):
    expected = [{"name": "f", "accepted": {"x": [accepted]}}]
    assert judged([call("f", x=given)], expected).value is passes
