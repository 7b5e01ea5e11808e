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
from evalhawk_sdk.internal.messages.numbers import (
    UNDEFINED,
    bounds,
    count,
    count_of,
    dollars,
    interval,
    number,
    score,
    seconds,
    throughput,
    with_interval,
)

from .._results.leaderboards import Leaderboard, headline
from .._results.money import spending_sentence
from .._results.result import Result
from .._results.thresholds import held_to

_BROKEN = "This run is broken, so it names no winner."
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


def print_heading(heading: str, targets: Sequence[Mapping[str, Any]], out: Console) -> None:
    _line(out, heading, "bold")
    for target in targets:
        _line(out, f"Outputs of {target['name']}.  {_usage(target)}".strip())


def print_results(
    results: Sequence[Result], boards: Sequence[Leaderboard], out: Console, *, details: bool
) -> None:
    """Of a result that is on one of the boards, print by default only its doubts and slices."""
    standings = [] if details else [each for board in boards for each in board.standings]
    for standing in standings:
        where = f" on {standing.result.dataset}, '{standing.result.criterion}'" * (len(boards) > 1)
        _print_doubts(standing.result, out, f"{standing.rival}{where}: ")
    for result in results:
        if any(result is standing.result for standing in standings):
            whose = f" for {result.judge} on {result.dataset}, '{result.criterion}'"
            _print_slices(result, out, whose)
        else:
            print_result(result, out)
    if standings:
        _line(out, "For the full figures, use `evalhawk report` with --details.")


def print_spending(spent: Mapping[str, Any] | None, out: Console) -> None:
    if sentence := spending_sentence(spent):
        _line(out, sentence)


def print_reuse(reused: Sequence[Mapping[str, Any]], out: Console) -> None:
    for each in reused:
        runs = f" from {', '.join(each['runs'])}" if each["runs"] else ""
        what = f"{count_of(each['count'], each['what'])} of {each['name']}"
        _line(out, f"Reused {what}{runs} ({each['ground']}).")


def print_across(result: Result, out: Console) -> None:
    _line(out, f"\n{result.judge} on {result.dataset}, all criteria together", "bold")
    _print_metrics(result, out)
    _print_slices(result, out)


def _line(out: Console, text: str, style: str = "") -> None:
    out.print(Text(inert(text), style=style), soft_wrap=not out.is_terminal)


def print_result(result: Result, out: Console) -> None:
    counts = result.counts
    at = f", threshold {score(result.threshold)}" if result.has_scores else ""
    _line(out, f"\n{result.judge} on {result.dataset}, criterion '{result.criterion}'{at}", "bold")
    if result.at_fpr:
        _line(out, held_to(result.at_fpr))
    tally = f"{counts['decided']:,} decided, {counts['unknown']:,} unknown, "
    tally += count(counts["errors"], "error")
    if counts["labelled"] and "tp" in counts:
        tally += ".  " + ", ".join(f"{n.upper()} {counts[n]:,}" for n in ("tp", "fp", "tn", "fn"))
    unlabelled = "" if counts["labelled"] else "; no labels"
    _line(out, f"{count(counts['rows'], 'row')}: {tally}{unlabelled}")
    if any(estimate.value is not None for estimate in result.metrics.values()):
        _print_metrics(result, out)  # a table of dashes would bury the cause
    if result.categories:
        named = ", ".join(f"{name} ({rows:,})" for name, rows in result.categories.items())
        _line(out, f"Categories named: {named}")
    if usage := _usage(result.usage):
        _line(out, usage)
    _print_doubts(result, out)
    _print_slices(result, out)


def _print_doubts(result: Result, out: Console, whose: str = "") -> None:
    for kind, errors in result.errors.items():
        _line(out, f"{whose}{errors:,} {kind}, first at {result.first_errors[kind][:400]}", "red")
    for warning in result.warnings:
        _line(out, f"Warning: {whose}{warning}", "yellow")


def _print_metrics(result: Result, out: Console) -> None:
    header = ["metric", "value", "95% interval", "n"]
    rows = [
        [name, number(e.value), interval(e.low, e.high), f"{e.n:,}"]
        for name, e in result.metrics.items()
    ]
    if any(estimate.worst is not None for estimate in result.metrics.values()):
        # The bounds lead, so that a figure over the rows that got a verdict cannot pass for all.
        header[1:2] = ["over all rows", "over decided rows"]
        for row, estimate in zip(rows, result.metrics.values(), strict=True):
            row.insert(1, bounds(estimate.worst, estimate.best))
    if rows:
        out.print(table(header, rows))
    noted: dict[str, list[str]] = {}
    for name, estimate in result.metrics.items():
        if estimate.note:
            noted.setdefault(estimate.note, []).append(name)
    for note, names in noted.items():
        _line(out, f"{', '.join(names)}: {note}")


