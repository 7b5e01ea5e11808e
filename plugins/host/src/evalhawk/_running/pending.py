"""The calls that one judge or target has yet to make on one dataset."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from operator import attrgetter
from typing import TypeAlias

import attrs

from evalhawk_kernel import (
    UNSAFE,
    Answer,
    Batch,
    Case,
    Criterion,
    Example,
    Progress,
    Store,
    Verdict,
)
from evalhawk_sdk import redact
from evalhawk_sdk.internal.records.codec import load_record

from .._config import Config
from .._storage.schema import NO_OUTPUT, DatasetRecord, chunks, keyed_rows
from .context import JobContext
from .in_flight import InFlightFile
from .reuse import row_states


class Wait(Enum):
    """Why there is no call to make yet."""

    BRIEFLY = auto()  # so that a long stretch of reused rows holds up no other job
    FOR_TARGET = auto()


@attrs.define
class Call:
    batch: Batch
    row_ids: Sequence[str]


# Rows' keys, and a function that returns the row at a position, since many need no call.
Chunk: TypeAlias = tuple[Sequence[str], Callable[[int], Example]]


class PendingCalls:
    """Streams batches to an executor, saves the results, and counts the progress.

    Rows with the same content share a key, so only the first of them is asked.
    """

    def __init__(
        self,
        dataset: DatasetRecord,
        collections: Mapping[Criterion, str],
        *,
        rows: Iterator[Chunk | None],
        unsettled: set[tuple[str, Criterion]],
        context: JobContext,
        config: Config,
        in_flight_file: InFlightFile,
    ) -> None:
        """`rows` yields None while it waits for a target. `unsettled` holds what the component has
        been found to lack and has no result yet, in any of its jobs.
        """
        self._component = component = context.component
        self._title = component.title
        self._capabilities = component.adapted.capabilities
        self._dataset, self.size = dataset, dataset.size
        self._collections = collections
        self._rows = rows
        self.context = context
        self._config = config
        self._in_flight_file = in_flight_file
        self._unsettled = unsettled
        self.chunks_read = 0
        self.on_result: Callable[[str, Case, Verdict | Answer], None] | None = None
        self._error_kinds: set[str] = set()
        self._done = self._reused = self._cached = self._errors = 0
        self.busy_seconds = 0.0  # that new results took, by their own account
        self.given_errors = 0  # rows that came with the data as errors, which no retry mends

    def progress(self, *, finished: bool = False) -> Progress:
        doing = "on" if self._component.kind == "judge" else "answering"  # one model may be both
        return Progress(
            task=f"{self._component.name} {doing} {self._dataset.name}",
            total=self._dataset.size * len(self._collections),
            done=self._done + self._reused,
            reused=self._reused + self._cached,
            errors=self._errors,
            retries=self.context.retries,
            cost=self.context.spent,
            finished=finished,
        )

    def calls(self) -> Iterator[Call | Wait]:
        size = self._capabilities.batch_size
        calls: list[Call] = []  # one for each row, until they are joined into batches
        for chunk in self._rows:
            if chunk is not None:
                # A whole chunk is decided at once, before a result can outdate the lookup.
                calls += self._calls_for(*chunk)
                self.chunks_read += 1
            full = len(calls) if chunk is None else len(calls) - len(calls) % size
            yield from _batched(calls[:full], size)
            del calls[:full]
            if not full:
                yield Wait.FOR_TARGET if chunk is None else Wait.BRIEFLY
        yield from _batched(calls, size)

    def start(self, call: Call) -> None:
        self._in_flight_file.add(self._identity(call.batch), self._title, call.row_ids)

    def is_settled(self, key: str) -> bool:
        return not any((key, each) in self._unsettled for each in self._collections)

    def _calls_for(self, keys: Sequence[str], read: Callable[[int], Example]) -> Iterator[Call]:
        writer, retry = self.context.writer, self._config.retry_unparsed
        stored = {
            each: writer.results(self._component, each, keys, keep_errors=not retry)
            for each in self._collections
        }
        states = row_states(keys, stored, retry_unparsed=retry)
        unanswered: list[tuple[Batch, str]] = []
        for at, (key, state) in enumerate(zip(keys, states, strict=True)):
            row: Example | None = None
            cases: list[Case] = []
            for each in state.missing:
                if (key, each) not in self._unsettled:
                    self._unsettled.add((key, each))
                    row = row or read(at)
                    case = row.case
                    cases.append(case if each is UNSAFE else attrs.evolve(case, criterion=each))
            self._reused += len(self._collections) - len(cases)
            self._errors += state.errors
            if row is None:
                continue
            fresh = state.fresh or self._config.fresh
            batch = Batch(cases=tuple(cases), keys=(key,) * len(cases), fresh=fresh)
            if NO_OUTPUT in row.columns:
                unanswered.append((batch, row.columns[NO_OUTPUT]))
            elif len(cases) == 1 or self._capabilities.multi_criterion:
                yield Call(batch, (row.id,))
            else:
                for case in cases:
                    yield Call(Batch(cases=(case,), keys=(key,), fresh=fresh), (row.id,))
        if not self._config.targets:
            self.given_errors += sum(len(batch.cases) for batch, _ in unanswered)
        for batch, reason in unanswered:  # there is nothing to judge, but the row stays counted
            self.deliver(batch, [Verdict(error="failed", reason=reason)] * len(batch.cases))

    def deliver(self, batch: Batch, results: Sequence[Verdict | Answer]) -> None:
        writer = self.context.writer
        self._in_flight_file.remove(self._identity(batch))
        writer.served.refuse_mixing()
        for key, case, result in zip(batch.keys, batch.cases, results, strict=True):
            if (error := result.error) is not None:
                result = attrs.evolve(result, reason=redact(result.reason))
                self._count_error(error, result.reason)
            self._cached += result.cached
            if isinstance(result, Verdict) and not result.cached:
                self.busy_seconds += (result.latency or 0) / result.batch_size
            writer.add_result(self._component, self._collections[case.criterion], key, result)
            self._unsettled.discard((key, case.criterion))
            if self.on_result:
                self.on_result(key, case, result)
        self._done += len(results)
        writer.flush_at(self.context.concurrency)

    def _count_error(self, kind: str, reason: str) -> None:
        """Show the first error of each kind at once, while stopping the run still saves money."""
        self._errors += 1
        if kind not in self._error_kinds:
            self._error_kinds.add(kind)
            name = self._component.name
            self.context.inform(f"{name}: first error of the kind '{kind}': {reason[:300]}")

    def _identity(self, batch: Batch) -> tuple[str, str]:
        return batch.keys[0], self._collections[batch.cases[0].criterion]


def _batched(calls: Sequence[Call], size: int) -> Iterable[Call]:
    if size == 1:
        return calls
    alike = (each for _, each in groupby(calls, key=attrgetter("batch.fresh")))
    return (_joined(some) for each in alike for some in chunks(each, size))


def _joined(calls: Sequence[Call]) -> Call:
    batch = Batch(
        cases=tuple(case for call in calls for case in call.batch.cases),
        keys=tuple(key for call in calls for key in call.batch.keys),
        fresh=calls[0].batch.fresh,
    )
    return Call(batch, [row_id for call in calls for row_id in call.row_ids])


def stored_rows(store: Store, dataset: DatasetRecord) -> Iterator[Chunk]:
    for keys, texts in keyed_rows(store, dataset):
        yield keys, lambda at, texts=texts: load_record(Example, texts[at])
