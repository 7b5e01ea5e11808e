"""Streams the cases that one judge or target still owes on one dataset, and files its results."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import attrs

from evalhawk_kernel import (
    UNSAFE,
    Answer,
    Batch,
    Capabilities,
    Case,
    Criterion,
    Example,
    Progress,
    Store,
    Verdict,
)
from evalhawk_sdk import redact
from evalhawk_sdk.internal.records.codec import dump_record, load_record

from .._storage.schema import NO_OUTPUT, DatasetRecord, chunks, error_in, keyed_rows
from .budget import paid
from .journal import Journal

# A row's key, its cases, and whether stored replies must be passed over.
_Owed = tuple[str, list[Case], bool]


class Backlog:
    def __init__(
        self,
        *,
        name: str,
        capabilities: Capabilities,
        dataset: DatasetRecord,
        collections: Mapping[Criterion, str],
        store: Store,
        journal: Journal,
        retry_unparsed: bool,
    ) -> None:
        self._name = name
        self._capabilities = capabilities
        self._dataset = dataset
        self._collections = collections
        self._store = store
        self._journal = journal
        self._retry_unparsed = retry_unparsed
        self._in_flight: set[tuple[str, str]] = set()
        self._error_kinds: set[str] = set()
        self._retries_before = journal.retries
        self._setup_cost_before = journal.setup_cost
        self._done = self._reused = self._errors = 0
        self._cost = 0.0
        self.halted = False

    def progress(self, *, finished: bool = False) -> Progress:
        return Progress(
            task=f"{self._name} on {self._dataset.name}",
            total=self._dataset.size * len(self._collections),
            done=self._done + self._reused,
            reused=self._reused,
            errors=self._errors,
            retries=self._journal.retries - self._retries_before,
            cost=self._cost + self._journal.setup_cost - self._setup_cost_before,
            finished=finished,
        )

    def batches(self) -> Iterator[Batch]:
        calls = self._owed()
        if not self._capabilities.multi_criterion and len(self._collections) > 1:
            calls = ((key, [case], fresh) for key, cases, fresh in calls for case in cases)
        if self._capabilities.batch_size == 1:
            for key, cases, fresh in calls:
                if self.halted:
                    return
                yield Batch(cases=tuple(cases), keys=(key,) * len(cases), fresh=fresh)
            return
        for fresh, alike in groupby(calls, key=lambda owed: owed[2]):
            for chunk in chunks(alike, self._capabilities.batch_size):
                if self.halted:
                    return
                yield Batch(
                    cases=tuple(case for _, cases, _ in chunk for case in cases),
                    keys=tuple(key for key, cases, _ in chunk for _ in cases),
                    fresh=fresh,
                )

    def _owed(self) -> Iterator[_Owed]:
        for keys, texts in keyed_rows(self._store, self._dataset):
            if self.halted:
                return
            yield from self._owed_among(keys, texts)

    def _owed_among(self, keys: list[str], texts: list[str]) -> list[_Owed]:
        """Decide for all the rows at once, while the store and the calls in flight agree."""
        stored = [
            (criterion, self._journal.saved(collection, keys))
            for criterion, collection in self._collections.items()
        ]
        owed: list[_Owed] = []
        for key, text in zip(keys, texts, strict=True):
            criteria, fresh = [], False
            for criterion, results in stored:
                earlier = results.get(key)
                error = error_in(earlier) if earlier else None
                again = error == "failed" or (error is not None and self._retry_unparsed)
                if (earlier is None or again) and (key, criterion) not in self._in_flight:
                    self._in_flight.add((key, criterion))
                    criteria.append(criterion)
                    fresh = fresh or (again and error != "failed")
                else:
                    self._reused += 1
                    self._errors += error is not None
            if not criteria:
                continue
            row = load_record(Example, text)
            cases = [
                row.case if c is UNSAFE else attrs.evolve(row.case, criterion=c) for c in criteria
            ]
            if NO_OUTPUT in row.columns:  # nothing to judge, but the row stays in the count
                verdicts = [Verdict(error="failed", reason=row.columns[NO_OUTPUT])] * len(cases)
                self.deliver(Batch(cases=tuple(cases), keys=(key,) * len(cases)), verdicts)
            else:
                owed.append((key, cases, fresh))
        return owed

    def deliver(self, batch: Batch, results: Sequence[Verdict | Answer]) -> None:
        for key, case, result in zip(batch.keys, batch.cases, results, strict=True):
            if result.error is not None:
                result = self._noted(result)
            if result.cost:
                self._cost += paid(result)
            self._journal.add(self._collections[case.criterion], key, dump_record(result))
            self._in_flight.discard((key, case.criterion))
        self._done += len(results)
        self._journal.flush_if_due()

    def _noted(self, result: Verdict | Answer) -> Verdict | Answer:
        """Show the first error of each kind at once, while stopping the run still saves money."""
        self._errors += 1
        result = attrs.evolve(result, reason=redact(result.reason))
        if result.error is not None and result.error not in self._error_kinds:
            self._error_kinds.add(result.error)
            cause = result.reason[:300]
            self._journal.inform(f"{self._name}: first error of the kind '{result.error}': {cause}")
        return result
