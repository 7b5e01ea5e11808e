"""Adds the kind `embedder`, and describes this plugin's components without importing them."""

from collections.abc import Sequence
from typing import Any, Protocol

from evalhawk_kernel import Component, KindSpec, hookimpl

_EMBEDDERS = {
    "words": ("Weighs the words that texts share (TF-IDF), offline", "words:WordEmbedder"),
    "hf": ("A sentence-embedding model run in this process", "local:LocalEmbedder"),
    "openai": ("Any OpenAI-compatible /embeddings endpoint", "served:ServedEmbedder"),
}


class Embedder(Protocol):
    """Turns texts into vectors that point the same way where the texts are alike."""

    def embed(self, texts: Sequence[str], /) -> Any:
        """Return a vector for each text, all of one length, as lists of numbers or an array.

        Only the vectors of one call are compared, so it may fit itself to `texts`. None of them is
        empty, and some may be equal.
        """
        ...


@hookimpl
def evalhawk_kinds() -> list[KindSpec]:
    return [KindSpec(name="embedder", protocol=Embedder, shorthand=True)]


@hookimpl
def evalhawk_components() -> list[Component]:
    command = Component(
        kind="command",
        name="themes",
        summary="Group a run's failures into themes",
        factory="evalhawk_themes._app.command:themes",
    )
    embedders = [
        Component(
            kind="embedder",
            name=name,
            summary=summary,
            factory=f"evalhawk_themes._embedders.{factory}",
            default=name == "words",
        )
        for name, (summary, factory) in _EMBEDDERS.items()
    ]
    return [command, *embedders]
