"""The options that `report` and `export` share."""

import click

run_argument = click.argument("name", metavar="[RUN]", default="latest")
threshold_option = click.option(
    "--threshold", type=float, help="A score this high holds.  [default: the run's]"
)
by_option = click.option(
    "--by", metavar="COLUMN", multiple=True, help="Also give results for each value."
)
metric_option = click.option(
    "--metric", metavar="NAME[=VALUE]", multiple=True, help="A further metric."
)
