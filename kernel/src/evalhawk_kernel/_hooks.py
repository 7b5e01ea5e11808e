"""How plugins, found under the `evalhawk.v1` entry-point group, describe what they offer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import pluggy
from attrs import Factory, frozen

from ._defaults import new_dict

_hookspec = pluggy.HookspecMarker("evalhawk")
hookimpl = pluggy.HookimplMarker("evalhawk")


@frozen(kw_only=True)
class KindSpec:
    """A kind of component, such as `judge`, and the Protocol that each of them must fit."""

    name: str
    protocol: Any  # a Protocol, a union of Protocols, or a class whose instances they are
    functions: bool = False  # a user's plain function is a component as it is, not a factory
    shorthand: bool = False  # `NAME=VALUE` sets the first option


@frozen(kw_only=True)
class Component:
    """A light description of something that is imported only when chosen."""

    kind: str  # the name of a `KindSpec`
    name: str
    summary: str
    factory: str  # "package.module:Name": called with the options; a command is used as it is
    aliases: tuple[str, ...] = ()
    options: Mapping[str, Any] = Factory(new_dict)  # presets, which the user's override
    default: bool = False  # chosen when nothing else is; every default metric is reported
    models: tuple[str, ...] = ()  # globs of the model names it claims
    locations: tuple[str, ...] = ()  # globs of the paths and URLs it claims, such as "*.csv"
    probe: str = ""  # names a `(location) -> bool`; a claim that it confirms outranks the others
    distribution: str = ""  # filled in by the host


class Catalogue(Protocol):
    """The installed components. A factory gets it through a parameter named `catalogue`."""

    def components(self, kind: str | None = None, /) -> Sequence[Component]:
        """Return the descriptions of one kind, or of all. Nothing is imported."""
        ...

    def claiming(self, kind: str, model: str, /) -> Component | None:
        """Return the component whose glob fits the model name most closely.

        Letter case, hyphens, underscores and spaces are ignored.
        """
        ...

    def build(self, kind: str, spec: str | Mapping[str, Any], /) -> Any:
        """Make and check a component from its name, or from its `type` and options."""
        ...


@frozen(kw_only=True)
class Notice:
    """Something that the user should read."""

    message: str
    warning: bool = False


@frozen(kw_only=True)
class Progress:
    """How far one judge or target has come on one dataset."""

    task: str
    total: int
    done: int  # reused ones included
    reused: int
    errors: int
    retries: int
    cost: float
    finished: bool = False


class Hooks:
    """The hook specifications. Implement any of them, marked with `hookimpl`.

    They are called through pluggy, so `tryfirst`, `trylast` and `wrapper` work. Among equals,
    plugins go in the order of their names. A wrapper gets the list of the others' results.
    """

    @_hookspec
    def evalhawk_kinds(self) -> Iterable[KindSpec]:
        """Name the kinds of component that the plugin adds, at every start. Since 1.2."""
        raise NotImplementedError

    @_hookspec
    def evalhawk_components(self) -> Iterable[Component]:
        """Describe the plugin's components, at every start. Import nothing heavy. Since 1.0."""
        raise NotImplementedError

    @_hookspec
    def evalhawk_configure(
        self, config: Mapping[str, Any], catalogue: Catalogue
    ) -> Mapping[str, Any] | None:
        """Return a run's configuration rewritten, or None to leave it. Since 1.0.

        It fires once before a run is checked, with the flags merged in and the configuration
        file's folder under `folder`. Use it to translate another tool's files. Each plugin gets
        the rewrite of the one before, and the last rewrite stands.
        """

    @_hookspec
    def evalhawk_event(self, event: Notice | Progress) -> None:
        """Hear of each notice, and of progress a few times a second. Since 1.0."""
