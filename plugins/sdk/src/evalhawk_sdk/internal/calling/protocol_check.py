"""Checks an object against a Protocol's members and signatures."""

import inspect
from collections.abc import Callable
from typing import Any, get_args

from evalhawk_kernel import PluginError


def check_protocol(component: object, protocol: Any) -> None:
    """Raise `PluginError`, naming the class and the remedy, unless `component` fits `protocol`."""
    if isinstance(component, type):
        name = component.__name__
        raise PluginError(f"{name} is a class. Pass an instance of it: {name}().")
    for form in _forms_of(component, protocol):
        owner = f"{type(component).__name__} is not {_a(form.__name__)}"
        if not is_protocol(form):
            if not isinstance(component, form):
                raise PluginError(f"{owner}.")
            continue
        for name, hint in attributes_of(form).items():
            _check_attribute(component, name, hint, owner)
        for name, expected in methods_of(form).items():
            _check_method(getattr(component, name, None), expected, owner)


def check_methods(cls: type, protocol: Any) -> None:
    """Check what a class shows without being built: its methods and their signatures."""
    for form in _forms_of(cls, protocol):
        for name, expected in methods_of(form).items():
            method = inspect.getattr_static(cls, name, None)
            if inspect.isfunction(method) or isinstance(method, staticmethod | classmethod):
                method = method.__get__(object(), cls)
            _check_method(method, expected, f"{cls.__name__} is not {_a(form.__name__)}")


def is_protocol(hint: Any) -> bool:
    return getattr(hint, "_is_protocol", False) is True


def forms(protocol: Any) -> tuple[Any, ...]:
    """Return the members of a union of Protocols, or the one Protocol."""
    return get_args(protocol) or (protocol,)


def methods_of(form: Any) -> dict[str, Callable[..., Any]]:
    return {name: each for name, each in _members(form).items() if inspect.isfunction(each)}


def attributes_of(form: Any) -> dict[str, Any]:
    """Return the type of each property and annotated attribute of a Protocol."""
    hints = {k: v for base in form.__mro__ for k, v in inspect.get_annotations(base).items()}
    for name, member in _members(form).items():
        if isinstance(member, property):
            hints[name] = getattr(member.fget, "__annotations__", {}).get("return")
    return {name: hint for name, hint in hints.items() if not name.startswith("_")}


def _members(form: Any) -> dict[str, Any]:
    names = dir(form) if is_protocol(form) else ()
    return {name: getattr(form, name) for name in names if not name.startswith("_")}


def _forms_of(component: object, protocol: Any) -> list[Any]:
    """Return the forms whose methods the component has, or else the first."""
    every = forms(protocol)
    present = [form for form in every if any(hasattr(component, m) for m in methods_of(form))]
    return present or [every[0]]


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "AEIOU" else f"a {noun}"


def _check_attribute(component: object, name: str, hint: Any, owner: str) -> None:
    if hint in (str, "str"):
        value = getattr(component, name, None)
        if not isinstance(value, str) or not value:
            found = f"it has no {name}" if value is None else f"its {name} is {value!r}"
            raise PluginError(f'{owner}: {found}. Give it one, such as {name} = "mine-v1".')
    elif not hasattr(type(component), name) and not hasattr(component, name):
        raise PluginError(f"{owner}: it has no {name}. Give it one.")


def _check_method(method: Any, expected: Callable[..., Any], owner: str) -> None:
    parameters = inspect.signature(expected).parameters
    wanted = f"{expected.__name__}({', '.join(parameters)})"
    if not callable(method):
        raise PluginError(f"{owner}: it has no method {wanted}. Add one.")
    try:
        signature = inspect.signature(method)
    except ValueError:
        return  # compiled code may not tell
    keywords = {name: None for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    try:
        signature.bind(*[name for name in parameters if name not in keywords][1:], **keywords)
    except TypeError as error:
        found = f"{expected.__name__}({', '.join(['self', *signature.parameters])})"
        raise PluginError(
            f"{owner}: its method has the signature {found} ({error}). Change it to {wanted}."
        ) from None
