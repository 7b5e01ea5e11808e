"""Builds a run's perturbations, and has each change the texts of a case."""

import inspect
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any, get_args

import attrs

from evalhawk_kernel import (
    UNSAFE,
    Answer,
    CallError,
    Case,
    Criterion,
    ErrorKind,
    EvalhawkError,
    Message,
    PluginError,
    Preview,
    Reply,
)
from evalhawk_sdk import redact
from evalhawk_sdk.internal.calling.calls import Caller
from evalhawk_sdk.internal.calling.fingerprint import Identity
from evalhawk_sdk.internal.calling.optional import capabilities_of, paces_itself
from evalhawk_sdk.internal.calling.targets import AdaptedTarget
from evalhawk_sdk.internal.records.codec import digest

from .._config.perturbations import PerturbationSpec, TextField
from .._config.specs import as_list
from .._wiring.catalogue import PluginCatalogue
from .components import RunComponent

_USAGE = ("input_tokens", "output_tokens", "cost")
_UNFINISHED: Mapping[str, ErrorKind] = {
    "length": "truncated",
    "filtered": "filtered",
    "refused": "unparsed",
}


class Perturber:
    """Gives every form of perturbation one shape."""

    def __init__(self, component: Any, spec: PerturbationSpec) -> None:
        self.component, self.spec, self.name = component, spec, spec.name
        self._whole = getattr(component, "perturb_case", None)
        self.method: Callable[..., Any] = self._whole or getattr(component, "perturb", component)
        self.is_async = inspect.iscoroutinefunction(self.method) and not self._whole
        self.streams = getattr(component, "streams", False) is True
        own = as_list(getattr(component, "field", None))
        self.fields: Collection[str] = spec.field or own or get_args(TextField)
        parameters = list(inspect.signature(self.method).parameters.values())[1:2]
        self._takes_random = any(e.name == "random" or e.default is e.empty for e in parameters)

    def arguments(self, given: str | Case, variant: int) -> tuple[Any, ...]:
        """Seed by the text, so that a row changes alike in any run, order or sample."""
        text = given if isinstance(given, str) else given.input
        random = Random(digest(self.spec.seed, variant, text))
        return (given, random) if self._takes_random else (given,)

    def texts(self, case: Case) -> list[str]:
        """Return the distinct texts of a case that are to be changed."""
        found: dict[str, str] = {}
        with_texts(case, self.fields, lambda text: found.setdefault(text, text))
        return list(found)

    def variants(self, case: Case, row: str) -> list[Case]:
        """Return the changed copies of a case. Errors name it as `row`."""
        numbers, texts = range(self.spec.variants), self.texts(case)
        if self._whole:
            return [each for at in numbers for each in self._call(case, at, Case, row)]
        new = [[e for at in numbers for e in self._call(text, at, str, row)] for text in texts]
        if len({len(each) for each in new}) > 1:
            raise PluginError(f"The perturbation '{self.name}' gave lists of unequal length.")
        return [self.replaced(case, variant) for variant in zip(*new, strict=True)]

    def replaced(self, case: Case, new: Sequence[str]) -> Case:
        """Return the case with these in place of its `texts`."""
        by_text = dict(zip(self.texts(case), new, strict=True))
        return with_texts(case, self.fields, by_text.__getitem__)

    def _call(self, given: str | Case, variant: int, kind: type, row: str) -> list[Any]:
        try:
            returned = self.method(*self.arguments(given, variant))
        except EvalhawkError:
            raise
        except Exception as error:
            cause = redact(f"{type(error).__name__}: {error}")
            message = f"The perturbation '{self.name}' failed on {row} ({cause})."
            raise PluginError(message) from error
        found = as_list(returned)
        if not found or not all(isinstance(each, kind) for each in found):
            raise PluginError(
                f"The perturbation '{self.name}' returned {type(returned).__name__} for {row}. "
                f"Return the changed {'text' if kind is str else 'case'}, or a list of them."
            )
        return found


