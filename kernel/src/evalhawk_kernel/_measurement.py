"""What metrics are given and what they return."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, TypeAlias

from attrs import Factory, frozen

from ._cases import Criterion
from ._defaults import new_dict
from ._verdicts import Status

# How the labelled rows were drawn. "picked" rows were chosen by hand and support no correction.
Design: TypeAlias = Literal["random", "by-verdict", "by-class", "other", "picked"]
Unit: TypeAlias = Literal["number", "share", "dollars", "seconds"]


@frozen(kw_only=True)
class Observations:
    """One judge's answers on one criterion, as columns with an entry for every row."""

    criterion: Criterion
    statuses: Sequence[Status]  # a row that was never judged is an error
    decisions: Sequence[bool | str | float | None]  # at `threshold`; None unless decided
    scores: Sequence[float]  # NaN where there is none
    labels: Sequence[bool | str | float | None]  # None where unlabelled
    groups: Sequence[int]  # equal for rows that are not independent
    measures: Mapping[str, Sequence[float]] = Factory(new_dict)  # NaN if absent
    threshold: float = 0.5
    # How each row was drawn for labelling. A drawn row without a label is open: unsure or tied.
    designs: Sequence[Design | None] = ()
    # Equal for rows that shared a verdict when labels were drawn by verdict. Empty: these verdicts.
    strata: Sequence[int] = ()
    tasks: Sequence[int] = ()  # equal for the repeats of one row; empty without repeats
    held_out: Sequence[bool] = ()  # a stable half of the groups, on which nothing may be tuned
    # Labels that tuned the judge, and so are not in `labels`. They may only choose a threshold.
    tuning_labels: Sequence[bool | str | float | None] = ()
    # Set when `threshold` was picked to give this false-positive rate, on the tuning half of
    # `picked_on`. Those are all the rows, even where these are a slice of them.
    target_fpr: float | None = None
    picked_on: "Observations | None" = None
    stopped_on_width: bool = False  # the sample size depended on the answers
    units: Mapping[str, Unit] = Factory(new_dict)  # of the measures that a metric describes


@frozen(kw_only=True)
class Estimate:
    """A number with its 95% interval. What is undefined is None, never zero."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    method: str
    worst: float | None = None  # the value if every undecided row went against the judge
    best: float | None = None
    note: str = ""  # one plain sentence that the reader needs beside the number


@frozen(kw_only=True)
class MetricInfo:
    """What a metric says about one of its estimates, for those who show, rank or compare it."""

    title: str = ""  # as in a heading; by default the estimate's name
    # "criterion" is higher where holding is good, and lower where it is bad. None does not say.
    better: Literal["higher", "lower", "criterion"] | None = None
    unit: Unit = "number"
    criteria: tuple[str, ...] = ("yes-no", "classes")  # the kinds that it suits; also "scale"
    against_labels: bool = False  # it scores the judge against labels, and not the rows themselves
    headline: int | None = None  # its place among a leaderboard's columns, the lowest first
    ranks: int | None = None  # judges are ranked by the defined estimate with the lowest number
    usual: bool = False  # it stands for a run when the user names no metric
    reweights: bool = False  # it allows for labels drawn by verdict; otherwise they are thinned

    def direction(self, criterion: Criterion) -> Literal["higher", "lower"] | None:
        """Return which way is good on this criterion, or None when nothing says."""
        if self.better != "criterion":
            return self.better
        return None if criterion.good is None else "higher" if criterion.good else "lower"


class Metric(Protocol):
    """Returns its estimates by name, and nothing when they do not apply to these rows.

    Five more methods are optional:

    - `describe()` returns a `MetricInfo` by estimate name. `recall` also describes `recall[spam]`,
      and `top_{k}` describes `top_3`.
    - `measure_one(observations, name)` gives an estimate that `measure` leaves out, or None.
    - `compare(before, after, name, level)` estimates after minus before on aligned rows. Without
      it, or where it returns None, the groups of rows are resampled.
    - `measure_across(observations)` gets the aligned observations of each criterion that one judge
      answered on one dataset.
    - `measure_perturbed(original, variants, level)` gives paired changes under a perturbation.
    """

    def measure(self, observations: Observations, /) -> Mapping[str, Estimate]: ...
