"""The `price` command."""

import click

from evalhawk_kernel import Catalogue
from evalhawk_sdk import inert

from .._results.workspace import Workspace
from ..commands import store_option


@click.command()
@click.argument("run")
@click.argument("name")
@click.option("--input-price", type=float, metavar="USD", help="Dollars a million input tokens.")
@click.option("--output-price", type=float, metavar="USD", help="Dollars a million output tokens.")
@click.option("--priced-as", metavar="HOST/MODEL", help="A listed price, such as openai/gpt-4o.")
@store_option
@click.pass_obj
def price(
    catalogue: Catalogue,
    run: str,
    name: str,
    input_price: float | None,
    output_price: float | None,
    priced_as: str | None,
    store: str | None,
) -> None:
    """Correct the price of NAME, a model, judge or target of RUN. No call is made."""
    with Workspace(store, catalogue=catalogue) as workspace:
        workspace.set_price(
            run, name, input_price=input_price, output_price=output_price, priced_as=priced_as
        )
        click.echo(inert(f"Corrected the price of {name} in {workspace.run(run).name}"))
