"""The `plugins` command."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import attrs
import click

from evalhawk_kernel import Component, Kind, PluginError
from evalhawk_sdk import inert

from .._wiring.building import check_class
from .._wiring.catalogue import PluginCatalogue, full_name
from .._wiring.importing import import_object
from ..commands import json_option, print_json, print_table

_SHOWN = ("kind", "name", "aliases", "summary", "distribution", "default", "models", "locations")


@click.command()
@click.argument("kind", required=False, type=click.Choice(get_args(Kind)), metavar="[KIND]")
@click.option("--check", is_flag=True, help="Import each component, and exit with 2 on any fault.")
@json_option
@click.pass_obj
def plugins(catalogue: PluginCatalogue, kind: Kind | None, check: bool, as_json: bool) -> None:
    """List the installed components, or those of one KIND, such as judge or source."""
    order = get_args(Kind)
    components = sorted(catalogue.components(kind), key=lambda c: (order.index(c.kind), c.name))
    problems = [*map(str, catalogue.plugins.broken), *_clashes(components)]
    if check:
        problems += [fault for each in components if (fault := _fault(each))]
    if as_json:
        listed = [attrs.asdict(c, filter=lambda field, _: field.name in _SHOWN) for c in components]
        print_json({"components": listed, "problems": problems})
    else:
        rows = [
            [c.kind, ", ".join((c.name, *c.aliases)), c.distribution, c.summary] for c in components
        ]
        print_table(["kind", "name", "from", "summary"], rows)
    for problem in problems:
        click.echo(f"{'Error' if check else 'Warning'}: {inert(problem)}", err=True)
    if check and problems:
        raise click.exceptions.Exit(2)
    if check:
        click.echo(f"All {len(components)} components load.", err=True)


def _clashes(components: Sequence[Component]) -> list[str]:
    uses = Counter((c.kind, name) for c in components for name in {c.name, *c.aliases})
    return [
        f"The {kind} name '{name}' is claimed {count} times. Name one: "
        + " or ".join(
            full_name(c) for c in components if c.kind == kind and name in (c.name, *c.aliases)
        )
        for (kind, name), count in uses.items()
        if count > 1
    ]


def _fault(component: Component) -> str | None:
    try:
        factory = import_object(component.factory)
        if component.probe:
            import_object(component.probe)
        check_class(component.kind, factory)
    except PluginError as error:
        return f"The {component.kind} {full_name(component)} is broken. {error}"
    return None
