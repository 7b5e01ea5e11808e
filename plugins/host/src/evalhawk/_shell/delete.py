"""The `delete` command."""

import sys
from datetime import timedelta

import click

from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import count

from .._results.workspace import Workspace
from ..commands import Age, json_option, print_json, store_option


@click.command()
@click.argument("runs", nargs=-1)
@click.option("--older-than", type=Age(), help="Delete the runs that started this long ago.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted.")
@click.option("--yes", is_flag=True, help="Destroy human labels without asking.")
@store_option
@json_option
@click.pass_obj
def delete(
    catalogue: Catalogue,
    runs: tuple[str, ...],
    older_than: timedelta | None,
    dry_run: bool,
    yes: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Delete RUNS, with the rows, replies and labels that no other run needs.

    It cannot be undone. It asks before it destroys human labels. An AGE is like 12h, 30d or 8w.
    """
    if store == "":  # an unset shell variable would mean the default store
        raise click.UsageError("--store is empty. Give a path or a URL.")
    with Workspace(store, catalogue=catalogue) as workspace:
        if not (yes or dry_run) and sys.stdin.isatty():
            planned = workspace.delete(*runs, older_than=older_than, dry_run=True)
            if planned.labels:
                labels = count(planned.labels, "human label")
                question = f"Destroy {labels} with {inert(', '.join(planned.runs))}?"
                if not click.confirm(question, err=True):
                    raise InputError("Nothing was deleted.")
                runs, older_than, yes = tuple(planned.runs), None, True
        done = workspace.delete(*runs, older_than=older_than, destroy_labels=yes, dry_run=dry_run)
    if as_json:
        print_json(done.to_dict())
        return
    verb = "Would delete" if dry_run else "Deleted"
    deleted = [*map(inert, done.runs), *([count(done.labels, "human label")] * bool(done.labels))]
    click.echo("\n".join(f"{verb} {each}" for each in deleted) or "No run is that old.")
