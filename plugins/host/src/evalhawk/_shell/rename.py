"""The `rename` command."""

import click

from evalhawk_kernel import Catalogue
from evalhawk_sdk import inert

from .._results.workspace import Workspace
from ..commands import store_option


@click.command()
@click.argument("run")
@click.argument("name")
@store_option
@click.pass_obj
def rename(catalogue: Catalogue, run: str, name: str, store: str | None) -> None:
    """Give RUN a NAME that no other run has. Its results and labels stay as they are."""
    with Workspace(store, catalogue=catalogue) as workspace:
        was = workspace.run(run).name
        workspace.rename(was, name)
    click.echo(inert(f"Renamed {was} to {name}"))
