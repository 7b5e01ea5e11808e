"""Finds components by name, model or location, and builds them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import attrs

import evalhawk_sdk as sdk
from evalhawk_kernel import Catalogue, Component, InputError, KindSpec, PluginError

from .importing import import_object, is_import_string
from .plugins import Plugins, preferred
from .projects import Projects

# Each is named as its components are, so that a missing one can be traced to it.
_EXTRAS = ("benchmarks", "dask", "geh", "hf", "palace", "postgres", "themes")


@attrs.frozen
class PluginCatalogue:
    """The host's `Catalogue`."""

    plugins: Plugins = attrs.Factory(Plugins)
    folder: Path = Path()  # where relative paths in options start
    supplied: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for factories that name them
    projects: Projects = attrs.field(factory=Projects, eq=False)  # the users' code, once loaded

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (self.folder.resolve(), self.supplied)

    def kind(self, name: str) -> KindSpec:
        if name not in self.plugins.kinds:
            raise self._missing(
                f"No installed plugin defines the kind '{name}'. "
                f"{_suggestion(name, self.plugins.kinds)}"
            )
        return self.plugins.kinds[name]

    def components(self, kind: str | None = None, /) -> Sequence[Component]:
        return [each for each in self.plugins.components if kind in (None, each.kind)]

    def find(self, kind: str, name: str) -> Component:
        distribution, _, bare = name.rpartition("/")
        found = [
            each
            for each in self.components(kind)
            if bare.casefold() in (alias.casefold() for alias in (each.name, *each.aliases))
            and (not distribution or _normalised(distribution) == _normalised(each.distribution))
        ]
        if not found:
            names = [n for each in self.components(kind) for n in (each.name, *each.aliases)]
            advice = self._extra_for(name) or _suggestion(name, names)
            raise self._missing(f"There is no {kind} '{name}'. {advice}")
        return _only(found, f"The {kind} name '{name}' is")

    def default(self, kind: str, purpose: str) -> Component:
        if found := [each for each in self.components(kind) if each.default]:
            return _only(found, f"Being the default {kind} is")
        raise self._missing(f"No installed {kind} can {purpose}. Install a plugin that has one.")

    def claiming(self, kind: str, model: str, /) -> Component | None:
        closeness = [
            (len(re.sub(r"\[.*?\]|[*?]", "", _normalised(glob))), each)
            for each in self.components(kind)
            for glob in each.models
            if fnmatchcase(_normalised(model), _normalised(glob))
        ]
        if not closeness:
            return None
        best = max(length for length, _ in closeness)
        closest = {full_name(each): each for length, each in closeness if length == best}
        return _only(list(closest.values()), f"The model '{model}' is")

    def for_location(self, kind: str, location: str) -> Component:
        """Return the source or store that handles a path or URL."""
        claims = [
            each
            for each in self.components(kind)
            if any(fnmatchcase(location.casefold(), glob.casefold()) for glob in each.locations)
        ]
        confirmed = [each for each in claims if each.probe and _confirms(each, location)]
        if found := confirmed or [each for each in claims if not each.probe]:
            return _only(found, f"'{sdk.redact(location)}' is")
        if "://" in location:
            scheme = location.partition("://")[0]
            advice = self._extra_for(scheme) or "Install a plugin that does."
            raise self._missing(f"No installed {kind} handles {scheme}:// addresses. {advice}")
        return self.default(kind, f"open {location}")

    def typed(self, kind: str, spec: Any) -> Any:
        """Give a spec that names only a model the type that claims it, or else the default."""
        if not isinstance(spec, Mapping) or "type" in spec or "model" not in spec:
            return spec
        model = str(spec["model"])
        chosen = self.claiming(kind, model) or self.default(kind, f"call {model}")
        source = f"'{chosen.name}' of {chosen.distribution}"
        sdk.current_run().inform(f"Using the {kind} {source} for {model}")
        return {"type": full_name(chosen), **spec}

    def factory(self, kind: str, name: str) -> tuple[Any, Mapping[str, Any], str]:
        """Return what a name or import string stands for, its presets, and its name in messages."""
        if is_import_string(name):
            if not re.fullmatch(r".*\.py(:.*)?|[\w.]+:[^\W\d][\w.]*", name):
                raise PluginError(f"There is no {kind} '{name}'. If it is a model, use --model.")
            return import_object(name, self.folder, self.projects), {}, f"The {kind} {name}"
        component = self.find(kind, name)
        owner = f"The {kind} '{component.name}' of {component.distribution}"
        try:
            return import_object(component.factory), component.options, owner
        except PluginError as error:
            advice = f"Reinstall {component.distribution} with its dependencies."
            raise PluginError(f"{owner} is broken. {error} {advice}") from error

    def build(self, kind: str, spec: Any, /) -> Any:
        """Make and check a component from a name or a mapping. Any other object is only checked."""
        from .building import checked, make
        from .options import OptionReader, named_parameters

        described = self.kind(kind)
        if not isinstance(spec, str | Mapping):
            return checked(described, spec, f"The {kind} passed from Python")
        name, options = split_spec(kind, self.typed(kind, spec))
        name, _, shorthand = name.partition("=") if described.shorthand else (name, "", "")
        found, presets, owner = self.factory(kind, name)
        if shorthand:
            options[next(iter(named_parameters(found)), "value")] = shorthand
        reader = OptionReader(
            owner=owner, folder=self.folder, kinds=self.plugins.kinds, build=self.build
        )
        supplied = {**self.supplied, "catalogue": self}
        options = {**presets, **options}
        return make(described, found, options, reader, supplied, is_users=is_import_string(name))

    def _extra_for(self, name: str) -> str | None:
        installed = {each.distribution for each in self.plugins.components}
        for extra in _EXTRAS:
            if name.casefold().startswith(extra) and f"evalhawk-{extra}" not in installed:
                return (
                    f'It comes with an extra: run `pip install ".[{extra}]"` in evalhawk\'s clone.'
                )
        return None

    def _missing(self, message: str) -> PluginError:
        broken = "".join(f"\n{plugin}" for plugin in self.plugins.broken)
        if broken:
            message += f" A broken plugin may hold it.{broken}"
        return PluginError(message)


