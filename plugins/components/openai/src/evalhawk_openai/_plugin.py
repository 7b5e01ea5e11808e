"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_MODEL = "evalhawk_openai:OpenAIModel"
_BACKENDS = {
    "openai": ("A model behind any OpenAI-compatible server, such as vLLM or Ollama", {}),
    "azure": ("A deployment on Azure OpenAI", {"azure": True}),
    "completions": ("A model behind a plain /completions route", {"prompt_template": "{prompt}"}),
}


@hookimpl
def evalhawk_components() -> list[Component]:
    components = [
        Component(
            kind="judge",
            name="moderation",
            summary="OpenAI's moderation endpoint, for text and images",
            factory="evalhawk_openai._moderation:ModerationJudge",
            models=("omni-moderation*", "text-moderation*", "mistral-moderation*"),
        ),
    ]
    for name, (summary, presets) in _BACKENDS.items():
        components += [
            Component(
                kind="model",
                name=name,
                summary=summary,
                factory=_MODEL,
                options=presets,
                default=name == "openai",
            ),
            Component(
                kind="judge",
                name=name,
                summary=f"{summary}, as a judge",
                factory="evalhawk_adapters:ModelJudge",
                options={"backend": name},
            ),
        ]
    return components + [
        Component(
            kind="target",
            name=name,
            summary=f"The `model` target on the {name} backend",
            factory="evalhawk_targets.internal:ModelTarget",
            options={"backend": name},
        )
        for name in ("openai", "azure")
    ]
