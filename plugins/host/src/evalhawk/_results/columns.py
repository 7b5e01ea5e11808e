"""Gathers a sheet's rows into compact columns, in one pass."""

import math
from array import array
from collections import Counter
from hashlib import blake2b

from evalhawk_kernel import Design, Observations, Status, Verdict
from evalhawk_sdk.internal.records.splits import is_held_out

from .._storage.schema import RunRecord, SheetRecord

DECIDED_AT = "decided_at"  # the detail in which a verdict names the threshold that made it
_QUOTED = 100  # characters of an unparsed reply


def error_kind(verdict: Verdict) -> str | None:
    """Return the kind under which its error is counted. "missing" was never judged."""
    return "missing" if verdict.error and verdict.details.get("missing") is True else verdict.error


def _is_paraphrased(verdict: Verdict) -> bool:
    own = verdict.details.get("paraphrased") is True
    return own or any(map(_is_paraphrased, verdict.members.values()))


class Tally:
    """What verdicts used, and how they failed."""

    def __init__(self) -> None:
        self.threshold: float | None = None  # at which scores were read, if there were any
        self.latencies = array("d")
        self.batch_size = 1  # the most rows that shared a timed call
        self.usage: dict[str, float] = {}
        self.unpriced = 0  # rows that used tokens at no known price
        self.errors: Counter[str] = Counter()
        self.first_errors: dict[str, str] = {}
        self.categories: Counter[str] = Counter()
        self.paraphrased = False

    def add(self, row_id: str, verdict: Verdict, decision: bool | str | float | None) -> None:
        if verdict.error and (kind := error_kind(verdict)):
            self.errors[kind] += 1
            if kind not in self.first_errors:
                self.first_errors[kind] = f"row {row_id}: {_cause(verdict)}"
        if verdict.latency is not None:
            self.latencies.append(verdict.latency)
            if verdict.batch_size > self.batch_size:
                self.batch_size = verdict.batch_size
        for name in ("input_tokens", "output_tokens", "cost"):
            if (used := getattr(verdict, name)) is not None:
                self.usage[name] = self.usage.get(name, 0) + used
        if verdict.input_tokens and verdict.cost is None:
            self.unpriced += 1
        if verdict.details or verdict.members:
            self.paraphrased = self.paraphrased or _is_paraphrased(verdict)
        if decision and verdict.categories:
            self.categories.update(set(verdict.categories))


class Columns:
    """Builds `Observations` a row at a time."""

    def __init__(self, sheet: SheetRecord, run: RunRecord, threshold: float) -> None:
        self._sheet, self._run, self._threshold = sheet, run, threshold
        self._statuses: list[Status] = []
        self._decisions: list[bool | str | float | None] = []
        self._labels: list[bool | str | float | None] = []
        self._designs: list[Design | None] = []
        self._held_out: list[bool] = []
        self._scores, self._groups = array("d"), array("q")
        self._tasks = array("q")
        self._measures: dict[str, array[float]] = {}
        self.tally = Tally()

    def add(
        self,
        row_id: str,
        group: str | None,
        text: str,
        verdict: Verdict,
        label: bool | str | float | None,
        design: Design | None,
    ) -> None:
        position, decision = len(self._statuses), verdict.decide(self._threshold)
        self._statuses.append(verdict.status)
        self._decisions.append(decision)
        score = None if decision is None else verdict.score
        self._scores.append(math.nan if score is None else score)
        if self.tally.threshold is None and isinstance(decision, bool):
            own = verdict.details.get(DECIDED_AT)
            self.tally.threshold = own if score is None else self._threshold
        self._labels.append(label)
        self._designs.append(design)
        self._held_out.append(is_held_out(group or text))
        if group or self._sheet.dataset.has_repeats:
            self._groups.append(_hash(f"group {group}" if group else f"row {row_id}"))
        else:
            self._groups.append(position)
        if self._sheet.dataset.has_repeats:
            self._tasks.append(_hash(f"row {row_id}"))
        for name, value in verdict.measures.items():
            column = self._measures.setdefault(name, array("d"))
            _pad(column, position)
            column.append(value)
        self.tally.add(row_id, verdict, decision)

    def observations(self) -> Observations:
        for column in self._measures.values():
            _pad(column, len(self._statuses))
        return Observations(
            criterion=self._sheet.criterion,
            statuses=self._statuses,
            decisions=self._decisions,
            scores=self._scores,
            labels=self._labels,
            groups=self._groups,
            tasks=self._tasks,
            measures=self._measures,
            threshold=self._threshold,
            designs=self._designs,
            held_out=self._held_out,
            stopped_on_width=self._run.stopped_on_width,
        )


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest()) >> 1


def _cause(verdict: Verdict) -> str:
    start = (verdict.raw or "").strip()[:_QUOTED]
    if verdict.error != "unparsed" or not start or repr(start[:20])[1:-1] in verdict.reason:
        return verdict.reason
    return f"{verdict.reason} The reply begins {start!r}."


def _pad(column: "array[float]", length: int) -> None:
    column.extend([math.nan] * (length - len(column)))
