"""The share of a dataset's rows that pass every criterion, for every display of a run."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeAlias, TypeVar

import attrs

from evalhawk_kernel import Criterion, Design, Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.labelling import is_by_verdict
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import has_scores, is_tuned, take
from evalhawk_sdk.internal.messages.numbers import count
from evalhawk_sdk.internal.records.codec import digest

from .result import Result, corrected_name
from .sheets import Row, Sheet

ALL_CRITERIA = Criterion("all-criteria")
ALL_PASS = "all_pass"
_INFO = MetricInfo(title="Pass every criterion", better="higher", unit="share")
_FAILED = "failed"  # a measure that is 1 for a row that is known to fail, though it may be open
_DRAWN = "drawn"  # a measure that takes its place where labels count, even if no row has them all
_NO_SHARED_SAMPLE = (
    "No row is in a random sample of each. Draw with `evalhawk labels sample`, using one seed."
)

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
    whole = _joined((rows, is_sampled(rows)) for rows in (read() for _, read in team))

    def measured(rows: Observations) -> Result:
        return Result(
            dataset=team[0][0].dataset,
            judge=_judges(result for result, _ in team),
            criterion=ALL_CRITERIA,
            counts={"rows": (size := len(rows.labels)), "labelled": size - rows.labels.count(None)},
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


def is_sampled(rows: Observations) -> bool:
    """Tell whether the labels speak for all the rows, as those picked by hand do not."""
    if rows.labels.count(None) == len(rows.labels):
        return False
    return bool(set(rows.designs) - {None, "picked"}) or all(_drawn(rows))


def _drawn(rows: Observations) -> list[bool]:
    """Flag the rows that were put to labellers: all of them, or a random draw within verdicts."""
    if (None, None) not in zip(rows.labels, rows.designs, strict=True):
        return [True] * len(rows.labels)
    return [design in ("random", "by-verdict") for design in rows.designs]


def _joined(team: Iterable[tuple[Observations, bool]]) -> Observations:
    """Return the rows as answers to one criterion. Each member says whether its labels count.

    A row's label joins the labels that count with the other criteria's verdicts.
    """
    members = iter(team)
    first = next(members)
    size, sampled, unsampled = len(first[0].statuses), list[Observations](), list[str]()
    judged, labelled = _Passes(size), _Passes(size)
    for rows, by_labels in chain([first], members):
        judged.add(rows.decisions, rows.criterion)
        labelled.add(rows.labels if by_labels else rows.decisions, rows.criterion)
        if by_labels:
            sampled.append(rows)
        else:
            unsampled.append(f"'{rows.criterion}'")
    basis = [f"the labels of '{rows.criterion}'" for rows in sampled]
    basis += [f"the uncorrected verdicts on {', '.join(unsampled)}"] if unsampled else []
    joined = Observations(
        criterion=attrs.evolve(ALL_CRITERIA, question=" and ".join(basis), good=True),
        statuses=["unknown" if each else "decided" for each in judged.is_open],
        decisions=judged.answers(),
        scores=[math.nan] * size,
        labels=[None] * size,
        designs=[None] * size,
        groups=first[0].groups,
        held_out=first[0].held_out,
        measures={_FAILED: judged.failed},
        stopped_on_width=first[0].stopped_on_width,
    )
    return _with_labels(joined, labelled.answers(), sampled) if sampled else joined


class _Passes:
    """Whether each row has the good answer to every criterion so far."""

    def __init__(self, size: int) -> None:
        self.failed, self.is_open = [False] * size, [False] * size

    def add(self, answers: Sequence[object], criterion: Criterion) -> None:
        for at, answer in enumerate(answers):
            self.is_open[at] |= answer is None
            self.failed[at] |= answer is not None and answer != criterion.good

    def answers(self) -> list[bool | None]:
        """Counting a failure beside a gap, where a pass could not count, would lower the share."""
        return [None if gap else not x for gap, x in zip(self.is_open, self.failed, strict=True)]


def _with_labels(
    joined: Observations, labels: Sequence[bool | None], sampled: Sequence[Observations]
) -> Observations:
    """The rows in every sample are a random draw within the verdicts that any was drawn by."""
    drawn = list(map(all, zip(*map(_drawn, sampled), strict=True)))
    verdicts = [
        rows.strata or list(zip(rows.statuses, rows.decisions, strict=True))
        for rows in sampled
        if is_by_verdict(rows)
    ]
    design: Design = "by-verdict" if verdicts else "random"
    codes: dict[object, int] = {}
    return attrs.evolve(
        joined,
        labels=[label if is_in else None for label, is_in in zip(labels, drawn, strict=True)],
        designs=[design if is_in else None for is_in in drawn],
        strata=[codes.setdefault(each, len(codes)) for each in zip(*verdicts, strict=True)],
        tuning_labels=[None] * len(drawn) if any(map(is_tuned, sampled)) else (),
        measures={_DRAWN: drawn},
    )


@attrs.frozen
class AllPass:
    """The metric of joined rows, which is their rate, corrected if any criterion is sampled."""

    _metrics: MetricSet

    def describe(self) -> dict[str, MetricInfo]:
        # It is about the rows.
        return {ALL_PASS: attrs.evolve(_INFO, better="criterion", reweights=True)}

    def measure(self, rows: Observations, /) -> dict[str, Estimate]:
        found = self._metrics.estimate(attrs.evolve(rows, measures={}), _rate(rows)) or Estimate(
            value=None, low=None, high=None, n=0, method="none"
        )
        size, note = len(rows.statuses), f"It rests on {rows.criterion.question}."
        if _DRAWN in rows.measures:
            note += "" if any(rows.designs) else f" {_NO_SHARED_SAMPLE}"
        elif gaps := rows.decisions.count(None):
            note += f" It leaves out {count(gaps, 'row')} with an undecided verdict."
            worst, best = rows.decisions.count(True) / size, 1 - sum(rows.measures[_FAILED]) / size
            found = attrs.evolve(found, worst=worst, best=best)
        return {ALL_PASS: attrs.evolve(found, note=f"{found.note} {note}".lstrip())}

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        return self._metrics.difference(before, after, _rate(after), level=level)


def _rate(rows: Observations) -> str:
    return corrected_name("rate") if _DRAWN in rows.measures else "rate"


class JoinedSheet(Sheet):
    """A team's sheets as one. A row has the verdict of the first criterion that it misses."""

    def __init__(
        self, team: Sequence[tuple[Sheet, Observations]], by_labels: Sequence[bool]
    ) -> None:
        first = team[0][0]
        super().__init__(first._record, first._run, first._store)
        self._team = team
        self.joined = _joined(zip((rows for _, rows in team), by_labels, strict=True))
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
