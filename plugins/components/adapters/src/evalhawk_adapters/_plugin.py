"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="judge",
            name="model",
            summary="Any served model, asked through its I/O adapter or the default prompt",
            factory="evalhawk_adapters:ModelJudge",
            default=True,
        ),
        Component(
            kind="command",
            name="adapters",
            summary="List I/O adapters, or try one on a reply",
            factory="evalhawk_adapters._command:adapters",
        ),
    ]
