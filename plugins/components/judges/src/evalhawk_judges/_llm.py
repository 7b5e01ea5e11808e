"""The `llm` judge: a `PromptJudge` on any model backend."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from evalhawk_kernel import (
    Capabilities,
    Case,
    Catalogue,
    Criterion,
    InputError,
    Model,
    Preview,
    Verdict,
)
from evalhawk_sdk import PromptJudge
from evalhawk_sdk.internal.calling.models import model_name, served_model
from evalhawk_sdk.internal.calling.optional import capabilities_of, close
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.prompting.template import read_prompt_file
from evalhawk_sdk.internal.records.answers import beyond_yes_no
from evalhawk_sdk.internal.records.codec import digest

from ._plugin import CRITERIA
from ._rows import take_column


class LLMJudge(PromptJudge):
    """Judges with `model`, a name or a ready `Model`. The backend takes the other `options`."""

    def __init__(
        self,
        model: Any,
        *,
        question: str = "",
        question_column: str | None = None,
        good: bool | None = True,
        template: str = "",
        template_file: Path | None = None,
        encoding: str | None = None,
        reasoned: bool = True,
        together: bool = True,
        backend: str | None = None,
        catalogue: Catalogue | None = None,
        criteria: Sequence[Criterion] = (),
        **options: Any,
    ) -> None:
        if template_file is not None:
            if template:
                raise InputError("llm has both `template` and `template_file`. Give one.")
            template = read_prompt_file(template_file, encoding)
        if question and question_column:
            raise InputError("llm has both `question` and `question_column`. Give one.")
        if (question or question_column) and len(criteria) > 1:
            raise InputError(
                f"llm has one question, which cannot answer all of {', '.join(criteria)}. "
                "Give each criterion its own `question`, or this judge its own `criteria`."
            )
        self.question, self.good, self.template = question, good, template
        self.reasoned, self.together = reasoned, together
        self._column, self._criteria = question_column, tuple(criteria)
        self._name = model_name(model)
        self._model = served_model(model, backend, options, catalogue)

    def served_model(self) -> Model:
        return self._model

    @property
    def judge_id(self) -> str:
        return self._name

    @property
    def fingerprint(self) -> str:
        return digest(super().fingerprint, self._column)

    @property
    def capabilities(self) -> Capabilities:
        own, served = super().capabilities, capabilities_of(self._model)
        criteria = tuple(attrs.evolve(each, name="question") for each in own.criteria)
        if self._column:
            criteria = (Criterion("question", good=self.good),)
        return attrs.evolve(
            served,
            scores=False if self.reasoned or served.scores is False else None,
            multi_criterion=True,
            needs=(*own.needs, "metadata") if self._column else own.needs,
            criteria=criteria,
            # With no criterion named, only the template says what is asked.
            question=self.question
            or (self.template if own.criteria and not self._criteria else ""),
            question_column=self._column or "",
        )

    async def judge_many(self, case: Case, criteria: Sequence[Criterion], /) -> dict[str, Verdict]:
        return await super().judge_many(*self._for_row(case, criteria))

    def preview(self, case: Case, /, criteria: Sequence[Criterion] = ()) -> list[Preview]:
        if not criteria:
            shared = self.together and any(case.criterion is each for each in self._criteria)
            criteria = self._criteria if shared else (case.criterion,)
        return super().preview(*self._for_row(case, criteria))

    async def close(self) -> None:
        await close(self._model)

    def _for_row(
        self, case: Case, criteria: Sequence[Criterion]
    ) -> tuple[Case, Sequence[Criterion]]:
        if self._column:
            case, question = take_column(case, self._column)
            return case, [attrs.evolve(each, question=str(question)) for each in criteria]
        for criterion in criteria:
            if not (
                criterion.question or beyond_yes_no(criterion) or self.question or self.template
            ):
                advice = did_you_mean(criterion.name, [each.name for each in CRITERIA])
                raise InputError(
                    f"The criterion '{criterion}' is not built in and has no question. {advice} "
                    "For one of your own, add `question:` or --judge-option question=TEXT."
                )
        return case, criteria
