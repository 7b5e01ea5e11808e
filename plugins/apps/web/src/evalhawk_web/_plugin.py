"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="command",
            name="ui",
            summary="Open the web app: reports, blind labelling and I/O adapters",
            factory="evalhawk_web._command:ui",
        )
    ]
