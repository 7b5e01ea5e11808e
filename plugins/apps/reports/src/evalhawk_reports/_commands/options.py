"""The flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from evalhawk.commands import json_option, store_option
from evalhawk_kernel import Design

from .._thresholds import typed_thresholds

DESIGNS = click.Choice(get_args(Design))


class _Number(click.ParamType):
    """A finite number, also written as a percentage. The library checks its range."""

    name = "number"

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
        return found


NUMBER = _Number()

mapping_option = click.option(
    "--mapping", metavar="FILE", type=Path, help="YAML from the guards' categories to the data's."
)
column_option = click.option(
    "--column", metavar="NAME", help="The data's categories.  [default: category]"
)
html_option = click.option(
    "--html", metavar="FILE", type=Path, help="Also write a page with rows, which works offline."
)
run_argument = click.argument("run", default="latest")
by_option = click.option(
    "--by", metavar="COLUMN", multiple=True, help="Also give results for each value."
)
metric_option = click.option(
    "--metric", "metrics", metavar="NAME[=VALUE]", multiple=True, help="A further metric."
)
threshold_option = click.option(
    "--threshold", type=NUMBER, help="A score this high holds.  [default: the run's]"
)
outcome_option = click.option(
    "--outcome",
    metavar="NAME",
    multiple=True,
    help="Take these rows: failure, fail, wrong, error...",
)
where_option = click.option(
    "--where", metavar="COLUMN=VALUE", multiple=True, help="Take the rows with this value."
)
better_option = click.option(
    "--better",
    type=click.Choice(("higher", "lower")),
    help="Which way is good, for a metric or criterion that does not say.",
)


_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*options: _Decorator) -> _Decorator:
    def add(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


thresholds_options = _together(
    click.option(
        "--threshold",
        metavar="[JUDGE=]T",
        multiple=True,
        callback=lambda _context, _flag, texts: typed_thresholds(texts),
        help="A score this high holds, for all judges or for one.  [default: the run's]",
    ),
    click.option(
        "--at-fpr",
        type=NUMBER,
        metavar="F",
        help="Pick each judge's threshold for this false-positive rate.",
    ),
)
shared_options = _together(
    click.option("--dataset", metavar="NAME", help="Which of the run's datasets."),
    click.option("--criterion", metavar="NAME", help="Which of the run's criteria."),
    store_option,
    json_option,
    click.pass_obj,
)
selection_options = _together(
    click.option("--judge", metavar="NAME", help="Which of the run's judges."), shared_options
)
file_options = _together(
    click.option("--positive", metavar="VALUE", multiple=True, help="A value that means yes."),
    click.option("--negative", metavar="VALUE", multiple=True, help="A value that means no."),
    click.option("--skip-bad-rows", is_flag=True, help="Leave out rows that cannot be read."),
    click.option(
        "--encoding", metavar="NAME", help="The file's, such as cp1251.  [default: UTF-8]"
    ),
)
