"""The `geh import` command, and the same from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import evalhawk
from evalhawk.commands import json_option, show, store_option
from evalhawk_kernel import Catalogue, Store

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
def import_command(catalogue: Catalogue, as_json: bool, **flags: Any) -> None:
    """Store the predictions in RUN_DIR as a run, for `report` and `compare`. It calls no model."""
    try:
        summary = import_run(catalogue=catalogue, **flags)
    except evalhawk.BrokenRunError as broken:
        summary = broken.summary
    show(summary, as_json)


def import_run(
    run_dir: str | os.PathLike[str],
    *,
    data: str | Sequence[str] = (),
    name: str | None = None,
    allow_changed_data: bool = False,
    allow_outside_paths: bool = False,
    allow_urls: bool = False,
    max_errors: float | None = None,
    store: str | os.PathLike[str] | Store | None = None,
    catalogue: Catalogue | None = None,
) -> evalhawk.Summary:
    """Store a Guard Eval Harness run's predictions as a run, as `geh import` does."""
    folder = RunFolder(Path(run_dir))
    allowed = {"allow_outside_paths": allow_outside_paths, "allow_urls": allow_urls}
    sources, judge = folder.replay(
        catalogue or evalhawk.load_catalogue(),
        (data,) if isinstance(data, str) else tuple(data),
        {option: True for option, is_allowed in allowed.items() if is_allowed},
        allow_changed_data,
    )
    return evalhawk.evaluate(
        sources,
        {folder.judge_name: judge},
        name=name or folder.name,
        threshold=folder.threshold,
        max_errors=max_errors,
        store=store,
        quiet=True,
    )
