"""The `plugins` command."""

from collections import defaultdict
from collections.abc import Sequence

import attrs
import click

from evalhawk_kernel import Component, KindSpec, PluginError
from evalhawk_sdk import inert

from .._wiring.building import check_class
from .._wiring.catalogue import PluginCatalogue, full_name
from .._wiring.importing import import_object
from .._wiring.plugins import preferred
from ..commands import json_option, print_json, print_table

_SHOWN = ("kind", "name", "aliases", "summary", "distribution", "default", "models", "locations")


@click.command()
@click.argument("kind", required=False)
@click.option("--check", is_flag=True, help="Import each component, and exit with 2 on any fault.")
@json_option
@click.pass_obj
def plugins(catalogue: PluginCatalogue, kind: str | None, check: bool, as_json: bool) -> None:
    """List the installed components, or those of one KIND, such as judge or source."""
    order = list(catalogue.plugins.kinds) if kind is None else [catalogue.kind(kind).name]
    components = sorted(catalogue.components(kind), key=lambda c: (order.index(c.kind), c.name))
    problems = [*map(str, catalogue.plugins.broken), *catalogue.plugins.skipped]
    problems += _clashes(components)
    if check:
        problems += filter(None, (_fault(each, catalogue.kind(each.kind)) for each in components))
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
    claims: defaultdict[tuple[str, str], list[Component]] = defaultdict(list)
    for component in components:
        for name in dict.fromkeys((component.name, *component.aliases)):
            claims[component.kind, name].append(component)
    return [
        f"The {kind} name '{name}' is claimed {len(rivals)} times. "
        f"Name one: {' or '.join(map(full_name, rivals))}"
        for (kind, name), claimants in claims.items()
        if len(rivals := preferred(claimants)) > 1
    ]


def _fault(component: Component, kind: KindSpec) -> str | None:
    try:
        factory = import_object(component.factory)
        if component.probe:
            import_object(component.probe)
        check_class(kind, factory)
    except PluginError as error:
        return f"The {component.kind} {full_name(component)} is broken. {error}"
    return None
