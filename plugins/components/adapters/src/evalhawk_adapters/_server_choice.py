"""Chooses between a bundled guard's adapters by what its server says, never by the model's name."""

from typing import Any

from evalhawk_kernel import Catalogue, FatalError, InputError, IOAdapter
from evalhawk_sdk import current_run

from ._adapter import Adapter


class ServerChoice:
    """Gives the `usual` adapter unless Ollama serves the model. With no catalogue, always."""

    def __init__(self, model: str, usual: IOAdapter, catalogue: Catalogue | None) -> None:
        self._name, self._usual, self._catalogue = model, usual, catalogue
        self._chosen: dict[bool, IOAdapter] = {}
        self.latest = usual  # the last choice, for use where the server cannot be asked

    async def adapter(self, model: Any) -> IOAdapter:
        usual, catalogue = self._usual, self._catalogue
        if not (isinstance(usual, Adapter) and (rule := usual.on_ollama) and catalogue):
            return usual
        ask = getattr(model, "ollama_template_has", None)
        if ask is None or (is_from_library := await ask(rule.template_has)) is None:
            return usual
        if is_from_library not in self._chosen:
            given, chosen = usual.given_options, usual
            if rule.otherwise:
                chosen = usual.with_options({**rule.otherwise, **given})
            if is_from_library and rule.family:
                try:
                    chosen = catalogue.build("io-adapter", rule.family).with_options(given)
                    current_run().inform(f"Using I/O adapter '{rule.family}' for {self._name}")
                except InputError as error:
                    if not rule.otherwise:
                        raise FatalError(
                            f"Ollama's template for {self._name} offers less than its maker's. "
                            f"{error} For the rest, serve it with vLLM or llama.cpp."
                        ) from error
            self._chosen[is_from_library] = chosen
        self.latest = self._chosen[is_from_library]
        return self.latest
