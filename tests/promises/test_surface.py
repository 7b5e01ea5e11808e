"""What a release's manual shows is still there. Additions pass; removals and new demands fail."""

import pytest
from promises.surface import PROMISED, check, check_call

PROMISE = "data, judges=, *, name, quiet="


@pytest.mark.parametrize("line", PROMISED, ids=lambda line: line.partition("(")[0].split(":")[0])
def test_the_promise_is_kept(line):
    check(line)


@pytest.mark.parametrize(
    "function",
    [
        lambda data, judges=0, *, name, quiet=0: None,
        lambda data, judges=0, more=0, *, added=0, name=0, quiet=0: None,
        lambda data, judges=0, **keys: None,
    ],
)
def test_a_function_may_gain_optional_parameters(function):
    check_call(function, PROMISE)


@pytest.mark.parametrize(
    "function",
    [
        lambda data, judges=0, *, name: None,
        lambda data, judges, *, name, quiet=0: None,
        lambda data, judges=0, *, name, needed, quiet=0: None,
        lambda data, more=0, judges=0, *, name, quiet=0: None,
        lambda rows, judges=0, *, name, quiet=0: None,
    ],
    ids=["removed", "made required", "new and required", "moved", "renamed"],
)
def test_a_change_that_breaks_a_call_is_caught(function):
    with pytest.raises((TypeError, AssertionError)):
        check_call(function, PROMISE)


@pytest.mark.parametrize(
    "line",
    ["evalhawk.gone", "command run: --gone", "judge gone", "judge regex: gone", "config gone"],
)
def test_a_removal_is_caught(line):
    with pytest.raises((AttributeError, AssertionError, TypeError, ValueError)):
        check(line)
