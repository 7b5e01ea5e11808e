"""The `gate` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs
import click

from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, store_option
from evalhawk_files import read_number
from evalhawk_kernel import Catalogue, InputError

from .._differences import Better
from .._gate_formats import as_junit, as_markdown
from .._gating import Limit, Regression, decide
from .._history import flattery
from .._selection import Selection
from .._wording import plain
from .common import Number, better_option, point_to, say, selection_options, warn


@click.command()
@click.argument("run", default="latest")
@click.option("--min", "least", metavar="METRIC=X", multiple=True, help="Its interval is above X.")
@click.option("--max", "most", metavar="METRIC=X", multiple=True, help="Its interval is below X.")
@click.option("--baseline", metavar="RUN", help="Fail on a regression against this run.")
@click.option("--metric", metavar="NAME", multiple=True, help="What must not regress.")
@click.option("--margin", type=Number(), help="Pass only if a larger regression is ruled out.")
@better_option
@click.option("--allow-missing-rows", is_flag=True, help="The run may lack rows of the baseline.")
@click.option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
@click.option("--markdown", type=Path, metavar="FILE", help="Also write a Markdown summary.")
@selection_options
@store_option
@json_option
@click.pass_obj
def gate(
    catalogue: Catalogue,
    run: str,
    least: tuple[str, ...],
    most: tuple[str, ...],
    baseline: str | None,
    metric: tuple[str, ...],
    margin: float | None,
    better: Better | None,
    allow_missing_rows: bool,
    junit: Path | None,
    markdown: Path | None,
    selection: Selection,
    store: str | None,
    as_json: bool,
) -> None:
    """Exit with 1 unless RUN is sound and meets every condition."""
    limits = [*_limits("min", least), *_limits("max", most)]
    if baseline is None and (metric or margin is not None or better or allow_missing_rows):
        raise InputError("--metric, --margin, --better and --allow-missing-rows need --baseline.")
    if margin is not None and margin < 0:
        raise InputError(f"--margin is {margin:g}. Give the largest loss to accept, such as 0.02.")
    with Workspace(store, catalogue=catalogue) as workspace:
        regression = None
        if baseline is not None:
            regression = Regression(
                baseline=workspace.run(baseline),
                metrics=metric,
                margin=margin,
                better=better,
                allow_missing_rows=allow_missing_rows,
            )
        found = workspace.run(run)
        outcome = decide(found, selection, limits, regression, catalogue)
        flattered = flattery(workspace, found, selection.sheets(found))
    outcome = attrs.evolve(outcome, warnings=[*outcome.warnings, *flattered])
    warn(outcome.warnings)
    if as_json:
        print_json(plain(outcome))
    else:
        say(outcome.sentence)
        for check in outcome.checks:
            say(f"  {'pass' if check.passed else 'FAIL'}  {check.subject}: {check.sentence}")
        point_to("compare-and-gate", "When a gate fails")
    for path, render in ((junit, as_junit), (markdown, as_markdown)):
        if path:
            _write(path, render(outcome))
    if not outcome.passed:
        raise click.exceptions.Exit(1)


def _limits(kind: Literal["min", "max"], given: Sequence[str]) -> list[Limit]:
    limits = []
    for text in given:
        metric, _, figure = text.rpartition("=")
        try:
            value = read_number(figure)
        except ValueError:
            value = None
        if value is None or not metric.strip():
            raise InputError(f"--{kind} '{text}' is not METRIC=NUMBER, such as recall=0.9.")
        limits.append(Limit(kind=kind, metric=metric.strip(), value=value))
    return limits


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another path.") from error
