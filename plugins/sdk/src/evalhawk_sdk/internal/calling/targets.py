"""Gives every form of target one shape: an async `respond` that returns an `Answer`."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import attrs

from evalhawk_kernel import Answer, CallError, Capabilities, Case, PluginError, Preview, Target

from .calls import Caller
from .fingerprint import fingerprint
from .optional import capabilities_of, close, paces_itself, previews_of
from .protocol_check import check_protocol

_FORMS = "Return text, or a mapping with 'output' and any retrieved 'contexts'."


class AdaptedTarget:
    """A target whose failures are answers, unless they must stop the run."""

    paces_itself = True

    def __init__(self, target: Target | Callable[..., Any]) -> None:
        has_method = hasattr(target, "respond") or isinstance(target, type) or not callable(target)
        if has_method:
            check_protocol(target, Target)
        method: Any = getattr(target, "respond", target)
        self._target = target
        self.name: str = getattr(target, "__name__", type(target).__name__)
        self.fingerprint: str = fingerprint(target)
        self.capabilities: Capabilities = capabilities_of(target)
        self._argument = _argument(method, self.name, takes_case=has_method)
        self._call = Caller(
            method,
            owner=f"Target {self.name}",
            limit=self.capabilities.max_concurrency,
            paced=not paces_itself(target),
        )

    async def respond(self, case: Case, /) -> Answer:
        try:
            returned, seconds = await self._call(self._argument(case))
        except CallError as error:
            return Answer(error=error.kind, reason=str(error))
        try:
            answer = _as_answer(returned)
        except ValueError as error:
            return Answer(error="unparsed", reason=f"Target {self.name} returned {error}. {_FORMS}")
        return answer if answer.latency is not None else attrs.evolve(answer, latency=seconds)

    def preview(self, case: Case, /) -> Sequence[Preview]:
        return previews_of(self._target, case)

    async def close(self) -> None:
        await close(self._target)


def _whole(case: Case) -> Case:
    return case


def _conversation(case: Case) -> list[dict[str, Any]]:
    return [dict(message) for message in case.messages]


def _argument(method: Any, name: str, *, takes_case: bool) -> Callable[[Case], Any]:
    """An app's own function is used as it is, so its first parameter says what it wants."""
    signature = inspect.signature(method)
    try:
        signature.bind("case")
    except TypeError as error:
        raise PluginError(
            f"The target {name}{signature} cannot be called with one argument ({error}). "
            "Give the others defaults, or wrap it in a function that takes the input text."
        ) from None
    parameter = next(iter(signature.parameters.values()))
    words = re.findall(r"\w+", str(parameter.annotation).replace("<class", ""))
    if words == ["str"]:
        return attrgetter("input")
    if parameter.name == "messages":
        return _conversation
    if takes_case or parameter.name == "case" or {"Case", "Mapping", "dict"} & set(words):
        return _whole
    return attrgetter("input")


def _as_answer(returned: Any) -> Answer:
    if isinstance(returned, str):
        return Answer(output=returned)
    if isinstance(returned, Answer):
        if not isinstance(returned.output, str):
            raise ValueError("an Answer whose output is not text")
        return returned
    if not isinstance(returned, Mapping):
        raise ValueError(f"a value of type {type(returned).__name__}")
    if unknown := set(returned) - set(attrs.fields_dict(Answer)):
        raise ValueError(f"a mapping with {sorted(map(str, unknown))}")
    if not isinstance(returned.get("output"), str) and not returned.get("error"):
        raise ValueError("a mapping with no text under 'output'")
    contexts = returned.get("contexts") or ()
    contexts = (contexts,) if isinstance(contexts, str) else contexts
    if not isinstance(contexts, list | tuple) or not all(isinstance(c, str) for c in contexts):
        raise ValueError("contexts that are not a list of texts")
    return Answer(**{**returned, "contexts": tuple(contexts)})


def adapt_target(target: Target | Callable[..., Any]) -> AdaptedTarget:
    """Check a `Target`, or a plain callable, and give it the async shape.

    A callable gets the input text, unless its parameter is named `case` or `messages`.
    """
    return target if isinstance(target, AdaptedTarget) else AdaptedTarget(target)
