"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="model",
            name="ollama",
            summary="A model behind Ollama's own API",
            factory="evalhawk_ollama._model:OllamaModel",
        ),
        Component(
            kind="judge",
            name="ollama",
            summary="A model behind Ollama's own API, as a judge",
            factory="evalhawk_adapters:ModelJudge",
            options={"backend": "ollama"},
        ),
        Component(
            kind="target",
            name="ollama",
            summary="The `model` target on the ollama backend",
            factory="evalhawk_targets.internal:ModelTarget",
            options={"backend": "ollama"},
        ),
    ]
