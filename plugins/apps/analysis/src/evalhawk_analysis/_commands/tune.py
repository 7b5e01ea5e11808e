"""The `tune` command."""

import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue

from .. import _tuning
from .._history import record_tuning
from .._observations import Meter
from .._selection import Selection
from .._wording import count, number, percent, plain, span
from .common import INNER_SHARE, point_to, say, selection_options, warn_if_unfinished

_DOLLARS = click.FloatRange(0, 1000)


@click.command()
@click.argument("run", default="latest")
@click.option("--strong", metavar="NAME", help="The strong judge; --judge names the cheap one.")
@click.option(
    "--against",
    type=click.Choice(("labels", "strong")),
    help="What counts as right.  [default: labels, if there are any]",
)
@click.option(
    "--target", type=INNER_SHARE, default=0.9, show_default=True, help="Accuracy to guarantee."
)
@click.option(
    "--risk", type=INNER_SHARE, default=0.05, show_default=True, help="That the guarantee fails."
)
@click.option(
    "--split", type=click.Choice(("tuning", "all")), help="[default: the labels' tuning half]"
)
@click.option("--cheap-cost", type=_DOLLARS, metavar="USD", help="A row.  [default: the run's]")
@click.option("--strong-cost", type=_DOLLARS, metavar="USD", help="A row.  [default: the run's]")
@selection_options
@store_option
@json_option
@click.pass_obj
def tune(
    catalogue: Catalogue,
    run: str,
    strong: str | None,
    against: str | None,
    target: float,
    risk: float,
    split: str | None,
    cheap_cost: float | None,
    strong_cost: float | None,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Find the lowest confidence at which RUN's cheap judge can be trusted to answer alone."""
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        warn_if_unfinished(found)
        stages = _tuning.Stages(found, selection, strong)
        result = _tuning.tune(
            stages,
            Meter(catalogue),
            against=against,
            split=split,
            target=target,
            risk=risk,
            prices={"cheap": cheap_cost, "strong": strong_cost},
        )
        if result.against == "labels":
            record_tuning(workspace, found, stages.sheet, result.split)
    if as_json:
        print_json(plain(result))
    else:
        _print(result)


def _print(result: _tuning.Tuning) -> None:
    say(result.sentence)
    if rows := [
        [
            repr(step.confidence),
            percent(step.accepted),
            f"{step.mistakes:,} of {step.labelled:,}",
            f"{number(step.accuracy.value)} {span(step.accuracy)}",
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
    point_to("compare-and-gate", "Tuning a cascade")
