"""Describes this plugin's components and recognises geh's configs, importing neither."""

import importlib.util
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evalhawk_kernel import Component, hookimpl

from . import IN_PROCESS, PACK, SERVED

_LOCAL = "evalhawk_geh._local:LocalDataset"
_FORMATS = ("local_jsonl", "local_csv", "local_image_jsonl", "local_image_dir")
_FACTORIES: dict[str, str] = {
    "judge": "evalhawk_geh._registered_model:RegisteredModel",
    "source": "evalhawk_geh._registered_dataset:RegisteredDataset",
}
_HELPER_MODULES = ("base", "_cache", "source_backed", "__")  # how their names end
_SPLIT_FILES = [
    f"{split}.{suffix}"
    for split in ("test", "validation", "train")
    for suffix in ("jsonl", "ndjson", "csv")
]


@hookimpl
def evalhawk_components() -> list[Component]:
    own = [
        Component(
            kind="command",
            name="geh",
            summary="Import a Guard Eval Harness run",
            factory="evalhawk_geh._command:geh",
        ),
        Component(
            kind="judge",
            name="geh",
            summary="Any model adapter of an installed geh, named in the option `adapter`",
            factory=_FACTORIES["judge"],
        ),
        Component(
            kind="source",
            name="geh",
            summary="Any dataset of an installed geh, as geh:NAME",
            factory=_FACTORIES["source"],
            locations=("geh:*",),
        ),
        Component(
            kind="source",
            name="geh-local",
            summary="A geh dataset file, or a folder with a file for each split",
            factory=_LOCAL,
            locations=("*",),
            probe="evalhawk_geh._plugin:holds_splits",
        ),
        *(_preset("source", name, _LOCAL, adapter=name) for name in _FORMATS),
        *(_preset("judge", name, f"evalhawk_geh._served:{cls}") for name, cls in SERVED.items()),
        *(
            _preset("judge", name, "evalhawk_geh._in_process:in_process_judge", engine=name)
            for name in IN_PROCESS
        ),
    ]
    by_name = {(each.kind, each.name): each for each in (*_registered(), *own)}
    return list(by_name.values())


def _preset(kind: str, name: str, factory: str, **options: str) -> Component:
    summary = f"geh's {name}, which works without geh"
    return Component(
        kind=kind, name=f"geh-{name}", summary=summary, factory=factory, options=options
    )


def _registered() -> Iterator[Component]:
    """List geh's adapters from its file names and entry points, since importing it is slow."""
    spec = importlib.util.find_spec("guard_eval_harness")
    if spec is None or spec.origin is None:
        return
    import importlib_metadata  # the host has loaded it

    home, points = Path(spec.origin).parent, importlib_metadata.entry_points()
    kinds: list[tuple[str, str, str]] = [
        ("judge", "models", "hf_*.py"),
        ("source", "datasets", "*.py"),
    ]
    for kind, group, pattern in kinds:
        stems = sorted(file.stem for file in (home / group).glob(pattern))
        origins = {stem: "geh" for stem in stems if not stem.endswith(_HELPER_MODULES)}
        for point in points.select(group=f"guard_eval_harness.{group}"):
            origins[point.name] = point.dist.name if point.dist else point.module
        for name, origin in origins.items():
            yield Component(
                kind=kind,
                name=f"geh-{name}",
                summary=f"The geh {group[:-1]} adapter of {origin}",
                factory=_FACTORIES[kind],
                options={"adapter": name},
            )


def holds_splits(location: str) -> bool:
    """Say whether the location is a folder with a file such as test.jsonl."""
    try:
        folder = Path(location)
        return folder.is_dir() and any((folder / name).is_file() for name in _SPLIT_FILES)
    except OSError:  # such as a name too long to be a path
        return False


@hookimpl
def evalhawk_configure(config: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Translate a geh config, known by an `adapter` under `model` or `datasets`."""
    datasets, rewritten = config.get("datasets"), None
    entries = [config.get("model"), *(datasets if isinstance(datasets, list) else ())]
    if any(isinstance(entry, Mapping) and "adapter" in entry for entry in entries):
        from ._config import translate

        config = rewritten = translate(config)
    data = config.get("data")
    names = data if isinstance(data, list | tuple) else [data]
    if any(isinstance(name, str) and name.startswith(PACK) for name in names):
        from ._config import with_packs

        return with_packs(config)
    return rewritten
