"""Options are converted to the types that a component's signature states."""

from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli
from support.project import prompts, write, write_csv

JUDGE = """
    import dataclasses, enum, pathlib
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, Literal

    class Colour(enum.StrEnum):
        RED = "red"

    @dataclasses.dataclass
    class Box:
        width: int
        lid: bool = False

    class Typed:
        judge_id = "typed"

        def __init__(self, x: {hint}):
            self.x = x
            pathlib.Path("given").write_text(ascii(x))

        def judge(self, case):
            return True
"""


def given(hint, value):
    write("typed.py", JUDGE.format(hint=hint))
    return evalhawk.load_catalogue().build("judge", {"type": "typed.py:Typed", "x": value}).x


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        ("bool", "No", "False"),
        ("int", "1e3", "1000"),
        ("float", "0,5", "0.5"),
        ("str", 7, "'7'"),
        ("int | str", "007", "'007'"),
        ("float | None", None, "None"),
        ("Literal['a', 'b']", "B", "'b'"),
        ("Colour", "Red", "<Colour.RED: 'red'>"),
        ("Sequence[str]", "word", "['word']"),
        ("tuple[int, ...]", ["1", 2], "(1, 2)"),
        ("tuple[int, bool]", ["1", "off"], "(1, False)"),
        ("Mapping[str, float]", {1: "2"}, "{'1': 2.0}"),
        ("Box | None", {"width": "2", "lid": "no"}, "Box(width=2, lid=False)"),
        ("Callable[..., int]", len, "<built-in function len>"),
    ],
)
def test_a_value_takes_its_annotated_type(hint, value, expected):
    assert repr(given(hint, value)) == expected


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        ("bool", "maybe", "Give true or false."),
        ("int", 1.5, "Give a whole number."),
        ("float", "1,000", "Give a number."),
        ("str", ["a"], "Give text."),
        ("Literal['loose', 'exact']", "lose", "Did you mean 'loose'?"),
        ("Colour", "blue", "Choose from: red."),
        ("list[str]", {"a": 1}, "Give a list."),
        ("dict[str, int]", "a", "Give a mapping"),
        ("Box", {"widht": 1}, "Did you mean 'width'?"),
        ("Box", 3, "Give a mapping."),
        ("tuple[int, int]", 3, "is 3."),
    ],
)
def test_a_misfit_names_the_component_the_option_and_the_remedy(hint, value, expected):
    with pytest.raises(InputError, match=r"typed\.py:Typed: the option 'x' is") as raised:
        given(hint, value)

    assert expected in str(raised.value)


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("list[str]", "['007', '1.10', '3']"),
        ("list[int | str]", "['007', '1.10', 3]"),
        ("list[float]", "[7.0, 1.1, 3.0]"),
        ("Any", "[7, 1.1, 3]"),
    ],
)
def test_a_number_in_the_configuration_stays_as_typed_where_text_is_wanted(hint, expected):
    write("typed.py", JUDGE.format(hint=hint))
    write_csv("rows.csv", prompts(2))
    write("evalhawk.yaml", "data: rows.csv\njudges: [{type: 'typed.py:Typed', x: [007, 1.10, 3]}]")

    assert evalhawk_cli("run").exit_code == 0
    assert Path("given").read_text() == expected
