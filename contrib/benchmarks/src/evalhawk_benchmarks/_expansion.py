"""Rewrites the benchmark and pack names in a run's data as one source for each set."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evalhawk_kernel import Catalogue, InputError
from evalhawk_sdk import current_run

_NAME = re.compile(r"(benchmark:).*|[\w -]+", re.IGNORECASE)
_OUR_TYPES = ("benchmark", "evalhawk-benchmarks/benchmark")


def expand(config: Mapping[str, Any], catalogue: Catalogue) -> Mapping[str, Any] | None:
    data, shared = config.get("data"), config.get("data_options") or {}
    specs = data if isinstance(data, list | tuple) else [data]
    if not isinstance(shared, Mapping) or not specs or _is_row(specs[0]):
        return None
    folder = Path(config.get("folder", "."))
    expanded: list[Any] = []
    ours: list[dict[str, Any]] = []
    for spec in specs:
        sets = _sets(spec, shared, folder, catalogue)
        expanded += [spec] if sets is None else [each for each in sets if each not in ours]
        ours += sets or []
    if not ours:
        return None
    # Shared options go to every source, and a file in the same run would refuse this one.
    others = {key: value for key, value in shared.items() if key != "mirror"}
    return {**config, "data": expanded, "data_options": others}


def _is_row(item: Any) -> bool:
    return isinstance(item, Mapping) and ("input" in item or "messages" in item)


def _sets(
    spec: Any, shared: Mapping[str, Any], folder: Path, catalogue: Catalogue
) -> list[dict[str, Any]] | None:
    """Return None for anything that is not ours."""
    spec = {"path": spec} if isinstance(spec, str) else spec
    if not isinstance(spec, Mapping) or not isinstance(name := spec.get("path"), str):
        return None
    kind = shared.get("type") or spec.get("type")
    if not (match := _NAME.fullmatch(name)) or kind not in (None, *_OUR_TYPES):
        return None
    from ._entries import PREFIX, benchmarks  # most runs name a file, and need not load this

    if not (kind or match[1]):
        if os.path.exists(folder / name):  # noqa: PTH110
            if benchmarks().knows(name):
                current_run().inform(
                    f"Reading the local {folder / name}. For the benchmark, write {PREFIX}{name}."
                )
            return None
        if not benchmarks().knows(name):
            close = get_close_matches(name.casefold(), benchmarks().names, n=1, cutoff=0.7)
            if close and not _is_claimed(name, catalogue):
                raise InputError(
                    f"'{name}' is neither a file nor a benchmark. Did you mean '{close[0]}'? "
                    "`evalhawk benchmarks` lists them."
                )
            return None
    entries, options = benchmarks().named(name), dict(spec)
    if mirror := str(shared.get("mirror") or spec.get("mirror") or ""):
        options["mirror"] = mirror if "://" in mirror else str(folder / Path(mirror).expanduser())
    if pool := benchmarks().pool(name):
        return [{**options, "path": PREFIX + pool}]
    sets = [{**options, "path": PREFIX + entry.name} for entry in entries]
    if len(sets) > 1 and "name" in spec:
        for each, entry in zip(sets, entries, strict=True):
            each["name"] = f"{spec['name']}-{entry.name}"
    return sets


def _is_claimed(location: str, catalogue: Catalogue) -> bool:
    return any(
        fnmatchcase(location.casefold(), glob.casefold())
        for source in catalogue.components("source")
        for glob in source.locations
        if glob != "*"
    )
