"""Finds a model's adapter: explicit, then the user's files, then bundled, then none."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, Literal

import platformdirs
from attrs import frozen

from evalhawk_kernel import Catalogue, InputError, IOAdapter, PluginError
from evalhawk_sdk import read_yaml
from evalhawk_sdk.internal.records.globs import matches

from ._adapter import Adapter
from ._schema import Entry, normalise

_FILE = "io_adapters.yaml"


@frozen(kw_only=True)
class Resolution:
    """The adapter chosen for a model, and where it came from."""

    adapter: IOAdapter  # an `Adapter`, unless a plugin bundles a class of its own
    source: Literal["explicit", "user", "bundled", "none"]
    name: str = ""  # the user's glob, or the bundled family
    path: Path | None = None  # the user's file

    @property
    def is_off(self) -> bool:
        """Whether the user's entry is empty or disabled, so that the default prompt is sent."""
        is_empty = isinstance(self.adapter, Adapter) and not self.adapter.entry
        return self.source == "user" and is_empty

    def describe(self, model: str) -> str:
        """Return a sentence that tells the user of this choice."""
        if self.source == "none":
            return f"Using the default prompt for {model} (I/O adapter: none)"
        if self.is_off:
            cause = f"I/O adapter '{self.name}' is switched off in {self.path}"
            return f"Using the default prompt for {model} ({cause})"
        name = f" '{self.name}'" if self.name else ""
        place = f", from {self.path}" if self.path else ""
        return f"Using I/O adapter{name} for {model} ({self.source}){place}"


def user_file() -> Path:
    """Return the path of the user's adapter file, which need not exist."""
    return platformdirs.user_config_path("evalhawk", appauthor=False) / _FILE


def user_entries() -> Iterator[tuple[Path, str, Any]]:
    """Yield the file, glob and entry of the user's adapters, in order of priority."""
    for path in (user_file(), platformdirs.user_config_path("palace") / _FILE):
        entries = (read_yaml(path, as_text=True) if path.exists() else None) or {}
        if not isinstance(entries, Mapping):
            raise InputError(f"{path} must map model names or globs to adapters.")
        for glob, entry in entries.items():
            yield path, str(glob), entry


def user_adapter(path: Path, glob: str, entry: Any, catalogue: Catalogue | None) -> Adapter:
    return _build(entry, f"The I/O adapter '{glob}' in {path}", catalogue)


def resolve_adapter(
    model: str,
    catalogue: Catalogue | None = None,
    *,
    explicit: Mapping[str, Any] | None = None,
    family: str | None = None,
) -> Resolution:
    """Return the first adapter that applies to the model's name.

    An `explicit` entry comes first, then the bundled `family` named. Without a catalogue, no
    bundled adapter is found.
    """
    if explicit is not None:
        adapter = _build(explicit, "The explicit I/O adapter", catalogue)
        return Resolution(adapter=adapter, source="explicit")
    if not family:
        for path, glob, entry in user_entries():
            if matches(model, glob):
                adapter = user_adapter(path, glob, entry, catalogue)
                return Resolution(adapter=adapter, source="user", name=glob, path=path)
        claim = catalogue.claiming("io-adapter", model) if catalogue else None
        if claim is None:
            return Resolution(adapter=Adapter(name="The default prompt"), source="none")
        family = claim.name
    return Resolution(adapter=_family(family, catalogue), source="bundled", name=family)


def bundled_adapter(package: str, file: str, entry: str) -> Adapter:
    """Load one entry of a YAML file in a package: the factory of bundled `io-adapter`s.

    The file maps family names to entries, which may extend one another.
    """
    entries = _packaged(package, file)

    def flattened(name: str) -> Entry:
        if name not in entries:
            raise InputError(f"{package}/{file} has no entry '{name}'.")
        return normalise(entries[name], flattened)

    return Adapter(flattened(entry), name=f"The I/O adapter '{entry}'")


@cache
def _packaged(package: str, file: str) -> Mapping[str, Any]:
    with resources.as_file(resources.files(package) / file) as path:
        return read_yaml(path, as_text=True)


def _family(name: str, catalogue: Catalogue | None) -> IOAdapter:
    if catalogue is None:
        raise InputError(f"Pass catalogue=evalhawk.load_catalogue() to find the family '{name}'.")
    return catalogue.build("io-adapter", name)


def _build(entry: Any, name: str, catalogue: Catalogue | None) -> Adapter:
    def parent(family: str) -> Entry:
        try:
            adapter = _family(family, catalogue)
        except PluginError as error:
            raise ValueError(f"extends: {error}") from error
        if not isinstance(adapter, Adapter):
            raise ValueError(f"'{family}' is written in Python, so it cannot be extended.")
        return adapter.entry

    try:
        return Adapter(normalise(entry, parent), name=name)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error
