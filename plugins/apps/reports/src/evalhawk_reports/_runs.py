"""The `runs` command."""

from datetime import datetime
from typing import Any

import click

from evalhawk import Run, Workspace
from evalhawk.commands import json_option, print_json, print_table, store_option
from evalhawk_kernel import Catalogue


@click.command()
@store_option
@json_option
@click.pass_obj
def runs(catalogue: Catalogue, store: str | None, as_json: bool) -> None:
    """List the stored runs, the latest last."""
    with Workspace(store, catalogue=catalogue) as workspace:
        listed = [_described(run) for run in workspace.runs()]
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


def _described(run: Run) -> dict[str, Any]:
    sizes = {sheet.dataset: sheet.size for sheet in run.sheets}
    return {
        "run": run.name,
        "status": run.status,
        "started": run.started,
        "rows": sum(sizes.values()),
        "datasets": list(sizes),
        "judges": list(dict.fromkeys(sheet.judge for sheet in run.sheets)),
        "criteria": list(dict.fromkeys(sheet.criterion.name for sheet in run.sheets)),
    }
