"""The `plan` command."""

from typing import Any

import click

import evalhawk_stats as stats
from evalhawk import Workspace
from evalhawk.commands import json_option, print_json, store_option
from evalhawk_kernel import Catalogue, InputError, Observations

from .._estimating import rates
from .._observations import Meter
from .._pairing import Contender, pair
from .._selection import Selection
from .._wording import count
from .common import INNER_SHARE, SHARE, point_to, say, selection_options, warn

_USUAL_WIDTH = 0.1
_USUAL = {"rate": 0.5, "sensitivity": 0.9, "specificity": 0.9, "rows": None, "changed": 0.2}


@click.command()
@click.argument("run", required=False)
@click.option("--width", type=INNER_SHARE, help="Of the interval, end to end.  [default: 0.1]")
@click.option("--effect", type=INNER_SHARE, help="The smallest change worth detecting.")
@click.option("--rate", type=SHARE, help="The true rate.  [default: the run's, or 0.5]")
@click.option("--sensitivity", type=SHARE, help="The judge's.  [default: the run's, or 0.9]")
@click.option("--specificity", type=SHARE, help="The judge's.  [default: the run's, or 0.9]")
@click.option("--rows", type=click.IntRange(1), help="Judged rows.  [default: the run's, or many]")
@click.option("--changed", type=SHARE, help="The share of rows that flip.  [default: 0.2]")
@click.option("--baseline", metavar="RUN", help="Measure --changed between this run and RUN.")
@click.option("--power", type=INNER_SHARE, default=0.8, show_default=True, help="To see --effect.")
@selection_options
@store_option
@json_option
@click.pass_obj
def plan(
    catalogue: Catalogue,
    run: str | None,
    width: float | None,
    effect: float | None,
    baseline: str | None,
    power: float,
    selection: Selection,
    store: str | None,
    as_json: bool,
    **flags: float | None,
) -> None:
    """Say how many labels give an interval of some --width, or how many rows show an --effect.

    With RUN, its own figures replace the defaults.
    """
    if baseline and not (run and effect):
        raise InputError("--baseline needs a RUN to set it against, and --effect.")
    measured, labelled = {}, None
    if run:
        with Workspace(store, catalogue=catalogue) as workspace:
            found = workspace.run(run)
            side = Contender(found.name, found, selection.sheet(found), None)
            measured, labelled = _figures_of(side.observations, Meter(catalogue))
            if baseline:
                other = workspace.run(baseline)
                pairs = pair(Contender(other.name, other, selection.sheet(other), None), side)
                warn(pairs.warnings)
                both = list(zip(pairs.before.decisions, pairs.after.decisions, strict=True))
                measured["changed"] = sum(old != new for old, new in both) / len(both)
    given = {name: value for name, value in flags.items() if value is not None}
    figures: dict[str, Any] = {**_USUAL, **measured, **given}
    result: dict[str, Any] = {}
    sentences, used = [], []
    if width or not effect:
        result["width"] = width = width or _USUAL_WIDTH
        used += ["rate", "sensitivity", "specificity", "rows"]
        sentences.append(
            _for_width(width, {name: figures[name] for name in used}, labelled, result)
        )
    if effect:
        if "changed" not in given:  # no fewer rows can flip than the effect needs
            figures["changed"] = max(figures["changed"], effect)
        rows = stats.rows_for_effect(effect, changed=figures["changed"], power=power)
        result |= {"effect": effect, "power": power, "paired_rows": rows}
        used.append("changed")
        sentences.append(
            f"Run both versions on about {count(rows, 'row')} to detect a change of "
            f"{effect * 100:g} points {power:.0%} of the time."
        )
    origins = dict.fromkeys(_USUAL, "default") | dict.fromkeys(measured, "run")
    origins |= dict.fromkeys(given, "flag")
    if as_json:
        assumed = {name: {"value": figures[name], "from": origins[name]} for name in used}
        print_json({**result, "assumed": assumed, "sentence": " ".join(sentences)})
        return
    say("\n".join(sentences))
    told = (f"{name} {_shown(figures[name])} ({origins[name]})" for name in used)
    say(f"Planned with {', '.join(told)}.")
    point_to("compare-and-gate", "Planning")


def _shown(value: float | None) -> str:
    return "unlimited" if value is None else f"{round(value, 3):,}"


def _figures_of(observations: Observations, meter: Meter) -> tuple[dict[str, float], int]:
    if observations.criterion.classes:
        raise InputError(f"'{observations.criterion}' has classes. Plan with --rate, and no RUN.")
    if len(set(observations.groups)) < len(observations.groups):
        warn(["The run's rows are grouped, and the plan counts independent rows. Expect more."])
    found = rates(observations, meter)
    rate = found.judged if found.corrected.value is None else found.corrected
    estimates = {"rate": rate, **found.agreement}
    figures = {n: e.value for n, e in estimates.items() if n in _USUAL and e.value is not None}
    return {**figures, "rows": found.counts["rows"]}, found.corrected.n


def _for_width(
    width: float, figures: dict[str, Any], labelled: int | None, result: dict[str, Any]
) -> str:
    """Add the counts to `result`, and return their sentence."""
    result["labels"] = labels = stats.labels_for_width(width, **figures)
    result["rows"] = rows = stats.rows_for_width(width, rate=figures["rate"])
    so_far = ""
    if labelled is not None:
        result["more_labels"] = more = max(0, labels - labelled)
        so_far = f" ({more:,} more than the run has)" if more else " (the run has enough)"
    return (
        f"Label about {count(labels, 'random row')}{so_far} for a corrected rate with an interval "
        f"{width * 100:g} points wide; a rate that needs no correcting takes {count(rows, 'row')}."
    )
