"""The `gate` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
import evalhawk_reports
from evalhawk.commands import print_json
from evalhawk_files import read_number
from evalhawk_kernel import Catalogue, InputError

from .compare import paired_option, same_judge_option
from .gate_formats import as_junit, as_markdown
from .options import (
    NUMBER,
    better_option,
    run_argument,
    selection_options,
    thresholds_options,
)


@click.command()
@run_argument
@click.option("--min", "least", metavar="METRIC=X", multiple=True, help="Its interval is above X.")
@click.option("--max", "most", metavar="METRIC=X", multiple=True, help="Its interval is below X.")
@click.option("--all-pass", is_flag=True, help="Every row must pass.")
@click.option("--baseline", metavar="RUN", help="Fail on a regression against this run.")
@click.option("--decision", type=Path, metavar="FILE", help="Fail unless it holds as decided.")
@click.option("--no-regressions", is_flag=True, help="No row of the baseline may get worse.")
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="What must not regress.")
@click.option("--margin", type=NUMBER, help="Pass only if a larger regression is ruled out.")
@better_option
@thresholds_options
@click.option("--anytime", is_flag=True, help="Limits hold even if you label until they pass.")
@paired_option
@same_judge_option
@click.option(
    "--allow-missing-rows", is_flag=True, help="Bad rows, or the baseline's, may be absent."
)
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Rows to list a check."
)
@click.option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
@click.option("--markdown", type=Path, metavar="FILE", help="Also write a Markdown summary.")
@selection_options
def gate(
    catalogue: Catalogue,
    least: tuple[str, ...],
    most: tuple[str, ...],
    show: int,
    junit: Path | None,
    markdown: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Exit with 1 unless RUN is sound and meets every condition."""
    outcome = analysis.gate(
        catalogue=catalogue, min=_limits("min", least), max=_limits("max", most), **flags
    )
    if as_json:
        print_json(outcome.to_dict())
    else:
        click.echo(outcome.to_text(show))
    for path, render in ((junit, as_junit), (markdown, as_markdown)):
        if path:
            evalhawk_reports.save_page(render(outcome, show), path, store=flags["store"])
    if not outcome.passed:
        raise click.exceptions.Exit(1)


def _limits(kind: str, given: Sequence[str]) -> dict[str, float]:
    """Read METRIC=X flags. Of two for one metric, the stricter stands."""
    limits: dict[str, float] = {}
    stricter = max if kind == "min" else min
    for text in given:
        metric, _, figure = text.rpartition("=")
        try:
            value = read_number(figure)
        except ValueError:
            value = None
        if value is None or not metric.strip():
            raise InputError(f"--{kind} '{text}' is not METRIC=NUMBER, such as recall=0.9.")
        limits[metric.strip()] = stricter(value, limits.get(metric.strip(), value))
    return limits
