"""Joins a target's answers to the rows: for judges as they come, and then as a saved dataset."""

import asyncio
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import UNSAFE, Answer, Case, Example, InputError, Store, Verdict
from evalhawk_sdk.internal.records.codec import changed_fields, load_record
from evalhawk_sdk.internal.records.scripts import with_answer

from .._results.summaries import latency_percentiles
from .._storage.schema import NO_OUTPUT, DatasetRecord, keyed_rows, work_key
from .ledger import ChargeSums
from .pending import Chunk, PendingCalls, stored_rows
from .screening import MAY_BE_EMPTY, has_field
from .snapshots import Snapshot
from .targets import RunTarget
from .writer import ResultWriter

_USAGE = ("input_tokens", "output_tokens", "cost")
_NO_CALL_IS_RIGHT = (
    " If it truly called nothing, give the rows a `tools` column, to say that it could."
)


class Outputs:
    """One target's answers to one round's datasets, and what they cost."""

    def __init__(
        self, target: RunTarget, store: Store, run_id: str, needs: Mapping[str, str]
    ) -> None:
        self.target, self._store, self._needs = target, store, needs
        self._collection = target.collections(run_id)[UNSAFE]
        self._asking: dict[DatasetRecord, PendingCalls] = {}
        self._joined: dict[DatasetRecord, DatasetRecord] = {}
        self._followers: list[_Follower] = []
        self._unseen = needs.keys() & MAY_BE_EMPTY  # what judges need, and no answer has shown
        self._totals: dict[str, float] = {}
        self._latencies = array("d")
        self._is_partly_unpriced = False
        self._charges: ChargeSums | None = ChargeSums()  # unless some answer's cost has none

    @property
    def usage(self) -> dict[str, Any]:
        """The totals, less a cost that would cover only some rows, and the latencies."""
        hidden = "cost" if self._is_partly_unpriced else None
        totals = {name: total for name, total in self._totals.items() if name != hidden}
        charges = (
            [changed_fields(each) for each, _ in self._charges.charges()] if self._charges else []
        )
        return {**totals, **latency_percentiles(self._latencies), "charges": charges}

    def watch(self, dataset: DatasetRecord, calls: PendingCalls) -> None:
        """Follow the target's calls on a dataset."""
        self._asking[dataset] = calls
        calls.on_result = self._on_answer

    def rows(self, dataset: DatasetRecord, writer: ResultWriter) -> Iterator[Chunk | None]:
        """Yield each row once, as soon as it has its answer, and None while there is none.

        Rows come from the store, so a judge may lag by any number of them at no cost in memory.
        """
        # No judge is paid until it is known that the target gives what they need.
        while dataset not in self._joined and (self._unseen or dataset not in self._asking):
            yield None
        if dataset in self._joined:
            yield from stored_rows(self._store, self._joined[dataset])
            return
        follower = _Follower(self._asking[dataset], keyed_rows(self._store, dataset))
        self._followers.append(follower)
        for ready in follower.answered():
            if ready is None:
                yield None
                continue
            writer.flush()
            rows = [_answered(*each) for each in self._answers(*ready)]
            yield [work_key(row) for row in rows], rows.__getitem__
        self._followers.remove(follower)

    def so_far(self, dataset: DatasetRecord) -> Iterator[Chunk]:
        """Yield the rows that have a stored answer."""
        for keys, texts in keyed_rows(self._store, dataset):
            rows = [_answered(*each) for each in self._answers(keys, texts)]
            yield [work_key(row) for row in rows], rows.__getitem__

    async def join(
        self,
        dataset: DatasetRecord,
        on_row: Callable[[Case, Answer], None],
        keep: Callable[[DatasetRecord], None],
    ) -> DatasetRecord:
        """Save the rows with their outputs as a dataset, pausing often for the judges' calls."""
        unseen = self._needs.keys() & MAY_BE_EMPTY
        snapshot = Snapshot(dataset.name)
        for keys, texts in keyed_rows(self._store, dataset):
            rows = []
            for bare, answer in self._answers(keys, texts):
                self._count(answer)
                rows.append(row := _answered(bare, answer))
                on_row(row.case, answer)
                if unseen:  # after an error, that is what to report, and not a missing field
                    unseen = set[str]() if answer.error else _lacking(row.case, unseen)
            snapshot.extend((work_key(row), row) for row in rows)
            await asyncio.sleep(0)
        if field := min(unseen, default=None):
            raise InputError(
                f"Neither {dataset.name} nor {self.target.title} gave the '{field}' that "
                f"{self._needs[field]} needs. Have the target return them beside its 'output'."
                + (_NO_CALL_IS_RIGHT if field == "tool_calls" else "")
            )
        record = snapshot.record(has_ids=dataset.has_ids, left_out=dataset.left_out)
        record = attrs.evolve(record, perturbed=dataset.perturbed)
        keep(record)
        for _ in snapshot.saving(self._store, record):
            await asyncio.sleep(0)
        self._joined[dataset] = self.target.answered(record)
        return self._joined[dataset]

    def _on_answer(self, key: str, case: Case, answer: Verdict | Answer) -> None:
        if self._unseen and isinstance(answer, Answer) and not answer.error:
            self._unseen = _lacking(with_answer(case, answer), self._unseen)
        for follower in self._followers:
            follower.settle(key)

    def _answers(
        self, keys: Sequence[str], texts: Sequence[str]
    ) -> Iterator[tuple[Example, Answer]]:
        answers = self._store.get(self._collection, keys)
        for key, text in zip(keys, texts, strict=True):
            if key in answers:
                yield load_record(Example, text), load_record(Answer, answers[key])

    def _count(self, answer: Answer) -> None:
        for name in _USAGE:
            if (amount := getattr(answer, name)) is not None:
                self._totals[name] = self._totals.get(name, 0) + amount
        if not answer.charges and (answer.cost or answer.input_tokens):
            self._charges = None
        if self._charges:
            for charge in answer.charges:
                self._charges.add(charge)
        if answer.latency is not None:
            self._latencies.append(answer.latency)
        self._is_partly_unpriced |= bool(answer.input_tokens) and answer.cost is None


