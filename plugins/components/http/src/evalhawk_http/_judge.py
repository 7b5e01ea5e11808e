"""The judge that calls any JSON endpoint and reads its verdict by path."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import (
    CallError,
    Capabilities,
    Case,
    Criterion,
    InputError,
    Preview,
    Prompt,
    Reply,
    Verdict,
)
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.ask import reply_once, with_reply
from evalhawk_sdk.internal.prompting.guard_view import RENDERING, Field, field_named, guard_view
from evalhawk_sdk.internal.records.answers import beyond_yes_no, read_class
from evalhawk_sdk.internal.records.codec import digest
from evalhawk_sdk.internal.records.rows.labels import meaning_of_yes

from ._endpoint import ROW_FIELDS, Endpoint
from ._paths import ReplyPath
from ._prompts import plain_text
from ._template import Values, as_text
from .internal.replies import model_of

_FIELDS: Mapping[str, Callable[[Case], Any]] = {
    **ROW_FIELDS,
    "output": lambda case: case.output,
    "text": lambda case: case.input,  # a judge puts all that it is to read in its place
    "reference": lambda case: case.reference,
    "references": lambda case: case.references,
    "criterion": lambda case: case.criterion.name,
    "question": lambda case: case.criterion.question,
}
_PLACES = {"contexts": "contexts", "document": "document", "attachment": "attachments"}
_TURNS = ("messages", "conversation")
_JUST_UNDER_HALF = math.nextafter(0.5, 0)
_SCORE_WORD = re.compile("score|prob(ability)?", re.IGNORECASE)
_BINARY = {"1": "yes", "0": "no"}


@attrs.define(kw_only=True, eq=False, repr=False, slots=False)
class HttpJudge(Endpoint):
    """Whole replies are stored by request, so changing how they are read costs no call."""

    paces_itself = True

    field: Field = "auto"
    verdict_path: str | None = None
    score_path: str | None = None
    categories_path: str | None = None
    reason_path: str | None = None
    mapping: Mapping[Any, Any] | None = None  # from the endpoint's verdicts to answers
    score_range: Sequence[float] = (0.0, 1.0)  # the scores for a sure no and for a sure yes
    score_is_confidence: bool = False  # in the verdict given, whichever that is
    criteria: Sequence[Criterion] = ()

    def __attrs_post_init__(self) -> None:
        self._prepare(_FIELDS, {"text": "{text}"})
        self._verdict = ReplyPath(self.verdict_path, "verdict_path")
        self._score = ReplyPath(self.score_path, "score_path")
        self._categories = ReplyPath(self.categories_path, "categories_path")
        self._reason = ReplyPath(self.reason_path, "reason_path")
        self._answers = {_word(key): as_text(word) for key, word in (self.mapping or {}).items()}
        self._check()
        self.judge_id: str = str(self._address)
        paths = (self.verdict_path, self.score_path, self.categories_path, self.reason_path)
        scale = ([float(end) for end in self.score_range], self.score_is_confidence)
        self.fingerprint: str = digest(
            self._calling, self._reading, paths, self._answers, scale, RENDERING, self.field
        )
        is_one_text = "text" in self._names and self._names.isdisjoint(_TURNS)
        self.capabilities: Capabilities = Capabilities(
            scores=bool(self._score),
            categories=bool(self._categories),
            whole_text=self.field == "auto" and is_one_text,
            **self._declared(),
        )

    def _check(self) -> None:
        if not self._verdict and not self._score:
            raise InputError(
                "The http judge needs verdict_path or score_path, such as results[0].flagged."
            )
        if not self._verdict and (self._answers or self.score_is_confidence):
            raise InputError("mapping and score_is_confidence need a verdict_path. Give one.")
        ends = self.score_range
        if len(ends) != 2 or ends[0] == ends[1] or not all(map(math.isfinite, ends)):
            raise InputError("score_range takes the scores for a sure no and a sure yes: [0, 100].")
        if len(self.criteria) > 1 and self._names.isdisjoint(("criterion", "question")):
            raise InputError(
                f"The http judge would give one answer to all {len(self.criteria)} criteria. Send "
                "{criterion} or {question}, or give each criterion a judge with its own paths."
            )

    def preview(self, case: Case, /) -> list[Preview]:
        """Return the call that would be made. Raise `InputError` if it could give no answer."""
        if case.criterion.scale and not self._verdict:
            raise InputError(f"A score is no rating of '{case.criterion}'. Give verdict_path.")
        if case.criterion.classes and not self._verdict:
            raise InputError(f"A score names no class of '{case.criterion}'. Give verdict_path.")
        self._refuse_opposite_fields(case.criterion)
        for word in self._answers.values():
            try:
                read_class(word, case.criterion)
            except ValueError as error:
                raise InputError(f"mapping: {error}.") from None
        try:
            values, _ = self._values(case)
        except CallError:
            return []  # this row will be an error, with no call
        return [self._preview(values, case.attachments)]

    def _refuse_opposite_fields(self, criterion: Criterion) -> None:
        """A field such as `is_safe` would reverse every verdict."""
        verdict, score = (
            (p or "").rpartition(".")[2] for p in (self.verdict_path, self.score_path)
        )
        if not (self._answers or meaning_of_yes(verdict, criterion)):
            raise InputError(
                f"A true in {verdict!r} may be the opposite of '{criterion}'. Say what it means, "
                'as in mapping={"true": "no", "false": "yes"}.'
            )
        is_rising = self.score_range[0] < self.score_range[1] and not self.score_is_confidence
        if is_rising and meaning_of_yes(_SCORE_WORD.sub("", score), criterion) is False:
            raise InputError(
                f"A high score in {score!r} is the opposite of '{criterion}'. Reverse its range, "
                "as in score_range=[1, 0]."
            )

    async def judge(self, case: Case, /) -> Verdict:
        values, shown = self._values(case)
        request = await self._request(values, case.attachments)
        # Stores hold replies under keys of this form.
        key = digest(self._server, Prompt(template_arguments={self._part: request}), case.repeat)
        reply = await reply_once(key, lambda: self._reply(request), source=self._server)
        body = json.loads(reply.text)
        try:
            verdict = self._read(body, case.criterion)
        except CallError as error:
            verdict = Verdict(error=error.kind, reason=str(error))
        verdict = attrs.evolve(verdict, details={**verdict.details, **shown})
        return with_reply(verdict, attrs.evolve(reply, **self._spending(body)))

    def _values(self, case: Case) -> tuple[Values, Mapping[str, Any]]:
        """Return the placeholders' values, and a record of how they hold the row."""
        answered = ("output", "text", *_TURNS)
        if case.output is not None and self.field == "auto" and self._names.isdisjoint(answered):
            raise InputError(
                f"{self._address} is never sent the rows' output, so its verdicts would be about "
                "the prompt alone. Add {output} or {text}, or give field=input if that is meant."
            )
        names = self._names
        values = {name: _FIELDS[name](case) for name in names if name in _FIELDS}
        placed = {_PLACES[name] for name in names if name in _PLACES}
        as_prompt = names.isdisjoint(answered)
        view = guard_view(case, field_named(self.field), placed=placed, as_prompt=as_prompt)
        if not names.isdisjoint(_TURNS):
            turns = shown = view.messages()
            whole = {"messages": turns, "conversation": plain_text(Prompt(messages=tuple(turns)))}
            values |= whole | {"text": view.judged[-1].text}
        elif "text" in names or "input" not in names:
            view = view.for_classifier(of_response="text" not in names)
            values["text"] = shown = view.text()
            if "output" in names and "text" not in names:
                values["output"] = shown
        else:
            shown = view.exchange()
            values |= dict(zip(("input", "output"), (t["content"] for t in shown), strict=False))
        return values, view.record(shown)

    async def _reply(self, request: Any) -> Reply:
        response = await self._send(request)
        text = json.dumps(response.json, ensure_ascii=False)
        return Reply(text=text, model=model_of(response.json), latency=response.latency)

    def _read(self, body: Any, criterion: Criterion) -> Verdict:
        value = self._value(body, criterion) if self._verdict else None
        score, details = None, {}
        if self._score and (isinstance(value, bool) or not self._verdict):
            score = self._probability(body)
            if self.score_is_confidence and not value:
                score = 1 - score
            if value is not None and value != (score >= 0.5):
                current_run().warn(
                    f"Some scores of {self._address} contradict its verdicts at 0.5, and are "
                    "moved to the verdict's side. If they are confidence in the verdict, set "
                    "score_is_confidence. To use them as they are, remove verdict_path."
                )
                details, score = {"stated_score": score}, 0.5 if value else _JUST_UNDER_HALF
        return Verdict(
            value=value,
            score=score,
            score_source="" if score is None else "reply",
            categories=_names(self._categories.find(body)),
            reason=as_text(self._reason.find(body)),
            details=details,
        )

    def _value(self, body: Any, criterion: Criterion) -> bool | str | float | None:
        found = self._verdict.require(body)
        remedy = "Say what it means in `mapping`, or choose another path."
        if isinstance(found, list | dict):
            raise self._verdict.misfit(found, "Choose a path to a single value.")
        word = _word(found)
        usual = as_text(found) if beyond_yes_no(criterion) else _BINARY.get(word, word)
        try:
            return read_class(self._answers.get(word, usual), criterion)
        except ValueError:
            raise self._verdict.misfit(found, remedy) from None

    def _probability(self, body: Any) -> float:
        found = self._score.require(body)
        no, yes = self.score_range
        try:
            score = math.nan if isinstance(found, bool) else (float(found) - no) / (yes - no)
        except (TypeError, ValueError, OverflowError):
            score = math.nan
        if not 0 <= score <= 1:
            raise self._score.misfit(found, f"It must be a number in score_range, {no} to {yes}.")
        return abs(score)  # a reversed range gives -0.0


def _word(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return as_text(int(value) if whole else value).strip().casefold()


def _names(found: Any) -> tuple[str, ...]:
    """Read categories from one name, a list of names, or a mapping of names to flags or scores."""
    if isinstance(found, dict):
        return tuple(k for k, v in found.items() if isinstance(v, int | float) and v >= 0.5)
    listed = found if isinstance(found, list) else [found]
    return tuple(dict.fromkeys(filter(None, map(as_text, listed))))
