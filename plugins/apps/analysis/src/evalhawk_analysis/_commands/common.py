"""The flags and the printing that these commands share."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

import click

from evalhawk import Run
from evalhawk.commands import print_table
from evalhawk_kernel import Design, Estimate
from evalhawk_sdk import current_run, inert

from .._selection import Selection
from .._wording import number, span

DESIGNS = click.Choice(get_args(Design))
SPLITS = click.Choice(("all", "tuning", "held-out"))


class Number(click.ParamType):
    """A finite number, also written as a percentage, strictly between the limits if given."""

    name = "number"

    def __init__(
        self, above: float | None = None, below: float | None = None, *, closed: bool = False
    ) -> None:
        self._above, self._below, self._closed = above, below, closed

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        from evalhawk_files import read_number

        try:
            found = read_number(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)
        if found is None:
            self.fail(f"{value!r} is not a number.", param, ctx)
        if self._above is None or self._below is None:
            return found
        at_limit = self._closed and found in (self._above, self._below)
        if not (self._above < found < self._below or at_limit):
            self.fail(
                f"{value} is not between {self._above:g} and {self._below:g}. "
                "Give a share, such as 0.1 or 10%.",
                param,
                ctx,
            )
        return found


SHARE = Number(0, 1, closed=True)
INNER_SHARE = Number(0, 1)

dataset_option = click.option("--dataset", metavar="NAME", help="Which of the run's datasets.")
criterion_option = click.option("--criterion", metavar="NAME", help="Which of the run's criteria.")
threshold_option = click.option(
    "--threshold", type=SHARE, help="A score this high holds.  [default: the run's]"
)
better_option = click.option(
    "--better",
    type=click.Choice(("higher", "lower")),
    help="Which way is good, for a metric or criterion that does not say.",
)


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --judge, --dataset and --criterion, and pass them on as one `selection`."""

    @click.option("--judge", metavar="NAME", help="Which of the run's judges.")
    @dataset_option
    @criterion_option
    @functools.wraps(command)
    def selecting(
        *arguments: Any, judge: str | None, dataset: str | None, criterion: str | None, **rest: Any
    ) -> None:
        selection = Selection(judge=judge, dataset=dataset, criterion=criterion)
        command(*arguments, selection=selection, **rest)

    return selecting


def word_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that say how a file's label words are read."""
    for option in (
        click.option("--skip-bad-rows", is_flag=True, help="Leave out rows that cannot be read."),
        click.option("--negative", metavar="VALUE", multiple=True, help="A value that means no."),
        click.option("--positive", metavar="VALUE", multiple=True, help="A value that means yes."),
    ):
        command = option(command)
    return command


def say(text: str = "") -> None:
    click.echo(inert(text))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        current_run().warn(warning)


def warn_if_unfinished(run: Run) -> None:
    if run.status != "complete":
        warn([f"The run '{run.name}' did not finish. The rows it never reached count as errors."])


def point_to(page: str, heading: str) -> None:
    say(f'Assumptions: docs/{page}.md, under "{heading}".')


def print_estimates(estimates: Mapping[str, Estimate]) -> None:
    bounded = any(each.worst is not None for each in estimates.values())
    rows = [
        [name, number(e.value), span(e), f"{e.n:,}", e.method]
        + [number(e.worst), number(e.best)] * bounded
        for name, e in estimates.items()
    ]
    header = ["", "value", "95% interval", "n", "method"]
    print_table(header + ["worst case", "best case"] * bounded, rows)
    for note in dict.fromkeys(each.note for each in estimates.values() if each.note):
        say(f"{', '.join(name for name, e in estimates.items() if e.note == note)}: {note}")
