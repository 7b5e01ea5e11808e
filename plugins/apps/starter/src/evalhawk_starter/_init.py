"""The `init` command."""

from pathlib import Path

import click

from evalhawk_kernel import InputError

from ._project import CONFIG, existing, read_template, write_missing
from ._shell import command

_TO_REPLACE = {"guard": "rows and judges", "app": "app and questions", "agent": "agent and tasks"}


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option(
    "--template",
    "kind",
    type=click.Choice(list(_TO_REPLACE)),
    default="guard",
    show_default=True,
    help="guard judges labelled prompts; app grades a small app's answers; agent checks "
    "an agent's tool calls.",
)
def init(folder: Path, kind: str) -> None:
    """Write a small project to edit, in DIR or the current folder.

    It holds a commented configuration, a few rows, and a judge or an app.
    Nothing is written if any of its files is already there.
    """
    template = read_template(kind)
    chosen = () if kind == "guard" else ("--template", kind)
    if taken := existing(folder, template):
        raise InputError(
            f"{folder.absolute()} already has {', '.join(taken)}, so nothing was written. "
            f"Name a new folder, as in: {command('init', 'my-project', *chosen)}"
        )
    for name in write_missing(folder, template):
        click.echo(f"Wrote {folder / name}")
    if kind == "guard":
        other = command("init", "my-app", "--template", "app")
        click.echo(f"\nThis project tests a guard. To grade an app instead: {other}")
        click.echo("For an agent that calls tools, use --template agent.")
    run = command("run") if folder.samefile(".") else command("run", folder / CONFIG)
    click.echo(f"\nRun it as it is, then put in your own {_TO_REPLACE[kind]}:\n  {run}")
