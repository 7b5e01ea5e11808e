"""Finds tasklists. Every run passes through here, so it imports next to nothing."""

import json
import os
import pkgutil
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evalhawk_kernel import Catalogue, InputError

INFO = "info.json"
SOURCE = "evalhawk-palace/palace"


def is_tasklist(location: str | Path) -> bool:
    info = Path(location, INFO)
    try:
        if not info.is_file():
            return False
        return info.with_name("tasks.json").exists() or "task_type" in _info_or_empty(info)
    except (OSError, ValueError):
        return False


def _info_or_empty(info: Path) -> Mapping[str, Any]:
    """Ignore a broken file here: the source reports it when it reads the tasklist."""
    try:
        fields = json.loads(info.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("palace") / "tasklists"


def in_cache(name: str) -> Path | None:
    """Return the downloaded tasklist with this folder name, `org/name` or display name."""
    folders = {info.parent.name: info.parent for info in sorted(cache_folder().glob(f"*/{INFO}"))}
    if folder := folders.get(name.replace("/", "--")):
        return folder
    found = [each for each in folders.values() if _info_or_empty(each / INFO).get("name") == name]
    if len(found) > 1:
        choices = " or ".join(each.name for each in found)
        raise InputError(
            f"PALACE's cache has {len(found)} tasklists named '{name}'. Say {choices}."
        )
    return found[0] if found else None


def named_tasklists(
    config: Mapping[str, Any], catalogue: Catalogue
) -> tuple[list[Any], dict[int, Path]]:
    """Return a run's datasets, and by position the folders of those that are tasklists."""
    given = config.get("data")
    data = list(given) if isinstance(given, list | tuple) else [given]
    shared, folders = config.get("data_options"), {}
    for position, spec in enumerate(data):
        if isinstance(spec, str | os.PathLike):
            spec = {"path": spec}
        elif isinstance(spec, Mapping) and ("input" in spec or "messages" in spec):
            break  # these are one dataset's rows
        if not isinstance(spec, Mapping) or "path" not in spec:
            continue
        forced = {**spec, **(shared if isinstance(shared, Mapping) else {})}.get("type")
        if forced not in (None, "palace", SOURCE):
            continue
        location = str(spec["path"])
        path = Path(config.get("folder", "."), os.path.expanduser(location))  # noqa: PTH111
        if is_tasklist(path):
            folders[position] = path
        elif os.path.exists(path) or "://" in location:  # noqa: PTH110 (Path.exists can raise)
            continue
        elif (cached := in_cache(location)) and (forced or not _is_claimed(location, catalogue)):
            folders[position] = cached
    return data, folders


def _is_claimed(name: str, catalogue: Catalogue) -> bool:
    """A benchmark's name must mean the same on every machine, whatever PALACE has downloaded."""
    return any(
        not source.probe or pkgutil.resolve_name(source.probe)(name)
        for source in catalogue.components("source")
        if any(fnmatchcase(name.casefold(), glob.casefold()) for glob in source.locations)
    )
