"""The `card` command."""

import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue

from .._cards import make_card
from .._selection import Selection, title
from .._wording import number, plain, span
from .common import (
    SPLITS,
    point_to,
    print_estimates,
    say,
    selection_options,
    threshold_option,
    warn,
    warn_if_unfinished,
)


@click.command()
@click.argument("run", default="latest")
@click.option("--split", type=SPLITS, help="[default: held-out for a tuned judge, else all]")
@threshold_option
@selection_options
@store_option
@json_option
@click.pass_obj
def card(
    catalogue: Catalogue,
    run: str,
    split: str | None,
    threshold: float | None,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Show how well RUN's judge agrees with human labels."""
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        sheet = selection.sheet(found)
        result = make_card(workspace, found, sheet, split, threshold)
    warn_if_unfinished(found)
    warn(result.warnings)
    if as_json:
        print_json(plain(result))
        return
    say(result.sentence)
    say(f"\n{title(found, sheet)}, {result.split} rows")
    say(", ".join(f"{name} {total:,}" for name, total in result.counts.items()))
    if result.metrics:
        print_estimates(result.metrics)
    if bins := [
        [
            f"{each.low:.1f} to {each.high:.1f}",
            f"{each.rows:,}",
            number(each.mean_score),
            number(each.observed.value),
            span(each.observed),
        ]
        for each in result.calibration
    ]:
        header = ["scores", "rows", "mean score", "people say yes", "95% interval"]
        print_table(header, bins, "Calibration")
    point_to("labels-and-estimates", "A judge's report card")
