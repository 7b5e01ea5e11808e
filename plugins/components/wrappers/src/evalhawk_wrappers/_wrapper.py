"""What all wrappers share: their members' capabilities, previews, usage and closing."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from evalhawk_kernel import AnyJudge, Capabilities, Case, Criterion, InputError, Preview, Verdict
from evalhawk_sdk import AdaptedJudge, adapt, current_run
from evalhawk_sdk.internal.records.codec import digest

_T = TypeVar("_T")

if TYPE_CHECKING:
    Location = str | Path
else:
    Location = Path  # so that the host starts it at the configuration's folder


class Wrapper(ABC):
    """A batch judge over named members."""

    def __init__(self, name: str, members: Mapping[str, AnyJudge], *settings: Any) -> None:
        self._members = {role: adapt(judge) for role, judge in members.items()}
        self._distinct = list({id(members[r]): m for r, m in self._members.items()}.values())
        self.judge_id: str = f"{name}({', '.join(m.judge_id for m in self._members.values())})"
        self.capabilities: Capabilities = _combined(list(self._members.values()))
        inner = [(role, member.fingerprint) for role, member in self._members.items()]
        self.fingerprint: str = digest(name, inner, *settings)

    @abstractmethod
    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]: ...

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_batch([case]))[0]

    def preview(self, case: Case, /) -> Sequence[Preview]:
        """Return every call that the members might make."""
        return [call for member in self._members.values() for call in member.preview(case)]

    async def close(self) -> None:
        async with AsyncExitStack() as stack:  # one that fails leaves no other open
            for member in self._distinct:
                stack.push_async_callback(member.close)

    def _with_members(self, verdict: Verdict, members: Mapping[str, Verdict]) -> Verdict:
        """Return the verdict with its members' verdicts and measures, and their usage summed."""
        parts = members.values()
        cost = _total(part.cost for part in parts)
        unpriced = [role for role, part in members.items() if price_of(part) is None]
        if unpriced and any(each.capabilities.cost for each in self._distinct):
            current_run().warn(
                f"The cost of {self.judge_id} leaves out '{unpriced[0]}', which has no price. "
                "Give that judge its prices, or prices of 0 if it is free."
            )
        elif cost is None and self.capabilities.cost:
            cost = 0.0
        measures = {
            f"{role}.{name}": value
            for role, part in members.items()
            for name, value in part.measures.items()
        }
        return attrs.evolve(
            verdict,
            members=members,
            measures={**verdict.measures, **measures},
            input_tokens=_total(part.input_tokens for part in parts),
            output_tokens=_total(part.output_tokens for part in parts),
            cost=cost,
            cached=all(part.cached for part in parts),
        )


def _combined(members: Sequence[AdaptedJudge]) -> Capabilities:
    each = [member.capabilities for member in members]
    return Capabilities(
        scores=each[0].scores,
        batch_size=max(one.batch_size for one in each),
        max_concurrency=None,  # each member keeps its own limit, and so holds up no other
        modalities=tuple(m for m in each[0].modalities if all(m in one.modalities for one in each)),
        categories=any(one.categories for one in each),
        tokens=any(one.tokens for one in each),
        cost=any(one.cost for one in each) and all(one.cost for one in each if one.tokens),
        multi_criterion=any(one.multi_criterion for one in each),
        needs=tuple(dict.fromkeys(field for one in each for field in one.needs)),
        criteria=_common_criteria(members),
    )


def _common_criteria(members: Sequence[AdaptedJudge]) -> tuple[Criterion, ...]:
    declared = [m.capabilities.criteria for m in members if m.capabilities.criteria]
    if not declared:
        return ()
    common = tuple(each for each in declared[0] if all(each in other for other in declared))
    if not common:
        current_run().warn(
            f"The judges {', '.join(m.judge_id for m in members)} are made for different criteria. "
            f"Unless the run names one, all are asked '{', '.join(declared[0])}'."
        )
    return common or declared[0]


def _total(amounts: Iterable[Any]) -> Any:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def price_of(verdict: Verdict) -> float | None:
    """Return what a verdict cost: 0 if it used no tokens, and None if their price is not known."""
    if any(price_of(member) is None for member in verdict.members.values()):
        return None
    if verdict.cost is None:
        return None if verdict.input_tokens or verdict.output_tokens else 0.0
    return verdict.cost


def as_reused(verdict: Verdict) -> Verdict:
    """Return the same verdict, marked as not paid for this time."""
    members = {role: as_reused(member) for role, member in verdict.members.items()}
    return attrs.evolve(verdict, cached=True, members=members)


def checked_number(option: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{option} is {value!r}. Give a number from {low:g} to {high:g}.")
    return float(value)


async def together(calls: Iterable[Awaitable[_T]]) -> list[_T]:
    """Await all the calls at once. When one raises, the others are cancelled."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
