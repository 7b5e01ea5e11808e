"""The records that a comparison returns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from attrs import Factory, frozen

from evalhawk.internal import held_to
from evalhawk_kernel import ErrorKind, Estimate, MetricInfo
from evalhawk_sdk.internal.messages.notebook import Block
from evalhawk_sdk.internal.messages.numbers import count, interval, number, score, signed

from .._record import Record

Outcome: TypeAlias = Literal["better", "worse", "higher", "lower", "cannot tell"]


@frozen(kw_only=True)
class Side:
    """One judge's results in one run."""

    name: str
    run: str
    judge: str
    dataset: str
    criterion: str
    threshold: float
    has_scores: bool  # without them, the threshold changes nothing
    at_fpr: float | None  # the false-positive rate that it was held to
    rows: int
    undecided: int


def thresholds_used(sides: Sequence[Side]) -> str:
    """Say at which thresholds these sides were read, or nothing if none has scores."""
    scored = [side for side in sides if side.has_scores]
    if not scored:
        return ""
    if scored[0].at_fpr is None and len({side.threshold for side in scored}) == 1:
        return f"Threshold {score(scored[0].threshold)}."
    facets = [
        facet
        for facet in ("run", "judge", "dataset", "criterion")
        if len({getattr(side, facet) for side in sides}) > 1
    ]
    each = ", ".join(
        f"{score(side.threshold)} for '{'/'.join(getattr(side, f) for f in facets or ['judge'])}'"
        for side in scored
    )
    if (fpr := scored[0].at_fpr) is None:
        return f"Thresholds: {each}."
    return f"Thresholds: {each}. {held_to(fpr)}"


@frozen(kw_only=True)
class Flip:
    """A row whose verdict differs between the two sides."""

    id: str
    positions: tuple[int, int]  # among the rows of the baseline's sheet and the candidate's
    input: str
    direction: Literal["better", "worse", "changed"]
    before: bool | str | float | None  # None when it was undecided
    after: bool | str | float | None
    label: bool | str | float | None  # of the candidate's row
    output_before: str | None
    output_after: str | None
    error: ErrorKind | None  # its kind, when the candidate's row is one
    reason: str  # for the candidate's verdict or error


@frozen(kw_only=True)
class Difference:
    """A candidate against a baseline, on one criterion and dataset."""

    baseline: str  # a side's name
    candidate: str
    sides: tuple[Side, Side]
    subject: str  # the candidate's judge, dataset and criterion
    criterion: str
    metric: str
    before: Estimate
    after: Estimate
    change: Estimate  # after minus before, at the comparison's level
    outcome: Outcome
    sentence: str  # ends with the caveats
    caveats: Sequence[str]
    paired: bool  # false when the runs are on different rows
    pairs: int
    undecided: int  # pairs, or unpaired rows, without a decided verdict
    crashed: int  # rows that had a verdict and are errors of the candidate; they count against it
    only_baseline: int
    only_candidate: int
    more_rows: int | None  # that would probably settle it; None when no number would
    flips: Sequence[Flip]  # those for the worse first
    slices: Mapping[str, Mapping[str, "Difference"]] = Factory(dict)  # by column, then value

    @property
    def basis(self) -> str:
        """The rows that the change rests on, in words."""
        if not self.paired:
            return f"{self.before.n:,} and {count(self.after.n, 'unpaired row')}"
        rows, used = count(self.pairs, "paired row"), self.change.n
        if self.undecided:
            rows += f", {self.undecided:,} of them undecided"
        return rows if used >= self.pairs - self.undecided else f"{used:,} of {rows}"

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
    """What `compare` found: a difference for each candidate, criterion and dataset."""

    metric: str  # this and `criterion` are those of the first difference
    criterion: str
    level: float  # of each change's interval, so that all hold together 95% of the time
    slice_level: float  # likewise for all the slices
    sides: Sequence[Side]  # the first is the baseline
    differences: Sequence[Difference]
    problems: Mapping[str, str]  # why each broken run cannot be trusted, by its name
    warnings: Sequence[str]
    info: Mapping[str, MetricInfo]  # how each metric describes itself

    @property
    def has_several_subjects(self) -> bool:
        """Tell whether the names of the two sides are not enough to tell the differences apart."""
        matchups = {(each.baseline, each.candidate) for each in self.differences}
        return (
            len(matchups) < len(self.differences)
            or len({d.criterion for d in self.differences}) > 1
        )

    @property
    def thresholds(self) -> str:
        """The thresholds that the sides were read at, in words."""
        return thresholds_used(self.sides)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return {name: value for name, value in super().to_dict().items() if name != "info"}

    def _blocks(self) -> Iterator[Block]:
        grid = [["result", "baseline", "candidate", "metric", "before", "after", "change"]]
        grid[0] += [f"{self.level * 100:.4g}% interval", "outcome"]
        for each in self.differences:
            yield " ".join(filter(None, [each.sentence, each.change.note]))
            parts = {f"{c} = {v}": part for c, by in each.slices.items() for v, part in by.items()}
            grid += [
                [
                    *(name, part.baseline, part.candidate, part.metric),
                    *(number(part.before.value), number(part.after.value)),
                    *(signed(part.change.value), interval(part.change.low, part.change.high)),
                    part.outcome,
                ]
                for name, part in {each.subject: each, **parts}.items()
            ]
        yield grid
        if any(each.slices for each in self.differences):
            yield f"The intervals of slices are at {self.slice_level * 100:.4g}%."
        yield from filter(None, [self.thresholds, *self.warnings])
