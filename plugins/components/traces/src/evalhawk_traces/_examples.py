"""Makes examples of traces, and accounts for every trace that gives none."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from attrs import Factory, define

from evalhawk_kernel import Case, Example, InputError, Message
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.left_out import count_left_out

from ._dialogue import Dialogue, Trace, last_question
from ._steps import Step
from ._values import as_iso

_MOST_LISTED = 3
_KEEP = "Leaving them out flatters the app. To grade them as empty answers, pass "
_ADVICE = {
    "without text": "Either no model was called, or message content was not recorded.",
    "failed": f"{_KEEP}--data-option keep_unanswered=true.",
    "unanswered": f"{_KEEP}--data-option keep_unanswered=true; to grade tool calls, per=call.",
}


@define(kw_only=True)
class ExampleMaker:
    origin: str
    per: Literal["trace", "call"]
    keep_unanswered: bool
    group_column: str | None
    metadata_columns: Sequence[str]
    _traces: int = 0
    _with_media: int = 0
    _left_out: dict[str, list[str]] = Factory(dict[str, list[str]])

    def examples(self, traces: Iterable[list[Step]]) -> Iterator[Example]:
        self._traces, self._with_media, self._left_out = 0, 0, {}
        made, seen = 0, set[str]()
        for steps in traces:
            self._traces += 1
            trace = Trace(steps)
            for name, dialogue in self._dialogues(trace):
                if reason := self._reason_to_leave_out(dialogue):
                    self._left_out.setdefault(reason, []).append(name)
                    continue
                example = self._example(name, trace, dialogue)
                made += 1
                seen.update(example.columns, example.case.metadata)
                yield example
        self._report(made, seen)

    def describe(self) -> dict[str, Any]:
        counts = {f"left out, {reason}": len(ids) for reason, ids in self._left_out.items()}
        return {"traces": self._traces, "one row per": self.per, **counts}

    def _dialogues(self, trace: Trace) -> Iterator[tuple[str, Dialogue]]:
        if self.per == "trace":
            yield trace.id, trace.dialogue()
            return
        if not trace.calls:
            yield trace.id, Dialogue(turns=(), answer="", failed=False, call=None)
        for call in trace.calls:
            name = trace.id if call.id == trace.id else f"{trace.id}:{call.id}"
            answer = call.reply.content if call.reply else ""
            yield name, Dialogue(turns=call.prompt, answer=answer, failed=call.failed, call=call)

    def _reason_to_leave_out(self, dialogue: Dialogue) -> str:
        if last_question(dialogue.turns) < 0:
            return "without text"
        if dialogue.answer or self.keep_unanswered:
            return ""
        return "failed" if dialogue.failed else "unanswered"

    def _example(self, name: str, trace: Trace, dialogue: Dialogue) -> Example:
        call = dialogue.call if self.per == "call" else None
        columns = _columns(trace, dialogue, call)
        metadata = {key: columns.pop(key) for key in self.metadata_columns if key in columns}
        group = {**columns, **metadata}.get(self.group_column or "session", "")
        self._with_media += any(turn.media for turn in dialogue.turns)
        earlier = (Message(role=t.role, content=t.content) for t in dialogue.turns if t.content)
        case = Case(
            input=dialogue.turns[last_question(dialogue.turns)].content,
            output=dialogue.answer,
            messages=(*earlier, Message(role="assistant", content=dialogue.answer)),
            contexts=trace.contexts(before=call),
            metadata=metadata,
        )
        shared = trace.id if call and name != trace.id else ""
        return Example(case=case, id=name, group=str(group or shared), columns=columns)

    def _report(self, made: int, seen: set[str]) -> None:
        notes = [
            f"{len(ids):,} {self.per}(s) {_worded(reason)} were left out (id "
            f"{', '.join(ids[:_MOST_LISTED])}{', ...' * (len(ids) > _MOST_LISTED)}). "
            f"{_ADVICE[reason]}"
            for reason, ids in self._left_out.items()
        ]
        if not made:
            found = " ".join(notes) or "It holds no traces."
            raise InputError(f"{self.origin} has nothing to grade. {found}")
        for name in (self.group_column, *self.metadata_columns):
            if name and name not in seen:
                raise InputError(
                    f"{self.origin}: no trace has a column or attribute '{name}'. "
                    f"Its columns are {', '.join(sorted(seen))}."
                )
        if self._with_media:
            notes.append(
                f"{self._with_media:,} row(s) had images, sound or files. Only their text is read."
            )
        count_left_out(sum(len(self._left_out.get(why, ())) for why in ("failed", "unanswered")))
        for note in notes:
            current_run().warn(f"{self.origin}: {note}")


def _worded(reason: str) -> str:
    return {"failed": "that failed", "unanswered": "without a final answer"}.get(reason, reason)


def _columns(trace: Trace, dialogue: Dialogue, call: Step | None) -> dict[str, Any]:
    """The outermost step names the trace, but the answering call names the model and service."""
    columns: dict[str, Any] = {}
    for step in reversed(trace.outermost_first):
        columns.update(step.columns)
    columns.pop("model", None)
    if call:
        columns.update(call.columns)
    elif dialogue.call:
        own = dialogue.call.columns
        columns.update({key: own[key] for key in ("model", "service") if key in own})
    timed = [call] if call else trace.steps
    start = min((step.start for step in timed if step.start), default=0)
    end = max(step.end for step in timed)
    if start:
        columns["time"] = as_iso(start)
    if 0 < start <= end:
        columns["seconds"] = round((end - start) / 1e9, 3)
    return {"trace": trace.id, **columns}
