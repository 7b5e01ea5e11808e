"""An I/O adapter made from one entry of the schema."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeAlias

from attrs import fields_dict, frozen

from evalhawk_kernel import (
    UNSAFE,
    CallError,
    Capabilities,
    Case,
    Criterion,
    InputError,
    IOAdapter,
    Prompt,
    Reply,
    Verdict,
)
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.prompting.guard_view import RENDERING, needs_of
from evalhawk_sdk.internal.prompting.template import Template
from evalhawk_sdk.internal.records.answers import beyond_yes_no
from evalhawk_sdk.internal.records.codec import digest

from ._default_prompt import WORDING, DefaultPrompt
from ._layout import Layout
from ._own_template import with_own_templates
from ._prompt_builder import PromptBuilder
from ._reply_parser import NO_MATCH, ReplyParser, warn_of_unmapped
from ._rewriting import Rewriter
from ._schema import OnOllama, apply_options, normalise

# Raise it whenever the same entry would give another prompt or verdict, so none is reused.
_ENGINE_VERSION = 5
_YES_NO_WORDS = ("yes", "no", "true", "false")
# Criteria compare by name alone, but their other fields shape the prompt too.
_definition = attrgetter(*fields_dict(Criterion))

Reader: TypeAlias = Callable[[Reply], Mapping[str, Verdict]]


@frozen
class _Plan:
    """What can be worked out once for a set of criteria."""

    default: DefaultPrompt
    parser: ReplyParser
    wants_logprobs: bool


class Adapter:
    """Asks and reads a model as `entry` says. With no entry, it asks the default prompt.

    `name` leads its messages. A mistake in the entry or its `options` raises `InputError`.
    `templates` are texts that replace the entry's own, for a prompt and for a response.
    """

    def __init__(
        self,
        entry: Mapping[str, Any] | None = None,
        *,
        name: str = "The I/O adapter",
        options: Mapping[str, Any] | None = None,
        templates: tuple[str, str] = ("", ""),
    ) -> None:
        self.name = name
        self._templates = templates
        self._given = dict(options or {})
        try:
            self._entry = normalise(entry)
            self._spec, self._options = apply_options(self._entry, self._given)
            if any(templates):
                self._spec = with_own_templates(self._spec, *templates, self._options)
            spec = self._spec
            self._builder = PromptBuilder(spec, self._options, self._given, name)
            self._rewriter = Rewriter(spec.output)
            self._criteria_offered = [
                Template(text, self._options, "criteria").fill(self._options)
                for text in spec.criteria
            ]
            for field in set(spec.needs) - fields_dict(Case).keys():
                hint = did_you_mean(field, fields_dict(Case))
                raise ValueError(f"needs: a row has no '{field}'. {hint}")
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error
        self._plans: dict[tuple[Any, ...], _Plan] = {}
        self._parts = self._split()
        parts = [(value, part.fingerprint) for value, part in self._parts.items()]
        self._fingerprint = digest(
            _ENGINE_VERSION,
            spec.input,
            spec.output,
            self._criteria_offered,
            self._options,
            WORDING,
            RENDERING,
            self._builder.paraphrased,
            parts,
        )

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @property
    def entry(self) -> dict[str, Any]:
        """A copy of the entry, with whatever it extends merged in."""
        return copy.deepcopy(self._entry)

    @property
    def options(self) -> Mapping[str, str]:
        """The value of each option that the entry declares."""
        return dict(self._options)

    @property
    def given_options(self) -> Mapping[str, Any]:
        """The options that the user set."""
        return dict(self._given)

    @property
    def on_ollama(self) -> OnOllama | None:
        """How the guard is asked when Ollama serves it, if that differs."""
        return self._spec.on_ollama

    @property
    def parts(self) -> Mapping[str, "Adapter"]:
        """By category, the adapters that a judge asks in turn in place of this one, if any."""
        return self._parts

    @property
    def capabilities(self) -> Capabilities:
        asked, read = self._builder.section, self._rewriter.section
        scores = None if asked.logprobs else False
        is_classifier = "{judged}" in asked.template + asked.response_template
        return Capabilities(
            scores=True if read.score else scores,
            modalities=("text", "image") if asked.images else ("text",),
            categories=read.categories is not None or bool(self._parts),
            multi_criterion=not self._builder.names_criterion,
            whole_text=is_classifier and self._builder.field == "auto" and not asked.ignore_output,
            needs=tuple(dict.fromkeys((*self._spec.needs, *needs_of(self._builder.field)))),
            criteria=tuple(
                UNSAFE if name == UNSAFE else Criterion(name, good=False)
                for name in self._criteria_offered[:1]
            ),
        )

    def with_options(self, options: Mapping[str, Any]) -> "Adapter":
        """Return this adapter with some of its options changed."""
        given = {**self._given, **options}
        return Adapter(self._entry, name=self.name, options=given, templates=self._templates)

    def render(self, case: Case, criteria: Sequence[Criterion], /) -> Prompt:
        """Return the prompt. Raise `InputError` when no reply to it could answer the criteria."""
        return self._question(case, criteria)[0]

    def _question(self, case: Case, criteria: Sequence[Criterion]) -> tuple[Prompt, Reader]:
        plan = self._plan(criteria)
        if self._spec.notice:
            current_run().warn(self._spec.notice)
        for field in self._spec.needs:
            if case[field] in (None, ()) and not (field == "contexts" and case.document):
                raise InputError(f"{self.name} needs each row's '{field}', and this row has none.")
        layout = self._builder.layout(case)
        prompt = self._builder.prompt(case, layout, criteria[0], plan.default, plan.wants_logprobs)
        return prompt, partial(plan.parser.parse, layout.is_response, self._builder.record(layout))

    def parse(
        self, reply: Reply, case: Case, criteria: Sequence[Criterion], /
    ) -> Mapping[str, Verdict]:
        """Return a verdict for each criterion's name. An unreadable reply gives errors."""
        try:
            layout = self._builder.layout(case)
        except CallError:  # a reply is being tried with no real row
            layout = Layout(case.output is not None)
        parser = self._plan(criteria).parser
        return parser.parse(layout.is_response, self._builder.record(layout), reply)

    def adapt_input(self, case: Case) -> str | None:
        """Return the input template filled from the case, or None when the entry has none."""
        return self._builder.text(case)

    def adapt_output(self, text: str, *, response: bool = False) -> str:
        """Return the reply rewritten from its first match; with none, unchanged and with a warning.

        This is for free text, such as a target's answer. Verdicts come from `parse`.
        """
        if not self._rewriter.patterns:
            return text
        pattern = self._rewriter.patterns[response]
        matches = pattern.matches(text.replace("\r\n", "\n"))
        if not matches:
            current_run().warn(f"{self.name}: {NO_MATCH} The reply is kept as is.")
            return text
        adapted, missed = self._rewriter.rewrite(matches[0], pattern)
        for group, value in missed.items():
            if value.casefold() not in _YES_NO_WORDS:
                warn_of_unmapped(self.name, group)
        return adapted

    def _split(self) -> dict[str, "Adapter"]:
        if (split := self._spec.any_of) is None:
            return {}
        try:
            for value in split.values:
                if apply_options(self._entry, {**self._given, split.option: value})[0].any_of:
                    raise ValueError(f"'{value}' would be split again. Put any_of under a choice.")
        except ValueError as error:
            raise InputError(f"{self.name}: any_of: {error}") from error
        return {value: self.with_options({split.option: value}) for value in split.values}

    def _plan(self, criteria: Sequence[Criterion]) -> _Plan:
        key = tuple(map(_definition, criteria))
        if (plan := self._plans.get(key)) is None:
            self._check(criteria)
            parser = ReplyParser(
                self._rewriter, tuple(criteria), self.name, guard=bool(self._criteria_offered)
            )
            scored = not self._rewriter.section.score and not all(map(beyond_yes_no, criteria))
            plan = self._plans[key] = _Plan(DefaultPrompt(criteria), parser, scored)
        return plan

    def _check(self, criteria: Sequence[Criterion]) -> None:
        if self._spec.unsupported:
            raise InputError(f"{self.name}: {self._spec.unsupported}")
        for name, option in self._spec.options.items():
            if option.required and not self._options[name]:
                raise InputError(
                    f"{self.name} needs the option '{name}'. Give --judge-option {name}=VALUE."
                )
        read = self._rewriter.section
        tags = re.findall(r"<([^<>/{}]+)>.*?</\1>", read.template, re.IGNORECASE | re.DOTALL)
        for offered in filter(None, (self._criteria_offered, tags)):
            for criterion in criteria:
                if criterion.name.casefold() not in map(str.casefold, offered):
                    choices = " or ".join(f"'{name}'" for name in dict.fromkeys(offered))
                    raise InputError(
                        f"{self.name} answers {choices}, not '{criterion.name}'. "
                        "Ask that with --criterion, or choose another model or adapter."
                    )
        untagged = (read.template or read.mapping or read.score) and "</" not in read.template
        if len(criteria) > 1 and (untagged or self._builder.names_criterion):
            raise InputError(
                f"{self.name} gives one answer a call, so it cannot answer {len(criteria)} "
                "criteria. Ask one, or give each a <Name>...</Name> tag in output.template."
            )
        if read.score and (rated := [c.name for c in criteria if c.scale]):
            raise InputError(
                f"{self.name} gives a probability, which is no rating of '{rated[0]}'."
            )
        if read.score and (classed := [c.name for c in criteria if c.classes]):
            raise InputError(f"{self.name} gives a score, which names no class of '{classed[0]}'.")


def question(
    adapter: IOAdapter, case: Case, criteria: Sequence[Criterion]
) -> tuple[Prompt, Reader]:
    """Return a judge's prompt and what reads the reply. Raise `CallError` if the row won't fit."""
    if isinstance(adapter, Adapter):
        adapter._builder.check_whole(case)
    if type(adapter) is Adapter:  # which lays the row out once, for the prompt and the reply
        return adapter._question(case, criteria)
    return adapter.render(case, criteria), lambda reply: adapter.parse(reply, case, criteria)


def window_of(adapter: IOAdapter) -> int | None:
    """Return how many tokens the model reads at once, if longer text must be split for it."""
    return adapter._builder.section.window if isinstance(adapter, Adapter) else None


def with_templates(adapter: Adapter, template: str, response_template: str) -> Adapter:
    """Return the adapter with the user's prompts, in which unknown braces are plain text."""
    templates = (template, response_template)
    return Adapter(adapter._entry, name=adapter.name, options=adapter._given, templates=templates)