class _Follower:
    """Reads a dataset behind the target, and sets aside only the rows that it is working on."""

    def __init__(self, target: PendingCalls, rows: Iterator[tuple[list[str], list[str]]]) -> None:
        self._target, self._rows = target, rows
        self._texts: dict[str, str] = {}
        self._copies: Counter[str] = Counter()  # of each row that is set aside
        self._settled: list[str] = []

    def settle(self, key: str) -> None:
        if key in self._texts:
            self._settled.append(key)

    def answered(self) -> Iterator[tuple[list[str], list[str]] | None]:
        for number, (keys, texts) in enumerate(self._rows):
            while self._settled or self._target.chunks_read <= number:
                yield self._take_settled()
            ready: list[tuple[str, str]] = []
            for key, text in zip(keys, texts, strict=True):
                if self._target.is_settled(key):
                    ready.append((key, text))
                else:
                    self._texts[key] = text
                    self._copies[key] += 1
            if ready:
                yield [key for key, _ in ready], [text for _, text in ready]
        while self._texts:
            yield self._take_settled()

    def _take_settled(self) -> tuple[list[str], list[str]] | None:
        texts = {key: self._texts.pop(key) for key in dict.fromkeys(self._settled)}
        self._settled.clear()
        keys = [key for key in texts for _ in range(self._copies.pop(key))]
        return (keys, [texts[key] for key in keys]) if keys else None


def _answered(row: Example, answer: Answer) -> Example:
    if answer.error is None:
        return attrs.evolve(row, case=with_answer(row.case, answer))
    reason = f"The target gave no output ({answer.error}): {answer.reason}"
    return attrs.evolve(row, columns={**row.columns, NO_OUTPUT: reason})


def _lacking(case: Case, fields: set[str]) -> set[str]:
    return {field for field in fields if not has_field(case, field)}
