"""The records that a comparison returns."""

from collections.abc import Sequence
from typing import Any, Literal

from attrs import frozen

from evalhawk_kernel import Estimate, MetricInfo

from .._record import Record


@frozen(kw_only=True)
class Side:
    """One judge's results in one run."""

    name: str
    run: str
    judge: str
    dataset: str
    rows: int
    undecided: int


@frozen(kw_only=True)
class Flip:
    """A row whose verdict differs between the two sides."""

    id: str
    input: str
    direction: Literal["better", "worse", "changed"]
    before: bool | str | None  # None when it was undecided
    after: bool | str | None
    label: bool | str | None  # of the candidate's row
    output_before: str | None
    output_after: str | None


@frozen(kw_only=True)
class Difference:
    """A candidate against a baseline, on the rows that both have."""

    baseline: str  # a side's name
    candidate: str
    metric: str
    before: Estimate
    after: Estimate
    change: Estimate  # after minus before, at the comparison's level
    outcome: Literal["better", "worse", "higher", "lower", "cannot tell"]
    sentence: str
    pairs: int
    undecided: int  # pairs in which a side has no decided verdict
    only_baseline: int
    only_candidate: int
    more_rows: int | None  # that would probably settle it; None when no number would
    flips: Sequence[Flip]  # those for the worse first

    @property
    def is_the_gap(self) -> bool:
        """Tell whether the change, which comes from the pairs, rounds to after minus before."""
        before, after, change = self.before.value, self.after.value, self.change.value
        return (
            before is None
            or after is None
            or change is None
            or abs(after - before - change) <= 0.001
        )


@frozen(kw_only=True)
class Comparison(Record):
    """What `compare` found: a difference for each candidate."""

    metric: str
    criterion: str
    level: float  # of each change's interval, so that all hold together 95% of the time
    sides: Sequence[Side]  # the first is the baseline
    differences: Sequence[Difference]
    warnings: Sequence[str]
    info: MetricInfo  # how the metric describes itself

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return {name: value for name, value in super().to_dict().items() if name != "info"}
