"""The `labels` commands."""

import shlex
from collections import Counter
from pathlib import Path

import attrs
import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_files import read_table
from evalhawk_kernel import Catalogue, Design, InputError
from evalhawk_sdk import redact
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .._labelling.importing import read_labels
from .._labelling.layout import find_layout
from .._labelling.listing import list_labels
from .._labelling.samples import draw, write_sample
from .._selection import Selection
from .._wording import answer, count, excerpt, plain, some
from .common import (
    DESIGNS,
    point_to,
    print_estimates,
    say,
    selection_options,
    warn,
    word_options,
)

_PAGE = "labels-and-estimates"


@click.group()
def labels() -> None:
    """Draw rows for people to label, and import their labels."""


@labels.command()
@click.argument("run", default="latest")
@click.option(
    "--output", type=Path, required=True, metavar="FILE", help="A new .csv or .jsonl file."
)
@click.option("--size", type=click.IntRange(1), default=100, show_default=True, help="Rows.")
@click.option("--seed", type=int, default=0, show_default=True, help="Another draws other rows.")
@click.option(
    "--design",
    type=click.Choice(("random", "by-verdict")),
    default="random",
    show_default=True,
    help="by-verdict draws as many rows of each verdict.",
)
@selection_options
@store_option
@json_option
@click.pass_obj
def sample(
    catalogue: Catalogue,
    run: str,
    output: Path,
    size: int,
    seed: int,
    design: Design,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Write a random sample of RUN's rows to a file, without their verdicts."""
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        sheet = selection.sheet(found, any_judge=design == "random")
        rows = draw(found, sheet, size, seed, design)
    if not rows:
        raise InputError(f"Every row of '{found.name}' has a label already. See `labels list`.")
    write_sample(rows, output)
    words = " or ".join(sheet.criterion.classes or ("yes", "no"))
    question = sheet.criterion.question or f"Does '{sheet.criterion}' hold?"
    command = ["evalhawk", "labels", "import", found.name, str(output)]
    for flag, value in {**attrs.asdict(selection), "store": store and redact(store)}.items():
        command += [f"--{flag}", value] if value else []
    sentence = (
        f'Wrote {count(len(rows), "row")} to {output}: answer "{question}" in its label column '
        f"with {words}, then run `{shlex.join(command)}`."
    )
    if as_json:
        written = {"file": str(output), "rows": len(rows), "design": design}
        print_json({"run": found.name, **written, "sentence": sentence})
    else:
        say(sentence)


@labels.command("import")
@click.argument("run")
@click.argument("file", type=Path)
@click.option("--design", type=DESIGNS, help="How the labelled rows were drawn.")
@click.option("--label-column", metavar="C", multiple=True, help="Repeat it for each labeller.")
@click.option("--labeller", metavar="NAME", help="Who gave them.  [default: the file's name]")
@click.option("--labeller-column", metavar="C", help="The column that says who gave each.")
@click.option("--id-column", metavar="C", help="The row's id; '' to match by text alone.")
@click.option("--input-column", metavar="C", help="The row's input; '' to leave it unchecked.")
@click.option("--output-column", metavar="C", help="The row's output; '' to leave it unchecked.")
@word_options
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and save nothing.")
@selection_options
@store_option
@json_option
@click.pass_obj
def import_(
    catalogue: Catalogue,
    run: str,
    file: Path,
    design: Design | None,
    label_column: tuple[str, ...],
    labeller: str | None,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    skip_bad_rows: bool,
    dry_run: bool,
    selection: Selection,
    store: str | None,
    as_json: bool,
    **columns: str | None,
) -> None:
    """Attach the human labels in FILE to RUN's rows, matched by id or by text."""
    named = {flag.removesuffix("_column"): column for flag, column in columns.items()}
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        sheet = selection.sheet(found, any_judge=design != "by-verdict")
        table = read_table(file, skip_bad_rows=skip_bad_rows)
        layout = find_layout(
            table,
            sheet.criterion,
            named=named,
            label_columns=label_column,
            labeller=labeller,
            file_stem=file.stem,
        )
        read = read_labels(
            table,
            layout,
            found,
            sheet,
            design=design,
            positive=positive,
            negative=negative,
            trust_row_numbers=bool(named["id"]),
        )
        if not dry_run:
            sheet.add_labels(read.labels)
        listing = list_labels(sheet)
    warn(read.warnings)
    if "not stated" in listing.designs and listing.counts["labelled"] < sheet.size:
        advice = "If the rows are a random sample, import again with --design random."
        warn([f"No rate is corrected with labels whose design is not stated. {advice}"])
    labellers = Counter(label.labeller for label in read.labels)
    values = Counter(answer(label.value, "unsure") for label in read.labels)
    sentence = (
        f"{'Would import' if dry_run else 'Imported'} {count(len(read.labels), 'label')} "
        f"({some([f'{total:,} {value}' for value, total in sorted(values.items())])}) "
        f"for '{sheet.criterion}' from {some(list(labellers))}"
        + f", changing {count(read.changed, 'earlier answer')}" * bool(read.changed)
        + f"; {count(len(read.unmatched), 'row')} matched nothing" * bool(read.unmatched)
        + "."
    )
    if not as_json:
        say(sentence if dry_run else f"{sentence}\n{listing.sentence}")
        return
    result = {
        "run": found.name,
        "imported": len(read.labels),
        "saved": not dry_run,
        "values": values,
        "labellers": labellers,
        "changed": read.changed,
        "blank": read.blank,
        "unmatched": read.unmatched,
        "counts": listing.counts,
        "agreement": listing.agreement,
        "sentence": sentence,
    }
    print_json(plain(result))


@labels.command("list")
@click.argument("run", default="latest")
@click.option("--disputed", is_flag=True, help="Only rows that are open or not unanimous.")
@click.option(
    "--show", type=click.IntRange(0), default=20, show_default=True, help="Rows in the table."
)
@selection_options
@store_option
@json_option
@click.pass_obj
def list_(
    catalogue: Catalogue,
    run: str,
    disputed: bool,
    show: int,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Show the labels of RUN's rows, and how well their labellers agree."""
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        listing = list_labels(selection.sheet(found, any_judge=True))
    rows = [row for row in listing.rows if row.is_disputed or not disputed]
    if as_json:
        print_json({"run": found.name, **plain(attrs.evolve(listing, rows=rows))})
        return
    say(listing.sentence)
    for name, totals in (("Labellers", listing.labellers), ("Designs", listing.designs)):
        if totals:
            say(f"{name}: {some([f'{key} ({total:,})' for key, total in totals.items()])}")
    if listing.agreement:
        print_estimates({"alpha": listing.agreement})
    if cells := [
        [
            row.id,
            excerpt(row.input),
            answer(row.label, "open"),
            some([f"{who}: {answer(value, 'unsure')}" for who, value in row.answers.items()]),
            row.design or "-",
        ]
        for row in rows[:show]
    ]:
        print_table(["id", "input", "label", "answers", "design"], cells)
    if len(rows) > show:
        say(f"{count(len(rows) - show, 'more row')}: raise --show, or use --json.")
    point_to(_PAGE, "Several labellers")


@labels.command()
@click.argument("run")
@click.option("--labeller", metavar="NAME", required=True, help="Whose labels to take back.")
@selection_options
@store_option
@json_option
@click.pass_obj
def withdraw(
    catalogue: Catalogue,
    run: str,
    labeller: str,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Take back one labeller's labels of RUN's rows, as after importing the wrong file."""
    with Workspace(store, catalogue=catalogue) as workspace:
        found = workspace.run(run)
        sheet = selection.sheet(found, any_judge=True)
        standing = {label for row in sheet.rows() for label in row.labels}
        if not (theirs := [label for label in standing if label.labeller == labeller]):
            advice = did_you_mean(labeller, [label.labeller for label in standing])
            raise InputError(f"'{labeller}' has labelled no row of '{found.name}'. {advice}")
        sheet.add_labels(attrs.evolve(label, withdrawn=True) for label in theirs)
    sentence = f"Withdrew {count(len(theirs), 'label')} from {labeller}."
    if as_json:
        print_json({"run": found.name, "withdrawn": len(theirs), "sentence": sentence})
    else:
        say(sentence)
