"""What command plugins share with the built-in commands."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from evalhawk_sdk import current_run, inert
from evalhawk_sdk.internal.records.spelling import spelt

if TYPE_CHECKING:
    from ._results.summaries import Summary

__all__ = [
    "Age",
    "details_option",
    "json_option",
    "key_values",
    "print_json",
    "print_summary",
    "print_table",
    "show",
    "store_option",
]

store_option = click.option(
    "--store",
    metavar="PATH|URL",
    help="Where runs are kept.  [default: $EVALHAWK_STORE, or .evalhawk/evalhawk.db]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
details_option = click.option(
    "--details", is_flag=True, help="After a leaderboard, print every figure of each judge."
)


class Age(click.ParamType):
    """A length of time, such as `12h`, `30d` or `8w`, as a `timedelta`."""

    name = "age"

    def convert(self, value: Any, param: Any, ctx: Any) -> timedelta:
        found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) *(h|hours?|d|days?|w|weeks?)", value.lower())
        if not found:
            self.fail(f"{value!r} is no age. Give hours, days or weeks, as in 12h, 30d or 8w.")
        return timedelta(hours=float(found[1]) * {"h": 1, "d": 24, "w": 168}[found[2][0]])


def key_values(_: click.Context, flag: click.Parameter, pairs: Sequence[str]) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A JSON list or object is parsed; any other value is left as text."""
    options: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not re.fullmatch(r"[\w-]+", key.strip()):
            # It is not quoted, since it may hold a key.
            raise click.BadParameter("Write KEY=VALUE, with '=' right after the option's name.")
        try:
            parsed = (
                json.loads(value, parse_float=_float) if value.startswith(("[", "{")) else value
            )
        except ValueError:
            parsed = value
        name = key.strip().replace("-", "_")
        if name in options and flag.name in ("target_options", "target_matrix"):
            raise click.BadParameter(
                f"'{name}' is given twice. To compare its values, write --target-matrix {name}=A,B."
            )
        options[name] = parsed
    return options


def _float(text: str) -> float:
    return spelt(float(text), text)


def print_json(value: Mapping[str, Any] | Sequence[Any]) -> None:
    """Print strict JSON. It is ASCII, so no text in it can act on a terminal."""
    click.echo(json.dumps(value, indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], title: str = "") -> None:
    """Print a table, showing any markup or terminal escape in its cells as plain text."""
    from ._shell.tables import console, table

    console().print(table(header, rows, title))


def print_summary(summary: "Summary", as_json: bool = False, *, details: bool = False) -> None:
    """Print a run's results, and on stderr any reason not to trust them."""
    if as_json:
        print_json(summary.to_dict())
        for result in summary.results:
            for warning in result.warnings:
                current_run().warn(f"{result.judge}: {warning}")
    else:
        from ._results.summaries import print_tables

        print_tables(summary, details=details)
    if summary.problem:
        click.echo(f"Error: {inert(summary.problem)}", err=True)


def show(summary: "Summary", as_json: bool = False, *, details: bool = False) -> None:
    """Print the results of a run just made, then exit with 3 if it has a problem."""
    print_summary(summary, as_json, details=details)
    if summary.problem:
        raise click.exceptions.Exit(3)
