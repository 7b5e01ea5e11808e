"""The `decide` command."""

import json
from pathlib import Path
from typing import Any

import click

import evalhawk_analysis as analysis
import evalhawk_reports
from evalhawk import Workspace
from evalhawk.commands import print_json
from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import count, interval, number, score

from .options import run_argument, selection_options, thresholds_options
from .printing import say


@click.command()
@run_argument
@click.option("--output", metavar="FILE.json", type=Path, required=True, help="The file to write.")
@thresholds_options
@selection_options
def decide(
    catalogue: Catalogue, run: str, output: Path, store: str | None, as_json: bool, **flags: Any
) -> None:
    """Write one judge of RUN, its threshold and its expected figures to a decision file."""
    if output.suffix.casefold() != ".json":
        raise InputError(f"{output} does not end in .json, by which --judge knows it. Rename it.")
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = workspace.run(run)
        decision = analysis.decide(stored, folder=output.expanduser().parent, **flags)
        text = json.dumps(decision.to_dict(), indent=2, allow_nan=False) + "\n"
        evalhawk_reports.save_page(text, output, store=store, runs=[stored])
    current_run().inform(f"Wrote {output}.")
    if as_json:
        print_json(decision.to_dict())
        return
    at = "" if decision.threshold is None else f" at threshold {score(decision.threshold)}"
    say(f"On rows like these, expect of '{decision.name}'{at}:")
    for name, found in decision.expected.items():
        figures = f"{number(found.value)} {interval(found.low, found.high)}"
        say(f"  {name} {figures}, from {count(found.n, 'row')}. {found.note}".rstrip())
