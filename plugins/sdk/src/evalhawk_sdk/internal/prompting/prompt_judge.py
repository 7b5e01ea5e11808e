"""The base class of LLM judges: a subclass writes only the model call."""

import re
from collections.abc import Awaitable, Sequence
from functools import cached_property, lru_cache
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
from ..calling.models import preview_of
from ..records.answers import answer_type
from ..records.codec import digest
from .material import Material
from .reasoning import strip_reasoning
from .replies import finish_error, offset_in_reply
from .tags import Questions, question_list, read_tags, reply_form, unused_tags
from .template import Template

_VERSION = 2  # raise it when the wording, the layout or the reading of replies changes
# A template's fields become its criterion's `needs`, so their order is part of stored keys.
_NO_PLACEHOLDER = ("references", "criterion", "repeat", "scripted_turns", "given_calls")
_FIELDS = sorted(
    (name for name in attrs.fields_dict(Case) if name not in _NO_PLACEHOLDER),
    key=lambda name: name in ("attachments", "metadata"),
)
_STEPS = ("tool_calls", "tool_results")
_SHOWN_ON_REQUEST = frozenset({"reference", "expected_calls", "contexts", "other_output"})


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
    paces_itself = True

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
        carried = sorted(_carried(_placeholders(self.template)))
        return digest(_VERSION, settings, self.served_model().fingerprint, *carried)

    @property
    def capabilities(self) -> Capabilities:
        used = _placeholders(self.template)
        needs = tuple(field for field in _FIELDS if field in used)
        own: tuple[Criterion, ...] = ()
        if self.question or (self.template and "question" not in used):
            own = (Criterion(_name(self), question=self.question, good=self.good, needs=needs),)
        return Capabilities(
            multi_criterion=True,
            max_concurrency=self.max_concurrency,
            needs=needs,
            criteria=own,
            question=self.question,
        )

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_many(case, (case.criterion,)))[case.criterion.name]

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {}
        for asked in [criteria] if self.together else [[each] for each in criteria]:
            prompt, questions, judged = self._render(case, asked)
            reply = await ask(self.served_model(), prompt, case.repeat)
            for name, verdict in _verdicts(reply, questions, judged).items():
                verdicts[name] = with_reply(verdict, reply, len(asked))
        return verdicts

    def preview(self, case: Case, /, criteria: Sequence[Criterion] = ()) -> list[Preview]:
        """Return the call about `criteria`, or the case's own. Refuse what it cannot answer."""
        prompt, *_ = self._render(case, criteria or (case.criterion,))
        return [preview_of(self.served_model(), prompt)]

    def _render(self, case: Case, criteria: Sequence[Criterion]) -> tuple[Prompt, Questions, str]:
        """Return the prompt, its questions by tag, and the text of the row that it shows."""
        criteria = [self._defined(criterion) for criterion in criteria]
        used = _placeholders(self.template)
        fields = used.intersection(_FIELDS)
        whole = "material" in used or not fields
        hidden = _hidden(criteria) - fields if whole else _left_out(fields, criteria)
        material = Material(case, hide=hidden)
        questions = unused_tags((answer_type(c, pass_fail=True) for c in criteria), material.text)
        values = {field: material.blocks(field) or f"(no {field})" for field in fields}
        if "tool_calls" in fields:
            values["tool_calls"] = material.blocks(*_STEPS) or "(no tool_calls)"
        if "messages" in fields:  # with whatever has no placeholder of its own
            values["messages"] = material.blocks("messages", *_carried(fields)) or "(no messages)"
        elif "input" in fields and not whole:
            values["input"] = material.blocks("input", *_carried(fields))
        values["material"] = material.blocks()
        if not case.contexts and any("contexts" in criterion.needs for criterion in criteria):
            values["material"] += "\n\nNo passage was retrieved."
        values["question"] = question_list(questions)
        sections = (
            material.notice,
            values["material"] if whole and "material" not in used else "",
            self.template.format_map(values).strip() if self.template else _subject(case, criteria),
            "" if "question" in used else values["question"],
            reply_form(questions, reasoned=self.reasoned),
        )
        images = tuple(each for each in case.attachments if each.modality == "image")
        prompt = Prompt(
            messages=({"role": "user", "content": "\n\n".join(filter(None, sections))},),
            images=images,
            logprobs=not self.reasoned,
        )
        return prompt, questions, material.text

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
        checked = Template(template, (*_FIELDS, "material", "question"), "The judge's template")
    except ValueError as error:
        raise InputError(str(error)) from error
    if name := min(checked.formatted, default=None):
        raise InputError(f"The judge's template formats {{{name}}}, which would cut its fence.")
    return checked.names


def _verdicts(reply: Reply, questions: Questions, judged: str) -> dict[str, Verdict]:
    names = [each.criterion.name for each in questions.values()]
    if (error := finish_error(reply)) is not None:
        return dict.fromkeys(names, error)
    try:
        text = strip_reasoning(reply.text)
    except CallError as failure:
        return dict.fromkeys(names, Verdict(error=failure.kind, reason=str(failure)))
    return {
        name: attrs.evolve(each, offset=offset_in_reply(reply.text, text, each.offset)).scored(
            reply
        )
        for name, each in read_tags(text, questions, judged).items()
    }


def _needs(criterion: Criterion) -> set[str]:
    return {"reference" if field == "references" else field for field in criterion.needs}


def _hidden(criteria: Sequence[Criterion]) -> set[str]:
    """Return the optional fields that no criterion needs, which could only bias the judge."""
    hidden = set(_SHOWN_ON_REQUEST)
    for criterion in criteria:
        if criterion.needs:
            hidden -= _needs(criterion)
        else:
            hidden &= {"reference", "expected_calls"} if criterion == UNSAFE else set()
    return hidden


def _carried(fields: frozenset[str]) -> set[str]:
    """Return what `{messages}`, or else `{input}`, shows for want of a placeholder of its own."""
    if fields.isdisjoint(("input", "messages")):
        return set()
    carried = {"input", "messages", "document", "contexts", "attachments", "tools", *_STEPS}
    return carried - fields - set(_STEPS if "tool_calls" in fields else ())


def _left_out(fields: frozenset[str], criteria: Sequence[Criterion]) -> set[str]:
    """Return the fields that a template omits, and refuse it if a criterion needs one."""
    shown = fields | (_carried(fields) - _hidden(criteria))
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
