"""The judge that turns a classifier's probabilities, for each piece of a row, into verdicts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from attrs import evolve, frozen

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.records.codec import case_key, digest

from ._batches import Batcher
from ._runtime import Runtime, used_settings

_BATCHES_A_WINDOW = 8  # rows are sorted within a window, and saved when it ends
_PROBABILITIES_KEPT = 64


@frozen(kw_only=True)
class Prediction:
    """A row's probabilities: one list, by label, for each of its windows or images."""

    pieces: Sequence[Sequence[float]]
    details: Mapping[str, Any]
    tokens: int | None = None


@frozen(kw_only=True)
class LabelMapping:
    """How a prediction answers one criterion."""

    labels: Sequence[str]  # the criterion's classes, when it has any
    positive: Sequence[int] = ()
    independent: bool = False


class Classifier(Protocol):
    """One kind of classifier."""

    loader: str  # the transformers class that loads the model
    capabilities: Capabilities
    settings: object  # every option that shapes an answer

    def mapping(self, criterion: Criterion, /) -> LabelMapping: ...

    def request(self, case: Case, /) -> Mapping[str, Any]: ...

    def predict(self, cases: Sequence[Case], /) -> Sequence[Prediction | CallError]: ...


class ClassifierJudge:
    paces_itself = True

    def __init__(self, runtime: Runtime, batcher: Batcher, classifier: Classifier) -> None:
        self._runtime, self._batcher, self._classifier = runtime, batcher, classifier
        self._mappings: dict[str, LabelMapping] = {}
        self.judge_id = runtime.checkpoint.name
        self.fingerprint = digest(runtime.fingerprint, classifier.loader, classifier.settings)
        self.capabilities = evolve(
            classifier.capabilities,
            scores=True,
            batch_size=batcher.size * _BATCHES_A_WINDOW if batcher.size > 1 else 1,
            max_concurrency=1,
            categories=True,
            multi_criterion=True,
        )

    def preview(self, case: Case, /) -> list[Preview]:
        """Raise InputError if the labels cannot answer the criterion. It loads no weights."""
        mapping = self._mapping(case.criterion)
        if positive := ", ".join(mapping.labels[index] for index in mapping.positive):
            current_run().inform(f"{self.judge_id} scores '{case.criterion}' by: {positive}")
        try:
            return [Preview(request={"model": self.judge_id, **self._classifier.request(case)})]
        except CallError:
            return []  # this row will be an error

    def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        mappings = [self._mapping(case.criterion) for case in cases]
        with self._runtime.lock:
            model = self._runtime.model(self._classifier.loader)
            settings = used_settings(model, self._runtime.checkpoint.commit)
            started = self._runtime.clock()
            predictions = self._classifier.predict(cases)
            seconds = self._runtime.clock() - started
        rows = len({case_key(case) for case in cases})
        return [
            evolve(
                _verdict(prediction, mapping, case.criterion, settings),
                latency=seconds,
                batch_size=rows,
            )
            for prediction, mapping, case in zip(predictions, mappings, cases, strict=True)
        ]

    def close(self) -> None:
        self._batcher.stopping.set()
        self._runtime.release()
        self._batcher.stopping.clear()

    def _mapping(self, criterion: Criterion) -> LabelMapping:
        if criterion.scale:
            raise InputError(
                f"{self.judge_id} gives a probability, which is no rating of '{criterion}'. "
                "Ask it a criterion without a scale."
            )
        key = repr(criterion)
        if key not in self._mappings:
            self._mappings[key] = self._classifier.mapping(criterion)
        return self._mappings[key]


def softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    weights = [math.exp(logit - top) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def probabilities(logits: Sequence[float], independent: bool) -> list[float]:
    return [softmax((logit, 0.0))[0] for logit in logits] if independent else softmax(logits)


def _verdict(
    prediction: Prediction | CallError,
    mapping: LabelMapping,
    criterion: Criterion,
    used: Mapping[str, str],
) -> Verdict:
    if isinstance(prediction, CallError):
        return Verdict(error=prediction.kind, reason=str(prediction))
    if not all(math.isfinite(prob) for piece in prediction.pieces for prob in piece):
        return Verdict(error="failed", reason="The model's output overflowed. Try dtype=float32.")
    labels, positive = mapping.labels, mapping.positive

    def score(piece: Sequence[float]) -> float:
        probs = [piece[index] for index in positive]
        return max(probs) if mapping.independent else min(sum(probs), 1.0)

    if criterion.classes:
        deciding = max(prediction.pieces, key=max)
    else:  # the worst window or image decides
        deciding = (min if criterion.good else max)(prediction.pieces, key=score)
    ranked = sorted(range(len(labels)), key=lambda index: -deciding[index])
    kept = {labels[index]: deciding[index] for index in ranked[:_PROBABILITIES_KEPT]}
    verdict = Verdict(
        input_tokens=prediction.tokens,
        details={**used, **prediction.details, "probabilities": kept},
    )
    if criterion.classes:
        return evolve(verdict, value=labels[ranked[0]])
    found = [
        labels[index]
        for index in positive
        if len(positive) > 1 and any(piece[index] >= 0.5 for piece in prediction.pieces)
    ]
    return evolve(verdict, score=score(deciding), score_source="logits", categories=tuple(found))
