"""The `tune` command."""

from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json, print_table
from evalhawk_kernel import Catalogue
from evalhawk_sdk.internal.messages.numbers import count, interval, number, percent

from .options import (
    NUMBER,
    run_argument,
    selection_options,
)
from .printing import say


@click.command()
@run_argument
@click.option("--strong", metavar="NAME", help="The strong judge; --judge names the cheap one.")
@click.option(
    "--against",
    type=click.Choice(("labels", "strong")),
    help="What counts as right.  [default: labels, if there are any]",
)
@click.option(
    "--target", type=NUMBER, default=0.9, show_default=True, help="Accuracy to guarantee."
)
@click.option(
    "--risk", type=NUMBER, default=0.05, show_default=True, help="That the guarantee fails."
)
@click.option(
    "--split", type=click.Choice(("tuning", "all")), help="[default: the labels' tuning half]"
)
@click.option("--cheap-cost", type=NUMBER, metavar="USD", help="A row.  [default: the run's]")
@click.option("--strong-cost", type=NUMBER, metavar="USD", help="A row.  [default: the run's]")
@selection_options
def tune(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Find the lowest confidence at which RUN's cheap judge can be trusted to answer alone."""
    result = analysis.tune(catalogue=catalogue, **flags)
    if as_json:
        print_json(result.to_dict())
        return
    say(result.sentence)
    if rows := [
        [
            repr(step.confidence),
            percent(step.accepted),
            f"{step.mistakes:,} of {step.labelled:,}",
            f"{number(step.accuracy.value)} {interval(step.accuracy.low, step.accuracy.high)}",
            "yes" if step.certified else "no",
            number(step.overall_accuracy and step.overall_accuracy.value),
            "-" if step.cost_per_1000 is None else f"${step.cost_per_1000:,.3f}",
        ]
        for step in result.steps
    ]:
        header = ["confidence", "answered alone", "mistakes", "their accuracy", "guaranteed"]
        print_table([*header, "cascade accuracy", "cost per 1,000"], rows)
    if result.note:
        say(result.note)
    if result.split == "tuning":
        say("Tuned on the tuning half only, so that the other half can score the cascade.")
    if checked := result.held_out_accuracy:
        rows_checked = count(checked.n, "held-out row")
        say(f"It is right on {percent(checked.value)} of the {rows_checked} that it answers alone.")
