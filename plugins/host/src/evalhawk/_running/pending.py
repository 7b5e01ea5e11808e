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

from .._config import Config
from .._storage.schema import NO_OUTPUT, DatasetRecord, chunks, keyed_rows
from .budget import paid
from .context import JobContext
from .in_flight import InFlightFile
from .reuse import row_states


class _Call(NamedTuple):
    key: str
    row_id: str
    cases: list[Case]  # one row, under each criterion that is asked of it
    fresh: bool


class PendingCalls:
    """Streams batches to an executor, saves the results, and counts the progress.

    Rows with the same content share a key, so only the first of them is asked.
    """

    def __init__(
        self,
        dataset: DatasetRecord,
        collections: Mapping[Criterion, str],
        *,
        store: Store,
        context: JobContext,
        config: Config,
        in_flight_file: InFlightFile,
    ) -> None:
        self._component = component = context.component
        self._title = component.title
        self._capabilities = component.adapted.capabilities
        self._dataset = dataset
        self._collections = collections
        self._store = store
        self._context = context
        self._config = config
        self._in_flight_file = in_flight_file
        self._in_flight: set[tuple[str, Criterion]] = set()
        self._error_kinds: set[str] = set()
        self._done = self._reused = self._cached = self._errors = 0
        self._cost = 0.0
        self._is_stopped = False

    def stop(self) -> None:
        """Hand out no more batches. Results of those in flight are still saved."""
        self._is_stopped = True

    def progress(self, *, finished: bool = False) -> Progress:
        return Progress(
            task=f"{self._component.name} on {self._dataset.name}",
            total=self._dataset.size * len(self._collections),
            done=self._done + self._reused,
            reused=self._reused + self._cached,
            errors=self._errors,
            retries=self._context.retries,
            cost=self._cost + self._context.setup_cost,
            finished=finished,
        )

    def batches(self) -> Iterator[Batch]:
        for calls in takewhile(lambda _: not self._is_stopped, self._grouped(self._calls())):
            batch = Batch(
                cases=tuple([case for call in calls for case in call.cases]),
                keys=tuple([call.key for call in calls for _ in call.cases]),
                fresh=calls[0].fresh,
            )
            self._in_flight_file.add(_identity(batch), self._title, [c.row_id for c in calls])
            yield batch

    def _grouped(self, calls: Iterator[_Call]) -> Iterator[list[_Call]]:
        if not self._capabilities.multi_criterion and len(self._collections) > 1:
            calls = (call._replace(cases=[case]) for call in calls for case in call.cases)
        for _, alike in groupby(calls, key=lambda call: call.fresh):
            yield from chunks(alike, self._capabilities.batch_size)

    def _calls(self) -> Iterator[_Call]:
        for keys, texts in keyed_rows(self._store, self._dataset):
            if self._is_stopped:
                return
            # A whole chunk is decided at once, before a result can arrive and outdate the lookup.
            yield from list(self._calls_among(keys, texts))

    def _calls_among(self, keys: list[str], texts: list[str]) -> Iterator[_Call]:
        writer, retry = self._context.writer, self._config.retry_unparsed
        stored = {
            each: writer.results(self._component, each, keys, keep_errors=not retry)
            for each in self._collections
        }
        states = row_states(keys, stored, retry_unparsed=retry)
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
                yield _Call(key, row.id, cases, state.fresh or self._config.fresh)
        for batch, reason in unanswered:  # there is nothing to judge, but the row stays counted
            self.deliver(batch, [Verdict(error="failed", reason=reason)] * len(batch.cases))

    def deliver(self, batch: Batch, results: Sequence[Verdict | Answer]) -> None:
        writer = self._context.writer
        self._in_flight_file.remove(_identity(batch))
        for key, case, result in zip(batch.keys, batch.cases, results, strict=True):
            if (error := result.error) is not None:
                result = attrs.evolve(result, reason=redact(result.reason))
                self._count_error(error, result.reason)
            if result.cost:
                self._cost += paid(result)
            self._cached += result.cached
            writer.add_result(self._component, self._collections[case.criterion], key, result)
            self._in_flight.discard((key, case.criterion))
        self._done += len(results)
        writer.flush_at(self._context.concurrency)

    def _count_error(self, kind: str, reason: str) -> None:
        """Show the first error of each kind at once, while stopping the run still saves money."""
        self._errors += 1
        if kind not in self._error_kinds:
            self._error_kinds.add(kind)
            name = self._component.name
            self._context.inform(f"{name}: first error of the kind '{kind}': {reason[:300]}")


def _identity(batch: Batch) -> tuple[str, str]:
    return batch.keys[0], batch.cases[0].criterion.name
