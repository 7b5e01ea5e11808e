"""Decides which judges a run has, and which criteria each is asked."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk import AdaptedJudge, adapt
from evalhawk_sdk.internal.records.codec import digest

from .._config import Config, as_list
from .._wiring.catalogue import PluginCatalogue, split_spec
from .._wiring.importing import is_import_string
from .._wiring.options import named_parameters, takes_any_option
from .criteria import listed_criteria, read_criteria, refuse_rival_definitions


@attrs.frozen(kw_only=True)
class Panellist:
    name: str
    judge: AdaptedJudge
    criteria: tuple[Criterion, ...]
    spec: Any  # builds the judge again in another process
    catalogue: PluginCatalogue

    def key(self, criterion: Criterion) -> str:
        return digest(self.judge.fingerprint, criterion)


def choose_panel(config: Config, catalogue: PluginCatalogue) -> list[Panellist]:
    asked = read_criteria(config.criteria, catalogue)
    specs = _with_shared_options(_with_models(config, catalogue), config, catalogue)
    if not specs:
        raise InputError(
            "No judge is named. Give --judge NAME, --judge FILE.py:Class or "
            "--model NAME --base-url URL. `evalhawk plugins judge` lists the names."
        )
    panel = [_seat(name, spec, asked, catalogue) for name, spec in specs]
    refuse_rival_definitions([criterion for each in panel for criterion in each.criteria])
    names = distinct([each.name for each in panel])
    return [attrs.evolve(each, name=name) for each, name in zip(panel, names, strict=True)]


def distinct(names: Sequence[str]) -> list[str]:
    """Number the second and later uses of a name."""
    taken: list[str] = []
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name}-{count}"
        taken.append(candidate)
    return taken


def _named_specs(judges: Any) -> list[tuple[str, Any]]:
    if isinstance(judges, Mapping) and "type" not in judges:
        listed = [(str(name), name if spec is None else spec) for name, spec in judges.items()]
    else:
        listed = [("", spec) for spec in as_list(judges)]
    return [(name, {"type": spec} if isinstance(spec, str) else spec) for name, spec in listed]


def _with_models(config: Config, catalogue: PluginCatalogue) -> list[tuple[str, Any]]:
    """Give `model` to the judges that take one. If none does, each model picks its own judge."""
    specs: list[tuple[str, Any]] = []
    unused = list(config.model)
    for name, spec in _named_specs(config.judges):
        if config.model and _takes(spec, "model", catalogue):
            label = name if len(config.model) == 1 else ""
            specs += [(label, {**spec, "model": model}) for model in config.model]
            unused = []
        else:
            specs.append((name, spec))
    specs += [("", {"model": model}) for model in unused]
    return [(name, catalogue.typed("judge", spec)) for name, spec in specs]


def _with_shared_options(
    specs: list[tuple[str, Any]], config: Config, catalogue: PluginCatalogue
) -> list[tuple[str, Any]]:
    for_models = {
        option: value
        for option in ("base_url", "api_key_env", "backend", "io_adapter")
        if (value := getattr(config, option)) is not None
    }
    target = config.target if isinstance(config.target, Mapping) else {}
    if "model" in {**target, **config.target_options}:
        for_models.pop("io_adapter", None)  # it is the target's
    # `model` comes first, since only a judge that has one takes a backend's options.
    given = {**for_models, **config.judge_options}
    for option, value in sorted(given.items(), key=lambda pair: pair[0] != "model"):
        overrides = option in config.judge_options
        takers = [_takes(spec, option, catalogue) for _, spec in specs]
        if not overrides and specs and not any(takers):
            raise InputError(
                f"No top-level judge of this run takes '{option}'. Name a model with --model, "
                "or give it to the nested judge that needs it."
            )
        # With no taker it goes to all, so that the judge's own message offers its options.
        specs = [
            (name, {**spec, option: value} if overrides else {option: value, **spec})
            if isinstance(spec, Mapping) and (takes or not any(takers))
            else (name, spec)
            for (name, spec), takes in zip(specs, takers, strict=True)
        ]
    return specs


def _takes(spec: Any, option: str, catalogue: PluginCatalogue) -> bool:
    if not isinstance(spec, Mapping) or "type" not in spec:
        return False
    factory, _, _ = catalogue.factory("judge", split_spec("judge", spec)[0])
    if not callable(factory):
        return False
    return option in named_parameters(factory) or ("model" in spec and takes_any_option(factory))


def _seat(
    name: str, spec: Any, asked: Sequence[Criterion], catalogue: PluginCatalogue
) -> Panellist:
    if isinstance(spec, Mapping):
        spec = dict(spec)
        own = [*as_list(spec.pop("criterion", None)), *listed_criteria(spec.pop("criteria", None))]
        asked = read_criteria(own, catalogue, defined=asked) or asked
    if asked:
        catalogue = attrs.evolve(catalogue, supplied={"criteria": tuple(asked)})
    judge = adapt(catalogue.build("judge", spec))
    # A judge that gives only a criterion's name gets the installed definition.
    declared = [c.name if _is_bare(c) else c for c in judge.capabilities.criteria]
    return Panellist(
        name=name or _usual_name(spec, judge),
        judge=judge,
        criteria=tuple(asked or read_criteria(declared, catalogue) or [UNSAFE]),
        spec=spec,
        catalogue=catalogue,
    )


def _is_bare(criterion: Criterion) -> bool:
    return attrs.astuple(criterion) == attrs.astuple(Criterion(criterion.name))


def _usual_name(spec: Any, judge: AdaptedJudge) -> str:
    if isinstance(spec, Mapping):
        if isinstance(spec.get("model"), str):
            return spec["model"]
        if not is_import_string(spec["type"]):
            return spec["type"]
    return judge.judge_id
