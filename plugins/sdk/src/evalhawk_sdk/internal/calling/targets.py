"""Gives every form of target one shape: an async `respond` that returns an `Answer`."""

import copy
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Answer, CallError, Capabilities, Case, PluginError, Preview, Target

from ..records.scripts import later_turns
from .calls import Caller
from .fingerprint import Identity
from .optional import capabilities_of, close, paces_itself, previews_of
from .protocol_check import check_protocol
from .scripts import converse, first_call
from .target_answers import as_asked, read_answer, without_reasoning

_FORMS = (
    "Return text, chat messages, or a mapping with 'output' and any 'contexts', 'messages' or "
    "'tool_calls'."
)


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
        self.identity = Identity(target)
        self.fingerprint: str = self.identity.fingerprint
        self.capabilities: Capabilities = capabilities_of(target)
        self._argument = _argument(method, self.name, takes_case=has_method)
        if self._argument is _text:
            self.capabilities = attrs.evolve(self.capabilities, earlier_turns=False)
        self._call = Caller(
            method,
            owner=f"Target {self.name}",
            limit=self.capabilities.max_concurrency,
            paced=not paces_itself(target),
        )

    async def respond(self, case: Case, /) -> Answer:
        if not later_turns(case):
            return await self._respond(first_call(case))
        return await converse(self._respond, case)

    async def _respond(self, case: Case) -> Answer:
        try:
            returned, seconds = await self._call(self._argument(_unspoiled(case)))
        except CallError as error:
            return Answer(error=error.kind, reason=str(error))
        try:
            answer = read_answer(returned, case)
        except ValueError as error:
            return Answer(error="unparsed", reason=f"Target {self.name} returned {error}. {_FORMS}")
        if answer.error is None:
            answer = without_reasoning(answer)
        return answer if answer.latency is not None else attrs.evolve(answer, latency=seconds)

    def preview(self, case: Case, /) -> Sequence[Preview]:
        # Later calls hold replies that do not exist yet, so the first stands for each.
        return previews_of(self._target, _unspoiled(first_call(case))) * (
            len(later_turns(case)) + 1
        )

    async def close(self) -> None:
        self._call.close()
        await close(self._target)
        self.identity.ignore_own_changes()


def _unspoiled(case: Case) -> Case:
    """Expected calls are answers. They also tell where a recorded reply starts."""
    if case.expected_calls is None:
        return case
    return attrs.evolve(as_asked(case), expected_calls=None)


def _text(case: Case) -> str:
    return case.input


def _whole(case: Case) -> Case:
    return case


def _conversation(case: Case) -> list[dict[str, Any]]:
    return [dict(message) for message in copy.deepcopy(case.messages)]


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
        return _text
    if parameter.name == "messages":
        return _conversation
    if takes_case or parameter.name == "case" or {"Case", "Mapping", "dict"} & set(words):
        return _whole
    return _text


def adapt_target(target: Target | Callable[..., Any]) -> AdaptedTarget:
    """Check a `Target`, or a plain callable, and give it the async shape.

    A callable gets the input text, unless its parameter is named `case` or `messages`.
    """
    return target if isinstance(target, AdaptedTarget) else AdaptedTarget(target)
