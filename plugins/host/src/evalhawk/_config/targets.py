"""Resolves the targets: those that are listed, in every combination of a matrix of options."""

import json
import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import attrs

from evalhawk_kernel import InputError
from evalhawk_sdk import without_secrets

from .._wiring.catalogue import PluginCatalogue
from .judges import with_type
from .settings import Settings
from .specs import Spec, as_list

_MOST_TARGETS = 100
_LONGEST_VALUE = 40  # in a name; a longer one goes by its place in the list


@attrs.frozen(kw_only=True, eq=False)
class TargetSpec(Spec):
    varied: Mapping[str, str] = attrs.Factory(dict[str, str])  # its matrix values, for its name


def target_specs(settings: Settings, catalogue: PluginCatalogue) -> tuple[TargetSpec, ...]:
    if settings.from_run:
        return ()
    specs = _listed(settings.target if settings.targets is None else settings.targets, settings)
    matrix = {key: _values(key, given) for key, given in settings.target_matrix.items()}
    if not specs and (matrix or settings.target_options):
        specs = [Spec()]
    if matrix and any(spec.is_ready for spec in specs):
        raise InputError(
            "target_matrix cannot change an object that is already built. Give a list of objects."
        )
    if (size := len(specs) * math.prod(map(len, matrix.values()))) > _MOST_TARGETS:
        raise InputError(f"This makes {size:,} targets. A run takes {_MOST_TARGETS} at most.")
    return tuple(
        _resolved(spec, dict(zip(matrix, choice, strict=True)), settings, catalogue)
        for spec in specs
        for choice in product(*map(enumerate, matrix.values()))
    )


def _listed(given: Any, settings: Settings) -> list[Spec]:
    if given is settings.targets and isinstance(given, Mapping):
        if "type" in given or "model" in given:
            raise InputError("targets holds one target's options. Write `target`, or give a list.")
        return [Spec.read(k if v is None else v, str(k)) for k, v in given.items()]
    return [Spec.read(each) for each in as_list(given)]


def _values(key: str, given: Any) -> list[Any]:
    values = [e.strip() for e in given.split(",")] if isinstance(given, str) else as_list(given)
    if not values or "" in values:
        raise InputError(f"target_matrix lacks a value of '{key}'. Write {key}=A,B or a list.")
    return values


def _resolved(
    spec: Spec,
    choice: Mapping[str, tuple[int, Any]],
    settings: Settings,
    catalogue: PluginCatalogue,
) -> TargetSpec:
    if not spec.is_ready:
        chosen = {key: value for key, (_, value) in choice.items()}
        spec = with_type(
            "target", spec.with_options({**settings.target_options, **chosen}), catalogue
        )
        if "model" in spec.options and settings.io_adapter is not None:
            spec = spec.with_options({"io_adapter": settings.io_adapter, **spec.options})
    varied = {key: _shown(key, *each) for key, each in choice.items()}
    return TargetSpec(**attrs.asdict(spec, recurse=False), varied=varied)


def _shown(key: str, place: int, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    is_plain = without_secrets({key: value}) == {key: value} and text.isprintable()
    return text if is_plain and (key == "model" or len(text) <= _LONGEST_VALUE) else f"#{place + 1}"
