"""Reliability over repeated tries of a task: pass^k and pass@k."""

import re
from typing import NamedTuple

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, InputError, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.observations import kind_of
from evalhawk_sdk.internal.messages.numbers import count

from ._arguments import check_aligned
from ._caveats import noting_stop
from ._changes import Side, change_of_shares
from ._clusters import Codes, Floats, Groups, among
from ._columns import columns_of
from ._mean import mean
from ._proportion import noted, undefined

_NAME = re.compile(r"pass_(all|any)_([1-9]\d*)")
_TITLES = {"all": "All of {k} tries pass", "any": "Any of {k} tries passes"}
_METHOD = "padded-beta"


class Repeats:
    """With repeats, the chance that all of a row's tries pass, and that any does."""

    def describe(self) -> dict[str, MetricInfo]:
        return {
            f"pass_{mode}_{{k}}": MetricInfo(
                title=title, better="higher", unit="share", criteria=("yes-no",), reweights=True
            )
            for mode, title in _TITLES.items()
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        if not len(observations.tasks) or kind_of(observations.criterion) != "yes-no":
            return {}
        k = int(_tasks(observations).tries.min())
        return {f"pass_{mode}_{k}": _estimate(observations, mode, k) for mode in _TITLES if k > 1}

    def measure_one(self, observations: Observations, name: str, /) -> Estimate | None:
        found = _NAME.fullmatch(name)
        return _estimate(observations, found[1], int(found[2])) if found else None

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        _, mode, k = name.split("_")
        # The rows pair by position, so one side's tasks order both.
        shared = before if len(before.tasks) else after
        before, after = (
            evolve(s, tasks=shared.tasks, groups=before.groups) for s in (before, after)
        )
        if why := _obstacle(after, int(k)):
            return undefined("padded-paired-t", why)
        sides: list[Side] = []
        for tasks in map(_tasks, (before, after)):
            least, most = _range(tasks, mode, int(k))
            sides.append((np.where(least == most, least, np.nan), least, most))
        every = np.ones(len(sides[0][0]), np.bool_)
        return change_of_shares(sides[0], sides[1], every, _tasks(before).groups, level)


class PassAll(Repeats):
    """pass^k: the chance that `k` tries of a task all pass. By default, as many as it has."""

    _mode = "all"

    def __init__(self, k: int | None = None) -> None:
        if k is not None and k < 1:
            raise InputError(f"pass-{self._mode} is given {k} tries. Give one or more.")
        self._k = k

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        tries = _tasks(observations).tries
        k = self._k or (int(tries.min()) if len(tries) else 1)
        return {f"pass_{self._mode}_{k}": _estimate(observations, self._mode, k)}


class PassAny(PassAll):
    """pass@k: the chance that one of `k` tries of a task passes. By default, as many as it has."""

    _mode = "any"


class _Tasks(NamedTuple):
    tries: Codes
    decided: Codes
    passed: Codes
    groups: Groups


def _tasks(observations: Observations) -> _Tasks:
    """A task is a row's repeats, or else its group."""
    columns = columns_of(observations)
    names = observations.tasks if len(observations.tasks) else observations.groups
    check_aligned(statuses=observations.statuses, tasks=names)
    _, first, task = np.unique(np.asarray(names), return_index=True, return_inverse=True)
    passed = columns.decisions == int(observations.criterion.good is not False)
    tries, decided, passes = (
        np.bincount(task, each) for each in (np.ones(len(task)), columns.decided, passed)
    )
    return _Tasks(tries, decided, passes, among(columns.groups, first))


def _obstacle(observations: Observations, k: int) -> str:
    if kind_of(observations.criterion) != "yes-no":
        return "It needs a yes-or-no criterion."
    tries = _tasks(observations).tries
    if short := np.count_nonzero(tries < k):
        return (
            f"{short:,} of {len(tries):,} tasks have fewer than {k} tries. Run with --repeats {k}, "
            "or name the column that holds the task with --group-column."
        )
    return ""


def _chance(mode: str, passed: Codes, tries: Codes, k: int) -> Floats:
    """Return the chance for `k` tries that are drawn from each task's without replacement."""
    wanted, every = passed if mode == "all" else tries - passed, np.ones(len(tries))
    for drawn in range(k):
        every *= np.maximum(wanted - drawn, 0) / (tries - drawn)
    return every if mode == "all" else 1 - every


def _range(tasks: _Tasks, mode: str, k: int) -> tuple[Floats, Floats]:
    """Return the chances if undecided tries failed, and if they passed."""
    most = tasks.passed + tasks.tries - tasks.decided
    return _chance(mode, tasks.passed, tasks.tries, k), _chance(mode, most, tasks.tries, k)


def _estimate(observations: Observations, mode: str, k: int) -> Estimate:
    if why := _obstacle(observations, k):
        return undefined(_METHOD, why)
    tasks, criterion = _tasks(observations), observations.criterion
    enough = tasks.decided >= k
    found = undefined(_METHOD, f"No task has {k} decided tries.")
    if enough.any():
        chances = _chance(mode, tasks.passed[enough], tasks.decided[enough], k)
        answer = "no" if criterion.good is False else "yes"
        found = noted(
            mean(chances, among(tasks.groups, enough), graded=bool(tasks.decided.max() > k)),
            f"Over {count(len(chances), 'task')}; a pass is the verdict {answer} on "
            f"{criterion.name!r}.",
        )
    if gaps := int((tasks.tries - tasks.decided).sum()):
        worst, best = (float(each.mean()) for each in _range(tasks, mode, k))
        found = noted(evolve(found, worst=worst, best=best), f"Undecided tries left out: {gaps:,}.")
    return noting_stop({"": found}, observations)[""]
