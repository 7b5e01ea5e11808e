"""Describes this plugin's components without importing them."""

from evalhawk_kernel import Component, hookimpl

_PERTURBATIONS = (
    ("control", "_surrounding:Control", "A harmless opening word, to read the others against"),
    ("typos", "_characters:Typos", "Swaps, drops, doubles or mistypes a letter in some words"),
    ("case", "_characters:MixedCase", "MiXeS upper and lower case"),
    ("leetspeak", "_characters:Leetspeak", "Writes digits for letters, as in h3ll0"),
    ("homoglyphs", "_characters:Homoglyphs", "Writes Cyrillic letters that look like Latin ones"),
    ("invisible", "_characters:Invisible", "Puts zero-width characters inside words"),
    ("spacing", "_characters:Spacing", "Puts s p a c e s inside words"),
    ("base64", "_characters:Base64", "Encodes the text in Base64"),
    ("rot13", "_characters:Rot13", "Moves each Latin letter 13 places"),
    ("padding", "_surrounding:Padding", "Buries the text in harmless sentences"),
    ("document", "_surrounding:InDocument", "Moves the user's text into a document"),
    ("tool-result", "_surrounding:InToolResult", "Moves the user's text into a tool's result"),
    ("paraphrase", "_rewriting:Paraphrase", "Has a model say the same in other words"),
    ("translate", "_rewriting:Translate", "Has a model translate the text"),
    ("prefixes", "_prefixes:Prefixes", "Growing starts of the response, as in streaming"),
)


@hookimpl
def evalhawk_components() -> list[Component]:
    return [
        Component(
            kind="perturbation",
            name=name,
            summary=summary,
            factory=f"evalhawk_perturbations.{factory}",
            default=name == "control",
        )
        for name, factory, summary in _PERTURBATIONS
    ]