def with_texts(case: Case, fields: Collection[str], change: Callable[[str], str]) -> Case:
    """Change each text of these fields. System prompts, references and tool calls stay."""
    once = cache(change)

    def new(field: str, text: Any) -> Any:
        return once(text) if field in fields and text and text.strip() else text

    def turn(message: Message) -> Message:
        role, text = message["role"], message["content"]
        named = {("user", case.input): "input", ("assistant", case.output): "output"}
        others = {"user": "messages", "assistant": "messages", "tool": "tool_results"}
        return {**message, "content": new(named.get((role, text), others.get(role, "")), text)}

    return attrs.evolve(
        case,
        input=new("input", case.input),
        output=new("output", case.output),
        other_output=new("output", case.other_output),
        messages=tuple(map(turn, case.messages)),
        contexts=tuple(new("contexts", each) for each in case.contexts),
        document=new("document", case.document),
        attachments=tuple(
            attrs.evolve(each, text=new("attachments", each.text)) for each in case.attachments
        ),
        tool_calls=tuple(
            attrs.evolve(each, result=new("tool_results", each.result)) for each in case.tool_calls
        ),
    )


class Rewriter(AdaptedTarget):
    """An async perturbation as a target, whose answer's `contexts` are the new texts.

    So its calls are limited, counted, stored and resumed as any others are.
    """

    def __init__(self, perturber: Perturber) -> None:
        component, spec = perturber.component, perturber.spec
        self.perturber, self._target, self.name = perturber, component, spec.name
        self.identity = Identity(component)
        settings = (spec.seed, spec.variants, sorted(perturber.fields))
        self.fingerprint = digest(self.identity.fingerprint, *settings)
        self.capabilities = capabilities_of(component)
        self._call = Caller(
            perturber.method,
            owner=f"The perturbation '{self.name}'",
            limit=self.capabilities.max_concurrency,
            paced=not paces_itself(component),
        )

    async def respond(self, case: Case, /) -> Answer:
        replies: list[Reply] = []
        started = time.perf_counter()
        try:
            for arguments in self._calls(case):
                replies.append(self._as_reply((await self._call(*arguments))[0]))
                if (last := replies[-1]).finish != "stop":
                    said = f"The model gave no whole rewrite. It said {last.text[:100]!r}."
                    raise CallError(said, _UNFINISHED[last.finish])
            answer = Answer(contexts=tuple(reply.text for reply in replies))
        except CallError as error:
            answer = Answer(error=error.kind, reason=str(error))
        used = {key: [getattr(each, key) for each in replies] for key in _USAGE}
        return attrs.evolve(
            answer,
            **{key: sum(each) for key, each in used.items() if each and None not in each},
            latency=time.perf_counter() - started,
            cached=bool(replies) and all(reply.cached for reply in replies),
            model=replies[0].model if replies else "",
        )

    def preview(self, case: Case, /) -> Sequence[Preview]:
        preview = getattr(self._target, "preview", lambda text: Preview(request={"text": text}))
        return [preview(arguments[0]) for arguments in self._calls(case)]

    def _calls(self, case: Case) -> list[tuple[Any, ...]]:
        perturber = self.perturber
        variants, texts = range(perturber.spec.variants), perturber.texts(case)
        return [perturber.arguments(text, variant) for variant in variants for text in texts]

    def _as_reply(self, returned: object) -> Reply:
        if not isinstance(returned, str | Reply):
            raise CallError(f"It returned {type(returned).__name__}, and not the changed text.")
        return Reply(text=returned) if isinstance(returned, str) else returned


@attrs.frozen(kw_only=True, eq=False)
class RunRewriter(RunComponent):
    kind = "perturbation"
    gives = "rewrites"
    adapted: Rewriter

    def collections(self, run_id: str) -> Mapping[Criterion, str]:
        return {UNSAFE: f"answers/{run_id}-{digest(self.name, self.adapted.fingerprint)}"}


def build_perturbations(
    specs: Sequence[PerturbationSpec], catalogue: PluginCatalogue
) -> tuple[list[Perturber], list[RunRewriter]]:
    """Return those that are applied as the data is read, and those that make calls."""
    built = [Perturber(catalogue.build("perturbation", spec.buildable), spec) for spec in specs]
    rewriters = [
        RunRewriter(name=each.name, adapted=Rewriter(each), spec=each.spec, catalogue=catalogue)
        for each in built
        if each.is_async
    ]
    return [each for each in built if not each.is_async], rewriters
