"""Lists a trace's tool calls, each once.

One call can show in a model's reply, as a tool's span, and in every later prompt.
"""

import json
from collections.abc import Iterator, Sequence

from attrs import define, evolve

from evalhawk_kernel import ToolCall
from evalhawk_sdk.internal.records.conversations import join_turns
from evalhawk_sdk.internal.records.messages import Turn

from ._dialogue import DELIVERING, Trace
from ._payloads import last_question
from ._steps import Step, ToolRun


@define(kw_only=True, eq=False)
class _Call:
    call: ToolCall
    id: str
    place: int  # of the step that first showed it; -1 if it was made before the question
    scope: Step | None  # the agent's or tool's span within which it was made
    has_span: bool = False
    lost: str = ""

    def learn(self, result: str | None, error: str | None) -> None:
        known = self.call
        if (known.result is None and result is not None) or (error and not known.error):
            result = result if known.result is None else known.result
            self.call = evolve(known, result=result, error=known.error or error)


class ToolCalls:
    """Raises ValueError for a message that cannot be read."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._calls: list[_Call] = []
        self._by_id: dict[tuple[str, str], list[_Call]] = {}
        self._by_content: dict[tuple[str, str], list[_Call]] = {}
        self._by_name: dict[str, list[_Call]] = {}
        self._places = {step: place for place, step in enumerate(trace.steps)}
        for step in trace.calls:
            self._match(step.prompt.turns, step)
            for call_id, call, _ in _calls_in(step.reply.turns):
                self._add(call, call_id, step, self._places[step])
        for step in trace.steps:
            if step.kind in ("record", "other"):  # a graph returns all of its messages
                self._match(step.reply.turns, step)
        self._take_spans([(s, s.run) for s in trace.steps if s.run and not self._is_repeat(s)])

    @property
    def lost(self) -> str:
        """Why the arguments of some call are not known, or ""."""
        return next((each.lost for each in self._calls if each.lost), "")

    def shown_in(self, turns: Sequence[Turn], step: Step) -> tuple[ToolCall, ...]:
        """Return the calls in these turns, with all that the trace says of them."""
        return tuple(each.call for each in self._match(turns, step))

    def all(self, turns: Sequence[Turn], step: Step) -> tuple[ToolCall, ...]:
        """Return the calls in these turns and every other that the trace made, in order."""
        shown = self._match(turns, step)
        in_order, is_shown = iter(shown), set(shown)
        made = sorted(self._calls, key=lambda each: each.place)
        return tuple(
            (next(in_order) if each in is_shown else each).call
            for each in made
            if each in is_shown or (each.place >= 0 and each.call.name not in DELIVERING)
        )

    def _match(self, turns: Sequence[Turn], step: Step) -> list[_Call]:
        """Find or add each call that these turns repeat."""
        found: dict[_Call, None] = {}
        for call_id, call, is_earlier in _calls_in(turns):
            alike = self._by_id.get((call_id, call.name)) or [
                each
                for each in self._by_content.get(_content(call), ())
                if not (call_id and each.id)
            ]
            scope, content = self._scope(step), call.arguments
            known = min(
                (each for each in alike if each not in found),
                key=lambda each: (each.call.arguments != content, each.scope is not scope),
                default=None,
            )
            known = known or self._add(
                call, call_id, step, -1 if is_earlier else self._places[step]
            )
            known.learn(call.result, call.error)
            found[known] = None
        return list(found)

    def _take_spans(self, spans: list[tuple[Step, ToolRun]]) -> None:
        """Pair spans with calls by id, then by arguments, then by name. The rest are new calls."""
        for way in range(3):
            spans = [(step, run) for step, run in spans if not self._pair(step, run, way)]
        for step, run in spans:
            call = self._add(_as_call(run), run.call_id, step, self._places[step])
            call.learn(run.result, step.error or None)
            call.lost = step.lost

    def _pair(self, step: Step, run: ToolRun, way: int) -> bool:
        if way == 0:
            alike = self._by_id.get((run.call_id, run.name), ())
        elif way == 1:
            alike = self._by_content.get(_content(_as_call(run)), ())
        else:
            alike = self._by_name.get(run.name, ())
        free = [each for each in alike if not each.has_span and each.place >= 0]
        scope = self._scope(step)
        if known := min(free, key=lambda each: each.scope is not scope, default=None):
            known.has_span = True
            known.learn(run.result, step.error or None)
        return known is not None

    def _add(self, call: ToolCall, call_id: str, step: Step, place: int) -> _Call:
        agent = self._trace.agent_of(step) if place >= 0 else None
        new = _Call(
            call=evolve(call, agent=agent), id=call_id, place=place, scope=self._scope(step)
        )
        self._calls.append(new)
        self._by_content.setdefault(_content(call), []).append(new)
        self._by_name.setdefault(call.name, []).append(new)
        if call_id:
            self._by_id.setdefault((call_id, call.name), []).append(new)
        return new

    def _scope(self, step: Step) -> Step | None:
        outer = self._trace.ancestors(step)
        return next((s for s in outer if s.run or (s.agent and s.kind != "model")), None)

    def _is_repeat(self, step: Step) -> bool:
        """Stacked instrumentation wraps a tool's span in another for the same call."""
        outer = next(self._trace.ancestors(step), None)
        if not (outer and outer.run and step.run and outer.run.name == step.run.name):
            return False
        given = (outer.run.arguments, step.run.arguments)
        if None not in given and given[0] != given[1]:
            return False
        outer.error = outer.error or step.error
        outer.run.arguments = given[1] if given[0] is None else given[0]
        outer.run.result = step.run.result if outer.run.result is None else outer.run.result
        return True


def _calls_in(turns: Sequence[Turn]) -> Iterator[tuple[str, ToolCall, bool]]:
    """Yield each call's own id, the call, and whether it came before the last question."""
    parts = [
        (n, part) for n, turn in enumerate(turns) for part in turn.parts if part.kind == "call"
    ]
    if parts:
        asked = last_question(turns)
        for (place, part), call in zip(parts, join_turns(turns).tool_calls, strict=True):
            yield part.id, call, place < asked


def _as_call(run: ToolRun) -> ToolCall:
    return ToolCall(name=run.name, arguments={} if run.arguments is None else run.arguments)


def _content(call: ToolCall) -> tuple[str, str]:
    return call.name, json.dumps(call.arguments, sort_keys=True)
