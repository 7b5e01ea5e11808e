"""The `themes` command."""

from pathlib import Path
from typing import Any

import click

import evalhawk_reports
import evalhawk_themes
from evalhawk import Workspace
from evalhawk.commands import key_values, print_json, print_table
from evalhawk_kernel import Catalogue
from evalhawk_reports.internal import Themes, options, say
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.numbers import interval, number


@click.command()
@options.run_argument
@click.option(
    "--embedder",
    metavar="NAME[=MODEL]",
    default="words",
    show_default=True,
    help="words, hf, openai, or your own as file.py:Class.",
)
@click.option(
    "--embedder-option",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=key_values,
    help="Such as base_url=URL.",
)
@click.option(
    "--number", type=click.IntRange(1), help="How many themes.  [default: as the rows suggest]"
)
@options.outcome_option
@options.where_option
@options.thresholds_options
@click.option("--html", metavar="FILE", type=Path, help="Also write the run's report, with them.")
@options.selection_options
def themes(
    catalogue: Catalogue,
    run: str,
    embedder: str,
    settings: dict[str, Any],
    html: Path | None,
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Group the failures of RUN into themes, and keep them for `report` and `export --theme`."""
    name, _, model = embedder.partition("=")
    spec = {"type": name, **({"model": model} if model else {}), **settings}
    with Workspace(store, catalogue=catalogue) as workspace:
        stored = workspace.run(run)
        found = evalhawk_themes.themes(stored, embedder=spec, **flags)
        if html:
            summary = stored.summary(threshold=flags["threshold"], at_fpr=flags["at_fpr"])
            page = evalhawk_reports.report_html(stored, summary)
            evalhawk_reports.save_page(page, html, store=store, runs=[stored])
            current_run().inform(f"Wrote {html}.")
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found)


def _print(found: Themes) -> None:
    say(found.sentence)
    if not found.themes:
        say("So there is nothing to group. --outcome chooses other rows.")
        return
    rows = [
        [t.heading, f"{t.count:,}", number(t.share.value), interval(t.share.low, t.share.high)]
        for t in found.themes
    ]
    print_table(["theme", "rows", "share", "95% interval"], rows)
    for theme in found.themes:
        say(f"\n{theme.heading}")
        for row in theme.typical:
            say(f"  {row.id}: {row.input}")
            for name, text in (("output", row.output), ("why", row.why)):
                if text:
                    say(f"    {name}: {text}")
