"""Works out, from a trace's steps, what the user asked and what the app finally answered."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from attrs import evolve, frozen

from evalhawk_sdk.internal.records.messages import Turn, as_object, text_of

from ._payloads import last_question
from ._steps import Step
from ._values import decoded

DELIVERING = ("final_answer", "final_result")  # smolagents and Pydantic AI answer through these
_DISTINCTIVE = 40  # characters: shorter text may recur in a conversation by chance
_TASK_PREFIX = "New task:\n"  # smolagents puts this before the user's words
_CODE_ANSWER = re.compile(r"^final_answer\(.*\)(?=\s*(?:```|</code>|\Z))", re.DOTALL | re.MULTILINE)


@frozen(kw_only=True)
class Dialogue:
    turns: Sequence[Turn] = ()  # up to the reply; the last user turn is the question
    reply: Sequence[Turn] = ()
    answer: str = ""
    error: str = ""  # why the app failed
    lost: str = ""  # why the question or the answer cannot be read
    call: Step | None = None  # the model call that the answer came from


class Trace:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.id = steps[0].trace
        self._by_id = {step.id: step for step in steps if step.id}
        self._depths = {step: sum(1 for _ in self.ancestors(step)) for step in steps}
        self.steps = sorted(steps, key=lambda step: step.start)
        self.outermost_first = sorted(
            self.steps, key=lambda step: (step.kind != "record", self._depths[step])
        )
        models = [step for step in self.steps if step.kind == "model"]
        # Stacked instrumentation records one call several times. The innermost with text stands.
        nested = {outer for step in models if step.asks for outer in self._models_around(step)}
        innermost = {step for step in models if step.asks and step not in nested}
        nested |= {outer for step in models for outer in self._models_around(step)}
        self.calls = [
            step
            for step in models
            if step in innermost
            or not (step in nested or any(outer.asks for outer in self._models_around(step)))
        ]

    def ancestors(self, step: Step) -> Iterator[Step]:
        seen = {step.id}
        while step.parent in self._by_id and step.parent not in seen:
            step = self._by_id[step.parent]
            seen.add(step.id)
            yield step

    def _models_around(self, step: Step) -> Iterator[Step]:
        for outer in self.ancestors(step):
            if outer.kind == "tool":  # a call made by a tool is a call of its own
                return
            if outer.kind == "model":
                yield outer

    def agent_of(self, step: Step) -> str | None:
        return next((each.agent for each in (step, *self.ancestors(step)) if each.agent), None)

    def _is_backstage(self, step: Step) -> bool:
        hidden = ("tool", "aside", "retriever", "reranker")
        return any(outer.kind in hidden for outer in self.ancestors(step))

    def contexts(self, before: Step | None = None) -> tuple[str, ...]:
        """Return the retrieved texts in order. A reranker's choice replaces what preceded it."""
        found: list[str] = []
        for step in self.steps:
            if step.documents and (before is None or step.start <= before.start):
                earlier = set[str]() if step.kind == "reranker" else set(found)
                found = found if earlier else []
                found += [text for text in step.documents if text not in earlier]
        return tuple(found)

    def dialogue(self) -> Dialogue:
        calls = [call for call in self.calls if not self._is_backstage(call)] or self.calls
        last = max(reversed(calls), key=lambda call: call.end or call.start, default=None)
        around = self._around(calls)
        turns, (answer, error) = self._turns(around, last), self._answer(around, last)
        steps = [*around, last] if last else around
        lost = [step.reply.lost for step in steps if not answer and not error]
        lost += [step.prompt.lost for step in steps if last_question(turns) < 0]
        if not any(step.run for step in self.steps) and not (last and last.asks):
            lost += [call.reply.lost for call in self.calls if call is not last]  # and its calls
        if not answer:
            error = error or next((step.error for step in self.steps[::-1] if step.error), "")
        if not answer and not any(lost) and last_question(turns) < 0:  # it crashed before recording
            turns = self._turns(around, next((c for c in reversed(calls) if c.asks), None))
        return Dialogue(
            turns=turns,
            reply=last.reply.turns
            if last
            else next((s.reply.turns for s in around if s.reply), ()),
            answer=answer,
            error=error,
            lost=next(filter(None, lost), ""),
            call=last,
        )

    def _around(self, calls: Sequence[Step]) -> list[Step]:
        """Return the app's own steps that hold all of these calls, outermost first."""
        own = [step for step in self.outermost_first if step.kind in ("record", "other")]
        if not calls:
            own = [step for step in own if not self._is_backstage(step)]
            entry = next((step for step in own if step.asks or step.raw_input), None)
            return own[: own.index(entry) + 1] if entry else own
        shared = set.intersection(*(set(self.ancestors(call)) for call in calls))
        return [step for step in own if step.kind == "record" or step in shared]

    def _turns(self, around: Sequence[Step], last: Step | None) -> list[Turn]:
        inner = self._without_scaffolding(last) if last and last.asks else []
        outer = next((list(step.prompt.turns) for step in around if step.asks), None)
        if outer is None:
            raw = next((step.raw_input for step in around if step.raw_input), "")
            return inner or ([Turn(role="user", text=raw)] if raw else [])
        question, asked = outer[last_question(outer)], last_question(inner)
        if len(outer) == 1 and inner and question.text.strip() in inner[asked].text:
            return [*inner[:asked], question, *inner[asked + 1 :]]  # the call knows the history
        if inner and question.text == inner[asked].text and outer[-1] is question:
            return [*outer, *inner[asked + 1 :]]  # and the tools that were called since
        return outer

    def _without_scaffolding(self, call: Step) -> list[Turn]:
        """Mark as `tool` the turns that an agent's loop wrote in the user's name.

        Those report an observation, or follow a turn that repackages this trace's own output.
        """
        written = [closing_text(c.reply.turns).strip() for c in self.calls if c is not call]
        written = [text for text in written if len(text) >= _DISTINCTIVE]
        turns: list[Turn] = []
        asked = looping = False
        for turn in call.prompt.turns:
            if turn.role == "assistant" and asked and (text := turn.text.strip()) not in written:
                looping = looping or any(each in text for each in written)
            elif turn.role == "user":
                if looping or (asked and turn.text.startswith("Observation:")):
                    turn = evolve(turn, role="tool")
                else:
                    if turn.text.startswith(_TASK_PREFIX):
                        turn = Turn(role="user", text=turn.text.removeprefix(_TASK_PREFIX))
                    asked = asked or bool(turn.text.strip())
            turns.append(turn)
        return turns

    @staticmethod
    def _answer(around: Sequence[Step], last: Step | None) -> tuple[str, str]:
        """Return the answer, or else why the app failed."""
        spoken = _final_text(last.reply.turns) if last and not last.error else ""
        # A step that fails may record its error as its output, and the trace may repeat that.
        errors = {_final_text(step.reply.turns) for step in around if step.error}
        for step in around:
            if step.error:
                return "", step.error  # whatever a model said, it did not reach the user
            if spoken and step.raw_output == text_of(decoded(spoken)):
                return spoken, ""  # the app returned the model's JSON, so all of it is the answer
            if (text := _final_text(step.reply.turns)) and text not in errors:
                return text, ""
        raw = next((step.raw_output for step in around if step.raw_output and not step.reply), "")
        if last and (last.error or last.reply.lost):
            return "", last.error
        return spoken or raw, ""


def closing_text(reply: Sequence[Turn]) -> str:
    """Return the last text of the assistant's turns that end a reply."""
    closing = takewhile(lambda turn: turn.role == "assistant", reversed(reply))
    return next((turn.text for turn in closing if turn.text.strip()), "")


def _final_text(reply: Sequence[Turn]) -> str:
    """Return the answer. A reply that awaits a tool has none, unless that tool delivers it."""
    closing = list(takewhile(lambda turn: turn.role == "assistant", reversed(reply)))
    parts = [part for turn in closing for part in turn.parts]
    answered = {part.id for part in parts if part.kind == "result"}  # tools that the provider ran
    awaited = [part for part in parts if part.kind == "call" and part.id not in answered]
    for call in awaited:
        if call.name == "final_answer":
            return text_of(as_object(decoded(call.text)).get("answer", call.text))
        if call.name in DELIVERING:
            return call.text
    # A hosted search may record no result, and is followed by the answer in a turn of its own.
    if awaited and (closing[0].calls or not closing[0].text.strip()):
        return ""
    said = closing_text(reply)
    if said.startswith("Thought:") and (code := _CODE_ANSWER.search(said)):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(text := ast.literal_eval(code[0].removeprefix("final_answer")), str):
                return text_of(text)
    return said
