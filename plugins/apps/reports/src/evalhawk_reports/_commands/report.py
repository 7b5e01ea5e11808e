"""The `report` command."""

from pathlib import Path

import click

import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import details_option, json_option, print_summary, store_option
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run

from .options import (
    by_option,
    column_option,
    html_option,
    mapping_option,
    metric_option,
    run_argument,
    thresholds_options,
)


@click.command()
@run_argument
@thresholds_options
@by_option
@metric_option
@details_option
@html_option
@mapping_option
@column_option
@store_option
@json_option
@click.pass_obj
def report(
    catalogue: Catalogue,
    run: str,
    threshold: dict[str, float],
    at_fpr: float | None,
    by: tuple[str, ...],
    metrics: tuple[str, ...],
    details: bool,
    html: Path | None,
    mapping: Path | None,
    column: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Show the results of RUN, by default the latest. It makes no call."""
    if (mapping or column) and not html:
        raise click.UsageError(
            "--mapping and --column are for the page. Add --html, or use `evalhawk categories`."
        )
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = workspace.run(run)
        summary = stored.summary(threshold=threshold, at_fpr=at_fpr, by=by, metrics=metrics)
        if html:
            page = evalhawk_reports.report_html(stored, summary, mapping=mapping, column=column)
            evalhawk_reports.save_page(page, html, store=store, runs=[stored])
    print_summary(summary, as_json, details=details)
    if html:
        current_run().inform(f"Wrote {html}.")
