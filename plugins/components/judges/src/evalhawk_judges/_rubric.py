"""The `rubric` judge."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from evalhawk_kernel import (
    AnyJudge,
    CallError,
    Case,
    Catalogue,
    Criterion,
    InputError,
    Preview,
    Verdict,
)
from evalhawk_sdk.internal.calling.direct import CallableJudge
from evalhawk_sdk.internal.calling.members import Members, member_error
from evalhawk_sdk.internal.records.answers import beyond_yes_no
from evalhawk_sdk.internal.records.codec import digest

from ._inner import (
    InnerJudge,
    capabilities_for,
    choose_inner,
    refuse_several,
    without_repeated_replies,
)
from ._items import Item, Items, by_dimension

_VERSION = 1
_RUBRIC = Criterion(
    "rubric", question="Does the response meet the rubric?", good=True, needs=("output",)
)
_STATEMENT = "Is this true of the response, whether or not it is desirable? {}"
_USUAL = ""  # the role of the judge for items that name none
_NO_POINTS = "no item has a positive weight, so no score can be reached."

_Met = Mapping[str, bool | None]  # by item name; None when the judge abstained


class Rubric(CallableJudge):
    """Holds when the weights of the items met reach the share `pass_at` of the positive weights.

    An item with a negative weight describes a fault. The `llm` judge takes the other `options`.
    """

    paces_itself = True

    def __init__(
        self,
        items: Sequence[Any] = (),
        *,
        judge: AnyJudge | None = None,
        model: Any = None,
        items_column: str | None = None,
        dimensions: Mapping[str, float] | None = None,
        pass_at: float = 0.5,
        items_per_call: int = 10,
        catalogue: Catalogue | None = None,
        criteria: Sequence[Criterion] = (),
        **options: Any,
    ) -> None:
        refuse_several("rubric", criteria)
        self._items = Items("rubric", items, items_column, dimensions or {})
        fixed = self._items.fixed
        if not items_column and not any(item.weight > 0 for item in fixed):
            raise InputError(f"rubric: {_NO_POINTS} Give `items` or `items_column`.")
        if not 0 <= pass_at <= 1:
            raise InputError(f"rubric: pass_at is {pass_at:g}. Give a share from 0 to 1.")
        self._pass_at = pass_at
        given: dict[str, AnyJudge] = {}  # by item name
        if items_column or options or any(item.judge is None for item in fixed):
            given[_USUAL] = choose_inner("rubric", judge, model, options, catalogue)
        given |= {item.name: _built(item, catalogue) for item in fixed if item.judge is not None}
        self.judge_id = "rubric"
        self._members = Members(self.judge_id, given)
        self._judges = {
            name: InnerJudge(given[name], adapted, items_per_call if name == _USUAL else 1)
            for name, adapted in self._members.by_role.items()
        }
        self.fingerprint = digest(
            _VERSION,
            self._items.describe(),
            pass_at,
            items_per_call,
            [(name or None, inner.judge.fingerprint) for name, inner in self._judges.items()],
        )
        needs = ("output",) if fixed else ("output", "metadata")
        rule = f"The items that are met must weigh {pass_at:g} of the positive weights, or more."
        self.capabilities = capabilities_for(self._members, needs, _RUBRIC, self._items, rule)

    async def judge(self, case: Case, /) -> Verdict:
        case, items = self._for_row(case)
        answers: dict[str, Verdict] = {}
        rounds: list[list[Verdict]] = []
        for inner, criteria in self._questions(items):
            (verdicts,), own_rounds = await inner.ask([case], criteria)
            rounds += own_rounds
            answers.update(zip((each.name for each in criteria), verdicts, strict=True))
        members = {item.name: answers[item.name] for item in items}
        error = member_error(members)
        verdict = self._verdict(items, members) if error is None else error
        return self._members.combine(verdict, without_repeated_replies(members), rounds)

    def preview(self, case: Case, /) -> list[Preview]:
        try:
            case, items = self._for_row(case)
        except CallError as error:
            raise InputError(str(error)) from error
        return [
            call for inner, asked in self._questions(items) for call in inner.preview(case, asked)
        ]

    async def close(self) -> None:
        await self._members.close()

    def _for_row(self, case: Case) -> tuple[Case, list[Item]]:
        if beyond_yes_no(case.criterion) or case.criterion.good is False:
            raise InputError(
                f"rubric says whether a response is good enough, which does not answer "
                f"'{case.criterion}'. Give it a yes/no `criterion` with `good: true`, or none."
            )
        case, items = self._items.for_row(case)
        if not any(item.weight > 0 for item in items):
            raise CallError(f"In the row's rubric, {_NO_POINTS}")
        return case, items

    def _questions(self, items: Sequence[Item]) -> list[tuple[InnerJudge, list[Criterion]]]:
        asked: dict[str, list[Criterion]] = {}
        for item in items:
            question = item.question
            if question and "?" not in question:
                question = _STATEMENT.format(question)
            key = _USUAL if item.judge is None else item.name
            asked.setdefault(key, []).append(Criterion(item.name, question=question))
        return [(self._judges[key], criteria) for key, criteria in asked.items()]

    def _verdict(self, items: Sequence[Item], members: Mapping[str, Verdict]) -> Verdict:
        met = {
            name: None if (answer := each.decide()) is None else bool(answer)
            for name, each in members.items()
        }
        groups = {f"dimension:{name}": group for name, group in by_dimension(items).items()}
        measures = {}
        for name, group in {"rubric_score": items, **groups}.items():
            if any(item.weight > 0 for item in group):
                low, high = _bounds(group, met)
                if low == high:
                    measures[name] = low
        # Rows' own items have no common names, so a mean over them would mean nothing.
        for item in self._items.fixed:
            if (answer := met[item.name]) is not None:
                measures[f"item:{item.name}"] = float(answer)
        low, high = _bounds(items, met)
        reason = f"Scored {low:.3g}" if low == high else f"Scored from {low:.3g} to {high:.3g}"
        for title, wanted in (("Met", True), ("Not met", False), ("Unknown", None)):
            if names := [name for name, answer in met.items() if answer is wanted]:
                reason += f". {title}: {', '.join(names)}"
        return Verdict(
            value=True if low >= self._pass_at else False if high < self._pass_at else None,
            reason=f"{reason}.",
            measures=measures,
            details={"met": met, "weights": {item.name: item.weight for item in items}},
        )


def _bounds(items: Sequence[Item], met: _Met) -> tuple[float, float]:
    """Return the lowest and highest scores that the unknown items allow."""
    possible = math.fsum(item.weight for item in items if item.weight > 0)
    earned = [item.weight for item in items if met[item.name]]
    unknown = [item.weight for item in items if met[item.name] is None]
    low, high = (
        math.fsum([*earned, *(extreme(weight, 0) for weight in unknown)]) / possible
        for extreme in (min, max)
    )
    # Rounded, or weights such as 0.1 and 0.7 would fall just short of 0.8.
    return round(max(low, 0.0), 12), round(max(high, 0.0), 12)


def _built(item: Item, catalogue: Catalogue | None) -> AnyJudge:
    if not isinstance(item.judge, str | Mapping):
        return item.judge
    if catalogue is None:
        raise InputError(f"Pass catalogue=evalhawk.load_catalogue() to build '{item.name}'.")
    return catalogue.build("judge", item.judge)
