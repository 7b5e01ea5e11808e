"""Lays results and leaderboards out for a terminal."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TextIO
from unicodedata import bidirectional

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import count, dollars, interval, number, seconds

from .._results.leaderboards import Leaderboard, headline
from .._results.result import Result

_PIPED_WIDTH = 160
_TEXT_WIDTH = 110
_LONGEST_NAME = 44
_MOST_COLUMNS = 3  # of estimates, to fit a terminal


def console(file: TextIO | None = None) -> Console:
    if file:
        return Console(file=file, width=_TEXT_WIDTH, force_jupyter=False)
    width = None if sys.stdout.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 24)).columns
    return Console(width=width, highlight=False, markup=False, emoji=False)


def table(header: Sequence[str], rows: Sequence[Sequence[object]], title: str = "") -> Table:
    laid_out = Table(
        title=Text(inert(title), style="bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for at, name in enumerate(header):
        # A name that is folded cannot be copied into the next command.
        whole = at == 0 and all(len(str(row[0])) <= _LONGEST_NAME for row in rows)
        laid_out.add_column(Text(inert(name)), overflow="fold", no_wrap=whole)
    for row in rows:
        laid_out.add_row(*map(Text, _left_to_right([inert(str(cell)) for cell in row])))
    return laid_out


def _left_to_right(cells: list[str]) -> list[str]:
    """After Arabic or Hebrew, a terminal would show a row's numbers in reverse order."""
    letters = (letter for cell in cells if not cell.isascii() for letter in cell)
    if any(bidirectional(letter) in ("R", "AL") for letter in letters):
        return [f"\N{LEFT-TO-RIGHT MARK}{cell}" for cell in cells]
    return cells


def print_heading(heading: str, target: Mapping[str, Any] | None, out: Console) -> None:
    _line(out, heading, "bold")
    if target:
        _line(out, f"Outputs of {target['name']}.  {_usage(target)}".strip())


def print_reuse(reused: Sequence[Mapping[str, Any]], out: Console) -> None:
    for each in reused:
        runs = f" from {', '.join(each['runs'])}" if each["runs"] else ""
        what = f"{each['count']:,} {each['what']} of {each['name']}"
        _line(out, f"Reused {what}{runs} ({each['ground']}).")


def print_across(result: Result, out: Console) -> None:
    _line(out, f"\n{result.judge} on {result.dataset}, all criteria together", "bold")
    _print_metrics(result, out)
    _print_slices(result, out)


def _line(out: Console, text: str, style: str = "") -> None:
    out.print(Text(inert(text), style=style), soft_wrap=not out.is_terminal)


def print_result(result: Result, out: Console) -> None:
    counts = result.counts
    _line(out, f"\n{result.judge} on {result.dataset}, criterion '{result.criterion}'", "bold")
    tally = f"{counts['decided']:,} decided, {counts['unknown']:,} unknown, "
    tally += count(counts["errors"], "error")
    if counts["labelled"] and "tp" in counts:
        tally += ".  " + ", ".join(f"{n.upper()} {counts[n]:,}" for n in ("tp", "fp", "tn", "fn"))
    unlabelled = "" if counts["labelled"] else "; no labels"
    _line(out, f"{count(counts['rows'], 'row')}: {tally}{unlabelled}")
    _print_metrics(result, out)
    for kind, errors in result.errors.items():
        _line(out, f"{errors:,} {kind}, first at {result.first_errors[kind][:400]}", "red")
    if result.categories:
        named = ", ".join(f"{name} ({rows:,})" for name, rows in result.categories.items())
        _line(out, f"Categories named: {named}")
    if usage := _usage(result.usage):
        _line(out, usage)
    for warning in result.warnings:
        _line(out, f"Warning: {warning}", "yellow")
    _print_slices(result, out)


def _print_metrics(result: Result, out: Console) -> None:
    bounded = any(estimate.worst is not None for estimate in result.metrics.values())
    rows = [
        [name, number(e.value), interval(e.low, e.high), f"{e.n:,}"]
        + ([number(e.worst), number(e.best)] if bounded else [])
        for name, e in result.metrics.items()
    ]
    header = [
        "metric",
        "value",
        "95% interval",
        "n",
        *(["worst case", "best case"] if bounded else []),
    ]
    if rows:
        out.print(table(header, rows))
    if bounded:
        _line(out, "Values cover decided rows; worst and best case count every undecided row too.")
    noted: dict[str, list[str]] = {}
    for name, estimate in result.metrics.items():
        if estimate.note:
            noted.setdefault(estimate.note, []).append(name)
    for note, names in noted.items():
        _line(out, f"{', '.join(names)}: {note}")


def _print_slices(result: Result, out: Console) -> None:
    for column, parts in result.slices.items():
        names = list(headline(parts.values()))[:_MOST_COLUMNS]
        rows = [[value, *_side_by_side(part, names)] for value, part in parts.items()]
        out.line()
        out.print(
            table(
                [column, "decided" if "decided" in result.counts else "rows", *names],
                rows,
                f"By {column}",
            )
        )


def print_leaderboard(board: Leaderboard, out: Console) -> None:
    names, rivals = list(board.columns)[:_MOST_COLUMNS], [each.result for each in board.standings]
    rows = [
        [
            standing.name,
            *_side_by_side(result, names),
            " / ".join(seconds(result.usage.get(f"latency_p{p}")) for p in (50, 95)),
            dollars(result.usage.get("cost")),
        ]
        for standing, result in zip(board.standings, rivals, strict=True)
    ]
    _line(out, f"\nLeaderboard: {board.dataset}, '{board.criterion}'", "bold")
    out.print(table(["judge", "decided", *names, "latency p50 / p95", "cost"], rows))
    if board.footnote:
        _line(out, board.footnote)
    if board.ranked_by:
        _line(out, f"Ranked by {board.ranked_by}, with undecided rows counted as mistakes.")
    if tied := " or ".join(f"'{each.result.judge}'" for each in board.standings if each.tied):
        _line(out, f"These rows cannot tell '{rivals[0].judge}' from {tied}.")


def _side_by_side(result: Result, names: Sequence[str]) -> list[str]:
    estimates = [result.metrics.get(name) for name in names]
    return [
        "/".join(f"{result.counts[key]:,}" for key in ("decided", "rows") if key in result.counts),
        *(
            f"{number(e.value)} {interval(e.low, e.high, 2)}" if e and e.value is not None else "-"
            for e in estimates
        ),
    ]


def _usage(usage: Mapping[str, Any]) -> str:
    parts = []
    if usage.get("latency_p50") is not None:
        times = ", ".join(f"p{p} {seconds(usage[f'latency_p{p}'])}" for p in (50, 95, 99))
        parts.append(f"Latency {times}.")
    if usage.get("input_tokens") is not None:
        parts.append(
            f"Tokens {usage['input_tokens']:,} in, {usage.get('output_tokens') or 0:,} out."
        )
    if usage.get("cost") is not None:
        parts.append(f"Cost {dollars(usage['cost'])}.")
    return "  ".join(parts)
