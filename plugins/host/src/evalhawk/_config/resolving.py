"""Turns merged settings into the one typed configuration that the run reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import Criterion
from evalhawk_sdk.internal.messages.variables import as_written, filled_texts, variables_in

from .._wiring.catalogue import PluginCatalogue
from .._wiring.options import OptionReader
from .criteria import read_criteria
from .judges import JudgeSpec, judge_specs
from .perturbations import PerturbationSpec, perturbation_specs
from .settings import RunOptions, Settings
from .specs import Spec, as_list, source_specs
from .targets import TargetSpec, target_specs


@attrs.frozen(kw_only=True)
class Config(RunOptions):
    """A run's options and components. Every shared option is already in the specs that take it."""

    sources: tuple[Spec, ...]
    skip_bad_rows: bool  # a row that lacks what a judge needs is left out, and stops nothing
    targets: tuple[TargetSpec, ...]
    judges: tuple[JudgeSpec, ...]
    perturbations: tuple[PerturbationSpec, ...]
    criteria: tuple[Criterion, ...]
    metrics: tuple[Spec, ...]  # besides the default ones
    executor: Spec | None
    filled: Mapping[str, str]  # the texts that variables went into, by how they were written
    written: Mapping[str, Any]  # the settings as the user gave them, for the run's record


def make_config(given: Mapping[str, Any], catalogue: PluginCatalogue, origin: str) -> Config:
    """Let plugins rewrite the settings, then check and resolve them. Errors name `origin`."""
    catalogue = attrs.evolve(catalogue, folder=Path(given.get("folder", ".")))
    rewritten = catalogue.plugins.configure(given, catalogue)
    keys = {key: value for key, value in rewritten.items() if value is not None}
    reader = OptionReader(owner=origin, folder=Path())
    settings = Settings(**reader.arguments(Settings, keys, {}))
    catalogue = attrs.evolve(catalogue, folder=settings.folder)
    targets = target_specs(settings, catalogue)
    criteria = tuple(read_criteria(settings.criteria, catalogue))
    target_is_model = any("model" in each.options for each in targets)
    return Config(
        **{name: getattr(settings, name) for name in attrs.fields_dict(RunOptions)},
        sources=source_specs(settings.data, settings.data_options, settings.folder),
        skip_bad_rows=_skips_bad_rows(
            **reader.arguments(_skips_bad_rows, settings.data_options, {})
        ),
        targets=targets,
        judges=judge_specs(settings, criteria, catalogue, target_is_model=target_is_model),
        perturbations=perturbation_specs(settings, catalogue),
        criteria=criteria,
        metrics=tuple(Spec.read(each) for each in as_list(settings.metrics)),
        executor=None if settings.executor is None else Spec.read(settings.executor),
        filled=filled_texts(keys),
        written={
            name: _written(keys.get(name), value) for name, value in settings.changed().items()
        },
    )


def _written(given: Any, value: Any) -> Any:
    return as_written(given) if variables_in(given) else value


def _skips_bad_rows(skip_bad_rows: bool = False, **_: Any) -> bool:
    return skip_bad_rows
