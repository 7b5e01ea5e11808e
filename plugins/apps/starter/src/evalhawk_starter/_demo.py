"""The `demo` command."""

from pathlib import Path

import click

import evalhawk
import evalhawk_reports
from evalhawk.commands import json_option, show, store_option
from evalhawk_kernel import InputError
from evalhawk_sdk import current_run, inert, read_yaml

from ._project import CONFIG, existing, read_template, write_missing
from ._shell import command

# Tells an edited demo from somebody's own project, whose code and paid judges must not be run.
_MARKER = ".evalhawk-demo"
_REPORT = "report.html"
_OUR_PAGE = b'<meta name="generator" content="evalhawk">'


@click.command()
@click.argument("folder", metavar="[DIR]", default="evalhawk-demo", type=click.Path(path_type=Path))
@store_option
@json_option
def demo(folder: Path, store: str | None, as_json: bool) -> None:
    """Compare three judges, with no key, network or model download.

    Writes a small project in DIR (default: evalhawk-demo), runs it and saves a report.
    Repeating the command keeps your edits and judges again.
    """
    is_edited = _write_project(folder)
    # The demo as shipped takes a moment, so progress would only push its results off the screen.
    summary = evalhawk.run_config(folder / CONFIG, store=store, quiet=not is_edited)
    report = _save_report(folder / _REPORT, summary, store)
    show(summary, as_json)
    if not as_json:
        if report:
            click.echo(f"Open in a browser: {inert(str(report.absolute()))}")
        click.echo("Try next:")
        for purpose, line in _next_steps(summary.to_dict()["run"], store):
            click.echo(f"  {line}  # {purpose}")


def _save_report(path: Path, summary: evalhawk.Summary, store: str | None) -> Path | None:
    if path.exists() and not (path.is_file() and _OUR_PAGE in path.read_bytes()):
        current_run().inform(f"Keeping your own {path}, so no report was written.")
        return None
    if store is None and "store" in read_yaml(path.with_name(CONFIG)):
        current_run().inform(f"{CONFIG} names its own store. For a page, use `report --html`.")
        return None
    with evalhawk.Workspace(store) as workspace:
        page = evalhawk_reports.report_html(workspace.run(summary.run), summary)
    evalhawk_reports.save_page(page, path, store=store)
    return path


def _write_project(folder: Path) -> bool:
    """Write the files that are missing, and say whether the user has edited any other."""
    template = read_template("demo")
    different = [name for name in existing(folder, template) if _differs(folder / name, template)]
    if different and not (folder / _MARKER).exists():
        raise InputError(
            f"{folder.absolute()} has its own {', '.join(different)}, so nothing was written or "
            f"run. Name a new folder, as in: {command('demo', 'my-demo')}"
        )
    marker = {_MARKER: b"`evalhawk demo` wrote this folder, and may run it again.\n"}
    written = [name for name in write_missing(folder, marker | template) if name != _MARKER]
    run = current_run()
    if written:
        run.inform(f"Wrote {', '.join(written)} in {folder}.")
    if different:
        run.inform(f"Keeping your version of {', '.join(different)} in {folder}.")
    if "messages.csv" not in different:
        run.inform("Does a message leak personal data? The set is model-labelled, and hard.")
    return bool(different)


def _differs(path: Path, template: dict[str, bytes]) -> bool:
    try:
        return path.read_bytes() != template[path.name]
    except OSError:
        return True


def _next_steps(run: str, store: str | None) -> list[tuple[str, str]]:
    stored = () if store is None else ("--store", store)
    return [
        ("more recall, with no new call", command("report", run, "--threshold", "0.3", *stored)),
        ("a project of your own", command("init", "my-project")),
    ]
