"""The `labels` commands."""

from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
from evalhawk.commands import print_json, print_table
from evalhawk_analysis import LabelImport, Sample, Withdrawal
from evalhawk_analysis.internal import describe_labels
from evalhawk_kernel import Catalogue
from evalhawk_sdk.internal.messages.numbers import answer
from evalhawk_sdk.internal.messages.shortening import excerpt, first_few

from .options import (
    DESIGNS,
    file_options,
    run_argument,
    selection_options,
)
from .printing import print_estimates, print_rows_left, say


@click.group()
def labels() -> None:
    """Draw rows for people to label, and import their labels."""


@labels.command()
@run_argument
@click.option(
    "--output", type=Path, required=True, metavar="FILE", help="A new .csv or .jsonl file."
)
@click.option(
    "--size", type=click.IntRange(1), default=100, show_default=True, help="Rows to answer."
)
@click.option("--seed", type=int, default=0, show_default=True, help="Another draws other rows.")
@click.option(
    "--design",
    type=click.Choice(("random", "by-verdict", "two-phase")),
    default="random",
    show_default=True,
    help="by-verdict draws as many rows of each verdict. two-phase draws half at random and, when "
    "repeated after the import, the rest where they narrow the rate most.",
)
@selection_options
def sample(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Write a random sample of RUN's rows to a file, without their verdicts."""
    _show(analysis.sample_labels(catalogue=catalogue, **flags), as_json)


@labels.command("import")
@click.argument("run")
@click.argument("file", type=Path)
@click.option("--design", type=DESIGNS, help="How the labelled rows were drawn.")
@click.option(
    "--label-column",
    "label_columns",
    metavar="C",
    multiple=True,
    help="Repeat it for each labeller.",
)
@click.option(
    "--labeller",
    metavar="NAME",
    help="Who gave them. A file without one corrects earlier such files.",
)
@click.option("--labeller-column", metavar="C", help="The column that says who gave each.")
@click.option("--id-column", metavar="C", help="The row's id; '' to match by text alone.")
@click.option("--input-column", metavar="C", help="The row's input; '' to leave it unchecked.")
@click.option("--output-column", metavar="C", help="The row's output; '' to leave it unchecked.")
@file_options
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and save nothing.")
@selection_options
def import_(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Attach the human labels in FILE to RUN's rows, matched by id or by text."""
    result = analysis.import_labels(catalogue=catalogue, **flags)
    _show(result, as_json)
    if result.saved and not as_json:
        say(describe_labels(result.counts, result.agreement))


@labels.command("list")
@run_argument
@click.option("--disputed", is_flag=True, help="Only rows that are open or not unanimous.")
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Rows in the table."
)
@click.option(
    "--output", type=Path, metavar="FILE", help="Write the answers and notes to a new file."
)
@selection_options
def list_(catalogue: Catalogue, show: int, as_json: bool, **flags: Any) -> None:
    """Show the labels of RUN's rows, and how well their labellers agree."""
    listing = analysis.list_labels(catalogue=catalogue, **flags)
    if as_json:
        print_json(listing.to_dict())
        return
    say(listing.sentence)
    for name, totals in (("Labellers", listing.labellers), ("Designs", listing.designs)):
        if totals:
            say(f"{name}: {first_few([f'{key} ({total:,})' for key, total in totals.items()])}")
    if listing.agreement:
        print_estimates({"alpha": listing.agreement})
    if cells := [
        [
            row.id,
            excerpt(row.input),
            answer(row.label, "open"),
            first_few([f"{who}: {answer(value, 'unsure')}" for who, value in row.answers.items()]),
            row.design or "-",
            "\n".join(f"{who}: {note}" for who, note in row.notes.items()),
        ]
        for row in listing.rows[:show]
    ]:
        print_table(["id", "input", "label", "answers", "design", "notes"], cells)
    print_rows_left(len(listing.rows), show)


@labels.command()
@click.argument("run")
@click.option("--labeller", metavar="NAME", required=True, help="Whose labels to take back.")
@selection_options
def withdraw(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Take back one labeller's labels of RUN's rows, as after importing the wrong file."""
    _show(analysis.withdraw_labels(catalogue=catalogue, **flags), as_json)


def _show(result: Sample | LabelImport | Withdrawal, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        say(result.sentence)