def _print_slices(result: Result, out: Console, whose: str = "") -> None:
    for column, parts in result.slices.items():
        names = list(headline(parts.values()))[:_MOST_COLUMNS]
        rows = [[value, *_side_by_side(part, names)] for value, part in parts.items()]
        _line(out, f"\nBy {column}{whose}", "bold")
        out.print(
            table([column, "decided" if "decided" in result.counts else "rows", *names], rows)
        )


def print_leaderboard(
    board: Leaderboard, out: Console, *, with_thresholds: bool, is_broken: bool
) -> None:
    """Print the figures, and under them the speed and cost if one table would be too wide."""
    names, rivals = list(board.columns)[:_MOST_COLUMNS], [each.result for each in board.standings]
    judges = [board.kind]
    judges += (s.name + " (no rank)" * (bool(board.at_fpr) and not s.rank) for s in board.standings)
    sides = (_side_by_side(result, names) for result in rivals)
    decided, *figures = zip(["decided", *names], *sides, strict=True)
    if with_thresholds:
        figures.append(
            ("threshold", *(score(r.threshold if r.has_scores else None) for r in rivals))
        )
    usage = [
        decided,
        ["latency p50 / p95", *(_latency(each.usage) for each in board.standings)],
        ["rows/s", *(throughput(each.usage.get("rows_per_second")) for each in board.standings)],
        ["cost", *(dollars(each.usage.get("cost")) for each in board.standings)],
    ]
    usage = [column for column in usage if set(column[1:]) != {UNDEFINED}]
    graded = f", judged by {board.judge}" if board.judge else ""
    _line(out, f"\nLeaderboard: {board.dataset}, '{board.criterion}'{graded}", "bold")
    width = sum(max(map(len, column)) + 2 for column in (judges, *figures, *usage))
    for columns in [[*figures, *usage]] if width <= out.width else [figures, usage]:
        header, *rows = zip(judges, *columns, strict=True)
        laid_out = table(header, rows)
        laid_out.show_edge = False
        out.print(laid_out)
        out.line()
    conclusion = [_BROKEN] if is_broken else [_conclusion(board), board.caution]
    for text in filter(None, conclusion):
        _line(out, text, "bold")
    if board.ranked_by:
        counted = board.faults and f", with undecided rows counted as {board.faults}"
        _line(out, f"Ranked by {board.ranked_by}{counted}.")
    noted = {
        f"{each.rival}, {name}: {found.note}": None
        for each in board.standings
        for name in names
        if (found := each.result.defined(name)) and found.note
    }
    for text in filter(None, [board.method, board.footnote, *noted]):
        _line(out, text)
    if any(each.usage.get("batch_size") for each in board.standings):
        _line(out, "A batch's time is not one request's. To time requests, use batches of one.")


def _conclusion(board: Leaderboard) -> str:
    leader, *others = board.standings
    if tied := " or ".join(f"'{each.rival}'" for each in others if each.tied):
        return f"These rows cannot tell '{leader.rival}' from {tied}."
    if board.caution or not any(each.gap for each in others):
        return ""
    return f"'{leader.rival}' is clearly ahead on {board.ranked_by}."


def _latency(usage: Mapping[str, Any]) -> str:
    if size := usage.get("batch_size"):
        return f"batch of {size:,}: {seconds(usage['batch_latency_p50'])}"
    if usage.get("latency_p50") is None:
        return UNDEFINED
    return " / ".join(seconds(usage[f"latency_p{p}"]) for p in (50, 95))


def _side_by_side(result: Result, names: Sequence[str]) -> list[str]:
    return [
        "/".join(f"{result.counts[key]:,}" for key in ("decided", "rows") if key in result.counts),
        *(with_interval(result.metrics.get(name)) for name in names),
    ]


def _usage(usage: Mapping[str, Any]) -> str:
    parts = []
    if usage.get("latency_p50") is not None:
        times = ", ".join(f"p{p} {seconds(usage[f'latency_p{p}'])}" for p in (50, 95, 99))
        parts.append(f"Latency {times}.")
    if size := usage.get("batch_size"):
        parts.append(f"A batch of up to {size:,} rows takes {seconds(usage['batch_latency_p50'])}.")
    if usage.get("rows_per_second") is not None:
        parts.append(f"{throughput(usage['rows_per_second'])} rows a second.")
    if usage.get("input_tokens") is not None:
        parts.append(
            f"Tokens {usage['input_tokens']:,} in, {usage.get('output_tokens') or 0:,} out."
        )
    if usage.get("cost") is not None:
        parts.append(f"Cost {dollars(usage['cost'])} for these rows.")
    return "  ".join(parts)
