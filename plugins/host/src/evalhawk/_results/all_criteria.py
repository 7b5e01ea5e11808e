"""The share of a dataset's rows that pass every criterion, for every display of a run."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeAlias, TypeVar

import attrs

from evalhawk_kernel import Criterion, Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import has_scores, take
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.codec import digest

from .result import Result
from .sheets import Row, Sheet

ALL_CRITERIA = Criterion("all-criteria")
ALL_PASS = "all_pass"
_INFO = MetricInfo(title="Pass every criterion", better="higher", unit="share")
_FAILED = "failed"  # a measure that is 1 for a row that is known to fail, though it may be open

Measured: TypeAlias = tuple[Result, Callable[[], Observations]]
Slices: TypeAlias = Mapping[str, Mapping[str, Sequence[int]]]  # positions by column, then value
_T = TypeVar("_T")


def teams(members: Iterable[_T], of: Callable[[_T], Result | Sheet]) -> Iterator[list[_T]]:
    """Yield the results of one dataset that a row must pass together.

    Where a criterion has rival judges, each leads a team, with the criteria that have one judge.
    """
    graded: dict[str, list[_T]] = {}
    for each in members:
        if (criterion := of(each).criterion).good is not None and not criterion.scale:
            graded.setdefault(criterion.name, []).append(each)
    shared = [judges[0] for judges in graded.values() if len(judges) == 1]
    rivals = [each for judges in graded.values() if len(judges) > 1 for each in judges]
    for rival in dict.fromkeys(of(each).judge for each in rivals) or [None]:
        if len(team := [*(each for each in rivals if of(each).judge == rival), *shared]) > 1:
            yield team


def all_pass_results(
    by_criterion: Iterable[Sequence[Measured]], metrics: MetricSet, parts: Slices
) -> Iterator[Result]:
    """Yield the share for each team among the results of one dataset."""
    for team in teams(chain.from_iterable(by_criterion), lambda each: each[0]):
        yield _result(team, AllPass(metrics), parts)


def _result(team: Sequence[Measured], share: "AllPass", parts: Slices) -> Result:
    whole = _joined(read() for _, read in team)

    def measured(rows: Observations) -> Result:
        return Result(
            dataset=team[0][0].dataset,
            judge=_judges(result for result, _ in team),
            criterion=ALL_CRITERIA,
            counts={"rows": len(rows.statuses)},
            metrics=share.measure(rows),
            info={ALL_PASS: _INFO},
        )

    slices = {
        column: {value: measured(take(whole, positions)) for value, positions in values.items()}
        for column, values in parts.items()
    }
    return attrs.evolve(measured(whole), slices=slices)


def _judges(team: Iterable[Result | Sheet]) -> str:
    return " + ".join(dict.fromkeys(each.judge for each in team))


def _joined(team: Iterable[Observations]) -> Observations:
    """Return the rows as answers to one criterion.

    A row is decided only if every criterion is. Counting a failure beside an undecided verdict,
    where a pass could not be counted, would lower the share.
    """
    members = iter(team)
    first = next(members)
    size, names = len(first.statuses), list[str]()
    failed, is_open = [False] * size, [False] * size
    for rows in chain([first], members):
        names.append(f"'{rows.criterion}'")
        for at, decision in enumerate(rows.decisions):
            is_open[at] |= decision is None
            failed[at] |= decision is not None and decision != rows.criterion.good
    return Observations(
        criterion=attrs.evolve(ALL_CRITERIA, question=", ".join(names), good=True),
        statuses=["unknown" if each else "decided" for each in is_open],
        decisions=[None if gap else not bad for gap, bad in zip(is_open, failed, strict=True)],
        scores=[math.nan] * size,
        labels=[None] * size,
        designs=[None] * size,
        groups=first.groups,
        held_out=first.held_out,
        measures={_FAILED: failed},
        stopped_on_width=first.stopped_on_width,
    )


@attrs.frozen
class AllPass:
    """The metric of joined rows, which is their `rate`."""

    _metrics: MetricSet

    def describe(self) -> dict[str, MetricInfo]:
        return {ALL_PASS: attrs.evolve(_INFO, better="criterion")}  # it is about the rows

    def measure(self, rows: Observations, /) -> dict[str, Estimate]:
        found = self._metrics.estimate(attrs.evolve(rows, measures={}), "rate") or Estimate(
            value=None, low=None, high=None, n=0, method="none"
        )
        size = len(rows.statuses)
        note = f"It rests on the uncorrected verdicts on {rows.criterion.question}."
        if gaps := rows.decisions.count(None):
            note += f" It leaves out {count(gaps, 'row')} with an undecided verdict."
            worst, best = rows.decisions.count(True) / size, 1 - sum(rows.measures[_FAILED]) / size
            found = attrs.evolve(found, worst=worst, best=best)
        return {ALL_PASS: attrs.evolve(found, note=f"{found.note} {note}".lstrip())}

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        return self._metrics.difference(before, after, "rate", level=level)


class JoinedSheet(Sheet):
    """A team's sheets as one. A row has the verdict of the first criterion that it misses."""

    def __init__(self, team: Sequence[tuple[Sheet, Observations]]) -> None:
        first = team[0][0]
        super().__init__(first._record, first._run, first._store)
        self._team = team
        self.joined = _joined(rows for _, rows in team)
        self.judge, self.criterion = _judges(sheet for sheet, _ in team), self.joined.criterion
        self.fingerprint = digest(
            [(sheet.fingerprint, has_scores(rows) and rows.threshold) for sheet, rows in team]
        )

    def rows(self) -> Iterator[Row]:
        for at, alike in enumerate(zip(*(sheet.rows() for sheet, _ in self._team), strict=True)):
            for row, (sheet, rows) in zip(alike, self._team, strict=True):
                if rows.decisions[at] != sheet.criterion.good:
                    reason = f"It does not pass '{sheet.criterion}'. {row.verdict.reason}".strip()
                    yield attrs.evolve(row, verdict=attrs.evolve(row.verdict, reason=reason))
                    break
            else:
                yield alike[0]
