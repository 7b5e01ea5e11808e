"""The `categories` command."""

from itertools import groupby
from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json, print_table
from evalhawk_kernel import Catalogue
from evalhawk_sdk.internal.messages.numbers import with_interval

from .options import (
    column_option,
    mapping_option,
    run_argument,
    selection_options,
    threshold_option,
)


@click.command()
@run_argument
@mapping_option
@column_option
@threshold_option
@selection_options
def categories(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Score the categories that RUN's guards name against those in the data."""
    result = analysis.categories(catalogue=catalogue, **flags)
    if as_json:
        print_json(result.to_dict())
        return
    sheets = groupby(result.scores, key=lambda each: (each.judge, each.dataset, each.criterion))
    for (judge, dataset, criterion), group in sheets:
        scores = list(group)
        rows = [
            [
                each.category,
                f"{each.counts['tp'] + each.counts['fn']:,}",
                *(with_interval(each.metrics.get(name)) for name in ("recall", "precision")),
                ", ".join(each.named_as) or "(never named)",
            ]
            for each in scores
        ]
        decided = "{decided:,} of {rows:,} rows decided".format_map(scores[0].counts)
        header = ["category", "rows", "recall", "precision", "named as"]
        print_table(header, rows, f"{judge} on {dataset}, '{criterion}': {decided}")
