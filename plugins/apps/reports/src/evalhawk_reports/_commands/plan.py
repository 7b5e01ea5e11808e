"""The `plan` command."""

from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json
from evalhawk_kernel import Catalogue

from .options import (
    NUMBER,
    selection_options,
)
from .printing import say

_NAMES = {"changed": "share of rows that flip", "rows": "judged rows"}
_ORIGINS = {"default": "the default", "run": "from the run", "flag": "as given"}


@click.command()
@click.argument("run", required=False)
@click.option("--width", type=NUMBER, help="Of the interval, end to end.  [default: 0.1]")
@click.option("--effect", type=NUMBER, help="The smallest change worth detecting.")
@click.option("--rate", type=NUMBER, help="The true rate.  [default: the run's, or 0.5]")
@click.option("--sensitivity", type=NUMBER, help="The judge's.  [default: the run's, or 0.9]")
@click.option("--specificity", type=NUMBER, help="The judge's.  [default: the run's, or 0.9]")
@click.option("--rows", type=click.IntRange(1), help="Judged rows.  [default: the run's, or many]")
@click.option("--changed", type=NUMBER, help="The share of rows that flip.  [default: 0.2]")
@click.option("--baseline", metavar="RUN", help="Measure --changed between this run and RUN.")
@click.option("--power", type=NUMBER, default=0.8, show_default=True, help="To see --effect.")
@selection_options
def plan(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Say how many labels give an interval of some --width, or how many rows show an --effect.

    With RUN, its own figures replace the defaults.
    """
    result = analysis.plan(catalogue=catalogue, **flags)
    if as_json:
        print_json(result.to_dict())
        return
    say(result.sentence)
    told = (
        f"{_NAMES.get(name, name.replace('_', ' '))} {_shown(each.value)} ({_ORIGINS[each.origin]})"
        for name, each in result.assumed.items()
    )
    say(f"Assumed: {', '.join(told)}.")


def _shown(value: float | None) -> str:
    return "unlimited" if value is None else f"{round(value, 3):,}"
