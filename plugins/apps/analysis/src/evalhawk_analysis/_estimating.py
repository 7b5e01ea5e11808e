"""Sets a judge's figure beside the one that human labels correct it to."""

from collections.abc import Mapping

import attrs

import evalhawk_stats as stats
from evalhawk_kernel import Design, Estimate, InputError, Observations

from ._observations import Meter, tally, undefined
from ._wording import count, number, percent

_CONFUSION = ("tp", "fp", "tn", "fn")


@attrs.frozen(kw_only=True)
class Figures:
    counts: Mapping[str, int]
    judged: Estimate
    corrected: Estimate
    agreement: Mapping[str, Estimate]


def with_design(observations: Observations, design: Design) -> Observations:
    """State the design of the labels that have none."""
    pairs = zip(observations.labels, observations.designs, strict=True)
    designs = [None if label is None else stated or design for label, stated in pairs]
    return attrs.evolve(observations, designs=designs)


def without_tuning_labels(observations: Observations) -> Observations:
    """Hide the tuning half's labels. The other half of a random sample is one too."""
    kept = {
        name: [
            value if held else None
            for value, held in zip(getattr(observations, name), observations.held_out, strict=True)
        ]
        for name in ("labels", "designs")
    }
    return attrs.evolve(observations, **kept)


def rates(observations: Observations, meter: Meter, *, use_scores: bool = False) -> Figures:
    return Figures(
        counts=tally(observations),
        judged=meter.measure(observations, "rate") or undefined("No row was decided."),
        corrected=stats.estimate_rate(observations, use_scores=use_scores),
        agreement=stats.report_card(observations),
    )


def means(observations: Observations, meter: Meter, scale: tuple[float, float] | None) -> Figures:
    """Estimate the mean of the measure `human` with the help of the measure `judge`."""
    measures = observations.measures
    try:
        corrected = stats.graded_mean(
            measures["judge"], measures["human"], groups=observations.groups, bounds=scale
        )
    except InputError as refusal:
        corrected = undefined(str(refusal))
    return Figures(
        counts={name: n for name, n in tally(observations).items() if name not in _CONFUSION},
        judged=meter.measure(observations, "judge") or undefined("No row has a score."),
        corrected=corrected,
        agreement={},
    )


def sentence(figures: Figures, what: str, *, graded: bool, assumed_random: bool) -> str:
    corrected, counts = figures.corrected, figures.counts
    shown = number if graded else percent
    claim = (
        f"People would give a mean of {shown(corrected.value)}"
        if graded
        else f"People would call {shown(corrected.value)} of rows {what}"
    )
    return (
        f"{claim} (likely between {shown(corrected.low)} and {shown(corrected.high)}), where the "
        f"judge alone says {shown(figures.judged.value)}, going by {count(corrected.n, 'label')} "
        f"among {count(counts['rows'], 'row')}"
        + ", assumed to be a random sample"
        * (assumed_random and counts["labelled"] < counts["rows"])
        + "."
    )
