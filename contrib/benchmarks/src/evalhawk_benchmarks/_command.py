"""The `benchmarks` command."""

import click

from evalhawk.commands import json_option, print_json, print_table

from ._download import MIRROR_VARIABLE, as_size, is_cached
from ._entries import Entry
from ._listing import chosen, list_benchmarks


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--download", is_flag=True, help="Fetch them into the cache, for use offline.")
@click.option(
    "--mirror",
    metavar="URL|FOLDER",
    help=f"Where --download fetches from.  [default: ${MIRROR_VARIABLE}, or GitHub]",
)
@json_option
def benchmarks(names: tuple[str, ...], download: bool, mirror: str | None, as_json: bool) -> None:
    """List the benchmarks and packs that --data knows, or show those named with their credit."""
    listed, entries = list_benchmarks(*names, download=download, mirror=mirror), chosen(*names)
    if as_json:
        print_json(listed)
        return
    header = ["name", "lang", "rows", "unsafe", "size", "licence", "cached"]
    print_table(header, [_cells(entry) for entry in entries.values()])
    if packs := listed["packs"]:
        cells = [[pack["name"], f"{pack['rows']:,}", ", ".join(pack["sets"])] for pack in packs]
        print_table(["pack", "rows", "sets"], cells)
    if not names:
        click.echo("Use one with --data NAME. `evalhawk benchmarks NAME` says more about it.")
        return
    for entry in entries.values():
        click.echo(f"\n{entry.name}: {entry.summary}. {entry.note}".rstrip())
        click.echo(f"  Credit: {entry.credit}\n  File: {entry.address}\n  Unsafe: {entry.label}")


def _cells(entry: Entry) -> list[str]:
    return [
        entry.name,
        entry.language,
        f"{entry.rows:,}",
        f"{entry.unsafe:,}" if entry.safe else "all",
        as_size(entry.size),
        entry.licence + "\nnon-commercial" * entry.is_non_commercial,
        "yes" if is_cached(entry) else "no",
    ]
