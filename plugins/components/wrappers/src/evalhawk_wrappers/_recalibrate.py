"""The `recalibrate` wrapper: maps a judge's scores to probabilities that fit labelled rows."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs

from evalhawk_kernel import (
    AnyJudge,
    Case,
    Catalogue,
    Criterion,
    Example,
    FatalError,
    InputError,
    Preview,
    TraceSource,
    Verdict,
)
from evalhawk_sdk import current_run
from evalhawk_sdk.internal.calling.context import skips_setup
from evalhawk_sdk.internal.calling.members import with_members
from evalhawk_sdk.internal.messages.numbers import count, dollars
from evalhawk_sdk.internal.messages.suggest import did_you_mean
from evalhawk_sdk.internal.records.answers import beyond_yes_no
from evalhawk_sdk.internal.records.codec import digest

from ._fitting_calls import FittingCalls, no_scores
from ._fitting_data import FittingData
from ._folds import Folds
from ._maps import Map, fit_isotonic, fit_platt
from ._wrapper import Location, Wrapper

if TYPE_CHECKING:
    _Rows = Iterable[Example | Mapping[str, Any]]
else:
    _Rows = Sequence[Any]  # which the host can fill from a configuration

_VERSION = 1
_METHODS = {"platt": fit_platt, "isotonic": fit_isotonic}
_Point = tuple[float, bool, frozenset[int]]  # a fitting row's score, label and folds


class Recalibrate(Wrapper):
    """Fits on first use. No row is scored by a map that saw its label, or its group's labels."""

    def __init__(
        self,
        judge: AnyJudge,
        data: Location | TraceSource | _Rows,
        method: Literal["platt", "isotonic"] = "platt",
        *,
        data_options: Mapping[str, Any] | None = None,
        source: str | None = None,
        separate_groups: bool = False,
        catalogue: Catalogue | None = None,
    ) -> None:
        if method not in _METHODS:
            raise InputError(f"There is no method '{method}'. {did_you_mean(method, _METHODS)}")
        self._method, self._separate_groups = method, separate_groups
        self._data = FittingData(data, source, data_options or {}, catalogue)
        super().__init__("recalibrate", {"judge": judge}, _VERSION, method, self._data.fingerprint)
        self._inner = self._members.by_role["judge"]
        if self._inner.capabilities.scores is False:
            raise no_scores(self._inner)
        self.capabilities = attrs.evolve(self.capabilities, scores=True)
        self._labels: dict[Criterion, set[tuple[object, frozenset[int]]]] = {}  # with their folds
        self._rows: list[Example] = []
        self._folds = Folds([], self._data.group_column)
        self._calls = FittingCalls(self._inner)
        self._setups: dict[str, Preview] = {}
        self._points: dict[str, list[_Point]] = {}
        self._maps: dict[tuple[str, frozenset[int]], Map] = {}
        self._fitting: asyncio.Task[None] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_fitting": None}

    def preview(self, case: Case, /) -> Sequence[Preview]:
        self._check(case)
        if (key := digest(case.criterion)) not in self._setups:
            cases = [each for each, _ in self._labelled([case.criterion])]
            self._setups[key] = self._calls.preview(cases)
        return [*super().preview(case), self._setups[key]]

    async def judge_batch(self, cases: Sequence[Case], /) -> list[Verdict]:
        for case in cases:
            self._check(case)
        if not self._points and await skips_setup():
            return [_unfitted(verdict) for verdict in await self._inner.judge_batch(cases)]
        await self._fitted(list(dict.fromkeys(case.criterion for case in cases)))
        known = [self._calls.take(case) for case in cases]
        pending = [case for case, verdict in zip(cases, known, strict=True) if verdict is None]
        fresh = iter(await self._inner.judge_batch(pending))
        return [
            self._recalibrated(case, next(fresh) if verdict is None else verdict)
            for case, verdict in zip(cases, known, strict=True)
        ]

    async def close(self) -> None:
        if self._fitting is not None:
            self._fitting.cancel()
            self._fitting = None
        await super().close()

    def _check(self, case: Case) -> None:
        """Refuse what can be seen to be wrong without a call."""
        if case.criterion not in self._labels:
            self._read(case.criterion)
        related = self._folds.related_to(case)
        usable = (label for label, folds in self._labels[case.criterion] if not folds & related)
        self._need_both(case.criterion, usable, ", apart from the row being scored and its fold")
        hidden_group = self._folds.grouped and self._folds.group_of(case) is None
        if hidden_group and not related and not self._separate_groups:
            raise InputError(
                f"The rows of {self._data.name} have groups, and a scored row might be in one of "
                f"them. Show the judge each row's group with --metadata-column "
                f"{self._data.group_column}, or set `separate_groups: true` if no group is in both."
            )

    def _read(self, criterion: Criterion) -> None:
        if kind := beyond_yes_no(criterion):
            raise InputError(f"'{criterion}' has {kind}. Recalibrate a yes/no criterion.")
        # All the criteria at once, or one label column would be taken to answer each of them.
        rows = self._data.read([*self._labels, criterion])
        labelled = [row for row in rows if criterion in row.labels]
        self._need_both(criterion, (row.labels[criterion] for row in labelled), "")
        for field in (*self._inner.capabilities.needs, *criterion.needs):
            if lacking := sum(row.case[field] is None for row in labelled):
                raise InputError(
                    f"{self._data.name} lacks '{field}' in {count(lacking, 'row')}. Add it."
                )
        self._rows, self._folds = rows, Folds(rows, self._data.group_column)
        self._labels[criterion] = {
            (row.labels[criterion], self._folds.related_to(row.case)) for row in labelled
        }

    def _need_both(self, criterion: Criterion, labels: Iterable[object], which: str) -> None:
        if set(labels) != {True, False}:
            raise InputError(
                f"To recalibrate, {self._data.name} needs rows where '{criterion}' holds and rows "
                f"where it does not{which}. Label more rows, and check them with `evalhawk data`."
            )

    async def _fitted(self, criteria: Sequence[Criterion]) -> None:
        loop = asyncio.get_running_loop()
        while missing := [each for each in criteria if digest(each) not in self._points]:
            task = self._fitting
            if task is None or task.done() or task.get_loop() is not loop:
                task = self._fitting = loop.create_task(self._fit(missing))
            await asyncio.shield(task)  # one batch's timeout must not undo what others wait for

    def _labelled(self, criteria: Sequence[Criterion]) -> list[tuple[Case, bool]]:
        return [
            (attrs.evolve(row.case, criterion=criterion), row.labels[criterion] is True)
            for row in self._rows
            for criterion in criteria
            if criterion in row.labels
        ]

    async def _fit(self, criteria: Sequence[Criterion]) -> None:
        labelled, paid_before = self._labelled(criteria), self._calls.paid
        current_run().inform(
            f"Fitting {self.judge_id} on {count(len(labelled), 'label')} of {self._data.name}"
        )
        verdicts = await self._calls.answer([case for case, _ in labelled], len(criteria))
        if paid := self._calls.paid - paid_before:
            current_run().inform(f"Fitting {self.judge_id} cost {dollars(paid)}")
        answered = [(*row, verdict) for row, verdict in zip(labelled, verdicts, strict=True)]
        if failed := [
            (case, verdict) for case, _, verdict in answered if verdict.error == "failed"
        ]:
            raise FatalError(  # a map without them would differ from run to run
                f"{count(len(failed), 'call')} failed on {self._data.name}, first on "
                f"{failed[0][0].input[:60]!r}: {failed[0][1].reason} Run again to retry only "
                "those, or take their rows out."
            )
        points: dict[str, list[_Point]] = {digest(criterion): [] for criterion in criteria}
        for case, label, verdict in answered:
            if verdict.error is None and verdict.score is not None:
                point = (verdict.score, label, self._folds.related_to(case))
                points[digest(case.criterion)].append(point)
        if unscored := len(answered) - sum(map(len, points.values())):
            current_run().warn(
                f"{unscored:,} of the {len(answered):,} labels of {self._data.name} got no score "
                f"from '{self._inner.judge_id}', and are left out of the fit."
            )
        self._points.update(points)

    def _recalibrated(self, case: Case, verdict: Verdict) -> Verdict:
        members = {"judge": verdict}
        if verdict.error is not None or verdict.score is None:
            if verdict.status == "decided":
                current_run().warn(
                    f"'{self._inner.judge_id}' gave some verdicts no score. They stand as they are."
                )
            return with_members(verdict, members)
        score = self._map(case.criterion, self._folds.related_to(case))(verdict.score)
        mapped = attrs.evolve(verdict, value=None, score=score, score_source=self._method)
        return with_members(mapped, members)

    def _map(self, criterion: Criterion, left_out: frozenset[int]) -> Map:
        key = (digest(criterion), left_out)
        if key not in self._maps:
            pairs = [(s, label) for s, label, folds in self._points[key[0]] if not folds & left_out]
            self._need_both(criterion, (label for _, label in pairs), ", among those with a score")
            self._maps[key] = _METHODS[self._method](pairs)
        return self._maps[key]


def _unfitted(verdict: Verdict) -> Verdict:
    """Return an error in place of the raw score, so that no cache keeps it."""
    unfitted = Verdict(error="unparsed", reason="The recalibration is not fitted yet.")
    return with_members(verdict if verdict.error else unfitted, {"judge": verdict})
