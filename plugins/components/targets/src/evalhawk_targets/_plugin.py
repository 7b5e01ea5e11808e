"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="target",
            name="model",
            summary="A served model on any backend, with an optional system prompt",
            factory="evalhawk_targets._model:ModelTarget",
            default=True,
        ),
        Component(
            kind="target",
            name="http",
            summary="An app behind a JSON endpoint, with a request template and reply paths",
            factory="evalhawk_targets._app:AppTarget",
        ),
    ]
