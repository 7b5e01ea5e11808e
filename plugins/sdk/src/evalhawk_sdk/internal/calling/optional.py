"""Reads the optional members that any component may have."""

import inspect
from collections.abc import Mapping
from typing import Any

import attrs

from evalhawk_kernel import Capabilities, Case, PluginError, Preview

from ..messages.suggest import did_you_mean

LOCAL = "local"  # this machine's memory
_as_criterion = attrs.fields(Case).criterion.converter


def capabilities_of(component: object, default: Capabilities | None = None) -> Capabilities:
    """Return what a component declares. Fields that its mapping omits come from `default`."""
    declared: Any = getattr(component, "capabilities", {})
    owner = type(component).__name__
    if isinstance(declared, Mapping):
        declared = attrs.evolve(default or Capabilities(), **_fields(declared, owner))
    if not isinstance(declared, Capabilities):
        raise PluginError(
            f"{owner}.capabilities is a {type(declared).__name__}. "
            "Make it a mapping such as {'batch_size': 32}, or a Capabilities record."
        )
    limit = 1 if declared.max_concurrency is None else declared.max_concurrency
    for name, value in (("batch_size", declared.batch_size), ("max_concurrency", limit)):
        if type(value) is not int or value < 1:
            raise PluginError(f"{owner}.capabilities: {name} is {value!r}. Make it 1 or more.")
    return declared


def _fields(declared: Mapping[str, Any], owner: str) -> dict[str, Any]:
    known = attrs.fields_dict(Capabilities)
    fields = dict(declared)
    for name, value in declared.items():
        if name not in known:
            raise PluginError(f"{owner}.capabilities has no '{name}'. {did_you_mean(name, known)}")
        if isinstance(known[name].default, tuple):
            fields[name] = (value,) if isinstance(value, str) else tuple(value)
    if "criteria" in fields:
        fields["criteria"] = tuple(map(_as_criterion, fields["criteria"]))
    return fields


def memory_of(capabilities: Capabilities) -> tuple[str, ...]:
    """Return where a component loads models. One that names no server may load one here."""
    return capabilities.memory or (() if capabilities.servers else (LOCAL,))


def paces_itself(component: object) -> bool:
    """Say whether a component keeps to the run's rate limit without help, or makes no requests."""
    return bool(getattr(component, "paces_itself", False))


async def close(component: object) -> None:
    """Call a component's `close()`, sync or async, if it has one."""
    if callable(method := getattr(component, "close", None)):
        result = method()
        if inspect.isawaitable(result):
            await result


def previews_of(component: object, case: Case) -> tuple[Preview, ...]:
    """Return the calls that a component would make: none when it does not say."""
    method = getattr(component, "preview", None)
    previews = (method(case) if method else None) or ()
    return (previews,) if isinstance(previews, Preview) else tuple(previews)