def load_catalogue() -> Catalogue:
    """Return the components of every installed plugin."""
    return PluginCatalogue()


def _reload(folder: Path, supplied: Mapping[str, Any]) -> PluginCatalogue:
    return PluginCatalogue(folder=folder, supplied=supplied)


def full_name(component: Component) -> str:
    return f"{component.distribution}/{component.name}"


def split_spec(kind: str, spec: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    if isinstance(spec, str):
        return spec.strip(), {}
    options = dict(spec)
    name = options.pop("type", None)
    if not isinstance(name, str):
        raise InputError(
            f"A {kind} with the keys {', '.join(map(str, spec)) or '(none)'} has no 'type'. "
            f"Add one: `evalhawk plugins {kind}` lists them."
        )
    return name.strip(), options


def _suggestion(name: str, names: Iterable[str]) -> str:
    from evalhawk_sdk.internal.messages.suggest import did_you_mean  # `--help` never needs it

    return did_you_mean(name, names)


def _normalised(name: str) -> str:
    """Drop case and separators, but not the hyphen of a glob's `[1-4]`."""
    return re.sub(r"(\[.*?\])|[-_ ]", r"\1", name.casefold())


def _only(found: Sequence[Component], subject: str) -> Component:
    found = preferred(found)
    if len(found) > 1:
        choices = " or ".join(map(full_name, found))
        raise PluginError(f"{subject} claimed by {len(found)} components. Name one: {choices}.")
    return found[0]


def _confirms(component: Component, location: str) -> bool:
    try:
        return bool(import_object(component.probe)(location))
    except InputError:
        raise
    except Exception as error:
        sdk.current_run().warn(f"{full_name(component)} failed to inspect {location}: {error}")
        return False
