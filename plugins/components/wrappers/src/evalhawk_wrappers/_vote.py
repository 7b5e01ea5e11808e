"""The `vote` wrapper: several judges answer, and a rule makes one verdict of theirs."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Literal

import attrs

from evalhawk_kernel import AnyJudge, Case, InputError, Preview, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.gathering import gather_or_cancel
from evalhawk_sdk.internal.calling.members import member_error
from evalhawk_sdk.internal.messages.numbers import answer
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.answers import beyond_yes_no

from ._wrapper import Wrapper, checked_number, id_of, member_measures

_VERSION = 1
_RULES = ("majority", "any", "all")
_Choice = bool | str | float


class Vote(Wrapper):
    """A tie is UNKNOWN, and on a scale the majority's rating is the median.

    A member's error is the vote's error whenever it could have mattered.
    """

    def __init__(
        self,
        judges: Sequence[AnyJudge] | Mapping[str, AnyJudge],
        rule: Literal["majority", "any", "all"] = "majority",
        *,
        weights: Sequence[float] | Mapping[str, float] | None = None,
        threshold: float = 0.5,
    ) -> None:
        if not isinstance(judges, Sequence | Mapping) or len(judges) < 2:
            raise InputError("A vote needs two judges or more. Give them as a list in `judges`.")
        if rule not in _RULES:
            raise InputError(f"The vote has no rule '{rule}'. {did_you_mean(str(rule), _RULES)}")
        if weights is not None and rule != "majority":
            raise InputError(f"`weights` change nothing in the rule '{rule}'. Leave them out.")
        members = judges if isinstance(judges, Mapping) else _by_id(judges)
        self._rule = rule
        self._weights = _weights(weights, list(members))
        self._threshold = checked_number("The vote's `threshold`", threshold, 0, 1)
        super().__init__("vote", members, _VERSION, rule, self._weights, self._threshold)
        # A share of the votes is not a probability.
        self.capabilities = attrs.evolve(self.capabilities, scores=False)

    def preview(self, case: Case, /) -> Sequence[Preview]:
        self._check_rule(case)
        return super().preview(case)

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        for case in cases:
            self._check_rule(case)
        members = self._members.by_role
        answers = await gather_or_cancel(member.judge_batch(cases) for member in members.values())
        return [
            self._verdict(dict(zip(members, row, strict=True)), case.criterion.scale)
            for case, *row in zip(cases, *answers, strict=True)
        ]

    def _check_rule(self, case: Case) -> None:
        if (kind := beyond_yes_no(case.criterion)) and self._rule != "majority":
            raise InputError(
                f"The rule '{self._rule}' needs a yes/no criterion, and '{case.criterion}' has "
                f"{kind}. Use the rule 'majority'."
            )

    def _verdict(
        self, members: Mapping[str, Verdict], scale: tuple[float, float] | None
    ) -> Verdict:
        votes = {role: verdict.decide(self._threshold) for role, verdict in members.items()}
        errors = [role for role, verdict in members.items() if verdict.error]
        count = self._majority if self._rule == "majority" else self._any_or_all
        choice, settled = self._median(votes, errors, scale) if scale else count(votes, errors)
        reason = ", ".join(
            f"{role}: {answer(vote, members[role].status)}" for role, vote in votes.items()
        )
        measures = {"member_errors": len(errors) / len(members)}
        if len(cast := [vote for vote in votes.values() if vote is not None]) > 1:
            measures["unanimous"] = float(len(set(cast)) == 1)
        verdict = Verdict(reason=reason, measures=measures | member_measures(members))
        if not settled and (error := member_error(members)) is not None:
            cause = f"The vote ({reason}) depends on a judge with an error. {error.reason}"
            verdict = attrs.evolve(verdict, error=error.error, reason=cause)
        elif choice is not None:
            named = (c for r, m in members.items() if votes[r] == choice for c in m.categories)
            verdict = attrs.evolve(verdict, value=choice, categories=tuple(dict.fromkeys(named)))
            for role in errors:
                current_run().warn(
                    f"In {self.judge_id}, '{role}' had errors on rows that the other judges "
                    "settled. `member_errors` gives their share."
                )
        return self._members.combine(verdict, members, rounds=[members.values()])

    def _majority(
        self, votes: Mapping[str, _Choice | None], errors: Sequence[str]
    ) -> tuple[_Choice | None, bool]:
        """Return the choice, and whether it stands however the members in error would vote."""
        tally: dict[_Choice, Fraction] = {}
        for role, vote in votes.items():
            if vote is not None:
                tally[vote] = tally.get(vote, Fraction()) + self._weights[role]
        first, second, *_ = [*sorted(tally.values(), reverse=True), 0, 0]
        if first - second > sum(self._weights[role] for role in errors):
            return max(tally, key=tally.__getitem__), True
        return None, not errors

    def _median(
        self, votes: Mapping[str, _Choice | None], errors: Sequence[str], scale: tuple[float, float]
    ) -> tuple[float | None, bool]:
        """Return the weighted median, and whether it stands however those in error would rate."""
        cast = [(float(v), self._weights[role]) for role, v in votes.items() if v is not None]
        if not cast:
            return None, not errors
        low, high = (
            _weighted_median([*cast, *((end, self._weights[role]) for role in errors)])
            for end in scale
        )
        return low, low == high

    def _any_or_all(
        self, votes: Mapping[str, _Choice | None], errors: Sequence[str]
    ) -> tuple[_Choice | None, bool]:
        decisive = self._rule == "any"  # one yes settles "any", and one no settles "all"
        if decisive in votes.values():
            return decisive, True
        return None if None in votes.values() else not decisive, not errors


def _weighted_median(ratings: Sequence[tuple[float, Fraction]]) -> float:
    values, weights = zip(*sorted(ratings), strict=True)
    totals = list(accumulate(weights))
    half = totals[-1] / 2
    return (values[bisect_left(totals, half)] + values[bisect_right(totals, half)]) / 2


def _by_id(judges: Sequence[AnyJudge]) -> dict[str, AnyJudge]:
    members: dict[str, AnyJudge] = {}
    uses: Counter[str] = Counter()
    for judge in judges:
        role = name = id_of(judge)
        while role in members:
            uses[name] += 1
            role = f"{name}-{uses[name] + 1}"
        members[role] = judge
    return members


def _weights(
    given: Sequence[float] | Mapping[str, float] | None, roles: Sequence[str]
) -> dict[str, Fraction]:
    if given is None:
        return dict.fromkeys(roles, Fraction(1))
    if len(given) != len(roles) or (isinstance(given, Mapping) and set(given) != set(roles)):
        raise InputError(f"The vote's `weights` need one number for each of {', '.join(roles)}.")
    listed = [given[role] for role in roles] if isinstance(given, Mapping) else given
    # As decimal fractions, so that 0.1 and 0.2 tie with 0.3.
    return {
        role: Fraction(str(checked_number(f"The weight of '{role}'", weight, 1e-9, 1e9)))
        for role, weight in zip(roles, listed, strict=True)
    }
