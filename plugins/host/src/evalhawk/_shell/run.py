"""The `run` command."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import Coroutine, Generator
from pathlib import Path
from typing import Any, get_args

import click

from evalhawk_kernel import Design, StoreError
from evalhawk_sdk.internal.calling.context import running

from .._config import DEFAULT_FILE, merged, open_config
from .._notices import Notices
from .._running import pipeline
from .._wiring.catalogue import PluginCatalogue
from ..commands import details_option, json_option, key_values, print_json, show, store_option
from .flags import data_flags, is_given, take_data_options
from .requests import show_exchanges, show_forecast


@click.command()
@click.argument("config", required=False, type=click.Path(path_type=Path))
@click.option("--data", metavar="FILE", multiple=True, help="Rows to judge.")
@click.option(
    "--judge", "judges", metavar="NAME", multiple=True, help="A judge's name, or FILE.py:Class."
)
@click.option("--model", metavar="NAME", multiple=True, help="A served model to use as a judge.")
@click.option("--base-url", metavar="URL", help="Where the model is served.")
@click.option("--api-key-env", metavar="NAME", help="The environment variable with its key.")
@click.option("--backend", metavar="NAME", help="How it is served: see `evalhawk plugins model`.")
@click.option(
    "--judge-option",
    "judge_options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=key_values,
    help="Any other option of the judge.",
)
@click.option(
    "--target",
    metavar="NAME",
    multiple=True,
    help="The app to grade: FILE.py:name, or a target's name. Several are ranked.",
)
@click.option(
    "--target-matrix",
    metavar="KEY=A,B",
    multiple=True,
    callback=key_values,
    help="Make a target of every combination of such values.",
)
@click.option(
    "--target-option",
    "target_options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=key_values,
    help="An option of the target.",
)
@click.option(
    "--perturb",
    metavar="NAME,...",
    multiple=True,
    help="Also judge changed copies: see `evalhawk plugins perturbation`.",
)
@click.option(
    "--perturb-option",
    "perturb_options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=key_values,
    help="An option of the perturbations that take it.",
)
@click.option("--reuse", is_flag=True, help="Take stored results: you vouch that nothing changed.")
@click.option("--fresh", is_flag=True, help="Take nothing that is stored or cached.")
@click.option("--target-version", metavar="V", help="Reuse the outputs stored under this version.")
@click.option("--from-run", metavar="RUN", help="Judge an earlier run's rows and outputs.")
@click.option("--repeats", type=int, metavar="N", help="Ask each row N times.  [default: 1]")
@data_flags
@click.option("--design", type=click.Choice(get_args(Design)), help="How labelled rows were drawn.")
@click.option("--name", metavar="RUN", help="The run's name.")
@click.option("--threshold", type=float, help="A score this high holds.  [default: 0.5]")
@click.option("--by", metavar="COLUMN", multiple=True, help="Also give results for each value.")
@click.option(
    "--metric", "metrics", metavar="NAME[=VALUE]", multiple=True, help="A further metric."
)
@click.option("--split", type=click.Choice(["tuning", "held-out"]), help="Judge one stable half.")
@click.option("--limit", type=int, metavar="N", help="Judge a seeded random sample of N rows.")
@click.option("--seed", type=int, help="Draws another sample.  [default: 0]")
@click.option(
    "--stop-at-width", type=float, metavar="W", help="End once the interval is so narrow."
)
@click.option("--stop-metric", metavar="NAME", help="Whose interval.  [default: accuracy, or rate]")
@click.option("--dry-run", is_flag=True, help="Show the first request, the calls and the cost.")
@click.option("--max-cost", type=float, metavar="USD", help="Stop before spending more.")
@click.option("--rpm", type=float, metavar="N", help="The most requests a minute.")
@click.option("--concurrency", type=int, metavar="N", help="Calls in flight.  [default: 16]")
@click.option("--timeout", type=float, metavar="SECONDS", help="For one call.  [default: 600]")
@click.option(
    "--max-errors", type=float, metavar="SHARE", help="Exit with 3 above it.  [default: 0.01]"
)
@click.option("--allow-mixed-models", is_flag=True, help="Go on if a server names another model.")
@click.option(
    "--retry-unparsed", is_flag=True, help="Ask again for unparsed, truncated and filtered rows."
)
@click.option("--executor", metavar="NAME", help="What makes the calls.")
@click.option("--quiet", is_flag=True, help="Show warnings, but no progress.")
@details_option
@store_option
@json_option
@click.pass_obj
def run(
    catalogue: PluginCatalogue,
    config: Path | None,
    as_json: bool,
    quiet: bool,
    details: bool,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Judge data and print the results. Repeating the command finishes a run that stopped.

    Flags override CONFIG, which is ./evalhawk.yaml unless the flags name both data and a judge.
    """
    if flags["reuse"] and flags["fresh"]:
        raise click.UsageError("--reuse and --fresh contradict each other. Give one.")
    overrides = _as_settings(flags)
    is_whole = overrides.keys() & {"data", "from_run"} and overrides.keys() & {"judges", "model"}
    if config is None and not is_whole and DEFAULT_FILE.exists():
        config = DEFAULT_FILE
    command = click.get_current_context()
    command.call_on_close(catalogue.projects.close)
    settings = merged(command.with_resource(open_config(config)), overrides)
    notices = Notices(catalogue.plugins, quiet=quiet)
    request = pipeline.Request(settings, str(config or "The run"), catalogue, notices)
    aside = contextlib.redirect_stdout(sys.stderr)  # what users' code prints is not a result
    if dry_run:
        with aside:
            forecast = pipeline.dry_run(request)
        (print_json if as_json else show_forecast)(forecast)
        return
    with aside, pipeline.run_pipeline(request, _run_until_signalled) as outcome:
        if outcome.failure:
            if isinstance(outcome.failure.__cause__, StoreError):
                raise outcome.failure  # there is nothing to read a summary from
            click.echo("Finished rows are saved: repeat the command to go on.", err=True)
        if outcome.plan.config.limit == 1:
            with running(notices):
                show_exchanges(outcome.plan, outcome.run)
        summary = outcome.summary()
    show(summary, as_json, details=details)


def _as_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that were given, under the keys of a configuration file."""
    flags["data_options"] = take_data_options(flags)
    if len(flags["target"]) == 1:
        (flags["target"],) = flags["target"]
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in flags.items()
        if is_given(value)
    }


def _run_until_signalled(calls: Coroutine[Any, Any, None]) -> None:
    with _terminating_like_ctrl_c():
        asyncio.run(calls)


@contextlib.contextmanager
def _terminating_like_ctrl_c() -> Generator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
        signal.signal(signal.SIGINT, interrupt)
