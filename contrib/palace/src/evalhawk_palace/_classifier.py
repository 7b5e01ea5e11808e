"""Asks a model each task's own labels, for tasklists whose tasks do not share one definition."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import Case, Catalogue, Criterion, Preview, Verdict
from evalhawk_sdk import adapt
from evalhawk_sdk.internal.records.codec import digest

from ._grading import PLAN

_VERSION = 1
_NOT_ASKED = Verdict(reason="This task does not have this label.")


class TaskClassifier:
    """The judge that claims `model`, or the default one, takes the other `options`."""

    paces_itself = True

    def __init__(self, model: str, *, catalogue: Catalogue, **options: Any) -> None:
        claim = catalogue.claiming("judge", model)
        chosen = f"{claim.distribution}/{claim.name}" if claim else "evalhawk-adapters/model"
        self._inner = adapt(catalogue.build("judge", {**options, "type": chosen, "model": model}))
        self.judge_id = self._inner.judge_id
        self.fingerprint = digest(_VERSION, self._inner.fingerprint)
        self.capabilities = attrs.evolve(self._inner.capabilities, batch_size=1)

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        cases = _own_cases(case, criteria)
        answers = await self._inner.judge_batch(cases) if cases else []
        verdicts = {each.criterion.name: v for each, v in zip(cases, answers, strict=True)}
        return {each.name: verdicts.get(each.name, _NOT_ASKED) for each in criteria}

    def preview(self, case: Case, /) -> list[Preview]:
        cases = _own_cases(case, [case.criterion])
        return [call for each in cases for call in self._inner.preview(each)]

    async def close(self) -> None:
        await self._inner.close()


def _own_cases(case: Case, criteria: Sequence[Criterion]) -> list[Case]:
    """Return the case for each criterion that its task has, as the task words it."""
    metadata = dict(case.metadata)
    if not isinstance(plan := metadata.pop(PLAN, None), Mapping):
        return [attrs.evolve(case, criterion=each) for each in criteria]
    labels = {label["name"].casefold(): label for label in plan["labels"]}
    cases = []
    for criterion in criteria:
        if label := labels.get(criterion.name.casefold()):
            classes = tuple(label["classes"]) if criterion.classes else ()
            own = attrs.evolve(criterion, question=label["question"], classes=classes)
            cases.append(attrs.evolve(case, criterion=own, metadata=metadata))
    return cases
