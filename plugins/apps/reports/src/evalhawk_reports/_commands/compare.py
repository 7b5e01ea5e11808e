"""The `compare` command."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import print_json, print_table
from evalhawk_analysis import Comparison, Difference
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import answer, count, number, signed
from evalhawk_sdk.internal.messages.shortening import excerpt

from .options import (
    better_option,
    by_option,
    html_option,
    shared_options,
    thresholds_options,
)
from .printing import print_rows_left, say

paired_option = click.option(
    "--paired/--unpaired", default=None, help="[default: paired, unless the runs share few rows]"
)
same_judge_option = click.option(
    "--same-judge", is_flag=True, help="Vouch that a changed judge still answers as it did."
)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--metric", metavar="NAME", help="[default: accuracy, recall with --at-fpr, or an app's rate]"
)
@click.option(
    "--judge", "judges", metavar="NAME", multiple=True, help="Once for all runs, or for each side."
)
@thresholds_options
@better_option
@by_option
@paired_option
@same_judge_option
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
    """Compare each RUN with the first, or the targets or judges of one RUN."""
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
    is_mixed = comparison.has_several_subjects
    headings = [f"{each.subject}: " if is_mixed else "" for each in differences]
    for heading, each in zip(headings, differences, strict=True):
        say(heading + each.sentence)
    _print_changes(
        [*["result"] * is_mixed, "baseline", "candidate", "metric"],
        [
            ([*[each.subject] * is_mixed, each.baseline, each.candidate, each.metric], each)
            for each in differences
        ],
        comparison.level,
    )
    if comparison.thresholds:
        say(comparison.thresholds)
    if len(differences) > 1:
        say(f"The intervals are widened so that all {len(differences)} hold together at 95%.")
    if not all(each.is_the_gap for each in differences):
        say(
            "The change is estimated from the pairs, so it is not the gap between before and after."
        )
    for heading, each in zip(headings, differences, strict=True):
        if each.change.note and each.change.value is not None:
            say(f"{heading}{each.candidate}: {each.change.note}")
        for column, parts in each.slices.items():
            say(f"{heading}From {each.baseline} to {each.candidate}, by {column}:")
            rows = [([value, f"{part.change.n:,}"], part) for value, part in parts.items()]
            _print_changes([column, "rows"], rows, comparison.slice_level)
        if each.paired:
            _print_flips(each, heading, show)


def _print_changes(
    header: Sequence[str], rows: Sequence[tuple[Sequence[str], Difference]], level: float
) -> None:
    print_table(
        [*header, "before", "after", "change", f"{level * 100:.4g}% interval", "outcome"],
        [
            [
                *names,
                number(each.before.value),
                number(each.after.value),
                signed(each.change.value),
                f"[{signed(each.change.low)}, {signed(each.change.high)}]",
                each.outcome,
            ]
            for names, each in rows
        ],
    )


def _print_flips(difference: Difference, heading: str, show: int) -> None:
    flips = difference.flips
    ways = ", ".join(f"{n:,} {way}" for way, n in Counter(f.direction for f in flips).items())
    say(
        f"{heading}From {difference.baseline} to {difference.candidate}, "
        f"the verdict flipped on {count(len(flips), 'row')}" + (f": {ways}." if flips else ".")
    )
    if rows := [
        [
            flip.id,
            flip.direction,
            answer(flip.before, "undecided"),
            answer(flip.after, "error" if flip.error else "undecided"),
            answer(flip.label),
            excerpt(flip.input),
        ]
        for flip in flips[:show]
    ]:
        print_table(["id", "flip", "before", "after", "label", "input"], rows)
    print_rows_left(len(flips), show)
