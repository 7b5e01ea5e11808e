"""Gets a judge's verdicts on the fitting rows: each paid for once, and within the cost limit."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import islice

from evalhawk_kernel import Case, FatalError, InputError, Preview, Reply, Verdict
from evalhawk_sdk import AdaptedJudge, current_run
from evalhawk_sdk.internal.calling.billing import Tab
from evalhawk_sdk.internal.calling.context import recall_setup
from evalhawk_sdk.internal.calling.gathering import gather_or_cancel
from evalhawk_sdk.internal.calling.members import as_reused, total
from evalhawk_sdk.internal.messages.numbers import dollars
from evalhawk_sdk.internal.records.codec import case_key, digest, dump_record, load_record

_PREVIEWED_ROWS = 300
_Batch = dict[str, Case]  # by key


def no_scores(judge: AdaptedJudge) -> InputError:
    return InputError(
        f"'{judge.judge_id}' gives no scores, so it cannot be recalibrated. "
        "Use a judge that returns a probability."
    )


class FittingCalls:
    """A run keeps only replies for its components, so each verdict is stored as a reply's text.

    The inner judge's own replies would not do: a judge that is plain Python has none.
    """

    def __init__(self, judge: AdaptedJudge) -> None:
        self._judge = judge
        self._answers: dict[str, Verdict] = {}  # kept, since a fitting row may be scored too
        self._paid_verdicts = 0
        self._is_over_budget = False
        self._fatal: FatalError | None = None  # raised once the calls in flight have ended
        self.paid = 0.0
        self._owed = 0.0  # the part of it that no backend reports, or holds to the limit

    def preview(self, cases: Sequence[Case]) -> Preview:
        """Return one preview that stands for the calls on all these cases."""
        sampled = cases[:: math.ceil(len(cases) / _PREVIEWED_ROWS)]
        by_row = [[p for p in self._judge.preview(case) if not p.setup_calls] for case in sampled]
        calls, scale = [each for row in by_row for each in row], len(cases) / len(sampled)
        read, written = total(c.input_tokens for c in calls), total(c.output_tokens for c in calls)
        cost = total(call.cost for call in calls)
        return Preview(
            request=calls[0].request if calls else {},
            input_tokens=read and round(read * scale),
            output_tokens=written and round(written * scale),
            cost=cost and cost * scale,
            setup_calls=round(sum(len(row) or 1 for row in by_row) * scale),
        )

    async def answer(self, cases: Sequence[Case], per_row: int) -> list[Verdict]:
        """Return a verdict for each case. One that failed is asked again the next time."""
        pending = list((await self._unanswered({self._key(case): case for case in cases})).items())
        capabilities = self._judge.capabilities
        size = capabilities.batch_size * (per_row if capabilities.multi_criterion else 1)
        batches = [dict(pending[start : start + size]) for start in range(0, len(pending), size)]
        random.Random().shuffle(batches)  # so that a cluster's workers share the fitting
        waiting, self._is_over_budget, self._fatal = iter(batches), False, None
        await self._work(islice(waiting, 1))  # alone, since it tells the price of the others
        await gather_or_cancel(self._work(waiting) for _ in range(current_run().concurrency))
        if self._fatal:
            raise self._fatal
        if self._is_over_budget:
            raise FatalError(
                f"Recalibrating '{self._judge.judge_id}' has spent {dollars(self.paid)} on its "
                "fitting rows, and another call would pass the limit. Raise --max-cost."
            )
        answers = [self._answers[self._key(case)] for case in cases]
        self._answers = {k: each for k, each in self._answers.items() if each.error != "failed"}
        return answers

    def take(self, case: Case) -> Verdict | None:
        """Return the verdict that fitting got and paid for. An error serves only once."""
        verdict = self._answers.pop(key := self._key(case), None)
        if verdict is not None and verdict.error is None:
            self._answers[key] = verdict
        return None if verdict is None else as_reused(verdict)

    def _key(self, case: Case) -> str:
        return digest("recalibrate", self._judge.fingerprint, case.criterion, case_key(case))

    async def _unanswered(self, batch: _Batch) -> _Batch:
        for key in batch:
            if key not in self._answers and (stored := await recall_setup(key)):
                self._answers[key] = load_record(Verdict, stored.text)
        return {key: case for key, case in batch.items() if key not in self._answers}

    async def _work(self, batches: Iterator[_Batch]) -> None:
        run = current_run()
        for batch in batches:
            if self._is_over_budget or self._fatal:
                return
            if not (pending := await self._unanswered(batch)):
                continue
            expected = len(pending) * self._owed / (self._paid_verdicts or 1)
            cost = 0.0
            if await run.spend(expected):
                try:
                    cost = await self._call(pending)
                except FatalError as error:
                    self._fatal = error
            else:
                self._is_over_budget = True
            await run.spend(cost - expected)

    async def _call(self, pending: _Batch) -> float:
        with Tab() as tab:
            verdicts = await self._judge.judge_batch(list(pending.values()))
        is_decided = any(each.status == "decided" for each in verdicts)
        if is_decided and not self._judge.capabilities.scores and not self._has_scored(verdicts):
            raise no_scores(self._judge)
        for key, verdict in zip(pending, verdicts, strict=True):
            self._answers[key] = verdict
            if verdict.error is None:  # in the run's store, so resuming pays nothing
                current_run().remember(key, Reply(text=dump_record(verdict)))
        costs = [each.paid for each in verdicts if each.paid]
        self.paid += sum(costs)
        self._paid_verdicts += len(costs)
        self._owed += (owed := tab.owed(verdicts))
        return owed

    def _has_scored(self, latest: Sequence[Verdict]) -> bool:
        groups = (latest, self._answers.values())
        return any(each.score is not None for group in groups for each in group)
