"""Resolves the judges: each gets its type, its model, the shared options and its criteria."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Criterion, InputError

from .._wiring.catalogue import PluginCatalogue
from .._wiring.options import named_parameters, takes_any_option
from .criteria import listed_criteria, read_criteria
from .settings import Settings
from .specs import Spec, as_list

SERVER_KEYS = ("base_url", "api_key_env", "backend")


@attrs.frozen(kw_only=True, eq=False)
class JudgeSpec(Spec):
    criteria: tuple[Criterion, ...] = ()  # when empty, the judge's own are asked


def named_judges(judges: Any) -> Mapping[Any, Any] | None:
    """Return `judges` if it maps names to judges, and is not one judge's type and options."""
    return judges if isinstance(judges, Mapping) and "type" not in judges else None


def judge_specs(
    settings: Settings,
    criteria: Sequence[Criterion],
    catalogue: PluginCatalogue,
    *,
    target_is_model: bool,
) -> tuple[JudgeSpec, ...]:
    """Return the run's judges. Each is asked `criteria`, unless it lists its own."""
    if (by_name := named_judges(settings.judges)) is None:
        specs = [Spec.read(each) for each in as_list(settings.judges)]
    else:
        specs = [Spec.read(k if v is None else v, str(k)) for k, v in by_name.items()]
    specs = _with_models(list(map(_with_decision_file, specs)), settings.model, catalogue)
    specs = [with_type("judge", spec, catalogue) for spec in specs]
    keys = SERVER_KEYS if target_is_model else (*SERVER_KEYS, "io_adapter")
    defaults = {key: value for key in keys if (value := getattr(settings, key)) is not None}
    specs = _with_shared_options(specs, defaults, settings.judge_options, catalogue)
    return tuple(_with_criteria(spec, criteria, catalogue) for spec in specs)


def with_type(kind: str, spec: Spec, catalogue: PluginCatalogue) -> Spec:
    """Give a spec that names only a model the type that claims that model."""
    if spec.is_ready:
        return spec
    return Spec.read(catalogue.typed(kind, spec.buildable), spec.name)


def _with_decision_file(spec: Spec) -> Spec:
    if not spec.type.casefold().endswith(".json"):
        return spec
    options = {"path": spec.type, **spec.options}
    return Spec(name=spec.name or Path(spec.type).stem, type="decision", options=options)


def _with_models(
    specs: Sequence[Spec], models: Sequence[str], catalogue: PluginCatalogue
) -> list[Spec]:
    """Give the models to the judges that take one. If none does, each gets a judge of its own."""
    resolved: list[Spec] = []
    is_taken = False
    for spec in specs:
        if models and _takes(spec, "model", catalogue):
            is_taken = True
            unnamed = spec if len(models) == 1 else attrs.evolve(spec, name="")
            resolved += [unnamed.with_options({"model": model}) for model in models]
        else:
            resolved.append(spec)
    if not is_taken:
        resolved += [Spec(options={"model": model}) for model in models]
    return resolved


def _with_shared_options(
    specs: list[Spec],
    defaults: Mapping[str, Any],
    overrides: Mapping[str, Any],
    catalogue: PluginCatalogue,
) -> list[Spec]:
    """A judge's own option wins over `defaults`, and loses to `overrides`."""
    shared = {**defaults, **overrides}
    # `model` comes first, since only a judge that has one takes a backend's options.
    for option in sorted(shared, key=lambda option: option != "model"):
        takers = [spec for spec in specs if _takes(spec, option, catalogue)]
        if specs and not takers and option not in overrides:
            raise InputError(
                f"No top-level judge of this run takes '{option}'. Name a model with --model, "
                "or give it to the nested judge that needs it."
            )
        # An override that none takes goes to all, so that a judge's error lists its options.
        takers = takers or [spec for spec in specs if not spec.is_ready]
        if option not in overrides:
            takers = [spec for spec in takers if option not in spec.options]
        specs = [
            spec.with_options({option: shared[option]}) if spec in takers else spec
            for spec in specs
        ]
    return specs


def _takes(spec: Spec, option: str, catalogue: PluginCatalogue) -> bool:
    if not spec.type:
        return False
    factory = catalogue.factory("judge", spec.type)[0]
    if not callable(factory):
        return False
    passes_on_to_backend = "model" in spec.options and takes_any_option(factory)
    return option in named_parameters(factory) or passes_on_to_backend


def _with_criteria(
    spec: Spec, criteria: Sequence[Criterion], catalogue: PluginCatalogue
) -> JudgeSpec:
    options = dict(spec.options)
    listed = [
        *as_list(options.pop("criterion", None)),
        *listed_criteria(options.pop("criteria", None)),
    ]
    asked = tuple(read_criteria(listed, catalogue, defined=criteria) or criteria)
    return JudgeSpec(
        name=spec.name, type=spec.type, options=options, ready=spec.ready, criteria=asked
    )
