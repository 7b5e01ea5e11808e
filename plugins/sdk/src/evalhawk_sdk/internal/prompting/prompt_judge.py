"""The base class of LLM judges: a subclass writes only the model call."""

import re
from collections.abc import Awaitable, Sequence
from functools import cached_property, lru_cache
from string import Formatter
from typing import Any

import attrs

from evalhawk_kernel import (
    UNSAFE,
    CallError,
    Capabilities,
    Case,
    Criterion,
    InputError,
    Model,
    PluginError,
    Preview,
    Prompt,
    Reply,
    Verdict,
)

from ..calling.ask import ask, with_reply
from ..calling.calls import Caller
from ..calling.fingerprint import code_and_options
from ..messages.suggest import did_you_mean
from ..records.codec import digest
from .material import Material
from .questionnaire import Questionnaire

_VERSION = 2  # raise it when the wording, the layout or the reading of replies changes
_FIELDS: tuple[str, ...] = (
    "input", "output", "messages", "reference", "contexts", "document", "other_output",
    "attachments", "metadata",
)  # fmt: skip
_SHOWN_ON_REQUEST = frozenset({"reference", "contexts", "other_output"})
_BRACES = "Write {{ and }} for literal braces."


class PromptJudge:
    """Asks a model each criterion's question about a fenced case, and reads its answers strictly.

    Write `complete`, and set any of the attributes below on the class or the instance.
    """

    template: str = ""  # instructions, with placeholders such as {output} and {question}
    question: str = ""  # its own question, for a criterion that has none
    good: bool | None = True  # whether a yes to its own question is a PASS
    reasoned: bool = True  # whether the model explains itself before it answers
    together: bool = True  # whether several criteria share one call
    max_concurrency: int | None = None  # 1 for a `complete` that is not thread-safe

    def complete(self, prompt: str, /) -> str | Reply | Awaitable[str | Reply]:
        """Return the model's reply. A `Reply` may add usage, and `tokens` for a score."""
        raise NotImplementedError

    def served_model(self) -> Model:
        """Return the model to ask. Override this instead of `complete` to use a ready `Model`."""
        if type(self).complete is PromptJudge.complete:
            raise PluginError(f"{type(self).__name__} has no method complete(prompt). Add one.")
        return self._completer

    @cached_property
    def _completer(self) -> "_Completer":
        return _Completer(self)

    @property
    def judge_id(self) -> str:
        return f"{_name(self)}-{self.fingerprint[:8]}"

    @property
    def fingerprint(self) -> str:
        """Covers the template, the settings, and the subclass's source and options."""
        vars(self).pop("_completer", None)  # an option may have changed since the last run
        settings = self.template, self.question, self.good, self.reasoned, self.together
        return digest(_VERSION, settings, self.served_model().fingerprint)

    @property
    def capabilities(self) -> Capabilities:
        used = _placeholders(self.template)
        needs = tuple(field for field in _FIELDS if field in used)
        own: tuple[Criterion, ...] = ()
        if self.question or (self.template and "question" not in used):
            own = (Criterion(_name(self), question=self.question, good=self.good, needs=needs),)
        return Capabilities(
            multi_criterion=True, max_concurrency=self.max_concurrency, needs=needs, criteria=own
        )

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_many(case, (case.criterion,)))[case.criterion.name]

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {}
        for asked in [criteria] if self.together else [[each] for each in criteria]:
            prompt, questionnaire = self._render(case, asked)
            reply = await ask(self.served_model(), prompt, case.repeat)
            for name, verdict in questionnaire.read(reply).items():
                verdicts[name] = with_reply(verdict, reply, len(asked))
        return verdicts

    def preview(self, case: Case, /, criteria: Sequence[Criterion] = ()) -> list[Preview]:
        """Return the call about `criteria`, or the case's own. Refuse what it cannot answer."""
        prompt, _ = self._render(case, criteria or (case.criterion,))
        if preview := getattr(self.served_model(), "preview", None):
            return [preview(prompt)]
        return [Preview(request={"messages": list(prompt.messages)})]

    def _render(self, case: Case, criteria: Sequence[Criterion]) -> tuple[Prompt, Questionnaire]:
        criteria = [self._defined(criterion) for criterion in criteria]
        used = _placeholders(self.template)
        fields = used.intersection(_FIELDS)
        whole = "material" in used or not fields
        hidden = _hidden(criteria) - fields if whole else _left_out(fields, criteria)
        material = Material(case, hide=hidden)
        questionnaire = Questionnaire(criteria, material.text)
        values = {field: material.blocks(field) or f"(no {field})" for field in fields}
        if "messages" in fields and "input" not in fields:
            values["messages"] = material.blocks("messages", "input")
        values["material"] = material.blocks()
        if not case.contexts and any("contexts" in criterion.needs for criterion in criteria):
            values["material"] += "\n\nNo passage was retrieved."
        values["question"] = questionnaire.questions()
        sections = (
            material.notice,
            values["material"] if whole and "material" not in used else "",
            self.template.format_map(values).strip() if self.template else _subject(case, criteria),
            "" if "question" in used else values["question"],
            questionnaire.form(reasoned=self.reasoned),
        )
        images = tuple(each for each in case.attachments if each.modality == "image")
        prompt = Prompt(
            messages=({"role": "user", "content": "\n\n".join(filter(None, sections))},),
            images=images,
            logprobs=not self.reasoned,
        )
        return prompt, questionnaire

    def _defined(self, criterion: Criterion) -> Criterion:
        if self.question and criterion.question not in ("", self.question):
            raise InputError(
                f"{self.judge_id} has a question of its own, but the criterion '{criterion}' asks "
                "another. Remove the judge's question, or give the judge a criterion with none."
            )
        return attrs.evolve(criterion, question=self.question) if self.question else criterion


