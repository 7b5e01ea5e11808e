"""Gives every form of judge the one shape that wrappers and the run loop use: an async batch."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import attrs

from evalhawk_kernel import (
    AnyJudge,
    CallError,
    Capabilities,
    Case,
    Criterion,
    Preview,
    Verdict,
)

from ..messages.numbers import count
from .calls import Caller
from .direct import CallableJudge
from .fingerprint import Identity
from .functions import FunctionJudge, annotated_scores
from .gathering import gather_or_cancel
from .optional import capabilities_of, close, paces_itself, previews_of
from .protocol_check import check_protocol
from .returns import as_verdict

_FORMS = ("judge_batch", "judge_many", "judge")  # the first that a judge has is used
_DEFAULT_BATCH_SIZE = 32
_all_but_criterion = attrgetter(*(name for name in attrs.fields_dict(Case) if name != "criterion"))


class AdaptedJudge(CallableJudge):
    """A judge that always answers with one `Verdict` a case, whatever the inner one does.

    Only an error that must stop the run, such as `FatalError`, gets through it.
    """

    paces_itself = True

    def __init__(self, judge: AnyJudge) -> None:
        check_protocol(judge, AnyJudge)
        self._judge = judge
        self._form = next(name for name in _FORMS if hasattr(judge, name))
        method = getattr(judge, self._form)
        self.judge_id: str = judge.judge_id
        self.identity = Identity(judge)
        self.fingerprint: str = self.identity.fingerprint
        self.capabilities: Capabilities = self._capabilities(method)
        self._owner = f"Judge {type(judge).__name__} ('{judge.judge_id}')"
        if isinstance(judge, FunctionJudge):
            self._owner = f"Judge {judge.judge_id}"
        self._call = Caller(
            method,
            owner=self._owner,
            limit=self.capabilities.max_concurrency,
            paced=not paces_itself(judge),
        )

    def _capabilities(self, method: Any) -> Capabilities:
        batched = self._form == "judge_batch"
        implied = Capabilities(batch_size=_DEFAULT_BATCH_SIZE if batched else 1)
        declared = capabilities_of(self._judge, implied)
        return attrs.evolve(
            declared,
            scores=annotated_scores(method) if declared.scores is None else declared.scores,
            multi_criterion=declared.multi_criterion or self._form == "judge_many",
        )

    async def judge(self, case: Case, /) -> Verdict:
        return (await self.judge_batch((case,)))[0]

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        """Judge any number of cases. Neighbours that differ only in criterion may share a call."""
        if len(cases) != 1 and len(calls := self._calls(cases)) != 1:
            parts = await gather_or_cancel(map(self.judge_batch, calls))
            return [verdict for part in parts for verdict in part]
        try:
            if self._form == "judge":
                returned, seconds = await self._call(cases[0])
                return [as_verdict(returned, cases[0].criterion, seconds, self._owner)]
            if self._form == "judge_many":
                criteria = [case.criterion for case in cases]
                returned, seconds = await self._call(cases[0], list(dict.fromkeys(criteria)))
                return self._by_criterion(returned, criteria, seconds)
            returned, seconds = await self._call(list(cases))
            return self._in_order(returned, cases, seconds)
        except CallError as error:
            if self._form == "judge_batch" and len(cases) > 1:
                half = len(cases) // 2  # isolate the bad row
                return await self.judge_batch(cases[:half]) + await self.judge_batch(cases[half:])
            return [Verdict(error=error.kind, reason=str(error))] * len(cases)

    def preview(self, case: Case, /) -> Sequence[Preview]:
        """Return the calls that judging would make: none when the judge does not say."""
        return previews_of(self._judge, case)

    async def close(self) -> None:
        self._call.close()
        await close(self._judge)
        self.identity.ignore_own_changes()

    def _calls(self, cases: Sequence[Case]) -> list[list[Case]]:
        if self._form == "judge":
            return [[case] for case in cases]
        if self.capabilities.multi_criterion:
            rows = [list(row) for _, row in groupby(cases, _all_but_criterion)]
        else:
            rows = [[case] for case in cases]
        if self._form == "judge_many":
            return rows
        size = self.capabilities.batch_size
        return [
            [case for row in rows[start : start + size] for case in row]
            for start in range(0, len(rows), size)
        ]

    def _by_criterion(
        self, returned: Any, criteria: Sequence[Criterion], seconds: float
    ) -> list[Verdict]:
        if not isinstance(returned, Mapping):
            raise CallError(
                f"{self._owner} returned a {type(returned).__name__} from judge_many. "
                "Return a mapping from criterion name to answer.",
                "unparsed",
            )
        return [
            as_verdict(returned[each.name], each, seconds, self._owner)
            if each.name in returned
            else Verdict(
                error="unparsed",
                reason=f"{self._owner} gave no answer for '{each.name}'.",
                latency=seconds,
            )
            for each in criteria
        ]

    def _in_order(self, returned: Any, cases: Sequence[Case], seconds: float) -> list[Verdict]:
        expected = len(cases)
        try:
            answers = None if isinstance(returned, str | Mapping) else list(returned)
        except Exception as error:  # a generator runs its body only now
            raise CallError(f"{self._owner} returned no list from judge_batch: {error}") from error
        if answers is None or len(answers) != expected:
            kind = type(returned).__name__
            found = f"a {kind}" if answers is None else count(len(answers), "answer")
            raise CallError(
                f"{self._owner} returned {found} for {count(expected, 'case')}. "
                "Return one for each case."
            )
        rows = sum(1 for _ in groupby(cases, _all_but_criterion))
        return [
            as_verdict(answer, case.criterion, seconds, self._owner, rows)
            for answer, case in zip(answers, cases, strict=True)
        ]


def as_judge(found: Any) -> Any:
    """Return a plain function as a judge, and anything else as it is."""
    is_function = callable(found) and not isinstance(found, type)
    is_judge = any(hasattr(found, name) for name in _FORMS)
    return FunctionJudge(found) if is_function and not is_judge else found


def adapt(judge: AnyJudge | Callable[..., Any]) -> AdaptedJudge:
    """Check any judge, or a plain function, and give it the async batch shape."""
    return judge if isinstance(judge, AdaptedJudge) else AdaptedJudge(as_judge(judge))
