"""Prints what perturbations did: a heat map of the judges, and each judge's paired changes."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from evalhawk_sdk import inert

from .._results.result import Result
from .._results.robustness import (
    CLEARLY_WORSE,
    Cell,
    HeatMap,
    effects_tables,
    heat_maps,
    how_to_read,
)
from .tables import table

_SHADES = ((0.5, "white on red"), (0.2, "black on bright_red"), (0.0, "black on yellow"))


def print_perturbations(results: Sequence[Result], out: Console) -> None:
    if not any(result.perturbations for result in results):
        return
    for result in results:
        for each in effects_tables(result):
            _say(each.title, out, heading=True)
            out.print(table(each.header, each.rows))
            for note in each.notes:
                _say(note, out)
    _say(how_to_read(results), out)
    if maps := [each for each in heat_maps(results) if len(each.judges) > 1]:
        for each in maps:
            _print_heat_map(each, out)
        _say(CLEARLY_WORSE, out)


def _print_heat_map(heat: HeatMap, out: Console) -> None:
    laid_out = table(["perturbation", *heat.judges], [])
    for name, cells in heat.cells.items():
        laid_out.add_row(Text(inert(name)), *map(_shaded, cells))
    _say(heat.title, out, heading=True)
    out.print(laid_out)


def _shaded(cell: Cell) -> Text:
    if not cell.is_clear:
        return Text(cell.shown)
    shade = next(style for least, style in _SHADES if cell.harm >= least)
    return Text(cell.shown, style=shade)


def _say(text: str, out: Console, *, heading: bool = False) -> None:
    shown = Text("\n" * heading + inert(text), style="bold" if heading else "")
    out.print(shown, soft_wrap=not out.is_terminal)
