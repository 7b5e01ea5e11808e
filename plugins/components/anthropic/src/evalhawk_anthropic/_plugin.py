"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="model",
            name="anthropic",
            summary="A model behind Anthropic's Messages API",
            factory="evalhawk_anthropic._model:AnthropicModel",
            models=("claude-*",),
        ),
        Component(
            kind="judge",
            name="anthropic",
            summary="A model behind Anthropic's Messages API, as a judge",
            factory="evalhawk_adapters:ModelJudge",
            options={"backend": "anthropic"},
        ),
        Component(
            kind="target",
            name="anthropic",
            summary="The `model` target on the anthropic backend",
            factory="evalhawk_targets.internal:ModelTarget",
            options={"backend": "anthropic"},
        ),
    ]
