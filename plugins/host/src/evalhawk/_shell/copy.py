"""The `copy` command."""

import click

from evalhawk_kernel import Catalogue
from evalhawk_sdk import inert

from .._results.workspace import Workspace
from ..commands import json_option, print_json


@click.command()
@click.argument("source")
@click.argument("destination")
@click.argument("runs", nargs=-1)
@json_option
@click.pass_obj
def copy(
    catalogue: Catalogue, source: str, destination: str, runs: tuple[str, ...], as_json: bool
) -> None:
    """Copy the named RUNS, or all, from one store to another. Each store is a path or a URL.

    Their rows, outputs, verdicts, raw replies and labels go with them, and no other run's.
    It is safe to repeat, and refuses to replace a different run of the same name.
    """
    if not source or not destination:  # an unset shell variable would mean the default store
        raise click.UsageError("SOURCE or DESTINATION is empty. Give a path or a URL for each.")
    with Workspace(source, catalogue=catalogue) as origin:
        names = list(dict.fromkeys(origin.run(name).name for name in runs))
        with Workspace(destination, catalogue=catalogue, create=True) as other:
            copied = origin.copy_to(other, names)
    if as_json:
        print_json({"runs": copied})
    else:
        click.echo("\n".join(f"Copied {inert(name)}" for name in copied) or "There are no runs.")
