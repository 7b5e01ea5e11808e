"""What rubrics and comparisons share: choosing an inner judge, and asking it several questions."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalhawk_kernel import (
    AnyJudge,
    Capabilities,
    Case,
    Catalogue,
    Criterion,
    InputError,
    Preview,
    Verdict,
)
from evalhawk_sdk import AdaptedJudge
from evalhawk_sdk.internal.calling.members import Members

from ._items import Items
from ._llm import LLMJudge


class InnerJudge:
    """Puts questions about one case to a judge, at most `per_call` of them in a call."""

    def __init__(self, given: AnyJudge, adapted: AdaptedJudge, per_call: int) -> None:
        if per_call < 1:
            raise InputError(f"items_per_call is {per_call}. Make it 1 or more.")
        self._given, self.judge, self._per_call = given, adapted, per_call

    def _calls(self, criteria: Sequence[Criterion]) -> list[Sequence[Criterion]]:
        starts = range(0, len(criteria), self._per_call)
        return [criteria[start : start + self._per_call] for start in starts]

    async def ask(
        self, cases: Sequence[Case], criteria: Sequence[Criterion]
    ) -> tuple[list[list[Verdict]], list[list[Verdict]]]:
        """Return the verdicts by case, in the order of `criteria`, and again by round of calls."""
        by_case: list[list[Verdict]] = [[] for _ in cases]
        rounds = []
        for call in self._calls(criteria):
            asked = [attrs.evolve(case, criterion=each) for case in cases for each in call]
            rounds.append(await self.judge.judge_batch(asked))
            for position, verdict in enumerate(rounds[-1]):
                by_case[position // len(call)].append(verdict)
        return by_case, rounds

    def preview(self, case: Case, criteria: Sequence[Criterion]) -> list[Preview]:
        if isinstance(llm := self._given, LLMJudge) and llm.together:
            return [each for call in self._calls(criteria) for each in llm.preview(case, call)]
        cases = (attrs.evolve(case, criterion=criterion) for criterion in criteria)
        return [each for asked in cases for each in self.judge.preview(asked)]


def choose_inner(
    owner: str,
    judge: AnyJudge | None,
    model: Any,
    options: Mapping[str, Any],
    catalogue: Catalogue | None,
) -> AnyJudge:
    """Return the judge that was given, or an `llm` judge of `model` with the options."""
    if judge is not None:
        if unused := min(options, default=None if model is None else "model"):
            raise InputError(
                f"{owner} has no option '{unused}' beside `judge`. Check its spelling, or move it "
                "into that judge's settings."
            )
        return judge
    if model is None:
        raise InputError(f"{owner} has no judge to ask. Give it a `model` or a `judge`.")
    if catalogue is None:
        return LLMJudge(model, **options)
    return catalogue.build("judge", {**options, "type": "evalhawk_judges:LLMJudge", "model": model})


def refuse_several(owner: str, criteria: Sequence[Criterion]) -> None:
    if len(criteria) > 1:
        raise InputError(
            f"{owner} would give the same answer to all of {', '.join(criteria)}. "
            "Name the one that it answers with `criterion:` in its own settings."
        )


def capabilities_for(
    members: Members, needs: Sequence[str], criterion: Criterion, items: Items, rule: str = ""
) -> Capabilities:
    """Return the capabilities of a judge that makes one yes or no of its members' answers."""
    return attrs.evolve(
        members.capabilities,
        scores=False,
        batch_size=1,
        categories=False,
        multi_criterion=False,
        needs=tuple(dict.fromkeys((*needs, *members.capabilities.needs))),
        criteria=(criterion,),
        question="\n".join(filter(None, (items.as_text(), rule))),
        question_column=items.column or "",
    )


def without_repeated_replies(verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """Return the verdicts with the text of a reply that they share kept in the first alone."""
    kept, previous = {}, None
    for name, verdict in verdicts.items():
        repeated = verdict.raw == previous and verdict.error is None
        kept[name] = attrs.evolve(verdict, raw=None) if repeated else verdict
        previous = verdict.raw
    return kept
