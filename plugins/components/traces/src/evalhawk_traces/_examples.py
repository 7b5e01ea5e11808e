"""Makes examples of traces, and accounts for every trace that cannot be graded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from attrs import Factory, define, evolve

from evalhawk_kernel import Case, Example, InputError
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import NO_OUTPUT

from ._cases import Cases
from ._damage import length_limit
from ._dialogue import Dialogue, Trace, closing_text
from ._payloads import last_question
from ._steps import Step
from ._values import as_iso

_MOST_LISTED = 3
_KEEP = "To grade them as empty answers, pass --data-option keep_unanswered=true"
_LEFT_OUT = "left out, without text"
_OUTSIDE = "left out, outside the period"
_FAILED, _UNANSWERED, _UNREADABLE = "errors, failed", "errors, unanswered", "errors, unreadable"
_NOTES = {
    _LEFT_OUT: "hold no text and no model call, and were left out ({ids}).",
    _FAILED: f"failed, and count as errors ({{ids}}). {_KEEP}.",
    _UNANSWERED: f"have no final answer, and count as errors ({{ids}}). {_KEEP}; to grade tool "
    "calls, per=call.",
    _UNREADABLE: "cannot be read whole, and count as errors ({ids}). {cause}",
}


@define(kw_only=True)
class ExampleMaker:
    origin: str
    per: Literal["trace", "call"]
    keep_unanswered: bool
    group_column: str | None
    metadata_columns: Sequence[str]
    period: tuple[int | None, int | None] = (None, None)
    _traces: int = 0
    _with_media: int = 0
    _first_cause: str = ""
    _ungraded: dict[str, list[str]] = Factory(dict[str, list[str]])

    def examples(self, traces: Sequence[list[Step]]) -> Iterator[Example]:
        self._traces, self._with_media, self._first_cause, self._ungraded = len(traces), 0, "", {}
        made, seen = 0, set[str]()
        limit = length_limit(step.longest for steps in traces for step in steps)
        for steps in filter(self._is_in_period, traces):
            for example in self._rows(Trace(steps), limit):
                made += 1
                seen.update(example.columns, example.case.metadata)
                yield example
        self._report(made, seen)

    def describe(self) -> dict[str, Any]:
        counts = {reason: len(ids) for reason, ids in self._ungraded.items()}
        return {"traces": self._traces, "one row per": self.per, **counts}

    def _is_in_period(self, steps: list[Step]) -> bool:
        if self.period == (None, None):
            return True
        if not (start := _start(steps)):
            raise InputError(
                f"{self.origin}: the trace {steps[0].trace} has no time, so `since` and `until` "
                "cannot tell whether it belongs. Leave them out."
            )
        since, until = self.period
        if (since is None or since <= start) and (until is None or start < until):
            return True
        self._ungraded.setdefault(_OUTSIDE, []).append(steps[0].trace)
        return False

    def _rows(self, trace: Trace, limit: int | None) -> Iterator[Example]:
        # JSON that was cut shows the length at which the trace's plain text was cut too.
        limits = {limit} | {s.longest[0] for s in trace.steps if s.is_cut and s.longest[0]}
        cases = Cases(trace, limits, whole=self.per == "trace")
        for name, dialogue in self._dialogues(trace):
            has_text = last_question(dialogue.turns) >= 0
            if not (has_text or trace.calls or dialogue.error or dialogue.lost):
                self._ungraded.setdefault(_LEFT_OUT, []).append(name)
                continue
            try:
                case = cases.of(dialogue)
                kind, cause = self._fault(dialogue, case)
            except ValueError as error:
                case, kind, cause = (
                    Case(input=""),
                    _UNREADABLE,
                    f"The trace cannot be read: {error}.",
                )
                if dialogue.error:
                    kind, cause = _FAILED, f"The app failed: {dialogue.error}"
            self._with_media += any(turn.media for turn in dialogue.turns)
            example = self._example(name, trace, dialogue, case)
            if kind:
                self._ungraded.setdefault(kind, []).append(name)
                self._first_cause = self._first_cause or cause * (kind == _UNREADABLE)
                columns = {**example.columns, NO_OUTPUT: cause}
                example = evolve(example, case=evolve(example.case, output=None), columns=columns)
            yield example

    def _dialogues(self, trace: Trace) -> Iterable[tuple[str, Dialogue]]:
        if self.per == "trace":
            return [(trace.id, trace.dialogue())]
        if not trace.calls:
            error = next((step.error for step in trace.outermost_first if step.error), "")
            return [(trace.id, Dialogue(error=error))]
        return (
            (
                trace.id if call.id == trace.id else f"{trace.id}:{call.id}",
                Dialogue(
                    turns=call.prompt.turns,
                    reply=() if call.error else call.reply.turns,
                    answer="" if call.error else closing_text(call.reply.turns),
                    error=call.error,
                    lost=call.prompt.lost or call.reply.lost,
                    call=call,
                ),
            )
            for call in trace.calls
        )

    def _fault(self, dialogue: Dialogue, case: Case) -> tuple[str, str]:
        """Return which kind of error the row is and its reason, or two empty texts."""
        calls = self.per == "call" and any(turn.calls for turn in dialogue.reply)
        if case.output or calls or self.keep_unanswered:
            return "", ""
        if dialogue.error:
            return _FAILED, f"The app failed: {dialogue.error}"
        return _UNANSWERED, "The trace ends without an answer."

    def _example(self, name: str, trace: Trace, dialogue: Dialogue, case: Case) -> Example:
        call = dialogue.call if self.per == "call" else None
        columns = _columns(trace, dialogue, call)
        metadata = {key: columns.pop(key) for key in self.metadata_columns if key in columns}
        group = {**columns, **metadata}.get(self.group_column or "session", "")
        shared = trace.id if call and name != trace.id else ""
        case = evolve(case, metadata=metadata) if metadata else case
        return Example(case=case, id=name, group=str(group or shared), columns=columns)

    def _report(self, made: int, seen: set[str]) -> None:
        notes: list[str] = []
        for kind, names in self._ungraded.items():
            ids = f"id {', '.join(names[:_MOST_LISTED])}{', ...' * (len(names) > _MOST_LISTED)}"
            if note := _NOTES.get(kind):
                words = note.format(ids=ids, cause=self._first_cause)
                notes.append(f"{len(names):,} {self.per}(s) {words}")
        outside = len(self._ungraded.get(_OUTSIDE, ()))
        period = f"{outside:,} of {self._traces:,} trace(s) began outside `since` and `until`."
        if made == len(self._ungraded.get(_UNREADABLE, ())):
            found = " ".join([*notes, period] if outside else notes) or "It holds no traces."
            raise InputError(f"{self.origin} has nothing to grade. {found}")
        for name in (self.group_column, *self.metadata_columns):
            if name and name not in seen:
                raise InputError(
                    f"{self.origin}: no trace has a column or attribute '{name}'. "
                    f"Its columns are {', '.join(sorted(seen - {NO_OUTPUT}))}."
                )
        if outside:
            current_run().inform(f"{self.origin}: {period}")
        if self._with_media:
            notes.append(
                f"{self._with_media:,} row(s) had images, sound or files. Only their text is read."
            )
        for note in notes:
            current_run().warn(f"{self.origin}: {note}")


def _start(steps: Iterable[Step]) -> int:
    return min((step.start for step in steps if step.start), default=0)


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
    start = _start(timed)
    end = max(step.end for step in timed)
    if start:
        columns["time"] = as_iso(start)
    if 0 < start <= end:
        columns["seconds"] = round((end - start) / 1e9, 3)
    return {"trace": trace.id, **columns}
