"""Gathers a sheet's rows into compact columns, in one pass and without building every record."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import attrs

from evalhawk_kernel import Design, Observations, Status, Verdict
from evalhawk_sdk.internal.records.splits import is_held_out

from .._storage.labels import Label, consensus
from .._storage.schema import CONTENT_HASH_LENGTH, RunRecord, SheetRecord, parse

NOT_JUDGED = Verdict(
    error="failed", reason="The run ended before this row was judged.", details={"missing": True}
)
_NOT_JUDGED_FIELDS = {"error": "missing", "reason": NOT_JUDGED.reason}
_USAGE = ("input_tokens", "output_tokens", "cost")
_QUOTED = 100  # characters
_NO_VALUE = "(none)"


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


class Columns:
    def __init__(
        self, sheet: SheetRecord, threshold: float, run: RunRecord, by: Sequence[str]
    ) -> None:
        self._criterion, self._threshold = sheet.criterion, threshold
        self._has_repeats = sheet.dataset.has_repeats
        self._design: Design | None = run.design
        self._stopped_on_width = run.stopped_on_width
        self._statuses: list[Status] = []
        self._decisions: list[bool | str | None] = []
        self._labels: list[bool | str | None] = []
        self._designs: list[Design | None] = []
        self._held_out: list[bool] = []
        self._scores, self._groups = array("d"), array("q")
        self._measures: dict[str, array[float]] = {}
        self.latencies = array("d")
        self.usage: dict[str, float] = {}
        self.unpriced = 0  # rows that used tokens at no known price
        self.errors: Counter[str] = Counter()
        self.first_errors: dict[str, str] = {}
        self.categories: Counter[str] = Counter()
        self.slices: dict[str, dict[str, array[int]]] = {
            column: defaultdict(lambda: array("l")) for column in by
        }

    def extend(
        self, rows: Iterable[tuple[str, str, str | None]], stored: Mapping[str, Sequence[Label]]
    ) -> None:
        name = self._criterion.name
        for position, (key, row_text, verdict_text) in enumerate(rows):
            row = parse(row_text)
            label = row["labels"].get(name) if "labels" in row else None
            design = None if label is None else self._design
            if stored and (labels := stored.get(key[:CONTENT_HASH_LENGTH])):
                label, design = consensus(labels, label, design)
            self._labels.append(label)
            self._designs.append(design)
            group = row.get("group")
            if group or self._has_repeats:
                self._groups.append(_hash(f"group {group}" if group else f"row {row['id']}") >> 1)
            else:
                self._groups.append(position)
            self._held_out.append(is_held_out(group or row["case"]["input"]))
            verdict = _NOT_JUDGED_FIELDS if verdict_text is None else parse(verdict_text)
            self._add_verdict(verdict, position, row["id"])
            if self.slices:
                self._add_to_slices(row, position)

    def _add_verdict(self, verdict: Mapping[str, Any], position: int, row_id: str) -> None:
        decision, score = verdict.get("value"), verdict.get("score")
        if "error" in verdict:
            decision = score = None
            self._statuses.append("error")
            self.errors[verdict["error"]] += 1
            if verdict["error"] not in self.first_errors:
                self.first_errors[verdict["error"]] = f"row {row_id}: {_cause(verdict)}"
        else:
            if score is not None and not isinstance(decision, str):
                decision = score >= self._threshold
            self._statuses.append("unknown" if decision is None else "decided")
        self._decisions.append(decision)
        self._scores.append(math.nan if score is None else score)
        if "latency" in verdict:
            self.latencies.append(verdict["latency"])
        for name in _USAGE:
            if name in verdict:
                self.usage[name] = self.usage.get(name, 0) + (verdict[name] or 0)
        if verdict.get("input_tokens") and verdict.get("cost") is None:
            self.unpriced += 1
        if decision and "categories" in verdict:
            self.categories.update(set(verdict["categories"]))
        if "measures" in verdict:
            for name, value in verdict["measures"].items():
                column = self._measures.setdefault(name, array("d"))
                _pad(column, position)
                column.append(math.nan if value is None else value)

    def _add_to_slices(self, row: Mapping[str, Any], position: int) -> None:
        cells = {"group": row.get("group"), **row["case"].get("metadata", {})}
        cells.update(row.get("columns", {}))
        folded = {name.casefold(): cell for name, cell in cells.items()}
        for column, slices in self.slices.items():
            cell = folded.get(column.strip().casefold())
            listed = cell if isinstance(cell, list) else [cell]
            values = {str(each).strip() for each in listed if each is not None} - {""}
            for value in values or [_NO_VALUE]:
                slices[value].append(position)

    def sliceable(self) -> dict[str, dict[str, "array[int]"]]:
        """Return the slices of the columns that some row has."""
        return {name: each for name, each in self.slices.items() if set(each) != {_NO_VALUE}}

    def observations(self) -> Observations:
        for column in self._measures.values():
            _pad(column, len(self._statuses))
        return Observations(
            criterion=self._criterion,
            statuses=self._statuses,
            decisions=self._decisions,
            scores=self._scores,
            labels=self._labels,
            groups=self._groups,
            measures=self._measures,
            threshold=self._threshold,
            designs=self._designs,
            held_out=self._held_out,
            stopped_on_width=self._stopped_on_width,
        )


def _cause(verdict: Mapping[str, Any]) -> str:
    reason, start = verdict.get("reason", ""), (verdict.get("raw") or "").strip()[:_QUOTED]
    if verdict["error"] != "unparsed" or not start or repr(start[:20])[1:-1] in reason:
        return reason
    return f"{reason} The reply begins {start!r}."


def _pad(column: "array[float]", length: int) -> None:
    column.extend([math.nan] * (length - len(column)))


def subset(whole: Observations, positions: Sequence[int]) -> Observations:
    def pick(column: Sequence[Any]) -> list[Any]:
        return [column[position] for position in positions]

    names = ("statuses", "decisions", "scores", "labels", "groups", "designs", "held_out")
    return attrs.evolve(
        whole,
        **{name: pick(getattr(whole, name)) for name in names},
        measures={name: pick(column) for name, column in whole.measures.items()},
    )
