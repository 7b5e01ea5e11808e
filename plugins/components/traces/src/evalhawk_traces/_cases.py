"""Makes a case of a trace's dialogue, its tool calls and its documents."""

from collections.abc import Collection
from functools import cached_property

from attrs import frozen

from evalhawk_kernel import Case, Message, Tool
from evalhawk_sdk.internal.records.conversations import join_turns
from evalhawk_sdk.internal.records.messages import Turn

from ._calls import ToolCalls
from ._damage import CUT, damage_in_text
from ._dialogue import DELIVERING, Dialogue, Trace, closing_text
from ._payloads import last_question


@frozen(slots=False)
class Cases:
    trace: Trace
    limits: Collection[int | None]  # text of such a length was cut
    whole: bool  # whether a case stands for the trace, or for one model call

    @cached_property
    def _calls(self) -> ToolCalls:
        return ToolCalls(self.trace)

    def of(self, dialogue: Dialogue) -> Case:
        """Raises ValueError, with the cause, unless the trace holds all of the conversation."""
        trace, call = self.trace, dialogue.call
        if (asked := last_question(dialogue.turns)) < 0 or dialogue.lost:
            raise ValueError(dialogue.lost or "its messages were not recorded")
        turns = [*dialogue.turns, *self._reply(dialogue)]
        step = call or trace.steps[-1]
        case = Case(
            input=dialogue.turns[asked].text,
            output=dialogue.answer,
            messages=tuple(filter(_has_content, join_turns(turns).messages)),
            contexts=trace.contexts(before=None if self.whole else call),
            tool_calls=(self._calls.all if self.whole else self._calls.shown_in)(turns, step),
            tools=self._tools(dialogue),
        )
        if lost := self._damage(case):
            raise ValueError(lost)
        return case

    def _reply(self, dialogue: Dialogue) -> list[Turn]:
        """Return the model's turns if they call tools, and then the answer that the user got."""
        names = {name for turn in dialogue.reply for name, _ in turn.calls}
        reply = list(dialogue.reply) if names.difference(DELIVERING * self.whole) else []
        if reply and dialogue.answer in ("", closing_text(reply)):
            return reply
        return [*reply, Turn(role="assistant", text=dialogue.answer)]

    def _tools(self, dialogue: Dialogue) -> tuple[Tool, ...]:
        """A trace's calls are checked against these, so sub-agents' tools are among them."""
        steps = self.trace.steps if self.whole or not dialogue.call else [dialogue.call]
        offered = (tool for step in steps if step.kind == "model" for tool in step.prompt.tools)
        return tuple({tool["name"]: tool for tool in offered}.values())

    def _damage(self, case: Case) -> str:
        texts = [*(message["content"] for message in case.messages), *case.contexts]
        for call in case.tool_calls:
            texts += [each for each in (call.arguments, call.result) if isinstance(each, str)]
        causes = [
            self._calls.lost,
            *(step.lost for step in self.trace.steps if not step.run),
            *map(damage_in_text, (case.input, case.output or "", *case.contexts)),
            CUT if any(len(text) in self.limits for text in texts) else "",
        ]
        return next(filter(None, causes), "")


def _has_content(message: Message) -> bool:
    return bool(message["content"]) or len(message) > 2  # a call, or the result of one
