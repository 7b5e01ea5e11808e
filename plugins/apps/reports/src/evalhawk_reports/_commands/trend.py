"""The `trend` command."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
import evalhawk_reports
from evalhawk import Run, Workspace
from evalhawk.commands import print_json, print_table
from evalhawk_analysis import Point, Trend
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import interval, number

from .._pages.geometry import extent
from .options import better_option, selection_options, threshold_option
from .printing import say

_WIDTH = 24  # of the chart, in characters


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="[default: accuracy for judges, the rate for apps]")
@click.option(
    "--date-column", metavar="COLUMN", help="The dates of one run's rows.  [default: time]"
)
@click.option("--per", type=click.Choice(("day", "week", "month")), help="[default: day]")
@threshold_option
@better_option
@click.option("--html", metavar="FILE", type=Path, help="Also write a page with the chart.")
@selection_options
def trend(
    catalogue: Catalogue,
    runs: tuple[str, ...],
    html: Path | None,
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Follow a metric over RUNs, or over the days of one RUN. A RUN may be a pattern: 'night-*'."""
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = [run for name in runs for run in _matching(workspace, name)]
        found = analysis.trend(stored, **flags)
    if html:
        page = evalhawk_reports.trend_html(found)
        evalhawk_reports.save_page(page, html, store=store, runs=stored)
        current_run().inform(f"Wrote {html}.")
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found)


def _matching(workspace: Workspace, name: str) -> list[Run]:
    """Return the run of this name, or else those that fit it as a pattern, the oldest first."""
    every = workspace.runs()
    if any(run.name == name for run in every):
        return [workspace.run(name)]
    return [run for run in every if fnmatchcase(run.name, name)] or [workspace.run(name)]


def _print(found: Trend) -> None:
    for sentence in found.sentences:
        say(sentence)
    low, high = extent(point.estimate for point in found.points)
    rows: list[Sequence[str]] = []
    for point in found.points:
        if point.differs:
            rows.append(["", "", "", "", "~" * _WIDTH, "new line"])
        each = point.estimate
        mark = "broken" if point.problem else point.change.outcome if point.change else ""
        figures = [number(each.value), interval(each.low, each.high), f"{each.n:,}"]
        rows.append([point.name, *figures, _bar(point, low, high), mark])
    axis = f"{low:g}".ljust(_WIDTH - len(f"{high:g}")) + f"{high:g}"
    header = [found.over, "value", "95% interval", "n", axis, "change"]
    print_table(header, rows, f"{found.info.title}, criterion '{found.criterion}'")


def _bar(point: Point, low: float, high: float) -> str:
    each, cells = point.estimate, ["."] * _WIDTH
    if each.value is None:
        return ""
    ends = (each.value if end is None else end for end in (each.low, each.value, each.high))
    start, middle, stop = (round((end - low) / (high - low) * (_WIDTH - 1)) for end in ends)
    cells[start : stop + 1] = "=" * (stop + 1 - start)
    cells[middle] = "x" if point.problem else "O"
    return "".join(cells)
