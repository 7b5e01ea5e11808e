"""The `compare` command."""

from collections import Counter
from pathlib import Path

import click

import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue
from evalhawk_sdk import current_run

from .. import _comparing
from .._comparison import Comparison, Difference
from .._differences import Better
from .._wording import answer, count, excerpt, number, signed
from .common import (
    better_option,
    criterion_option,
    dataset_option,
    point_to,
    say,
    threshold_option,
    warn,
)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--metric", metavar="NAME", help="[default: accuracy for judges, the rate for apps]")
@click.option("--judge", metavar="NAME", multiple=True, help="Once for all runs, or for each side.")
@dataset_option
@criterion_option
@threshold_option
@better_option
@click.option("--all-pairs", is_flag=True, help="Compare every two, not only each with the first.")
@click.option(
    "--show", type=click.IntRange(0), default=10, show_default=True, help="Flipped rows to list."
)
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write a page with the flipped rows, which works offline.",
)
@store_option
@json_option
@click.pass_obj
def compare(
    catalogue: Catalogue,
    runs: tuple[str, ...],
    metric: str | None,
    judge: tuple[str, ...],
    dataset: str | None,
    criterion: str | None,
    threshold: float | None,
    better: Better | None,
    all_pairs: bool,
    show: int,
    html: Path | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Compare each RUN with the first on the same rows, or the judges of one RUN."""
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = [workspace.run(name) for name in runs]
        comparison = _comparing.compare(
            stored,
            metric=metric,
            judges=judge,
            dataset=dataset,
            criterion=criterion,
            threshold=threshold,
            better=better,
            all_pairs=all_pairs,
            catalogue=catalogue,
        )
    if html:
        page = evalhawk_reports.comparison_html(comparison, stored)
        evalhawk_reports.save_page(page, html, store=store, runs=stored)
        current_run().inform(f"Wrote {html}.")
    warn(comparison.warnings)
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
    if any(map(_is_not_the_gap, differences)):
        say(
            "The change is estimated from the pairs, so it is not the gap between before and after."
        )
    for each in differences:
        if each.change.note and each.change.value is not None:
            say(f"{each.candidate}: {each.change.note}")
        _print_flips(each, show)
    point_to("compare-and-gate", "What a comparison assumes")


def _is_not_the_gap(difference: Difference) -> bool:
    before, after, change = difference.before.value, difference.after.value, difference.change.value
    if before is None or after is None or change is None:
        return False
    return abs(after - before - change) > 0.001  # less is lost in rounding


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
    if len(flips) > show:
        say(f"{count(len(flips) - show, 'more row')}: raise --show, or use --json.")
