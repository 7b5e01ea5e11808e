"""What judges made of other judges share: capabilities, previews, closing, and one verdict."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

import attrs

from evalhawk_kernel import AnyJudge, Capabilities, Case, Criterion, Preview, Verdict

from .context import current_run
from .judges import adapt
from .optional import memory_of


class Members:
    """The inner judges of the judge that `owner` names, by role."""

    def __init__(self, owner: str, judges: Mapping[str, AnyJudge]) -> None:
        self._owner = owner
        self.by_role = {role: adapt(judge) for role, judge in judges.items()}
        self._distinct = list({id(judges[r]): each for r, each in self.by_role.items()}.values())
        models = [
            each.capabilities for each in self._distinct if not each.identity.is_deterministic
        ]
        self.capabilities = attrs.evolve(
            _combined([each.capabilities for each in self._distinct]),
            servers=tuple(dict.fromkeys(server for each in models for server in each.servers)),
            memory=tuple(dict.fromkeys(place for each in models for place in memory_of(each))),
        )

    def shared_criteria(self) -> tuple[Criterion, ...]:
        """Return the criteria that all members are made for, or else the first member's."""
        declared = [m.capabilities.criteria for m in self._distinct if m.capabilities.criteria]
        if not declared:
            return ()
        common = tuple(each for each in declared[0] if all(each in other for other in declared))
        if not common:
            current_run().warn(
                f"The judges {', '.join(m.judge_id for m in self._distinct)} are made for "
                f"different criteria. Unless the run names one, all are asked "
                f"'{', '.join(declared[0])}'."
            )
        return common or declared[0]

    def preview(self, case: Case, /) -> list[Preview]:
        """Return every call that the members might make."""
        return [call for member in self.by_role.values() for call in member.preview(case)]

    async def close(self) -> None:
        async with AsyncExitStack() as stack:  # closes the others even if one raises
            for member in self._distinct:
                stack.push_async_callback(member.close)

    def combine(
        self,
        verdict: Verdict,
        members: Mapping[str, Verdict],
        rounds: Iterable[Iterable[Verdict]] | None = None,
    ) -> Verdict:
        """Return `with_members(...)`, and name a member whose lack of a price hides the cost."""
        combined = with_members(verdict, members, rounds)
        unpriced = [role for role, member in members.items() if price_of(member) is None]
        if unpriced and any(each.capabilities.cost for each in self._distinct):
            current_run().warn(
                f"The cost of {self._owner} is unknown, since '{unpriced[0]}' has no price. "
                "Give that judge its prices, or prices of 0 if it is free."
            )
        elif combined.cost is None and self.capabilities.cost:
            return attrs.evolve(combined, cost=0.0)  # only free members were asked
        return combined


def _combined(each: Sequence[Capabilities]) -> Capabilities:
    # Each member keeps its own limit. The sum lets all of them be busy at once, and keeps rows
    # from using up their timeout in a queue.
    limits = [one.max_concurrency for one in each]
    return Capabilities(
        scores=each[0].scores,
        batch_size=max(one.batch_size for one in each),
        max_concurrency=None if None in limits else total(limits),
        modalities=tuple(m for m in each[0].modalities if all(m in one.modalities for one in each)),
        categories=any(one.categories for one in each),
        tokens=any(one.tokens for one in each),
        cost=any(one.cost for one in each) and all(one.cost for one in each if one.tokens),
        multi_criterion=any(one.multi_criterion for one in each),
        whole_text=any(one.whole_text for one in each),
        needs=tuple(dict.fromkeys(field for one in each for field in one.needs)),
        named_tools=tuple(glob for one in each for glob in one.named_tools),
        needed_tools=tuple(glob for one in each for glob in one.needed_tools),
        question="\n".join(dict.fromkeys(one.question for one in each if one.question)),
        question_column=max(one.question_column for one in each),
    )


def with_members(
    verdict: Verdict,
    members: Mapping[str, Verdict],
    rounds: Iterable[Iterable[Verdict]] | None = None,
) -> Verdict:
    """Return the verdict with its members' verdicts, and their usage summed.

    `rounds` groups the members that were asked at once; each round takes as long as its slowest.
    By default they were asked one after another.
    """
    parts = members.values()
    rounds = ([part] for part in parts) if rounds is None else rounds
    return attrs.evolve(
        verdict,
        members=dict(members),
        charges=(),
        input_tokens=total(part.input_tokens for part in parts),
        output_tokens=total(part.output_tokens for part in parts),
        cost=cost_of_all(parts),
        latency=total(
            max((part.latency for part in each if part.latency is not None), default=None)
            for each in rounds
        ),
        batch_size=max((part.batch_size for part in parts), default=1),
        cached=all(part.cached for part in parts),
    )


def member_error(members: Mapping[str, Verdict]) -> Verdict | None:
    """Return a member's error as the whole's. A failed call comes first, since it is retried."""
    errors = [(role, each) for role, each in members.items() if each.error]
    if not errors:
        return None
    role, cause = min(errors, key=lambda pair: pair[1].error != "failed")
    return Verdict(error=cause.error, reason=f"{role}: {cause.reason}")


def total(amounts: Iterable[Any]) -> Any:
    """Return the sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def price_of(verdict: Verdict) -> float | None:
    """Return what a verdict cost: 0 if it used no tokens, and None if their price is not known."""
    if any(price_of(member) is None for member in verdict.members.values()):
        return None
    if verdict.cost is None:
        return None if verdict.input_tokens or verdict.output_tokens else 0.0
    return verdict.cost


def cost_of_all(parts: Collection[Verdict]) -> float | None:
    """Return the verdicts' total cost, which is unknown if any of their prices is."""
    return None if None in map(price_of, parts) else total(part.cost for part in parts)


def as_reused(verdict: Verdict) -> Verdict:
    """Return the same verdict, marked as not paid for this time."""
    members = {role: as_reused(member) for role, member in verdict.members.items()}
    return attrs.evolve(verdict, cached=True, members=members)
