"""The one form that every way of naming a component is turned into."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs

from evalhawk_kernel import Example, InputError
from evalhawk_sdk.internal.messages.variables import Filled, filled_from


@attrs.frozen(kw_only=True, eq=False)
class Spec:
    """A component to build from its `type` and `options`, or a `ready` object from Python."""

    name: str = ""  # what the user calls it in results
    type: str = ""  # empty while its model or its path has yet to choose one
    options: Mapping[str, Any] = attrs.Factory(dict[str, Any])
    ready: Any = None

    @classmethod
    def read(cls, given: Any, name: str = "") -> Self:
        """Read a component's name, a mapping of its `type` and options, or an object."""
        if isinstance(given, str):
            return cls(name=name, type=given.strip())
        if not isinstance(given, Mapping):
            return cls(name=name, ready=given)
        options = dict(given)
        kind = options.pop("type", "")
        if not isinstance(kind, str):
            raise InputError(f"The 'type' {kind!r} is no component's name. Give one as text.")
        return cls(name=name, type=kind.strip(), options=options)

    @property
    def is_ready(self) -> bool:
        return self.ready is not None

    @property
    def buildable(self) -> Any:
        """What `Catalogue.build` takes."""
        if self.is_ready:
            return self.ready
        return {"type": self.type, **self.options} if self.type else dict(self.options)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """Return the spec with these options in place of its own. `type` may be among them."""
        merged = {**self.options, **options}
        return attrs.evolve(self, type=str(merged.pop("type", self.type)), options=merged)


def source_specs(data: Any, options: Mapping[str, Any], folder: Path) -> tuple[Spec, ...]:
    """Return one spec for each dataset, with the options that all of them share."""
    return tuple(_source_spec(each, options, folder) for each in _datasets(data))


def _datasets(data: Any) -> list[Any]:
    """Tell a list of datasets from one dataset's rows."""
    if isinstance(data, list | tuple) and data and _is_row(data[0]):
        return [data]
    return as_list(data)


def _is_row(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return isinstance(item, Example)
    return "input" in item or "messages" in item or not {"path", "type"} & set(item)


def _source_spec(given: Any, shared: Mapping[str, Any], folder: Path) -> Spec:
    spec = Spec.read({"path": given} if isinstance(given, str | os.PathLike) else given)
    spec = spec.with_options(shared)
    options = dict(spec.options)
    name = str(options.pop("name", ""))
    if "path" in options:
        path = options["path"]
        located = _located(str(path), folder)
        options["path"] = (
            filled_from(located, path.written) if isinstance(path, Filled) else located
        )
    return attrs.evolve(spec, name=name, options=options)


def _located(location: str, folder: Path) -> str:
    """Start a path at the configuration's folder. A URL or a benchmark's name stays as it is."""
    if re.match(r"[A-Za-z][\w+.-]+:", location):
        return location
    path = folder / Path(location).expanduser()
    return str(path) if os.path.exists(path) or path.suffix else location  # noqa: PTH110


def distinct(names: Iterable[str]) -> Sequence[str]:
    """Number the second and later uses of a name."""
    taken: list[str] = []
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name}-{count}"
        taken.append(candidate)
    return taken


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
