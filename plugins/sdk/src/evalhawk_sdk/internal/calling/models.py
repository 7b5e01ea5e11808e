"""Builds the model that a judge or a target names, and previews its calls."""

from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_kernel import Catalogue, InputError, Model, PluginError, Preview, Prompt


def model_name(model: Any) -> str:
    """Return the name that a model, given by name or ready-made, is known by."""
    if hasattr(model, "complete"):
        for key in ("model", "name"):
            if isinstance(name := getattr(model, key, None), str):
                return name
        return type(model).__name__
    if not isinstance(model, str | int | float) or not str(model).strip():
        raise InputError(f"'model' is {model!r}. Give the name that the server knows it by.")
    return str(model)


def served_model(
    model: Any, backend: str | None, options: Mapping[str, Any], catalogue: Catalogue | None
) -> Model:
    """Build the model on `backend`, else the one that claims its name, else the default one.

    A ready `Model` is returned as it is.
    """
    if hasattr(model, "complete"):
        if options or backend:
            unused = min(options, default="backend")
            raise InputError(f"'{unused}' cannot change a model that is already built.")
        return model
    name = model_name(model)
    if catalogue is None:
        raise InputError(f"Pass catalogue=evalhawk.load_catalogue() to find a backend for {name}.")
    if backend is None:
        defaults = (component for component in catalogue.components("model") if component.default)
        chosen = catalogue.claiming("model", name) or next(defaults, None)
        if chosen is None:
            raise PluginError(f"No installed backend serves {name}. Install evalhawk-openai.")
        backend = chosen.name
    return catalogue.build("model", {"type": backend, "model": name, **options})


def preview_of(model: Model, prompt: Prompt) -> Preview:
    """Return the model's own preview of a call, or else one that shows the prompt."""
    if preview := getattr(model, "preview", None):
        return preview(prompt)
    return Preview(request=attrs.asdict(prompt, filter=lambda _, value: bool(value)))
