"""Finds components by name, model or location, and builds them."""

import inspect
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import attrs

import evalhawk_sdk as sdk
from evalhawk_kernel import Catalogue, Component, InputError, Kind, PluginError
from evalhawk_sdk.internal.messages.suggest import did_you_mean

from .importing import import_object, is_import_string
from .plugins import Plugins


@attrs.frozen
class PluginCatalogue:
    """The host's `Catalogue`."""

    plugins: Plugins = attrs.Factory(Plugins)
    folder: Path = Path()  # where relative paths in options start
    supplied: Mapping[str, Any] = attrs.Factory(dict[str, Any])  # for factories that name them

    def __reduce__(self) -> tuple[Any, ...]:
        return _reload, (self.folder.resolve(), self.supplied)

    def components(self, kind: Kind | None = None, /) -> Sequence[Component]:
        return [each for each in self.plugins.components if kind in (None, each.kind)]

    def find(self, kind: Kind, name: str) -> Component:
        distribution, _, bare = name.rpartition("/")
        found = [
            each
            for each in self.components(kind)
            if bare.casefold() in (alias.casefold() for alias in (each.name, *each.aliases))
            and (not distribution or _squash(distribution) == _squash(each.distribution))
        ]
        if not found:
            names = [n for each in self.components(kind) for n in (each.name, *each.aliases)]
            raise self._missing(f"There is no {kind} '{name}'. {did_you_mean(name, names)}")
        return _only(found, f"The {kind} name '{name}' is")

    def default(self, kind: Kind, purpose: str) -> Component:
        if found := [each for each in self.components(kind) if each.default]:
            return _only(found, f"Being the default {kind} is")
        raise self._missing(f"No installed {kind} can {purpose}. Install a plugin that has one.")

    def claiming(self, kind: Kind, model: str, /) -> Component | None:
        closeness = [
            (len(re.sub(r"\[.*?\]|[*?]", "", _squash(glob))), each)
            for each in self.components(kind)
            for glob in each.models
            if fnmatchcase(_squash(model), _squash(glob))
        ]
        if not closeness:
            return None
        best = max(length for length, _ in closeness)
        closest = {full_name(each): each for length, each in closeness if length == best}
        return _only(list(closest.values()), f"The model '{model}' is")

    def for_location(self, kind: Kind, location: str) -> Component:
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
            raise self._missing(
                f"No installed {kind} handles {scheme}:// addresses. Install a plugin that does."
            )
        return self.default(kind, f"open {location}")

    def typed(self, kind: Kind, spec: Any) -> Any:
        """Give a spec that names only a model the type that claims it, or else the default."""
        if not isinstance(spec, Mapping) or "type" in spec or "model" not in spec:
            return spec
        model = str(spec["model"])
        chosen = self.claiming(kind, model) or self.default(kind, f"call {model}")
        source = f"'{chosen.name}' of {chosen.distribution}"
        sdk.current_run().inform(f"Using the {kind} {source} for {model}")
        return {"type": full_name(chosen), **spec}

    def factory(self, kind: Kind, name: str) -> tuple[Any, Mapping[str, Any], str]:
        """Return what a name or import string stands for, its presets, and its name in messages."""
        if is_import_string(name):
            if not re.fullmatch(r".*\.py(:.*)?|[\w.]+:[^\W\d][\w.]*", name):
                raise PluginError(f"There is no {kind} '{name}'. If it is a model, use --model.")
            return import_object(name, self.folder), {}, f"The {kind} {name}"
        component = self.find(kind, name)
        owner = f"The {kind} '{component.name}' of {component.distribution}"
        try:
            return import_object(component.factory), component.options, owner
        except PluginError as error:
            advice = f"Reinstall {component.distribution} with its dependencies."
            raise PluginError(f"{owner} is broken. {error} {advice}") from error

    def build(self, kind: Kind, spec: Any, /) -> Any:
        from .building import check, construct
        from .options import OptionReader, named_parameters

        if not isinstance(spec, str | Mapping):
            check(kind, spec, f"The {kind} passed from Python")
            return spec
        name, options = split_spec(kind, self.typed(kind, spec))
        name, _, shorthand = name.partition("=") if kind == "metric" else (name, "", "")
        found, presets, owner = self.factory(kind, name)
        if shorthand:
            options[next(iter(named_parameters(found)), "value")] = shorthand
        if kind == "judge" and is_import_string(name) and _is_bare_judge(found, options):
            raise PluginError(
                f"{owner} is a function, but a judge is a class with a judge_id and a method "
                "judge(self, case). Move the function's body into one."
            )
        is_app = kind == "target" and is_import_string(name) and not isinstance(found, type)
        if kind == "command" or is_app or not _is_factory(found):
            if options:
                raise InputError(f"{owner} is ready-made, so it takes no options. Name a class.")
            component = found
        else:
            reader = OptionReader(
                owner=owner,
                folder=self.folder,
                build_judge=lambda inner: self.build("judge", inner),
            )
            supplied = {**self.supplied, "catalogue": self}
            component = construct(found, reader, {**presets, **options}, supplied)
        check(kind, component, owner)
        return component

    def _missing(self, message: str) -> PluginError:
        broken = "".join(f"\n{plugin}" for plugin in self.plugins.broken)
        return PluginError(f"{message}{broken and ' A broken plugin may hold it.'}{broken}")


def load_catalogue() -> Catalogue:
    """Return the components of every installed plugin."""
    return PluginCatalogue()


def _reload(folder: Path, supplied: Mapping[str, Any]) -> PluginCatalogue:
    return PluginCatalogue(folder=folder, supplied=supplied)


def full_name(component: Component) -> str:
    return f"{component.distribution}/{component.name}"


def split_spec(kind: Kind, spec: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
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


def _is_factory(found: Any) -> bool:
    return isinstance(found, type) or (callable(found) and not hasattr(found, "judge_id"))


def _is_bare_judge(found: Any, options: Mapping[str, Any]) -> bool:
    """Tell a function that would judge a case from one that makes a judge."""
    parameters = inspect.signature(found).parameters if inspect.isfunction(found) else {}
    return "case" in parameters and "case" not in options


def _squash(name: str) -> str:
    """Drop case and separators, but not the hyphen of a glob's `[1-4]`."""
    return re.sub(r"(\[.*?\])|[-_ ]", r"\1", name.casefold())


def _only(found: Sequence[Component], subject: str) -> Component:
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
