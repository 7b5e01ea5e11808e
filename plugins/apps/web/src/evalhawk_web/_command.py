"""The `ui` command."""

import contextlib
import threading
import webbrowser

import click

from evalhawk import Workspace
from evalhawk.commands import store_option
from evalhawk_kernel import Catalogue


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Print the link without opening it.")
@click.option("--labeller", metavar="NAME", help="Who labels.  [default: the last name used]")
@click.option(
    "--api-key-env",
    "key_variables",
    metavar="NAME",
    multiple=True,
    help="A variable that the app may send as an endpoint's key. Repeatable.",
)
@store_option
@click.pass_obj
def ui(
    catalogue: Catalogue,
    port: int,
    no_browser: bool,
    labeller: str | None,
    key_variables: tuple[str, ...],
    store: str | None,
) -> None:
    """Serve the web app on this computer: reports, blind labelling and I/O adapters."""
    from ._server import Server

    # Adapters are edited before any run, so only a store that was named has to exist.
    with Workspace(store, catalogue=catalogue, create=store is None) as workspace:
        server = Server(
            workspace,
            catalogue,
            port=port,
            labeller=labeller or "",
            key_variables=key_variables,
        )
        click.echo(server.link)
        click.echo("Open this link, and keep it to yourself. Ctrl+C stops the app.", err=True)
        if not no_browser:  # in a thread, since a terminal's browser blocks until it quits
            threading.Thread(
                target=webbrowser.open, args=[server.single_use_link], daemon=True
            ).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.run()
