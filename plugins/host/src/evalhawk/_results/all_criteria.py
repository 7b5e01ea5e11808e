"""The share of a dataset's rows that pass every criterion, for every display of a run."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import attrs

from evalhawk_kernel import Criterion, Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import take
from evalhawk_sdk.internal.messages.numbers import count

from .result import Result

ALL_CRITERIA = Criterion("all-criteria")
_NAME = "all_pass"
_INFO = MetricInfo(title="Pass every criterion", better="higher", unit="share")

Measured: TypeAlias = tuple[Result, Callable[[], Observations]]
Slices: TypeAlias = Mapping[str, Mapping[str, Sequence[int]]]  # positions by column, then value


def all_pass_results(
    by_criterion: Sequence[Sequence[Measured]], metrics: MetricSet, parts: Slices
) -> Iterator[Result]:
    """`by_criterion` holds the results of one dataset, with each criterion's judges together.

    Where a criterion has rival judges, each gets a result, with the criteria that have one judge.
    """
    graded = [judges for judges in by_criterion if _can_pass(judges[0][0].criterion)]
    rivals = [result.judge for judges in graded if len(judges) > 1 for result, _ in judges]
    for rival in dict.fromkeys(rivals) or [None]:
        team = [m for judges in graded for m in judges if len(judges) == 1 or m[0].judge == rival]
        if len(team) > 1:
            yield _result(team, rival, metrics, parts)


def _can_pass(criterion: Criterion) -> bool:
    return criterion.good is not None and not criterion.scale


def _result(
    team: Sequence[Measured], rival: str | None, metrics: MetricSet, parts: Slices
) -> Result:
    rows, failed = _joined(team)
    judges = dict.fromkeys([*filter(None, [rival]), *(result.judge for result, _ in team)])
    criteria = ", ".join(f"'{result.criterion}'" for result, _ in team)

    def measured(positions: Sequence[int]) -> Result:
        found = _share(
            take(rows, positions), sum(failed[at] for at in positions), metrics, criteria
        )
        return Result(
            dataset=team[0][0].dataset,
            judge=" + ".join(judges),
            criterion=ALL_CRITERIA,
            counts={"rows": len(positions)},
            metrics={_NAME: found},
            info={_NAME: _INFO},
        )

    slices = {
        column: {value: measured(positions) for value, positions in values.items()}
        for column, values in parts.items()
    }
    return attrs.evolve(measured(range(len(failed))), slices=slices)


def _joined(team: Sequence[Measured]) -> tuple[Observations, list[bool]]:
    """Return the rows as answers to one criterion, and which of them are known to fail.

    A row is decided only if every criterion is. Counting a failure beside an undecided verdict,
    where a pass could not be counted, would lower the share.
    """
    first = team[0][1]()
    size = len(first.statuses)
    failed, is_open = [False] * size, [False] * size
    for result, read in team:
        for at, decision in enumerate(read().decisions):
            is_open[at] |= decision is None
            failed[at] |= decision is not None and decision != result.criterion.good
    rows = Observations(
        criterion=attrs.evolve(ALL_CRITERIA, good=True),
        statuses=["unknown" if each else "decided" for each in is_open],
        decisions=[None if gap else not bad for gap, bad in zip(is_open, failed, strict=True)],
        scores=[math.nan] * size,
        labels=[None] * size,
        groups=first.groups,
        stopped_on_width=first.stopped_on_width,
    )
    return rows, failed


def _share(rows: Observations, failures: int, metrics: MetricSet, criteria: str) -> Estimate:
    found = metrics.estimate(rows, "rate") or Estimate(
        value=None, low=None, high=None, n=0, method="none"
    )
    size, note = len(rows.statuses), f"It rests on the uncorrected verdicts on {criteria}."
    if gaps := rows.decisions.count(None):
        note += f" It leaves out {count(gaps, 'row')} with an undecided verdict."
        worst, best = rows.decisions.count(True) / size, 1 - failures / size
        found = attrs.evolve(found, worst=worst, best=best)
    return attrs.evolve(found, note=f"{found.note} {note}".lstrip())
