"""Loads each installed plugin on its own, so that a broken one harms no other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import chain
from typing import Any, get_args

import attrs
import importlib_metadata
import pluggy

from evalhawk_kernel import (
    Catalogue,
    Component,
    EvalhawkError,
    Hooks,
    KindSpec,
    Notice,
    PluginError,
    Progress,
)

from .distributions import metadata_field
from .isolation import isolate

_GROUP = "evalhawk.v1"
_HOST = "evalhawk-host"
_SETTINGS: ContextVar[dict[str, Any]] = ContextVar("evalhawk_settings")  # while being rewritten


@attrs.frozen
class BrokenPlugin:
    distribution: str
    entry_point: str
    cause: str

    def __str__(self) -> str:
        return (
            f"The plugin '{self.entry_point}' of {self.distribution} is broken ({self.cause}). "
            f"Reinstall or uninstall {self.distribution}."
        )


def preferred(found: Sequence[Component]) -> Sequence[Component]:
    """Of the components that claim one name or default, drop the host's if a plugin has one."""
    return [each for each in found if each.distribution != _HOST] or found


class Plugins:
    """The plugins that loaded, with a typed method around each hook."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("evalhawk")
        self._manager.add_hookspecs(Hooks)
        self.broken: list[BrokenPlugin] = []
        self.skipped: list[str] = []  # why each kind or component was left out
        self._listeners = self._manager.hook.evalhawk_event
        self._dropped: list[object] = []  # listeners that failed
        self._definers: dict[KindSpec, str] = {}
        entries = {_label(entry): entry for entry in importlib_metadata.entry_points(group=_GROUP)}
        for label in sorted(entries, reverse=True):  # pluggy calls the latest first
            self._load(label, entries[label])
        kinds, components = self._describe()
        self.broken.sort(key=str)
        self.kinds = self._by_name(kinds)
        self.components = [each for each in components if each.kind in self.kinds]
        self.skipped += [
            f"The component {each.distribution}/{each.name} is skipped, because no installed "
            f"plugin defines its kind '{each.kind}'. Install one that does, or update evalhawk."
            for each in components
            if each.kind not in self.kinds
        ]

    def configure(self, config: Mapping[str, Any], catalogue: Catalogue) -> Mapping[str, Any]:
        """Let each plugin in turn rewrite a run's configuration."""
        token = _SETTINGS.set(dict(config))
        try:
            hook = self._manager.hook.evalhawk_configure
            rewrites = hook(config=_SETTINGS.get(), catalogue=catalogue)
            return rewrites[-1] if rewrites else _SETTINGS.get()
        finally:
            _SETTINGS.reset(token)

    def announce(self, event: Notice | Progress) -> None:
        """Tell every listener. One that fails is dropped, since a paid run matters more."""
        self._listeners(event=event)

    def _load(self, label: str, entry: importlib_metadata.EntryPoint) -> None:
        try:
            self._manager.register(entry.load(), name=label)
            self._manager.check_pending()
        except (Exception, SystemExit) as error:
            self._break(label, error)
            return
        guards: dict[str, tuple[Callable[..., Any], Callable[..., None]]] = {
            "evalhawk_kinds": (partial(self._checked_kinds, label), self._break),
            "evalhawk_components": (partial(_checked_components, label), self._break),
            "evalhawk_configure": (_chained, _refuse_configuration),
            "evalhawk_event": (lambda _: None, self._drop_listener),
        }
        for name, (checked, failed) in guards.items():
            for hook in getattr(self._manager.hook, name).get_hookimpls():
                if hook.plugin_name == label:
                    isolate(hook, checked, partial(failed, label))

    def _describe(self) -> tuple[list[KindSpec], list[Component]]:
        """Return the kinds and components, with none from a plugin that failed on either."""
        broken, hook = len(self.broken), self._manager.hook
        kinds = list(chain(*hook.evalhawk_kinds()))
        components = list(chain(*hook.evalhawk_components()))
        return (kinds, components) if len(self.broken) == broken else self._describe()

    def _checked_kinds(self, label: str, described: Iterable[Any]) -> list[KindSpec]:
        kinds = list(described)
        for kind in kinds:
            if not isinstance(kind, KindSpec):
                raise TypeError(f"it described a {type(kind).__name__}, not a KindSpec")
            forms = get_args(kind.protocol) or [kind.protocol]
            if not all(isinstance(form, type) for form in forms):
                raise TypeError(f"the protocol of the kind '{kind.name}' must be a class")
            self._definers.setdefault(kind, label.partition("/")[0])
        return kinds

    def _by_name(self, kinds: Sequence[KindSpec]) -> dict[str, KindSpec]:
        """List the host's kinds first. A plugin's replaces the host's, but not another plugin's."""
        named: dict[str, KindSpec] = {}
        for kind in sorted(kinds, key=lambda each: self._definers[each] != _HOST):
            first = named.setdefault(kind.name, kind)
            if self._definers[first] == _HOST:
                named[kind.name] = kind
            elif first != kind:
                self.skipped.append(
                    f"The kind '{kind.name}' of {self._definers[kind]} is skipped, because "
                    f"{self._definers[first]} defines it too. Uninstall one of them."
                )
        return named

    def _break(self, label: str, error: BaseException) -> None:
        if self._manager.has_plugin(label):
            self._manager.unregister(name=label)
        distribution, _, entry_point = label.partition("/")
        cause = f"{type(error).__name__}: {error}"
        self.broken.append(BrokenPlugin(distribution, entry_point, cause))

    def _drop_listener(self, label: str, error: BaseException) -> None:
        self._dropped.append(self._manager.get_plugin(label))
        self._listeners = self._manager.subset_hook_caller("evalhawk_event", self._dropped)
        message = f"The plugin {label} failed on an event ({error!r})."
        self.announce(Notice(message=message, warning=True))


def _chained(rewrite: Any) -> dict[str, Any]:
    """Show a rewrite to the plugins that follow, since pluggy gives them all the same mapping."""
    if not isinstance(rewrite, Mapping):
        raise TypeError(f"it returned a {type(rewrite).__name__}, not a mapping")
    shared = _SETTINGS.get()
    rewrite = dict(rewrite or shared)
    shared.clear()
    shared.update(rewrite)
    return rewrite


def _refuse_configuration(label: str, error: BaseException) -> None:
    if isinstance(error, EvalhawkError):
        raise error
    raise PluginError(
        f"The plugin {label} failed on this configuration "
        f"({type(error).__name__}: {error}). Update or uninstall it."
    ) from error


def _label(entry: importlib_metadata.EntryPoint) -> str:
    name = entry.dist and metadata_field(entry.dist, "Name")
    return f"{name or entry.module}/{entry.name}"


def _checked_components(label: str, described: Iterable[Any]) -> list[Component]:
    components = list(described)
    for component in components:
        if not isinstance(component, Component):
            raise TypeError(f"it described a {type(component).__name__}, not a Component")
        for claim in ("aliases", "models", "locations"):
            if isinstance(getattr(component, claim), str):
                raise TypeError(f"the {claim} of '{component.name}' must be a tuple, not text")
    distribution = label.partition("/")[0]
    # A wrapper's result holds other plugins' components too.
    return [c if c.distribution else attrs.evolve(c, distribution=distribution) for c in components]
