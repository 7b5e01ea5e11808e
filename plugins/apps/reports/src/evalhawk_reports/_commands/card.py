"""The `card` command."""

from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json, print_table
from evalhawk_kernel import Catalogue
from evalhawk_sdk.internal.messages.numbers import interval, number

from .options import (
    run_argument,
    selection_options,
    threshold_option,
)
from .printing import print_counts, print_estimates, say


@click.command()
@run_argument
@click.option(
    "--split",
    type=click.Choice(("all", "tuning", "held-out")),
    help="[default: held-out for a tuned judge, else all]",
)
@threshold_option
@selection_options
def card(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Show how well RUN's judge agrees with human labels."""
    result = analysis.card(catalogue=catalogue, **flags)
    if as_json:
        print_json(result.to_dict())
        return
    say(result.sentence)
    say(
        f"\nRun {result.run}: {result.judge} on {result.dataset}, "
        f"criterion '{result.criterion}', {result.split} rows"
    )
    print_counts(result.counts)
    if result.metrics:
        print_estimates(result.metrics)
    if bins := [
        [
            f"{each.low:.1f} to {each.high:.1f}",
            f"{each.rows:,}",
            number(each.mean_score),
            number(each.observed.value),
            interval(each.observed.low, each.observed.high),
        ]
        for each in result.calibration
    ]:
        header = ["scores", "rows", "mean score", "people say yes", "95% interval"]
        print_table(header, bins, "Calibration")
