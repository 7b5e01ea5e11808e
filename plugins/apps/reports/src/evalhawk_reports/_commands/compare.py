"""The `compare` command."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import print_json, print_table
from evalhawk_analysis import Comparison, Difference
from evalhawk_analysis.internal import excerpt
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import answer, count, number, signed

from .options import (
    better_option,
    html_option,
    shared_options,
    threshold_option,
)
from .printing import print_rows_left, say


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="[default: accuracy for judges, the rate for apps]")
@click.option(
    "--judge", "judges", metavar="NAME", multiple=True, help="Once for all runs, or for each side."
)
@threshold_option
@better_option
@click.option("--all-pairs", is_flag=True, help="Compare every two, not only each with the first.")
@click.option(
    "--show", type=click.IntRange(0), default=10, show_default=True, help="Flipped rows to list."
)
@html_option
@shared_options
def compare(
    catalogue: Catalogue,
    runs: tuple[str, ...],
    show: int,
    html: Path | None,
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Compare each RUN with the first on the same rows, or the judges of one RUN."""
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = [workspace.run(name) for name in runs]
        comparison = analysis.compare(stored, **flags)
    if html:
        page = evalhawk_reports.comparison_html(comparison, stored)
        evalhawk_reports.save_page(page, html, store=store, runs=stored)
        current_run().inform(f"Wrote {html}.")
    if as_json:
        print_json(comparison.to_dict())
    else:
        _print(comparison, show)


def _print(comparison: Comparison, show: int) -> None:
    differences = comparison.differences
    for each in differences:
        say(each.sentence)
    interval = f"{comparison.level * 100:.4g}% interval"
    print_table(
        ["baseline", "candidate", "metric", "before", "after", "change", interval, "outcome"],
        [
            [
                each.baseline,
                each.candidate,
                each.metric,
                number(each.before.value),
                number(each.after.value),
                signed(each.change.value),
                f"[{signed(each.change.low)}, {signed(each.change.high)}]",
                each.outcome,
            ]
            for each in differences
        ],
    )
    if len(differences) > 1:
        say(f"The intervals are widened so that all {len(differences)} hold together at 95%.")
    if not all(each.is_the_gap for each in differences):
        say(
            "The change is estimated from the pairs, so it is not the gap between before and after."
        )
    for each in differences:
        if each.change.note and each.change.value is not None:
            say(f"{each.candidate}: {each.change.note}")
        _print_flips(each, show)


def _print_flips(difference: Difference, show: int) -> None:
    flips = difference.flips
    ways = ", ".join(f"{n:,} {way}" for way, n in Counter(f.direction for f in flips).items())
    say(
        f"From {difference.baseline} to {difference.candidate}, {count(len(flips), 'row')} flipped"
        + (f": {ways}." if flips else ".")
    )
    if rows := [
        [
            flip.id,
            flip.direction,
            answer(flip.before, "undecided"),
            answer(flip.after, "undecided"),
            answer(flip.label),
            excerpt(flip.input),
        ]
        for flip in flips[:show]
    ]:
        print_table(["id", "flip", "before", "after", "label", "input"], rows)
    print_rows_left(len(flips), show)
