"""Prints sentences and estimates."""

from collections.abc import Mapping

import click

from evalhawk.commands import print_table
from evalhawk_kernel import Estimate
from evalhawk_sdk import inert
from evalhawk_sdk.internal.messages.numbers import bounds, count, interval, number


def say(text: str = "") -> None:
    click.echo(inert(text))


def print_counts(counts: Mapping[str, int]) -> None:
    say(", ".join(f"{name} {total:,}" for name, total in counts.items()))


def print_rows_left(total: int, shown: int) -> None:
    if total > shown:
        say(f"{count(total - shown, 'more row')}: raise --show, or use --json.")


def print_estimates(estimates: Mapping[str, Estimate]) -> None:
    header = ["", "value", "95% interval", "n", "method"]
    if any(each.worst is not None for each in estimates.values()):
        header += ["over all rows"]
    rows = [
        [
            name,
            number(e.value),
            interval(e.low, e.high),
            f"{e.n:,}",
            e.method,
            bounds(e.worst, e.best),
        ]
        for name, e in estimates.items()
    ]
    print_table(header, [row[: len(header)] for row in rows])
    for note in dict.fromkeys(each.note for each in estimates.values() if each.note):
        say(f"{', '.join(name for name, e in estimates.items() if e.note == note)}: {note}")
