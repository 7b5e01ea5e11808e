"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

# The closest glob wins, so each size is found before its version, and that before the family.
_FAMILIES = {
    "llamaguard": ("of unknown version", "*llamaguard*"),
    "llamaguard-1": ("1", "*llamaguard7b*", "*llamaguard:7b*", "*llamaguard17b*"),
    "llamaguard-2": ("2", "*llamaguard2*", "*llamaguardv2*"),
    "llamaguard-3": ("3 8B", "*llamaguard3*", "*llamaguardv3*"),
    "llamaguard-3-1b": ("3 1B", "*llamaguard31b*", "*llamaguard3:1b*"),
    "llamaguard-3-vision": ("3 Vision", "*llamaguard311b*", "*llamaguard3*vision*"),
    "llamaguard-4": ("4", "*llamaguard4*", "*llamaguardv4*"),
}


@hookimpl
def evalhawk_components() -> list[Component]:
    adapters = [
        Component(
            kind="io-adapter",
            name=name,
            summary=f"Llama Guard {version}",
            factory="evalhawk_adapters:bundled_adapter",
            options={"package": "evalhawk_llamaguard", "file": "llamaguard.yaml", "entry": name},
            models=tuple(models),
        )
        for name, (version, *models) in _FAMILIES.items()
    ]
    judge = Component(
        kind="judge",
        name="llamaguard",
        summary="Llama Guard 1 to 4, with category names and scores",
        factory="evalhawk_adapters:family_judge",
        options={"line": "llamaguard"},
        models=("*llamaguard*",),
    )
    return [judge, *adapters]
