"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="judge",
            name="http",
            summary="Any JSON endpoint, with a request template and paths into its reply",
            factory="evalhawk_http._judge:HttpJudge",
        ),
        Component(
            kind="model",
            name="http",
            summary="Any JSON endpoint whose reply an I/O adapter or LLM judge reads",
            factory="evalhawk_http._model:HttpModel",
        ),
    ]
