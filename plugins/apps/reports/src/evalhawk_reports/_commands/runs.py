"""The `runs` command."""

from datetime import datetime

import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue


@click.command()
@store_option
@json_option
@click.pass_obj
def runs(catalogue: Catalogue, store: str | None, as_json: bool) -> None:
    """List the stored runs, the latest last."""
    with Workspace(store, catalogue=catalogue) as workspace:
        listed = [run.to_dict() for run in workspace.runs()]
    if as_json:
        print_json(listed)
        return
    rows = [
        [
            run["run"],
            run["status"],
            f"{datetime.fromisoformat(run['started']).astimezone():%Y-%m-%d %H:%M}",
            f"{run['rows']:,}",
            *(", ".join(run[key]) for key in ("datasets", "judges", "criteria")),
        ]
        for run in listed
    ]
    print_table(["run", "status", "started", "rows", "data", "judges", "criteria"], rows)
