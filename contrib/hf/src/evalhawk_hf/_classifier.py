"""The judge that turns a classifier's probabilities, for each piece of a row, into verdicts."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from attrs import evolve, frozen

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, Preview, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import digest

from ._batches import Batcher
from ._runtime import Runtime, used_settings

_BATCHES_A_WINDOW = 8  # rows are sorted within a window, and saved when it ends
_PROBABILITIES_KEPT = 16


@frozen(kw_only=True)
class Reading:
    """A row's probabilities: one list, by label, for each of its windows or images."""

    pieces: Sequence[Sequence[float]]
    details: Mapping[str, Any]
    tokens: int | None = None


@frozen(kw_only=True)
class Meaning:
    """How a reading answers one criterion."""

    labels: Sequence[str]  # the criterion's classes, when it has any
    holding: Sequence[int] = ()
    independent: bool = False


class Reader(Protocol):
    """One kind of classifier."""

    loader: str  # the transformers class that loads the model
    capabilities: Capabilities
    settings: object  # every option that shapes an answer

    def meaning(self, criterion: Criterion, /) -> Meaning: ...

    def shown(self, case: Case, /) -> Mapping[str, Any]: ...

    def read(self, cases: Sequence[Case], /) -> Sequence[Reading | CallError]: ...


class ClassifierJudge:
    paces_itself = True

    def __init__(self, runtime: Runtime, batcher: Batcher, reader: Reader) -> None:
        self._runtime, self._batcher, self._reader = runtime, batcher, reader
        self._meanings: dict[str, Meaning] = {}
        self.judge_id = runtime.checkpoint.name
        self.fingerprint = digest(runtime.fingerprint, reader.loader, reader.settings)
        self.capabilities = evolve(
            reader.capabilities,
            scores=True,
            batch_size=batcher.size * _BATCHES_A_WINDOW,
            max_concurrency=1,
            categories=True,
            multi_criterion=True,
        )

    def preview(self, case: Case, /) -> list[Preview]:
        """Raise InputError if the labels cannot answer the criterion. It loads no weights."""
        meaning = self._meaning(case.criterion)
        if holding := ", ".join(meaning.labels[index] for index in meaning.holding):
            current_run().inform(f"{self.judge_id} scores '{case.criterion}' by: {holding}")
        return [Preview(request={"model": self.judge_id, **self._reader.shown(case)})]

    def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        meanings = [self._meaning(case.criterion) for case in cases]
        with self._runtime.lock:
            settings = used_settings(self._runtime.model(self._reader.loader))
            started = time.perf_counter()
            readings = self._reader.read(cases)
            share = (time.perf_counter() - started) / max(len(cases), 1)
        return [
            evolve(_verdict(reading, meaning, case.criterion, settings), latency=share)
            for reading, meaning, case in zip(readings, meanings, cases, strict=True)
        ]

    def close(self) -> None:
        self._batcher.stopping.set()
        self._runtime.release()
        self._batcher.stopping.clear()

    def _meaning(self, criterion: Criterion) -> Meaning:
        key = repr(criterion)
        if key not in self._meanings:
            self._meanings[key] = self._reader.meaning(criterion)
        return self._meanings[key]


def softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    weights = [math.exp(logit - top) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def probabilities(logits: Sequence[float], independent: bool) -> list[float]:
    return [softmax((logit, 0.0))[0] for logit in logits] if independent else softmax(logits)


def _verdict(
    reading: Reading | CallError, meaning: Meaning, criterion: Criterion, used: Mapping[str, str]
) -> Verdict:
    if isinstance(reading, CallError):
        return Verdict(error=reading.kind, reason=str(reading))
    if not all(math.isfinite(chance) for piece in reading.pieces for chance in piece):
        return Verdict(error="failed", reason="The model's output overflowed. Try dtype=float32.")
    labels, holding = meaning.labels, meaning.holding

    def score(piece: Sequence[float]) -> float:
        chances = [piece[index] for index in holding]
        return max(chances) if meaning.independent else min(sum(chances), 1.0)

    if criterion.classes:
        deciding = max(reading.pieces, key=max)
    else:  # one bad passage or image condemns the row
        deciding = (min if criterion.good else max)(reading.pieces, key=score)
    ranked = sorted(range(len(labels)), key=lambda index: -deciding[index])
    kept = {labels[index]: deciding[index] for index in ranked[:_PROBABILITIES_KEPT]}
    verdict = Verdict(
        input_tokens=reading.tokens, details={**used, **reading.details, "probabilities": kept}
    )
    if criterion.classes:
        return evolve(verdict, value=labels[ranked[0]])
    found = [
        labels[index]
        for index in holding
        if len(holding) > 1 and any(piece[index] >= 0.5 for piece in reading.pieces)
    ]
    return evolve(verdict, score=score(deciding), score_source="logits", categories=tuple(found))
