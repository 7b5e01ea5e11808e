"""The `export` command."""

from typing import Any

import click

import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import print_json
from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run

from .._exporting.formats import FORMATS
from .options import (
    by_option,
    metric_option,
    outcome_option,
    run_argument,
    selection_options,
    thresholds_options,
    where_option,
)


@click.command()
@run_argument
@click.option("--output", metavar="FILE", required=True, help="The file to write, or - for stdout.")
@click.option("--format", type=click.Choice(list(FORMATS)), help="[default: by the suffix]")
@click.option("--summary", is_flag=True, help="Write the metrics instead of the rows.")
@outcome_option
@click.option("--theme", metavar="NUMBER", multiple=True, help="Take the rows of this theme.")
@where_option
@click.option(
    "--regression-set/--verdicts",
    default=None,
    help="Write each row once, as data to run again, or a record for each verdict.  "
    "[default: a regression set when rows are filtered]",
)
@thresholds_options
@click.option("--perturbation", metavar="NAME", help="Write the rows as it changed them.")
@by_option
@metric_option
@selection_options
def export(
    catalogue: Catalogue, run: str, output: str, store: str | None, as_json: bool, **flags: Any
) -> None:
    """Write the rows or the summary of RUN, by default the latest, with its error counts."""
    if output == "-" and as_json:
        raise InputError("--json needs a file. Name one with --output.")
    with Workspace(store, catalogue=catalogue) as workspace:
        found, changed_by = workspace.run(run), flags.pop("perturbation")
        found = found.perturbed(changed_by) if changed_by else found
        written = evalhawk_reports.export(found, output, **flags)
    if as_json:
        print_json(written.to_dict())
    else:
        if output != "-":
            current_run().inform(f"Wrote {output}.")
        for line in written.lines:
            current_run().inform(line)
    for warning in written.warnings:
        current_run().warn(warning)
