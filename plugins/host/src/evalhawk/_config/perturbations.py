"""Resolves the perturbations: those that are named, and the control that they are read against."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from evalhawk_kernel import InputError

from .._wiring.catalogue import PluginCatalogue, full_name
from .._wiring.importing import is_import_string
from .._wiring.options import OptionReader, named_parameters, takes_any_option
from .settings import Settings
from .specs import Spec, as_list, distinct

TextField: TypeAlias = Literal[
    "input", "output", "messages", "tool_results", "contexts", "document", "attachments"
]
_RUN_OPTIONS = ("field", "variants")
_MOST_VARIANTS = 100


@attrs.frozen(kw_only=True, eq=False)
class PerturbationSpec(Spec):
    seed: int = 0
    field: Sequence[TextField] = ()  # empty leaves it to the perturbation
    variants: int = 1  # changed copies of each row
    is_control: bool = False


def perturbation_specs(
    settings: Settings, catalogue: PluginCatalogue
) -> tuple[PerturbationSpec, ...]:
    listed, shared = _listed(settings.perturb), settings.perturb_options
    taken = {key for spec in listed for key in _taken(spec, shared, catalogue)}
    if unused := min(shared.keys() - taken, default=None):
        raise InputError(
            f"No perturbation of this run takes the option '{unused}'. Name them with --perturb."
        )
    specs = [_resolved(spec, settings, catalogue) for spec in listed]
    controls = [each for each in catalogue.components("perturbation") if each.default]
    compared = [spec for spec in specs if not _streams(spec, catalogue)]
    if controls and compared and not any(spec.is_control for spec in specs):
        # More variants evade more often by chance, so the control has as many as any other.
        model = max(compared, key=lambda spec: spec.variants)
        name, kind = controls[0].name, full_name(controls[0])
        control = attrs.evolve(model, name=name, type=kind, options={}, ready=None, is_control=True)
        specs.insert(0, control)
    names = distinct(spec.name for spec in specs)
    return tuple(attrs.evolve(spec, name=name) for spec, name in zip(specs, names, strict=True))


def _listed(given: Any) -> list[Spec]:
    if isinstance(given, Mapping) and "type" not in given:
        return [_named(str(name), each) for name, each in given.items()]
    specs: list[Spec] = []
    for each in as_list(given):
        items = each.split(",") if isinstance(each, str) else [each]
        specs += [Spec.read(item) for item in items if not isinstance(item, str) or item.strip()]
    if any(not (spec.type or spec.is_ready) for spec in specs):
        raise InputError("A perturbation has no 'type'. Write it as {type: typos, rate: 0.2}.")
    plain = {spec.type.casefold(): spec for spec in reversed(specs) if not spec.options}
    return [s for s in specs if s.options or s.is_ready or plain[s.type.casefold()] is s]


def _named(name: str, given: Any) -> Spec:
    spec = Spec.read(name if given is None else given, name)
    return spec if spec.type or spec.is_ready else attrs.evolve(spec, type=name)


def _found(spec: Spec, catalogue: PluginCatalogue) -> Any:
    kind = spec.type.partition("=")[0]
    return spec.ready if spec.is_ready else catalogue.factory("perturbation", kind)[0]


def _streams(spec: Spec, catalogue: PluginCatalogue) -> bool:
    return getattr(_found(spec, catalogue), "streams", False) is True


def _taken(spec: Spec, shared: Mapping[str, Any], catalogue: PluginCatalogue) -> dict[str, Any]:
    found = _found(spec, catalogue)
    is_class = isinstance(found, type)
    own = {*_RUN_OPTIONS, *(named_parameters(found) if is_class else ())}
    if is_class and takes_any_option(found):
        # It hands the rest to a backend, so it must not get what is meant for another.
        others = catalogue.components("perturbation")
        factories = [catalogue.factory("perturbation", full_name(each))[0] for each in others]
        classes = [each for each in factories if isinstance(each, type)]
        own |= shared.keys() - {key for each in classes for key in named_parameters(each)}
    return {key: value for key, value in shared.items() if key in own}


def _resolved(spec: Spec, settings: Settings, catalogue: PluginCatalogue) -> PerturbationSpec:
    options = {**spec.options, **_taken(spec, settings.perturb_options, catalogue)}
    name, is_control = spec.name or str(options.pop("name", "")), False
    if spec.is_ready:
        name = name or getattr(spec.ready, "__name__", type(spec.ready).__name__)
    elif is_import_string(spec.type):
        name = name or re.split(r"[:/\\]", spec.type)[-1].removesuffix(".py")
    else:
        kind, equals, value = spec.type.partition("=")
        component = catalogue.find("perturbation", kind)
        name, is_control = name or f"{component.name}{equals}{value}", component.default
    given = {key: options.pop(key) for key in _RUN_OPTIONS if key in options}
    reader = OptionReader(owner=f"The perturbation '{name}'", folder=settings.folder)
    resolved = PerturbationSpec(
        **attrs.asdict(attrs.evolve(spec, name=name, options=options), recurse=False),
        **reader.arguments(PerturbationSpec, given, {}),
        seed=settings.seed,
        is_control=is_control,
    )
    if not 1 <= resolved.variants <= _MOST_VARIANTS:
        raise InputError(
            f"'{name}' is given {resolved.variants} variants. Give 1 to {_MOST_VARIANTS}."
        )
    return attrs.evolve(resolved, variants=1) if _streams(spec, catalogue) else resolved
