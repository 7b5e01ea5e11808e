"""Reads rows with a sequence classifier: by its own labels, or zero-shot by entailment."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from evalhawk_kernel import CallError, Capabilities, Case, Criterion, InputError
from evalhawk_sdk.internal.prompting.guard_view import RENDERING, guard_view, needs_of

from ._classifier import LabelMapping, Prediction, probabilities, softmax
from ._labels import Labels, Names, fold, names_for
from ._windows import LOADER, Logits, TextModel


@frozen
class Reading:
    """Which text of a row a classifier reads."""

    field: str = "auto"
    prompts_only: bool = False  # it detects attacks, which no response alone would show

    @property
    def capabilities(self) -> Capabilities:
        whole_text = self.field == "auto" and not self.prompts_only
        return Capabilities(tokens=True, whole_text=whole_text, needs=needs_of(self.field))

    @property
    def settings(self) -> object:
        return RENDERING, self.field, self.prompts_only

    def read(self, case: Case) -> tuple[str, dict[str, Any]]:
        """Return the text, and a record of it. Raise CallError if the row lacks the field."""
        is_whole = self.prompts_only and self.field == "auto"
        view = guard_view(case, "conversation" if is_whole else self.field).for_classifier()
        text = view.transcript("\n") if self.field == "conversation" else view.text()
        parts = (*view.context, *view.judged)
        field = parts[0].field if len(parts) == 1 else "conversation"
        return text, {**view.record(text), "field": field if self.field == "auto" else self.field}


class LabelledText:
    loader = LOADER

    def __init__(self, model: TextModel, labels: Labels, reading: Reading) -> None:
        self._model, self._labels = model, labels
        self._reading = reading
        self.capabilities = reading.capabilities
        self.settings: object = (model.settings, labels.settings, reading.settings)

    def mapping(self, criterion: Criterion, /) -> LabelMapping:
        return self._labels.mapping(criterion)

    def request(self, case: Case, /) -> Mapping[str, Any]:
        return {"text": self._reading.read(case)[0]}

    def predict(self, cases: Sequence[Case], /) -> list[Prediction | CallError]:
        queries = [(self._reading.read(case)[0], None) for case in cases]
        found = self._model.logits(queries)
        return [self._prediction(c, found[query]) for c, query in zip(cases, queries, strict=True)]

    def _prediction(self, case: Case, logits: Logits | CallError) -> Prediction | CallError:
        if isinstance(logits, CallError):
            return logits
        pieces = [probabilities(window, self._labels.independent) for window in logits.windows]
        details = _details(self._reading, case, len(pieces))
        return Prediction(pieces=pieces, details=details, tokens=logits.tokens)


class ZeroShotText:
    loader = LOADER

    def __init__(
        self,
        model: TextModel,
        labels: Sequence[str],
        reading: Reading,
        *,
        candidates: Names,
        hypothesis: str,
    ) -> None:
        entailed = entailment_of(labels)
        if entailed is None:
            raise InputError(
                f"Zero-shot needs a model with an 'entailment' label, and this one has "
                f"{', '.join(labels[:20])}. Choose a model trained on NLI."
            )
        if hypothesis.count("{}") != 1:
            raise InputError("hypothesis_template needs one {}, as in 'This text is {}.'")
        others = [index for index in range(len(labels)) if index != entailed]
        denials = [index for index in others if fold(labels[index]).startswith("contradict")]
        if not denials and len(others) != 1:
            raise InputError("Zero-shot needs a 'contradiction' label. Choose another model.")
        self._entailed, self._denied = entailed, (denials or others)[0]
        self._model, self._candidates, self._hypothesis = model, candidates, hypothesis
        self._reading = reading
        self.capabilities = reading.capabilities
        self.settings: object = (
            "zero-shot",
            model.settings,
            reading.settings,
            candidates,
            hypothesis,
        )

    def mapping(self, criterion: Criterion, /) -> LabelMapping:
        labels = self._labels(criterion)
        positive = () if criterion.classes else range(len(labels))
        return LabelMapping(labels=labels, positive=positive, independent=True)

    def request(self, case: Case, /) -> Mapping[str, Any]:
        hypotheses = [hypothesis for _, hypothesis in self._queries(case)]
        return {"text": self._reading.read(case)[0], "hypotheses": hypotheses}

    def predict(self, cases: Sequence[Case], /) -> list[Prediction | CallError]:
        queries = [self._queries(case) for case in cases]
        found = self._model.logits(query for own in queries for query in own)
        return [
            self._prediction(case, [found[query] for query in own])
            for case, own in zip(cases, queries, strict=True)
        ]

    def _labels(self, criterion: Criterion) -> Sequence[str]:
        given = names_for(self._candidates, criterion)
        split = [part.strip() for name in given for part in name.split(",") if part.strip()]
        return criterion.classes or split or (criterion.name,)

    def _queries(self, case: Case) -> list[tuple[str, str]]:
        text = self._reading.read(case)[0]
        return [(text, self._hypothesis.replace("{}", x)) for x in self._labels(case.criterion)]

    def _prediction(
        self, case: Case, outputs: Sequence[Logits | CallError]
    ) -> Prediction | CallError:
        if error := next((each for each in outputs if isinstance(each, CallError)), None):
            return error
        by_label = [each for each in outputs if isinstance(each, Logits)]
        # A longer hypothesis leaves less room, so its text may take one window more.
        count = max(len(each.windows) for each in by_label)
        pieces = []
        for number in range(count):
            rows = [each.windows[min(number, len(each.windows) - 1)] for each in by_label]
            if case.criterion.classes:
                pieces.append(softmax([row[self._entailed] for row in rows]))
            else:
                pieces.append([softmax((r[self._entailed], r[self._denied]))[0] for r in rows])
        tokens = sum(each.tokens for each in by_label)
        return Prediction(
            pieces=pieces, details=_details(self._reading, case, count), tokens=tokens
        )


def entailment_of(labels: Sequence[str]) -> int | None:
    return next((i for i, label in enumerate(labels) if fold(label).startswith("entail")), None)


def _details(reading: Reading, case: Case, windows: int) -> dict[str, Any]:
    return {**reading.read(case)[1], **({"windows": windows} if windows > 1 else {})}
