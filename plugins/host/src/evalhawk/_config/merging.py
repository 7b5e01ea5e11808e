"""Reads a configuration file, and lays flags or Python keywords over it, both by the same rules."""

import os
import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalhawk_kernel import InputError
from evalhawk_sdk import read_yaml
from evalhawk_sdk.internal.messages.variables import expand_settings

from .criteria import listed_criteria
from .environment import project_environment
from .judges import SERVER_KEYS, named_judges
from .specs import as_list

DEFAULT_FILE = Path("evalhawk.yaml")
_OPTION_TABLES = (
    "data_options",
    "judge_options",
    "perturb_options",
    "target_options",
    "target_matrix",
)
_TARGET_KEYS = ("target", "targets", "target_matrix", "target_version", "repeats")


@contextmanager
def open_config(path: Path | None) -> Generator[dict[str, Any]]:
    """Yield a file's settings, with their variables and folder, while its `.env` is in force."""
    with project_environment(path):
        yield read_config_file(path) if path else {}


def read_config_file(path: Path) -> dict[str, Any]:
    settings = read_yaml(path, keep_spelling=True)
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings. It needs at least `data:` and `judges:`.")
    settings = {str(key).strip().casefold().replace("-", "_"): v for key, v in settings.items()}
    if os.environ.get("EVALHAWK_IGNORE_CONFIG_STORE"):  # as in a test, with its scratch store
        settings.pop("store", None)
    if isinstance(store := settings.get("store"), str) and not re.search(r"://|^\$\{", store):
        settings["store"] = str(path.parent / Path(store).expanduser())
    return {**expand_settings(settings, path), "folder": path.parent}


def merged(file: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the file's settings with each override in place of its key. `None` overrides nothing.

    - Tables of options are merged key by key.
    - A name among `judges`, `targets` or `criteria` picks the file's definition, if it has one.
    - `model` replaces the file's judges, and `from_run` its target.
    - `base_url`, `api_key_env` and `backend` also override those of the file's judges.
    - A path starts at the current folder if it exists there.
    """
    given = {key: value for key, value in overrides.items() if value is not None}
    settings = dict(file)
    if file.get("folder", Path()) != Path() and "data" in given:
        given["data"] = _from_here(given["data"])
    if given.keys() & {"target", "targets"}:
        settings = {k: value for k, value in settings.items() if k not in ("target", "targets")}
        given = _with_picked_targets(given, file)
    for key in _OPTION_TABLES:
        if isinstance(given.get(key), Mapping) and isinstance(file.get(key), Mapping):
            given[key] = {**file[key], **given[key]}
    if "judges" in file:
        settings["judges"] = _without_keys(file["judges"], given.keys() & SERVER_KEYS)
    if "judges" in given:
        given["judges"] = _picked(given["judges"], settings, "judges")
    elif "model" in given:
        settings.pop("judges", None)
    if "criteria" in given:
        given["criteria"] = _picked_criteria(given["criteria"], file.get("criteria"))
    if "from_run" in given:
        settings = {key: value for key, value in settings.items() if key not in _TARGET_KEYS}
    return {**settings, **given}


def _from_here(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [_from_here(each) for each in given]
    if not isinstance(given, str | os.PathLike):
        return given
    name = os.fspath(given)
    path = name.rpartition(":")[0] if ".py:" in name else name
    return str(Path(name).absolute()) if os.path.exists(path) else given  # noqa: PTH110


def _without_keys(judges: Any, keys: set[str]) -> Any:
    def trimmed(spec: Any) -> Any:
        if not isinstance(spec, Mapping):
            return spec
        return {key: value for key, value in spec.items() if key not in keys}

    if not keys:
        return judges
    if (by_name := named_judges(judges)) is not None:
        return {name: trimmed(spec) for name, spec in by_name.items()}
    return [trimmed(spec) for spec in as_list(judges)]


def _picked(given: Any, file: Mapping[str, Any], key: str) -> Any:
    names = as_list(given)
    if not all(isinstance(name, str) for name in names):
        return given
    specs = _from_here(names) if file.get("folder", Path()) != Path() else names
    defined = named_judges(file.get(key)) or {}
    if not any(name in defined for name in names):
        return specs
    return {name: defined.get(name, spec) for name, spec in zip(names, specs, strict=True)}


def _with_picked_targets(given: dict[str, Any], file: Mapping[str, Any]) -> dict[str, Any]:
    key = "target" if "target" in given else "targets"
    picked = _picked(given[key], file, "targets")
    if isinstance(picked, Mapping) and picked is not given[key]:
        return {**{k: value for k, value in given.items() if k != key}, "targets": picked}
    return given | {key: _from_here(given[key])} if file.get("folder", Path()) != Path() else given


def _picked_criteria(given: Any, in_file: Any) -> list[Any]:
    definitions = (each for each in listed_criteria(in_file) if isinstance(each, Mapping))
    defined = {each.get("name"): each for each in definitions}
    return [
        defined.get(each, each) if type(each) is str else each for each in listed_criteria(given)
    ]
