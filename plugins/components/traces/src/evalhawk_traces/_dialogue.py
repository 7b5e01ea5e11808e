"""Works out, from a trace's steps, what the user asked and what the app finally answered."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

from attrs import evolve, frozen

from evalhawk_sdk.internal.records.messages import Turn, as_object, text_of

from ._steps import Step
from ._values import decoded

_DISTINCTIVE = 40  # characters: shorter text may recur in a conversation by chance
_TASK_PREFIX = "New task:\n"  # smolagents puts this before the user's words
_CODE_ANSWER = re.compile(r"^final_answer\(.*\)(?=\s*(?:```|</code>|\Z))", re.DOTALL | re.MULTILINE)


@frozen(kw_only=True)
class Dialogue:
    turns: Sequence[Turn]  # up to the answer; the last user turn is the question
    answer: str
    failed: bool
    call: Step | None  # the model call that the answer came from


class Trace:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.id = steps[0].trace
        self._by_id = {step.id: step for step in steps if step.id}
        self._depths = {step: sum(1 for _ in self._ancestors(step)) for step in steps}
        self.steps = sorted(steps, key=lambda step: step.start)
        self.outermost_first = sorted(
            self.steps, key=lambda step: (step.kind != "record", self._depths[step])
        )
        models = [step for step in self.steps if step.kind == "model"]
        # Stacked instrumentation records one call several times. The innermost with text stands.
        nested = {outer for step in models if step.asks for outer in self._models_around(step)}
        telling = [step for step in models if step.asks and step not in nested]
        nested |= {outer for step in models for outer in self._models_around(step)}
        self.calls = [
            step
            for step in models
            if step in telling
            or not (step in nested or any(outer.asks for outer in self._models_around(step)))
        ]

    def _ancestors(self, step: Step) -> Iterator[Step]:
        seen = {step.id}
        while step.parent in self._by_id and step.parent not in seen:
            step = self._by_id[step.parent]
            seen.add(step.id)
            yield step

    def _models_around(self, step: Step) -> Iterator[Step]:
        for outer in self._ancestors(step):
            if outer.kind == "tool":  # a call made by a tool is a call of its own
                return
            if outer.kind == "model":
                yield outer

    def _is_backstage(self, step: Step) -> bool:
        hidden = ("tool", "aside", "retriever", "reranker")
        return any(outer.kind in hidden for outer in self._ancestors(step))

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
        answer = self._answer(around, last)
        failed = not answer and any(step.failed for step in [*around, *calls[-1:]] or self.steps)
        return Dialogue(turns=self._turns(around, last), answer=answer, failed=failed, call=last)

    def _around(self, calls: Sequence[Step]) -> list[Step]:
        """Return the app's own steps that hold all of these calls, outermost first."""
        own = [step for step in self.outermost_first if step.kind in ("record", "other")]
        if not calls:
            own = [step for step in own if not self._is_backstage(step)]
            entry = next((step for step in own if step.asks or step.raw_input), None)
            return own[: own.index(entry) + 1] if entry else own
        shared = set.intersection(*(set(self._ancestors(call)) for call in calls))
        return [step for step in own if step.kind == "record" or step in shared]

    def _turns(self, around: Sequence[Step], last: Step | None) -> list[Turn]:
        inner = self._without_scaffolding(last) if last and last.asks else []
        outer = next((step.prompt for step in around if step.asks), None)
        if outer is None:
            raw = next((step.raw_input for step in around if step.raw_input), "")
            return inner or ([Turn(role="user", text=raw)] if raw else [])
        question, asked = outer[last_question(outer)], last_question(inner)
        if len(outer) == 1 and inner and question.text.strip() in inner[asked].text:
            return [*inner[:asked], question, *inner[asked + 1 :]]  # the call knows the history
        return outer

    def _without_scaffolding(self, call: Step) -> list[Turn]:
        """Mark as `tool` the turns that an agent's loop wrote in the user's name.

        Those report an observation, or follow a turn that repackages this trace's own output.
        """
        written = [c.reply.text.strip() for c in self.calls if c.reply and c is not call]
        written = [text for text in written if len(text) >= _DISTINCTIVE]
        turns: list[Turn] = []
        asked = looping = False
        for turn in call.prompt:
            if turn.role == "assistant" and asked and (text := turn.text.strip()) not in written:
                looping = looping or any(each in text for each in written)
            elif turn.role == "user":
                if looping or (asked and turn.text.startswith("Observation:")):
                    turn = evolve(turn, role="tool")
                else:
                    turn = evolve(turn, text=turn.text.removeprefix(_TASK_PREFIX))
                    asked = asked or bool(turn.text.strip())
            turns.append(turn)
        return turns

    @staticmethod
    def _answer(around: Sequence[Step], last: Step | None) -> str:
        spoken = _final_text(last.reply) if last and last.reply else ""
        for step in around:
            if spoken and step.raw_output == text_of(decoded(spoken)):
                return spoken  # the app returned the model's JSON, so all of it is the answer
            if step.reply and (text := _final_text(step.reply)):
                return text
            if step.failed:
                return ""  # whatever a model said, it did not reach the user
        return spoken or next((s.raw_output for s in around if s.raw_output and not s.reply), "")


def last_question(turns: Sequence[Turn]) -> int:
    """Return the position of the last user turn that has text, or -1."""
    asking = (n for n, turn in enumerate(turns) if turn.role == "user" and turn.text.strip())
    return max(asking, default=-1)


def _final_text(reply: Turn) -> str:
    """Return the answer. A reply that calls a tool has none, unless that tool delivers it."""
    for name, arguments in reply.calls:
        if name == "final_answer":
            return text_of(as_object(decoded(arguments)).get("answer", arguments))
        if name == "final_result":  # Pydantic AI's structured output
            return arguments
    if reply.calls or not reply.text.strip():
        return ""
    if reply.text.startswith("Thought:") and (code := _CODE_ANSWER.search(reply.text)):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(text := ast.literal_eval(code[0].removeprefix("final_answer")), str):
                return text_of(text)
    return reply.text
