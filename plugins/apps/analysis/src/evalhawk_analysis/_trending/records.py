"""The records that a trend returns."""

from collections.abc import Sequence

from attrs import frozen

from evalhawk_kernel import Estimate, MetricInfo

from .._comparing.records import Outcome
from .._record import Record


@frozen(kw_only=True)
class Change:
    """A move that is more than noise."""

    before: str  # the point, or the span of points, that it is measured from
    after: str
    size: Estimate  # after minus before, at the trend's level
    outcome: Outcome


@frozen(kw_only=True)
class Point:
    """The metric in one run, day, week or month."""

    name: str  # the run's, or the period's first day
    estimate: Estimate
    rows: int
    undecided: int
    line: int = 1  # points are joined and compared only within a line
    differs: str | None = None  # why it starts a new line
    problem: str | None = None  # why it is neither joined nor compared
    change: Change | None = None  # one that shows from this point on

    @property
    def is_usable(self) -> bool:
        return self.problem is None and self.estimate.value is not None


@frozen(kw_only=True)
class Trend(Record):
    """A metric over time, with the changes that are more than noise."""

    metric: str
    info: MetricInfo
    criterion: str
    over: str  # "run", "day", "week" or "month"
    points: Sequence[Point]
    level: float  # of each change's interval, so that all hold together 95% of the time
    sentences: Sequence[str]  # the findings
    undated: int  # rows that are in no point, for lack of a date
    warnings: Sequence[str]
