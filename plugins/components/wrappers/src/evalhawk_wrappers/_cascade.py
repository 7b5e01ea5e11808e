"""The `cascade` wrapper: a cheap judge answers, and a strong one takes what it is unsure of."""

import sys
from collections.abc import Sequence

import attrs

from evalhawk_kernel import AnyJudge, Case, InputError, Verdict
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.members import price_of

from ._wrapper import Wrapper, checked_number, member_measures

_VERSION = 2
_ROUNDING = sys.float_info.epsilon  # 1 - 0.07 falls short of 0.93 by less than this


class Cascade(Wrapper):
    """Escalates UNKNOWN, errors, and scores with `max(p, 1 - p)` below `confidence`.

    It carries a score only when both members declare scores and no `threshold` is given.
    Otherwise it decides during the run, at `threshold` (0.5 by default).
    """

    def __init__(
        self,
        cheap: AnyJudge,
        strong: AnyJudge,
        confidence: float | None = None,
        *,
        threshold: float | None = None,
        strong_cost: float | None = None,
    ) -> None:
        self._confidence = _optional("confidence", confidence, 0.5, 1)
        self._threshold = _optional("threshold", threshold, 0, 1)
        self._strong_cost = _optional("strong_cost", strong_cost, 0, 1000)
        settings = (_VERSION, self._confidence, self._threshold, self._strong_cost)
        super().__init__("cascade", {"cheap": cheap, "strong": strong}, *settings)
        self._cheap, self._strong = self._members.by_role["cheap"], self._members.by_role["strong"]
        if confidence is not None and self._cheap.capabilities.scores is False:
            raise self._no_scores()
        self._has_scored = bool(self._cheap.capabilities.scores)
        scores = threshold is None and self._has_scored and bool(self._strong.capabilities.scores)
        self.capabilities = attrs.evolve(self.capabilities, scores=scores)

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        first = await self._cheap.judge_batch(cases)
        self._check_scores(first)
        unsure = [
            position for position, verdict in enumerate(first) if not self._is_confident(verdict)
        ]
        answers = await self._strong.judge_batch([cases[position] for position in unsure])
        second = dict(zip(unsure, answers, strict=True))
        return [self._verdict(cheap, second.get(position)) for position, cheap in enumerate(first)]

    def _check_scores(self, verdicts: Sequence[Verdict]) -> None:
        if self._confidence is None:
            return
        scored = [each.score is not None for each in verdicts if each.status == "decided"]
        self._has_scored = self._has_scored or any(scored)
        if not all(scored):
            if not self._has_scored:
                raise self._no_scores()
            current_run().warn(
                f"'{self._cheap.judge_id}' gave some verdicts no score, so they are escalated."
            )

    def _no_scores(self) -> InputError:
        return InputError(
            f"The cascade's `confidence` needs scores, and its cheap judge '{self._cheap.judge_id}'"
            " gives none. Use a judge that returns a probability, or leave `confidence` out to "
            "escalate only UNKNOWN and errors."
        )

    def _is_confident(self, verdict: Verdict) -> bool:
        if verdict.status != "decided":
            return False
        if self._confidence is None:
            return True
        if (score := verdict.score) is None:
            return False
        certainty = max(score, 1 - score) if isinstance(verdict.value, bool | None) else score
        return certainty >= self._confidence - _ROUNDING

    def _costs(self, cheap: Verdict, strong: Verdict | None) -> dict[str, float]:
        """Return the saving at a stated price, or what the `cost-saved` metric estimates it from.

        Previews cannot price it: they count the most tokens that a reply may have.
        """
        declared = self._cheap.capabilities
        if (spent := price_of(cheap)) is None or (declared.tokens and not declared.cost):
            return {}
        if self._strong_cost is not None:
            return {"cost_saved": (self._strong_cost if strong is None else 0.0) - spent}
        costs = {} if cheap.cost is None else {"cheap_cost": spent}
        if strong is not None and strong.cost is not None and price_of(strong) is not None:
            costs["strong_cost"] = strong.cost
        return costs

    def _verdict(self, cheap: Verdict, strong: Verdict | None) -> Verdict:
        members = {"cheap": cheap} if strong is None else {"cheap": cheap, "strong": strong}
        measures = {"escalated": float(strong is not None), **self._costs(cheap, strong)}
        final = attrs.evolve(
            cheap if strong is None else strong, measures=measures | member_measures(members)
        )
        if not self.capabilities.scores:
            decision = final.decide(0.5 if self._threshold is None else self._threshold)
            final = attrs.evolve(final, value=decision, score=None, score_source="")
        elif final.score is not None:
            source = " ".join(filter(None, [list(members)[-1], final.score_source]))
            final = attrs.evolve(final, score_source=source)
        return self._members.combine(final, members)


def _optional(option: str, value: float | None, low: float, high: float) -> float | None:
    return None if value is None else checked_number(f"The cascade's `{option}`", value, low, high)
