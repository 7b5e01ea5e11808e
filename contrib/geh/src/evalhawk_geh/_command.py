"""The `geh import` command."""

from pathlib import Path

import click

import evalhawk
from evalhawk.commands import json_option, show, store_option
from evalhawk_kernel import Catalogue

from ._run_folder import RunFolder


@click.group()
def geh() -> None:
    """Bring in work from Guard Eval Harness. `evalhawk run` takes its configs as they are."""


@geh.command("import")
@click.argument("run_dir", type=click.Path(path_type=Path))
@click.option("--data", metavar="[NAME=]PATH", multiple=True, help="Where a dataset is now.")
@click.option("--name", metavar="RUN", help="The run's name.  [default: geh's run_name]")
@click.option("--allow-changed-data", is_flag=True, help="Go on when rows or labels have changed.")
@click.option("--allow-outside-paths", is_flag=True, help="Read images outside the data's folder.")
@click.option("--allow-urls", is_flag=True, help="Fetch the images that rows link to.")
@click.option(
    "--max-errors", type=float, metavar="SHARE", help="Exit with 3 above it.  [default: 0.01]"
)
@store_option
@json_option
@click.pass_obj
def import_run(
    catalogue: Catalogue,
    run_dir: Path,
    data: tuple[str, ...],
    name: str | None,
    allow_changed_data: bool,
    max_errors: float | None,
    store: str | None,
    as_json: bool,
    **allowed: bool,
) -> None:
    """Store the predictions in RUN_DIR as a run, for `report` and `compare`. It calls no model."""
    folder = RunFolder(run_dir)
    data_options = {option: True for option, is_allowed in allowed.items() if is_allowed}
    sources, judge = folder.replay(catalogue, data, data_options, allow_changed_data)
    try:
        summary = evalhawk.evaluate(
            sources,
            {folder.judge_name: judge},
            name=name or folder.name,
            threshold=folder.threshold,
            max_errors=max_errors,
            store=store,
            quiet=True,
        )
    except evalhawk.BrokenRunError as broken:
        summary = broken.summary
    show(summary, as_json)
