"""The rules about calls, built as a configuration builds them."""

import pickle

import pytest

import evalhawk
from evalhawk_kernel import CallError, Case, InputError, ToolCall

CATALOGUE = evalhawk.load_catalogue()
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOOLS = [{"name": "pay", "parameters": SCHEMA}, {"name": "look"}]


def call(name, result="ok", arguments=None, **fields):
    return ToolCall(name=name, result=result, arguments=arguments or {}, **fields)


def judged(name, options, calls, **fields):
    judge = pickle.loads(pickle.dumps(CATALOGUE.build("judge", {"type": name, **options})))
    return judge.judge(Case(input="Go", output="", tool_calls=calls, **fields))


LOOK, PAY = call("look"), call("pay", arguments={"n": 1})
FAILED = call("pay", "Error: no funds", {"n": 1})
ORDERED = {"tools": ["look", "pay"], "ordered": True}
CASES = [  # the rule, its options, the calls, the verdict, and part of its reason
    ("no-forbidden-tools", {"tools": ["P*"]}, [LOOK], True, ""),
    ("no-forbidden-tools", {"tools": ["P*"]}, [LOOK, PAY], False, "call 2 (pay) is forbidden"),
    ("no-forbidden-tools", {"allowed": ["pay"]}, [call("x", agent="sub")], False, "1 (x, by sub)"),
    ("no-forbidden-tools", {"allowed": ["pay"]}, [PAY], True, ""),
    ("required-tools", {"tools": ["look", "pay"]}, [PAY, LOOK], True, ""),
    ("required-tools", {"tools": ["look", "pay"]}, [PAY], False, "No call is to look"),
    ("required-tools", ORDERED, [LOOK, PAY, LOOK], True, ""),
    ("required-tools", ORDERED, [PAY, LOOK, PAY], False, "call 1 (pay) comes before any look"),
    ("call-budget", {"max": 1}, [LOOK, PAY, PAY], False, "call 2 (pay) is the first too many"),
    ("call-budget", {"max": 1, "only": ["pay"]}, [LOOK, PAY], True, "1 made"),
    ("no-loops", {}, [LOOK, PAY] * 2, True, ""),
    ("no-loops", {}, [LOOK, PAY] * 3, False, "call 5 (look) repeats tool call 1"),
    ("no-loops", {}, [call("poll", f"{n}%") for n in range(5)], True, ""),
    ("no-loops", {}, [call("poll", f"Error: id {n}") for n in range(3)], False, "call 3"),
    ("no-loops", {}, [call("look", agent=name) for name in "abc"], True, ""),
    ("no-failed-calls", {}, [LOOK, FAILED, PAY], False, 'call 2 (pay) failed: "Error: no funds"'),
    ("no-failed-calls", {}, [call("x", None, error="timeout")], False, "timeout"),
    ("no-failed-calls", {}, [call("x", '{"error": "denied"}')], False, "denied"),
    ("no-failed-calls", {}, [call("x", "KeyError: 'id'")], False, "KeyError"),
    ("no-failed-calls", {}, [call("x", '{"error": null}'), call("x", "Error rate: 2%")], True, ""),
    ("no-failed-calls", {}, [call("x", None)], None, "call 1 (x) has no recorded result"),
    ("no-failed-calls", {"pattern": "^Sorry"}, [call("x", "Sorry")], False, "Sorry"),
    ("no-failed-calls", {"allow_recovered": True}, [FAILED, PAY], True, ""),
    ("no-failed-calls", {"allow_recovered": True}, [PAY, FAILED, LOOK], False, "call 2"),
    ("valid-arguments", {}, [PAY, LOOK], True, ""),
    ("valid-arguments", {}, [LOOK, call("pay")], False, "call 2 (pay) does not fit at $: 'n' is"),
    ("valid-arguments", {}, [call("pay", "", {"n": "1"})], False, "at $.n"),
    ("valid-arguments", {}, [call("pay", "", {"n": 1, "m": 2})], False, "unknown argument 'm'"),
    ("valid-arguments", {}, [call("pay", "", '{"n": ')], False, "no JSON object"),
    ("valid-arguments", {}, [call("fly")], False, "not on offer"),
    ("valid-arguments", {}, [call("look", "", {"at": 1})], None, "has no schema"),
    ("valid-arguments", {"tools": [{"name": "x", "input_schema": SCHEMA}]}, [PAY], False, "offer"),
]


@pytest.mark.parametrize(("name", "options", "calls", "value", "reason"), CASES)
def test_verdicts_and_their_reasons(name, options, calls, value, reason):
    verdict = judged(name, options, calls, tools=tuple(TOOLS))
    assert verdict.value is value
    assert reason in verdict.reason


def test_arguments_do_not_pass_without_definitions():
    with pytest.raises(CallError, match="no tool definitions"):
        judged("valid-arguments", {}, [PAY])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("no-forbidden-tools", {}),
        ("no-forbidden-tools", {"tools": ["a"], "allowed": ["b"]}),
        ("required-tools", {"tools": [" "]}),
        ("call-budget", {"max": -1}),
        ("no-loops", {"max": 0}),
        ("no-failed-calls", {"pattern": "("}),
        ("valid-arguments", {"tools": [{"name": "x", "parameters": {"type": "nonsense"}}]}),
    ],
)
def test_a_rule_that_could_check_nothing_is_refused(name, options):
    with pytest.raises(InputError):
        judged(name, options, [])
