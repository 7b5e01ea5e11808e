"""Makes a component from its factory and options, and checks it against its kind's Protocol."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from evalhawk_kernel import Criterion, EvalhawkError, InputError, KindSpec, PluginError
from evalhawk_sdk import redact, without_secrets
from evalhawk_sdk.internal.calling.functions import FunctionJudge, row_parameters
from evalhawk_sdk.internal.calling.judges import as_judge
from evalhawk_sdk.internal.calling.protocol_check import (
    attributes_of,
    check_methods,
    check_protocol,
    forms,
    methods_of,
)
from evalhawk_sdk.internal.records.codec import digest

from .options import OptionReader, named_parameters, plain_numbers


def make(
    kind: KindSpec,
    found: Any,
    options: Mapping[str, Any],
    reader: OptionReader,
    supplied: Mapping[str, Any],
    *,
    is_users: bool,
) -> Any:
    """Return the component that an imported object is, or that it makes."""
    is_users_function = is_users and _is_callable_object(found) and not _has_method(kind, found)
    if (
        kind.name == "judge"
        and is_users_function
        and row_parameters(found, {**supplied, **options})
    ):
        component = _function_judge(found, options, reader, supplied)
    elif _is_ready_made(kind, found, is_users=is_users):
        if options:
            raise InputError(f"{reader.owner} is ready-made, so it takes no options. Name a class.")
        component = found
    else:
        if is_users and inspect.isfunction(found):
            _refuse_bare_method(kind, found, options, reader.owner)
        component = _construct(found, options, reader, supplied)
    return checked(kind, component, reader.owner)


def checked(kind: KindSpec, component: Any, owner: str) -> Any:
    """Return the component if it fits its kind. A function comes back as a judge if one is due."""
    if kind.functions and _is_callable_object(component) and not _has_method(kind, component):
        return component
    try:
        component = as_judge(component) if kind.name == "judge" else component
        check_protocol(component, kind.protocol)
    except PluginError as error:
        raise PluginError(f"{owner}: {error}") from error
    return component


def _function_judge(
    function: Callable[..., Any],
    options: Mapping[str, Any],
    reader: OptionReader,
    supplied: Mapping[str, Any],
) -> FunctionJudge:
    from_rows = dict.fromkeys(row_parameters(function, {**supplied, **options}))
    arguments = reader.arguments(function, options, {**supplied, **from_rows})
    return FunctionJudge(function, {k: v for k, v in arguments.items() if k not in from_rows})


def check_class(kind: KindSpec, factory: Any) -> None:
    """Check what can be seen of a component without building it."""
    if isinstance(factory, type) and not (kind.functions and "__call__" in dir(factory)):
        check_methods(factory, kind.protocol)


def _is_ready_made(kind: KindSpec, found: Any, *, is_users: bool) -> bool:
    if _is_callable_object(found):
        return _has_method(kind, found) or (kind.functions and is_users)
    return not callable(found)


def _is_callable_object(found: Any) -> bool:
    return callable(found) and not isinstance(found, type)


def _has_method(kind: KindSpec, found: Any) -> bool:
    return any(hasattr(found, name) for form in forms(kind.protocol) for name in methods_of(form))


def _refuse_bare_method(
    kind: KindSpec, function: Callable[..., Any], options: Mapping[str, Any], owner: str
) -> None:
    """Tell a function that does a component's work from one that makes a component."""
    form = forms(kind.protocol)[0]
    lacking = {k for k, each in named_parameters(function).items() if each.default is each.empty}
    for name, method in methods_of(form).items():
        parameters = list(inspect.signature(method).parameters)
        if lacking.difference(options).intersection(parameters):
            members = [*attributes_of(form), f"method {name}({', '.join(parameters)})"]
            raise PluginError(
                f"{owner} is a function, but a {kind.name} is a class with a "
                f"{' and a '.join(members)}. Move the function's body into one."
            )


def _construct(
    factory: Callable[..., Any],
    options: Mapping[str, Any],
    reader: OptionReader,
    supplied: Mapping[str, Any],
) -> Any:
    arguments = reader.arguments(factory, options, supplied)
    try:
        component = factory(**arguments)
    except EvalhawkError:
        raise
    except (Exception, SystemExit) as error:
        cause = redact(f"{type(error).__name__}: {error}")
        raise PluginError(f"{reader.owner} could not be made ({cause}).") from error
    if options and not isinstance(component, Criterion):
        # An option may shape answers without being kept, as a path that a model is loaded from.
        hashed = digest(without_secrets(plain_numbers(options)))
        with contextlib.suppress(AttributeError, TypeError):
            object.__setattr__(component, "built_with_options", hashed)
    return component
