"""Checks an object against a Protocol's members and signatures."""

import inspect
from collections.abc import Callable
from typing import Any

from evalhawk_kernel import PluginError


def check_protocol(component: object, protocol: type) -> None:
    """Raise `PluginError`, naming the class and the remedy, unless `component` fits `protocol`."""
    if isinstance(component, type):
        name = component.__name__
        raise PluginError(f"{name} is a class. Pass an instance of it: {name}().")
    owner = f"{type(component).__name__} is not a {protocol.__name__}"
    for name in dir(protocol):
        if name.startswith("_"):
            continue
        expected = getattr(protocol, name)
        if isinstance(expected, property):
            value = getattr(component, name, None)
            if not isinstance(value, str) or not value:
                found = f"it has no {name}" if value is None else f"its {name} is {value!r}"
                raise PluginError(f'{owner}: {found}. Give it one, such as {name} = "mine-v1".')
        else:
            _check_method(getattr(component, name, None), expected, owner)


def _check_method(method: Any, expected: Callable[..., Any], owner: str) -> None:
    parameters = list(inspect.signature(expected).parameters)
    wanted = f"{expected.__name__}({', '.join(parameters)})"
    if not callable(method):
        raise PluginError(f"{owner}: it has no method {wanted}. Add one.")
    try:
        signature = inspect.signature(method)
    except ValueError:
        return  # compiled code may not tell
    try:
        signature.bind(*parameters[1:])
    except TypeError as error:
        found = f"{expected.__name__}({', '.join(['self', *signature.parameters])})"
        raise PluginError(
            f"{owner}: its method has the signature {found} ({error}). Change it to {wanted}."
        ) from None
