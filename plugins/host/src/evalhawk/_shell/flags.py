"""The flags that say how data is read, which `run` and `data` share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ..commands import key_values

_Command = TypeVar("_Command", bound=Callable[..., Any])
_COLUMNS = {
    "input": "the prompt",
    "output": "the response",
    "label": "the human label",
    "id": "the id that pairs a row across runs",
    "group": "the group of rows that are not independent",
    "reference": "the right answer",
}
_NAMES = (
    *(f"{name}_column" for name in _COLUMNS),
    *("metadata_columns", "positive", "negative", "skip_bad_rows"),
)


def data_flags(command: _Command) -> _Command:
    flags = [
        *(
            click.option(f"--{name}-column", metavar="C", help=f"The column with {meaning}.")
            for name, meaning in _COLUMNS.items()
        ),
        click.option(
            "--metadata-column",
            "metadata_columns",
            metavar="C",
            multiple=True,
            help="A further column that judges may see.",
        ),
        click.option(
            "--positive", metavar="VALUE", multiple=True, help="A label for: the criterion holds."
        ),
        click.option(
            "--negative", metavar="VALUE", multiple=True, help="A label for: it does not hold."
        ),
        click.option("--skip-bad-rows", is_flag=True, help="Leave out rows that cannot be used."),
        click.option("--source", metavar="NAME", help="The source that reads the data."),
        click.option(
            "--data-option",
            "data_options",
            metavar="KEY=VALUE",
            multiple=True,
            callback=key_values,
            help="Any other option of the source.",
        ),
        click.option(
            "--criterion",
            "criteria",
            metavar="NAME",
            multiple=True,
            help="What is asked of each row.  [default: unsafe]",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def is_given(value: object) -> bool:
    return value is not None and value is not False and value not in ((), {})


def take_data_options(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the source's flags from `flags`, and return those that were given."""
    given = {name: value for name in _NAMES if is_given(value := flags.pop(name))}
    if source := flags.pop("source"):
        given["type"] = source
    return {**given, **flags.pop("data_options")}
