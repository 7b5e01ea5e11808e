"""The keys of a configuration. Flags, YAML and Python keywords all use these names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

from evalhawk_kernel import Design, InputError

_SHARES = ("threshold", "max_errors")
_POSITIVE = ("limit", "concurrency", "timeout", "repeats", "stop_at_width", "max_cost", "rpm")


@attrs.frozen(kw_only=True)
class RunOptions:
    """The keys that a run uses just as they are given."""

    from_run: str | None = None
    target_version: str | None = None
    repeats: int = 1
    by: Sequence[str] = ()
    design: Design | None = None
    name: str | None = None
    store: Any = None  # whatever `Workspace` opens
    threshold: float = 0.5
    limit: int | None = None
    split: Literal["tuning", "held-out"] | None = None
    seed: int = 0
    stop_at_width: float | None = None
    stop_metric: str | None = None
    max_cost: float | None = None
    rpm: float | None = None
    concurrency: int = 16
    timeout: float | None = None
    max_errors: float = 0.01
    allow_mixed_models: bool = False
    retry_unparsed: bool = False
    reuse: bool = False
    fresh: bool = False  # outranks `reuse`, so that the flag overrides a file
    folder: Path = Path()  # where relative paths start


@attrs.frozen(kw_only=True)
class Settings(RunOptions):
    """Every key as the user wrote it. Those below name components, in any of several forms."""

    data: Any = None
    data_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for every source
    target: Any = None  # one or a list
    targets: Any = None  # a list, or a mapping by name
    target_matrix: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # each option's values
    target_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    judges: Any = None
    model: Sequence[str] = ()
    base_url: str | None = None
    api_key_env: str | None = None
    backend: str | None = None
    io_adapter: Mapping[str, Any] | None = None
    judge_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for judges that take them
    perturb: Any = None
    perturb_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for those that take them
    criteria: Any = None
    metrics: Any = None
    executor: Any = None

    def __attrs_post_init__(self) -> None:
        for name in _SHARES:
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} is {getattr(self, name):g}. Give a share from 0 to 1.")
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"{name} is {value:g}. Give a number above 0.")
        if self.target is not None and self.targets is not None:
            raise InputError("Both target and targets are given. List them all under targets.")
        has_target = self.target is not None or self.targets is not None or self.target_matrix
        if self.from_run is not None and (has_target or self.target_version):
            raise InputError(
                "from_run grades an earlier run's outputs, so it calls no target. Give only one."
            )
        if self.name is not None and not (self.name.strip() and self.name.isprintable()):
            raise InputError(f"The run name {self.name!r} is blank or unprintable. Give another.")

    def changed(self) -> dict[str, Any]:
        """Return the keys that differ from their defaults, apart from the data and its place."""
        defaults = Settings()
        return {
            name: value
            for name in attrs.fields_dict(Settings)
            if name not in ("store", "folder", "data")
            if (value := getattr(self, name)) != getattr(defaults, name)
        }
