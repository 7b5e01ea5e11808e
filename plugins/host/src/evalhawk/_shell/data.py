"""The `data` command."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs
import click

from evalhawk_kernel import Example
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import answer
from evalhawk_sdk.internal.records.codec import case_fields

from .._config import make_config
from .._running.screening import screened_sources
from .._running.sources import Source
from .._wiring.catalogue import PluginCatalogue
from ..commands import json_option, print_table
from .flags import data_flags, take_data_options

_ROWS_SHOWN = 5
_LONGEST_CELL = 300


@click.command()
@click.argument("file")
@data_flags
@json_option
@click.pass_obj
def data(catalogue: PluginCatalogue, file: str, as_json: bool, **flags: Any) -> None:
    """Show how FILE is read. With --json, print every row on a line of its own."""
    settings = {"data": [file], "data_options": take_data_options(flags)}
    if flags["criteria"]:
        settings["criteria"] = list(flags["criteria"])
    config = make_config(settings, catalogue, "The data")
    for source, rows in screened_sources(config, catalogue):
        if as_json:
            for row in rows:
                click.echo(json.dumps(_fields(row), default=str))
        else:
            _describe(source, rows)


def _fields(row: Example) -> dict[str, Any]:
    case = row.case
    fields = {"id": row.id, "input": case.input, "output": case.output, "labels": dict(row.labels)}
    rest = {name: value for name, value in case_fields(case).items() if name not in fields}
    extras = {
        "group": row.group,
        "tool_calls": [dict(call) for call in case.tool_calls],
        "attachments": [attrs.asdict(each) for each in case.attachments],
        "columns": dict(row.columns),
    }
    return fields | rest | {name: value for name, value in extras.items() if value}


def _describe(source: Source, rows: Iterable[Example]) -> None:
    first: list[Example] = []
    labels: dict[str, Counter[str]] = {}
    count = calls = 0
    for count, row in enumerate(rows, 1):
        if count <= _ROWS_SHOWN:
            first.append(row)
        calls += len(row.case.tool_calls)
        for name, label in row.labels.items():
            labels.setdefault(name, Counter())[answer(label)] += 1
    lines = {source.origin: f"{count:,} row(s)"}
    if describe := getattr(source.reader, "describe", None):
        lines.update({f"  {key}": str(value) for key, value in describe().items()})
    if calls:
        lines["  tool calls"] = f"{calls:,}"
    for name, tally in labels.items():
        counts = [f"{number:,} {word}" for word, number in sorted(tally.items(), reverse=True)]
        lines[f"  labels for '{name}'"] = ", ".join(
            [*counts, f"{count - tally.total():,} unlabelled"]
        )
    for title, text in lines.items():
        click.echo(inert(f"{title}: {text}"))
    header = [
        "id",
        "input",
        *(["output"] if any(row.case.output for row in first) else []),
        *labels,
    ]
    cells = [
        [
            row.id,
            *(_shortened(row.case[name] or "") for name in header[1 : len(header) - len(labels)]),
            *(answer(row.labels.get(name, "")) for name in labels),
        ]
        for row in first
    ]
    print_table(header, cells)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
