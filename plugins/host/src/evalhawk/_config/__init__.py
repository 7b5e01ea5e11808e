"""A run's settings, read from YAML, flags or keyword arguments."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

from evalhawk_kernel import Design, InputError
from evalhawk_sdk import read_yaml, register_secret, without_secrets

from .._wiring.catalogue import PluginCatalogue
from .._wiring.options import OptionReader
from .specs import Spec, source_specs
from .specs import as_list as as_list

DEFAULT_FILE = Path("evalhawk.yaml")
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


@attrs.frozen(kw_only=True)
class Config:
    data: Any = None
    data_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for every source
    from_run: str | None = None
    target: Any = None
    target_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    target_version: str | None = None
    repeats: int = 1
    judges: Any = None
    model: Sequence[str] = ()
    base_url: str | None = None
    api_key_env: str | None = None
    backend: str | None = None
    io_adapter: Mapping[str, Any] | None = None
    judge_options: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for judges that take them
    criteria: Any = None
    metrics: Any = None
    by: Sequence[str] = ()
    design: Design | None = None
    name: str | None = None
    store: Any = None
    executor: Any = None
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
    retry_unparsed: bool = False
    folder: Path = Path()

    @property
    def sources(self) -> tuple[Spec, ...]:
        return source_specs(self.data, self.data_options, self.folder)

    def __attrs_post_init__(self) -> None:
        for name in ("threshold", "max_errors"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} is {getattr(self, name):g}. Give a share from 0 to 1.")
        for name in (
            "limit",
            "concurrency",
            "timeout",
            "repeats",
            "stop_at_width",
            "max_cost",
            "rpm",
        ):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise InputError(f"{name} is {value:g}. Give a number above 0.")
        if self.from_run is not None and (self.target is not None or self.target_version):
            raise InputError(
                "from_run grades an earlier run's outputs, so it calls no target. Give only one."
            )
        if self.name is not None and not (self.name.strip() and self.name.isprintable()):
            raise InputError(f"The run name {self.name!r} is blank or unprintable. Give another.")


def read_config_file(path: Path) -> dict[str, Any]:
    """Return a file's settings as typed, with its folder."""
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings. It needs at least `data:` and `judges:`.")
    settings = {str(key).strip().casefold().replace("-", "_"): v for key, v in settings.items()}
    if isinstance(store := settings.get("store"), str) and not re.search(r"://|^\$\{", store):
        settings["store"] = str(path.parent / Path(store).expanduser())
    return {**_expanded(settings, path), "folder": path.parent}


def _expanded(value: Any, path: Path, key: str = "") -> Any:
    """Replace each `${NAME}` by that environment variable; `$${NAME}` stays as `${NAME}`."""
    if isinstance(value, dict):
        return {
            name: _expanded(item, path, f"{key}.{name}".lstrip(".")) for name, item in value.items()
        }
    if isinstance(value, list):
        return [_expanded(item, path, key) for item in value]
    if not isinstance(value, str):
        return value

    def substitute(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if (text := os.environ.get(match[2])) is None:
            raise InputError(f"{path}: '{key}' uses ${{{match[2]}}}, which is not set. Export it.")
        name, is_in_query = key.rpartition(".")[2], "?" in value[: match.start()] and "://" in value
        if is_in_query or "headers." in key or without_secrets({name: text}) != {name: text}:
            register_secret(text)
        return text

    return _VARIABLE.sub(substitute, value)


def make_config(settings: Mapping[str, Any], catalogue: PluginCatalogue, origin: str) -> Config:
    """Let plugins rewrite the settings, then check them. `origin` names them in messages."""
    catalogue = attrs.evolve(catalogue, folder=Path(settings.get("folder", ".")))
    settings = catalogue.plugins.configure(settings, catalogue)
    given = {key: value for key, value in settings.items() if value is not None}
    return Config(**OptionReader(owner=origin, folder=Path()).arguments(Config, given, {}))
