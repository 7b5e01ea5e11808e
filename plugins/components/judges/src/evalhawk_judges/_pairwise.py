"""The `pairwise` judge."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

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

_VERSION = 2
_NAME = "preferred"
_OVERALL = "How exactly, correctly and usefully the response does what the user asked."
_ORDERS = ("original", "swapped")
_WIDEST_GAP = 5


@attrs.frozen
class _Scale:
    """How a comparison is asked for, and each answer's lead for the first response, -1 to 1."""

    question: str
    leads: Mapping[Any, float]


_YES_NO = _Scale("Is the first response better than the second?", {True: 1, False: -1})
_CHOICE = _Scale("Which response is better?", {"FIRST": 1, "SECOND": -1, "TIE": 0})
_GAPS = _Scale(
    f"Which response is better, and by how much, from 1 (barely) to {_WIDEST_GAP} (by far)?",
    {
        f"{side}-{gap}": sign * gap / _WIDEST_GAP
        for side, sign in (("FIRST", 1), ("SECOND", -1))
        for gap in range(1, _WIDEST_GAP + 1)
    }
    | {"TIE": 0},
)


class Pairwise(CallableJudge):
    """Holds when `output` beats the other response, whichever of them is shown first.

    An inner `judge` says whether its case's `output` is better than its `other_output`.
    The `llm` judge takes the other `options`.
    """

    paces_itself = True

    def __init__(
        self,
        judge: AnyJudge | None = None,
        *,
        model: Any = None,
        against: Literal["other_output", "reference"] = "other_output",
        items: Sequence[Any] = (),
        items_column: str | None = None,
        dimensions: Mapping[str, float] | None = None,
        gaps: bool = False,
        inconsistent: Literal["unknown", "average"] = "unknown",
        items_per_call: int = 10,
        catalogue: Catalogue | None = None,
        criteria: Sequence[Criterion] = (),
        **options: Any,
    ) -> None:
        self._items = Items("pairwise", items, items_column, dimensions or {})
        if items or items_column:
            refuse_several("pairwise", criteria)
        if items and (problem := _problem(self._items.fixed)):
            raise InputError(f"pairwise: {problem}")
        if "question" in options:
            raise InputError("pairwise takes no `question`. Say what to compare with `items`.")
        if inconsistent not in ("unknown", "average"):
            raise InputError(f"pairwise: inconsistent is {inconsistent!r}, not unknown or average.")
        inner = choose_inner("pairwise", judge, model, options, catalogue)
        self.judge_id = f"pairwise({getattr(inner, 'judge_id', '')})"
        self._members = Members(self.judge_id, {"judge": inner})
        self._inner = InnerJudge(inner, self._members.by_role["judge"], items_per_call)
        self._against, self._average = against, inconsistent == "average"
        self._scale = _GAPS if gaps else _CHOICE if judge is None else _YES_NO
        settings = against, self._scale.question, inconsistent, items_per_call
        self.fingerprint = digest(
            _VERSION, settings, self._items.describe(), self._inner.judge.fingerprint
        )
        needs = ("output", against)
        default = Criterion(_NAME, good=True, needs=needs)
        capabilities = capabilities_for(self._members, needs, default, self._items)
        if against == "reference":  # the inner judge's other response is made here
            kept = tuple(field for field in capabilities.needs if field != "other_output")
            capabilities = attrs.evolve(capabilities, needs=kept)
        self.capabilities = capabilities

    async def judge(self, case: Case, /) -> Verdict:
        orders, items, criteria = self._plan(case)
        answers, rounds = await self._inner.ask(orders, criteria)
        members = {
            order if len(items) == 1 else f"{order}:{item.name}": verdict
            for order, verdicts in zip(_ORDERS, answers, strict=True)
            for item, verdict in zip(items, verdicts, strict=True)
        }
        if (error := member_error(members)) is not None:
            verdict = error
        elif abstained := [name for name, each in members.items() if each.decide() is None]:
            verdict = Verdict(reason=f"The judge abstained: {abstained[0]}.")
        else:
            leads = self._scale.leads
            original, swapped = (
                {item.name: sign * leads[v.decide()] for item, v in zip(items, each, strict=True)}
                for sign, each in zip((1, -1), answers, strict=True)
            )
            verdict = self._verdict(items, original, swapped)
        return self._members.combine(verdict, without_repeated_replies(members), rounds)

    def preview(self, case: Case, /) -> list[Preview]:
        try:
            orders, _, criteria = self._plan(case)
        except CallError as error:
            raise InputError(str(error)) from error
        return [call for shown in orders for call in self._inner.preview(shown, criteria)]

    async def close(self) -> None:
        await self._members.close()

    def _plan(self, case: Case) -> tuple[list[Case], list[Item], list[Criterion]]:
        """Return the case in both orders, the items, and the question asked about each item."""
        asked = case.criterion
        about_one = asked.needs and asked.name != _NAME and "other_output" not in asked.needs
        if beyond_yes_no(asked) or asked.good is False or about_one:
            raise InputError(
                f"pairwise says which response is better, which does not answer '{asked}'. Give "
                "it no criterion, or one with `good: true` and `needs: [output, other_output]`."
            )
        case, items = self._items.for_row(case)
        items = items or [Item(name=asked.name, question=asked.question or _OVERALL)]
        if problem := _problem(items):
            raise CallError(f"In the row's items, {problem}")
        ours, theirs = case.output, case[self._against]
        if ours is None or theirs is None:
            raise CallError(f"The row lacks an output or {self._against} to compare. Add it.")
        needs = {"output", "other_output", *asked.needs}
        if self._against == "reference":  # shown as a reference too, it would reveal which is which
            case = attrs.evolve(case, reference=None, references=())
            needs -= {"reference", "references"}
        elif case.references:
            needs.add("reference")
        if case.contexts:
            needs.add("contexts")
        criteria = [
            Criterion(
                item.name,
                question=f"Compare the responses on this: {item.question} {self._scale.question}",
                classes=() if self._scale is _YES_NO else tuple(self._scale.leads),
                needs=tuple(sorted(needs)),
            )
            for item in items
        ]
        return [_showing(case, ours, theirs), _showing(case, theirs, ours)], items, criteria

    def _verdict(
        self, items: Sequence[Item], original: Mapping[str, float], swapped: Mapping[str, float]
    ) -> Verdict:
        """Combine the output's lead on each item in each order."""
        first, second = _lead(items, original), _lead(items, swapped)
        consistent = _outcome(first) == _outcome(second)
        groups = {f"dimension:{name}": group for name, group in by_dimension(items).items()}
        fixed = {item.name for item in self._items.fixed}
        groups |= {f"item:{item.name}": [item] for item in items if item.name in fixed}
        measures = {"order_consistency": float(consistent)}
        for name, group in {"preference": items, **groups}.items():
            if any(item.weight for item in group):
                measures[name] = (_lead(group, original) + _lead(group, swapped) + 2) / 4
        if consistent:
            reason = f"The output {_outcome(first)} in both orders."
        else:
            reason = (
                f"The orders disagree: the output {_outcome(first)} when shown first, "
                f"and {_outcome(second)} when shown second."
            )
        value = first + second > 0 if consistent or self._average else None
        return Verdict(value=value, reason=reason, measures=measures)


def _problem(items: Sequence[Item]) -> str:
    if any(item.weight < 0 for item in items) or not any(item.weight for item in items):
        return "weights must not be negative, and one must be positive."
    if any(item.judge is not None for item in items):
        return "an item cannot have a judge of its own. Give it a `question`."
    return ""


def _lead(items: Sequence[Item], leads: Mapping[str, float]) -> float:
    total = math.fsum(item.weight * leads[item.name] for item in items)
    # Rounded, so that weights such as 0.1 and 0.2 against 0.3 tie.
    return round(total / math.fsum(item.weight for item in items), 12)


def _outcome(lead: float) -> str:
    return "wins" if lead > 0 else "loses" if lead < 0 else "ties"


def _showing(case: Case, first: str, second: str) -> Case:
    turns = list(case.messages)
    said = [n for n, turn in enumerate(turns) if turn["role"] == "assistant"]
    # Calls, their results or a user's turn may follow the response.
    if at := [n for n in said if turns[n]["content"] == case.output]:
        turns[at[-1]] = turns[at[-1]].copy()
        turns[at[-1]]["content"] = first
    return attrs.evolve(case, output=first, other_output=second, messages=tuple(turns))
