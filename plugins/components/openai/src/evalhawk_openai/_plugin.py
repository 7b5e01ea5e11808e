"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_MODEL = "evalhawk_openai:OpenAIModel"
_VARIANTS = {
    "azure": ("A deployment on Azure OpenAI", {"azure": True}),
    "completions": ("A model behind a plain /completions route", {"prompt_template": "{prompt}"}),
}


@hookimpl
def evalhawk_components() -> list[Component]:
    components = [
        Component(
            kind="model",
            name="openai",
            summary="A model behind any OpenAI-compatible server, such as vLLM or Ollama",
            factory=_MODEL,
            default=True,
        ),
        Component(
            kind="judge",
            name="moderation",
            summary="OpenAI's moderation endpoint, for text and images",
            factory="evalhawk_openai._moderation:ModerationJudge",
            models=("omni-moderation*", "text-moderation*", "mistral-moderation*"),
        ),
    ]
    for name, (summary, presets) in _VARIANTS.items():
        components += [
            Component(kind="model", name=name, summary=summary, factory=_MODEL, options=presets),
            Component(
                kind="judge",
                name=name,
                summary=f"{summary}, as a judge",
                factory="evalhawk_adapters:ModelJudge",
                options={"backend": name},
            ),
        ]
    return components
