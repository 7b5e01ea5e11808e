"""What rubrics and comparisons share: an inner judge to ask, and its verdicts to account for."""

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
from evalhawk_sdk import AdaptedJudge, adapt

from ._llm import LLMJudge


class Inner:
    """Puts questions about one case to a judge, at most `per_call` of them in a call."""

    def __init__(self, judge: AnyJudge, per_call: int) -> None:
        if per_call < 1:
            raise InputError(f"items_per_call is {per_call}. Make it 1 or more.")
        self._given, self._per_call = judge, per_call
        self.judge: AdaptedJudge = adapt(judge)

    def _calls(self, criteria: Sequence[Criterion]) -> list[Sequence[Criterion]]:
        starts = range(0, len(criteria), self._per_call)
        return [criteria[start : start + self._per_call] for start in starts]

    async def ask(
        self, cases: Sequence[Case], criteria: Sequence[Criterion]
    ) -> list[list[Verdict]]:
        """Return each case's verdicts, in the order of `criteria`."""
        answers: list[list[Verdict]] = [[] for _ in cases]
        for call in self._calls(criteria):
            asked = [attrs.evolve(case, criterion=each) for case in cases for each in call]
            for position, verdict in enumerate(await self.judge.judge_batch(asked)):
                answers[position // len(call)].append(verdict)
        return answers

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
        raise InputError(f"{owner} has nobody to ask. Give it a `model` or a `judge`.")
    if catalogue is None:
        return LLMJudge(model, **options)
    return catalogue.build("judge", {**options, "type": "evalhawk_judges:LLMJudge", "model": model})


def refuse_several(owner: str, criteria: Sequence[Criterion]) -> None:
    if len(criteria) > 1:
        raise InputError(
            f"{owner} would give the same answer to all of {', '.join(criteria)}. "
            "Name the one that it answers with `criterion:` in its own settings."
        )


def carried(inner: Sequence[Inner], needs: Sequence[str], criterion: Criterion) -> Capabilities:
    """Return the capabilities of a judge that asks all of `inner`."""
    each = [one.judge.capabilities for one in inner]
    return Capabilities(
        scores=False,
        max_concurrency=min((c.max_concurrency for c in each if c.max_concurrency), default=None),
        modalities=tuple(m for m in each[0].modalities if all(m in c.modalities for c in each)),
        tokens=any(c.tokens for c in each),
        cost=any(c.cost for c in each) and all(c.cost or not c.tokens for c in each),
        needs=tuple(dict.fromkeys((*needs, *(field for c in each for field in c.needs)))),
        criteria=(criterion,),
    )


def first_error(members: Mapping[str, Verdict]) -> Verdict | None:
    """Return a member's error as the whole's. A failed call comes first, since it is retried."""
    errors = [(name, each) for name, each in members.items() if each.error]
    if not errors:
        return None
    name, cause = min(errors, key=lambda pair: pair[1].error != "failed")
    return Verdict(error=cause.error, reason=f"{name}: {cause.reason}")


def with_members(verdict: Verdict, members: Mapping[str, Verdict]) -> Verdict:
    """Return the verdict with its members and their usage. A shared reply is kept once."""
    usage: dict[str, Any] = {}
    for field in ("input_tokens", "output_tokens", "cost"):
        amounts = [a for each in members.values() if (a := getattr(each, field)) is not None]
        usage[field] = sum(amounts) if amounts else None
    kept, previous = {}, None
    for name, member in members.items():
        repeated = member.raw == previous and member.error is None
        kept[name], previous = attrs.evolve(member, raw=None) if repeated else member, member.raw
    cached = all(each.cached for each in members.values())
    return attrs.evolve(verdict, members=kept, cached=cached, **usage)
