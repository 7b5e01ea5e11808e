"""Makes a component from its factory and options, and checks it against its Protocol."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from evalhawk_kernel import (
    BatchJudge,
    Criterion,
    EvalhawkError,
    Executor,
    IOAdapter,
    Judge,
    Kind,
    Metric,
    Model,
    MultiCriterionJudge,
    PluginError,
    Store,
    TraceSource,
)
from evalhawk_sdk import adapt, redact, without_secrets
from evalhawk_sdk.internal.calling.protocol_check import check_protocol
from evalhawk_sdk.internal.calling.targets import adapt_target
from evalhawk_sdk.internal.records.codec import digest

from .options import OptionReader

_PROTOCOLS: dict[Kind, type] = {
    "source": TraceSource,
    "store": Store,
    "io-adapter": IOAdapter,
    "metric": Metric,
    "executor": Executor,
    "model": Model,
}


def construct(
    factory: Callable[..., Any],
    reader: OptionReader,
    options: Mapping[str, Any],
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
        with contextlib.suppress(AttributeError, TypeError):
            object.__setattr__(component, "built_with_options", digest(without_secrets(options)))
    return component


def check(kind: Kind, component: Any, owner: str) -> None:
    try:
        if kind == "judge":
            adapt(component)
        elif kind == "target":
            adapt_target(component)
        elif kind == "criterion" and not isinstance(component, Criterion):
            raise PluginError(f"{type(component).__name__} is not a Criterion.")
        elif kind in _PROTOCOLS:
            check_protocol(component, _PROTOCOLS[kind])
    except PluginError as error:
        raise PluginError(f"{owner}: {error}") from error


def check_class(kind: Kind, factory: Any) -> None:
    """Check what can be seen without options: the methods of a class and their signatures."""
    if not isinstance(factory, type):
        return
    protocol = _PROTOCOLS.get(kind)
    if kind == "judge":
        forms = {"judge_batch": BatchJudge, "judge_many": MultiCriterionJudge}
        protocol = next((form for name, form in forms.items() if hasattr(factory, name)), Judge)
    if protocol is None:
        return
    methods = {
        name: inspect.getattr_static(factory, name) for name in dir(protocol) if name[0] != "_"
        if callable(getattr(factory, name, None))
    }  # fmt: skip
    set_when_built = {"judge_id": "unknown", "fingerprint": "unknown"}
    check_protocol(type(factory.__name__, (), {**set_when_built, **methods})(), protocol)
