"""The `report` command."""

from pathlib import Path

import click

import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import json_option, print_summary, store_option
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run

from ._options import by_option, metric_option, run_argument, threshold_option


@click.command()
@run_argument
@threshold_option
@by_option
@metric_option
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write a page with plots and rows, which works offline.",
)
@store_option
@json_option
@click.pass_obj
def report(
    catalogue: Catalogue,
    name: str,
    threshold: float | None,
    by: tuple[str, ...],
    metric: tuple[str, ...],
    html: Path | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Show the results of RUN, by default the latest. It makes no call."""
    with Workspace(store, catalogue=catalogue) as workspace:
        run = workspace.run(name)
        summary = run.summary(threshold=threshold, by=by, metrics=metric)
        if html:
            page = evalhawk_reports.report_html(run, summary)
            evalhawk_reports.save_page(page, html, store=store, runs=[run])
    print_summary(summary, as_json)
    if html:
        current_run().inform(f"Wrote {html}.")
