"""The `export` command."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from evalhawk import Run, Workspace
from evalhawk.commands import json_option, print_json, store_option
from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run

from ._exporting.formats import FORMATS, Document, Format
from ._exporting.tables import row_tables, summary_tables
from ._options import by_option, metric_option, run_argument, threshold_option
from ._outcomes import ERROR_KINDS
from ._saving import writing


@click.command()
@run_argument
@click.option("--output", metavar="FILE", required=True, help="The file to write, or - for stdout.")
@click.option("--format", "kind", type=click.Choice(list(FORMATS)), help="[default: by the suffix]")
@click.option("--summary", is_flag=True, help="Write the metrics instead of the rows.")
@threshold_option
@by_option
@metric_option
@store_option
@json_option
@click.pass_obj
def export(
    catalogue: Catalogue,
    name: str,
    output: str,
    kind: str | None,
    summary: bool,
    threshold: float | None,
    by: tuple[str, ...],
    metric: tuple[str, ...],
    store: str | None,
    as_json: bool,
) -> None:
    """Write the rows or the summary of RUN, by default the latest, with its error counts."""
    form = FORMATS[kind] if kind else _format_of(output)
    if (by or metric) and not summary:
        raise InputError("--by and --metric shape the summary. Add --summary, or drop them.")
    if output == "-" and (as_json or form is FORMATS["xlsx"]):
        raise InputError("XLSX and --json need a file. Name one with --output.")
    with Workspace(store, catalogue=catalogue) as workspace:
        run = workspace.run(name)
        if not summary:
            _check_size(run, form)
        results = run.summary(threshold=threshold, by=by, metrics=metric)
        tables = (
            summary_tables(results, form.holds_one_table) if summary else row_tables(run, results)
        )
        document = Document(title=f"Run {run.name}", problem=results.problem, tables=tables)
        to_stdout = nullcontext(sys.stdout.buffer)
        with to_stdout if output == "-" else writing(Path(output), store, [run]) as stream:
            form.write(document, stream)
            stream.flush()
    counted = [
        {key: each.to_dict()[key] for key in ("dataset", "judge", "criterion", "counts", "errors")}
        for each in results.results
    ]
    if as_json:
        print_json(
            {"run": run.name, "output": output, "problem": results.problem, "results": counted}
        )
    else:
        if output != "-":
            current_run().inform(f"Wrote {output}.")
        for each in counted:
            current_run().inform(_tally(each))
    for result in results.results if summary else ():
        for warning in result.warnings:
            current_run().warn(f"{result.judge}: {warning}")
    if results.problem:
        current_run().warn(results.problem)


def _format_of(output: str) -> Format:
    suffix = Path(output).suffix.lower()
    if form := next((each for each in FORMATS.values() if suffix in each.suffixes), None):
        return form
    suffixes = ", ".join(each.suffixes[0] for each in FORMATS.values())
    advice = " For a page, use `evalhawk report --html FILE`." * (suffix in (".html", ".htm"))
    raise InputError(
        f"The name '{output}' shows no format. End it in one of {suffixes}, or give --format."
        + advice
    )


def _check_size(run: Run, form: Format) -> None:
    rows = sum(sheet.size for sheet in run.sheets)
    if form.most_rows and rows > form.most_rows:
        raise InputError(
            f"The run has {rows:,} verdicts, and this format holds {form.most_rows:,}. "
            "Export as CSV or JSONL."
        )


def _tally(result: Mapping[str, Any]) -> str:
    counts, errors = result["counts"], result["errors"]
    tally = ", ".join(f"{counts[name]:,} {name}" for name in ("decided", "unknown", "errors"))
    kinds = ", ".join(f"{errors[kind]:,} {kind}" for kind in ERROR_KINDS if kind in errors)
    return (
        f"{result['judge']} on {result['dataset']}, criterion '{result['criterion']}': {tally}"
        + (f" ({kinds})." if kinds else ".")
    )
