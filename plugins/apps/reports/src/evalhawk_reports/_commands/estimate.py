"""The `estimate` command."""

from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json, print_table
from evalhawk_kernel import Catalogue
from evalhawk_sdk.internal.messages.numbers import interval, number

from .options import (
    DESIGNS,
    NUMBER,
    file_options,
    selection_options,
)
from .printing import print_counts, print_estimates, say


@click.command()
@click.argument("source", metavar="RUN|FILE", default="latest")
@click.option("--judge-column", metavar="C", help="A file's verdicts or scores.")
@click.option("--human-column", metavar="C", help="A file's human labels, empty where unlabelled.")
@click.option("--group-column", metavar="C", help="Marks a file's rows that are not independent.")
@file_options
@click.option("--design", type=DESIGNS, help="How the labelled rows were drawn.")
@click.option("--threshold", type=NUMBER, help="A score this high means yes.")
@click.option("--graded", is_flag=True, help="Use the scores themselves, through PPI++.")
@click.option("--scale", type=NUMBER, nargs=2, metavar="LOW HIGH", help="The grades' range.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Also estimate for each value.")
@click.option("--where", metavar="C=GLOB", multiple=True, help="Keep rows by C=GLOB or C!=GLOB.")
@selection_options
def estimate(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Estimate the rate that people would find, from a judge's verdicts and a few human labels.

    Name a stored RUN, or any FILE together with --judge-column and --human-column.
    """
    result = analysis.estimate(catalogue=catalogue, **flags)
    if as_json:
        print_json(result.to_dict())
        return
    say(result.sentence)
    print_estimates({"judged (uncorrected)": result.judged, "corrected": result.corrected})
    print_counts(result.counts)
    for column, parts in result.slices.items():
        cells = [
            [
                value,
                f"{part.counts['rows']:,}",
                f"{part.counts['labelled']:,}",
                number(part.judged.value),
                number(part.corrected.value),
                interval(part.corrected.low, part.corrected.high),
                part.corrected.note,
            ]
            for value, part in parts.items()
        ]
        say()
        header = [column, "rows", "labelled", "judged", "corrected", "95% interval", "note"]
        print_table(header, cells, f"By {column}")
