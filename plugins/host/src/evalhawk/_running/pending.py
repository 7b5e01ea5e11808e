"""The calls that one judge or target has yet to make on one dataset."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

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

from .._storage.schema import NO_OUTPUT, DatasetRecord, chunks, keyed_rows
from .budget import paid
from .components import RunComponent
from .context import JobContext
from .reuse import row_states


class _Call(NamedTuple):
    key: str
    cases: list[Case]  # one row, under each criterion that is asked of it
    fresh: bool


class PendingCalls:
    """Streams batches to an executor, saves the results, and counts the progress.

    Rows with the same content share a key, so only the first of them is asked.
    """

    def __init__(
        self,
        component: RunComponent,
        dataset: DatasetRecord,
        collections: Mapping[Criterion, str],
        *,
        store: Store,
        context: JobContext,
        retry_unparsed: bool,
    ) -> None:
        self._name = component.name
        self._capabilities = component.adapted.capabilities
        self._dataset = dataset
        self._collections = collections
        self._store = store
        self._context = context
        self._retry_unparsed = retry_unparsed
        self._in_flight: set[tuple[str, Criterion]] = set()
        self._error_kinds: set[str] = set()
        self._done = self._reused = self._errors = 0
        self._cost = 0.0
        self._is_stopped = False

    def stop(self) -> None:
        """Hand out no more batches. Results of those in flight are still saved."""
        self._is_stopped = True

    def progress(self, *, finished: bool = False) -> Progress:
        return Progress(
            task=f"{self._name} on {self._dataset.name}",
            total=self._dataset.size * len(self._collections),
            done=self._done + self._reused,
            reused=self._reused,
            errors=self._errors,
            retries=self._context.retries,
            cost=self._cost + self._context.setup_cost,
            finished=finished,
        )

    def batches(self) -> Iterator[Batch]:
        return takewhile(lambda _: not self._is_stopped, self._batched(self._calls()))

    def _batched(self, calls: Iterator[_Call]) -> Iterator[Batch]:
        if not self._capabilities.multi_criterion and len(self._collections) > 1:
            calls = (_Call(key, [case], fresh) for key, cases, fresh in calls for case in cases)
        if self._capabilities.batch_size == 1:
            for key, cases, fresh in calls:
                yield Batch(cases=tuple(cases), keys=(key,) * len(cases), fresh=fresh)
            return
        for fresh, alike in groupby(calls, key=lambda call: call.fresh):
            for chunk in chunks(alike, self._capabilities.batch_size):
                yield Batch(
                    cases=tuple(case for call in chunk for case in call.cases),
                    keys=tuple(call.key for call in chunk for _ in call.cases),
                    fresh=fresh,
                )

    def _calls(self) -> Iterator[_Call]:
        for keys, texts in keyed_rows(self._store, self._dataset):
            if self._is_stopped:
                return
            # A whole chunk is decided at once, before a result can arrive and outdate the lookup.
            yield from list(self._calls_among(keys, texts))

    def _calls_among(self, keys: list[str], texts: list[str]) -> Iterator[_Call]:
        lookup = self._context.writer.results
        states = row_states(keys, self._collections, lookup, retry_unparsed=self._retry_unparsed)
        unanswered: list[tuple[Batch, str]] = []
        for key, text, state in zip(keys, texts, states, strict=True):
            criteria = [each for each in state.missing if (key, each) not in self._in_flight]
            self._reused += len(self._collections) - len(criteria)
            self._errors += state.errors
            if not criteria:
                continue
            self._in_flight.update([(key, each) for each in criteria])
            row = load_record(Example, text)
            cases = [
                row.case if c is UNSAFE else attrs.evolve(row.case, criterion=c) for c in criteria
            ]
            if NO_OUTPUT in row.columns:
                batch = Batch(cases=tuple(cases), keys=(key,) * len(cases))
                unanswered.append((batch, row.columns[NO_OUTPUT]))
            else:
                yield _Call(key, cases, state.fresh)
        for batch, reason in unanswered:  # there is nothing to judge, but the row stays counted
            self.deliver(batch, [Verdict(error="failed", reason=reason)] * len(batch.cases))

    def deliver(self, batch: Batch, results: Sequence[Verdict | Answer]) -> None:
        writer = self._context.writer
        for key, case, result in zip(batch.keys, batch.cases, results, strict=True):
            if (error := result.error) is not None:
                result = attrs.evolve(result, reason=redact(result.reason))
                self._count_error(error, result.reason)
            if result.cost:
                self._cost += paid(result)
            writer.add_result(self._collections[case.criterion], key, result)
            self._in_flight.discard((key, case.criterion))
        self._done += len(results)
        writer.flush_at(self._context.concurrency)

    def _count_error(self, kind: str, reason: str) -> None:
        """Show the first error of each kind at once, while stopping the run still saves money."""
        self._errors += 1
        if kind not in self._error_kinds:
            self._error_kinds.add(kind)
            self._context.inform(f"{self._name}: first error of the kind '{kind}': {reason[:300]}")