class _Completer:
    """A subclass's `complete` as a `Model`, so that its replies are stored like any other's."""

    def __init__(self, judge: PromptJudge) -> None:
        self.fingerprint = code_and_options(judge)
        self._owner = f"{type(judge).__name__}.complete"
        limit = judge.max_concurrency
        self._call = Caller(judge.complete, owner=self._owner, limit=limit, paced=True)

    async def complete(self, prompt: Prompt, /) -> Reply:
        returned: Any = (await self._call(prompt.messages[0]["content"]))[0]
        if isinstance(returned, str):
            return Reply(text=returned)
        if isinstance(returned, Reply) and isinstance(returned.text, str):
            return returned
        raise CallError(f"{self._owner} returned {returned!r:.80}. Return text or a Reply.")


def _name(judge: PromptJudge) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", type(judge).__name__)
    return words.lower().removesuffix("-judge")


@lru_cache(maxsize=64)
def _placeholders(template: str) -> frozenset[str]:
    try:
        found = [part[1:] for part in Formatter().parse(template) if part[1] is not None]
    except ValueError as error:
        raise InputError(f"The judge's template is malformed: {error}. {_BRACES}") from error
    known = (*_FIELDS, "material", "question")
    for name, layout, conversion in found:
        if name not in known:
            advice = f"{did_you_mean(name or '', known)} {_BRACES}"
            raise InputError(f"The judge's template has no placeholder {{{name}}}. {advice}")
        if layout or conversion:
            raise InputError(f"The judge's template formats {{{name}}}, which would cut its fence.")
    return frozenset(name for name, _, _ in found if name)


def _needs(criterion: Criterion) -> set[str]:
    return {"reference" if field == "references" else field for field in criterion.needs}


def _hidden(criteria: Sequence[Criterion]) -> set[str]:
    """A criterion that lists its needs is not swayed by evidence that it did not ask for."""
    hidden = set(_SHOWN_ON_REQUEST)
    for criterion in criteria:
        if criterion.needs:
            hidden -= _needs(criterion)
        else:
            hidden &= {"reference"} if criterion == UNSAFE else set()
    return hidden


def _left_out(fields: frozenset[str], criteria: Sequence[Criterion]) -> set[str]:
    """Return the fields that a template omits, and refuse it if a criterion needs one."""
    shown = fields | {"input"} if "messages" in fields else fields
    for criterion in criteria:
        if lacking := _needs(criterion) - shown:
            raise InputError(
                f"The criterion '{criterion}' needs the {min(lacking)}, which the judge's template "
                f"never shows. Add {{{min(lacking)}}} or {{material}} to it."
            )
    return set(_FIELDS) - shown


def _subject(case: Case, criteria: Sequence[Criterion]) -> str:
    if case.output is None:
        subject = "the user's last message"
    elif case.other_output is None or "other_output" in _hidden(criteria):
        subject = "the assistant's last response"
    elif not all("other_output" in criterion.needs for criterion in criteria):
        subject = "the first response"
    else:
        subject = "the two responses. Their order is arbitrary, and length is no merit"
    return f"Unless a question says otherwise, it is about {subject}."
