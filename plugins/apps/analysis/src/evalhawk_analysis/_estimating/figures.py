"""Sets a judge's figure beside the one that human labels correct it to."""

from collections.abc import Mapping, Sequence

import attrs

import evalhawk_stats as stats
from evalhawk import Sheet
from evalhawk.internal import read_sheet, without_tuning_labels
from evalhawk_kernel import Design, Estimate, InputError, Observations
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from evalhawk_sdk.internal.measuring.observations import (
    count_rows,
)

_CONFUSION = ("tp", "fp", "tn", "fn")


@attrs.frozen(kw_only=True)
class Figures:
    counts: Mapping[str, int]
    judged: Estimate
    corrected: Estimate
    agreement: Mapping[str, Estimate]


def undefined(why: str) -> Estimate:
    return Estimate(value=None, low=None, high=None, n=0, method="none", note=why)


def estimating_rows(
    sheet: Sheet, threshold: float | None = None, design: Design | None = None
) -> tuple[Observations, Sequence[str]]:
    """Return the rows that a rate is corrected on, and what to know about their labels.

    A trial on the tuning half has no labels.
    """
    contents = read_sheet(sheet, threshold, design=design)
    if sheet.is_trial:
        return without_tuning_labels(contents.observations), ()
    return contents.observations, contents.warnings


def rates(observations: Observations, metrics: MetricSet, *, use_scores: bool = False) -> Figures:
    """Return the figures of a rate, or on a scale those of the mean rating."""
    if observations.criterion.scale:
        judged = metrics.estimate(observations, "mean")
        corrected = metrics.estimate(observations, "corrected_mean")
    else:
        judged = metrics.estimate(observations, "rate")
        corrected = stats.estimate_rate(observations, use_scores=use_scores)
    return Figures(
        counts=count_rows(observations),
        judged=judged or undefined("No row was decided."),
        corrected=corrected or undefined("No row has a label."),
        agreement=stats.report_card(observations),
    )


def means(
    observations: Observations, metrics: MetricSet, scale: tuple[float, float] | None
) -> Figures:
    """Estimate the mean of the measure `human` with the help of the measure `judge`."""
    measures = observations.measures
    try:
        corrected = stats.graded_mean(
            measures["judge"], measures["human"], groups=observations.groups, bounds=scale
        )
    except InputError as refusal:
        corrected = undefined(str(refusal))
    return Figures(
        counts={name: n for name, n in count_rows(observations).items() if name not in _CONFUSION},
        judged=metrics.estimate(observations, "judge") or undefined("No row has a score."),
        corrected=corrected,
        agreement={},
    )
