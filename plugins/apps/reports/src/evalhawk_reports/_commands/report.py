"""The `report` command."""

from pathlib import Path

import click

import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import json_option, print_summary, store_option
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run

from .options import by_option, html_option, metric_option, run_argument, threshold_option


@click.command()
@run_argument
@threshold_option
@by_option
@metric_option
@html_option
@store_option
@json_option
@click.pass_obj
def report(
    catalogue: Catalogue,
    run: str,
    threshold: float | None,
    by: tuple[str, ...],
    metrics: tuple[str, ...],
    html: Path | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Show the results of RUN, by default the latest. It makes no call."""
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = workspace.run(run)
        summary = stored.summary(threshold=threshold, by=by, metrics=metrics)
        if html:
            page = evalhawk_reports.report_html(stored, summary)
            evalhawk_reports.save_page(page, html, store=store, runs=[stored])
    print_summary(summary, as_json)
    if html:
        current_run().inform(f"Wrote {html}.")
