"""The rate that labellers would find, by the method that the labels' design supports."""

from functools import partial

import numpy as np

from evalhawk_kernel import Criterion, Estimate, InputError, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.labelling import allowing_for_open
from evalhawk_sdk.internal.measuring.observations import kind_of

from . import _rogan_gladen, _stratified
from ._arguments import check_share
from ._caveats import noting_stop
from ._changes import change_of_corrected_rate
from ._clusters import among
from ._columns import columns_of
from ._designs import correcting_strata, drawn, is_census, untuned, usable_labels
from ._graded import powered_mean
from ._proportion import noted, proportion, undefined
from ._quantiles import LEVEL


class CorrectedRate:
    """The corrected rate, or the reason for withholding it, when only some rows are labelled."""

    def describe(self) -> dict[str, MetricInfo]:
        return {
            "corrected_rate": MetricInfo(
                title="Corrected rate",
                better="criterion",
                unit="share",
                criteria=("yes-no",),
                headline=70,
                reweights=True,
            )
        }

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate:
        return change_of_corrected_rate(before, after, level, partial(estimate_rate, level=level))

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        labelled = columns_of(observations).labelled
        if labelled.all() or not labelled.any():
            return {}
        if classes := observations.criterion.classes:
            return {f"corrected_rate[{c}]": estimate_rate(observations, of=c) for c in classes}
        return {"corrected_rate": estimate_rate(observations)}

    def measure_one(self, observations: Observations, name: str, /) -> Estimate | None:
        wanted = name == "corrected_rate" and kind_of(observations.criterion) == "yes-no"
        if wanted and columns_of(observations).labelled.any():
            return estimate_rate(observations)
        return None


def estimate_rate(
    observations: Observations,
    *,
    of: str | None = None,
    use_scores: bool = False,
    level: float = LEVEL,
) -> Estimate:
    """Estimate how often labellers would say that the criterion holds, or choose the class `of`.

    When the labels support no correction, the value is None and the note says why. `use_scores`
    takes PPI++ over the scores in place of strata of verdicts; it needs random labels.
    """
    check_share(level=level)
    (kept,) = untuned(observations)
    return allowing_for_open(lambda rows: {"": _rate(rows, of, use_scores, level)}, kept)[""]


def _rate(observations: Observations, of: str | None, use_scores: bool, level: float) -> Estimate:
    columns, code = columns_of(observations), _code(observations.criterion, of)
    positive, anytime = columns.labels == code, observations.stopped_on_width
    if not columns.labelled.any():
        return undefined(_stratified.METHOD, "No row is labelled. Label a random sample.")
    if is_census(observations):
        groups = among(columns.groups, columns.labelled)
        found = proportion(positive[columns.labelled], groups, anytime, level)
        return noted(found, "Every row is labelled, so this is the labels' own rate.")
    rows, stratified = usable_labels(observations)
    if not rows.any():
        return undefined(_stratified.METHOD, _why_unusable(observations))
    random = drawn(observations, ["random"]) & rows if use_scores else rows
    if use_scores and np.count_nonzero(random) > 1 and columns.scored.any() and of is None:
        rows, labels = random, np.where(random, positive, np.nan)
        found = powered_mean(columns.scores, labels, columns.groups, (0.0, 1.0), level)
    elif stratified:
        strata = correcting_strata(observations, rows)
        found = _stratified.stratified_rate(strata, rows, positive, columns.groups, level, anytime)
    else:
        flagged = columns.decisions == code
        try:
            found = _rogan_gladen.rogan_gladen_rate(flagged, rows, positive, columns.groups, level)
        except InputError as refusal:
            return undefined(_rogan_gladen.METHOD, str(refusal), int(np.count_nonzero(rows)))
        found = noted(
            found,
            f"This is the rate of the other {np.count_nonzero(~rows):,} rows, if the judge errs "
            "on them as it does on the labelled ones.",
        )
    if use_scores and "ppi++" not in found.method:
        found = noted(found, "Verdicts were used, since PPI++ needs scores and random labels.")
    if unused := np.count_nonzero(columns.labelled & ~rows):
        found = noted(found, f"Labels left out because of how they were drawn: {unused:,}.")
    return noting_stop({"": found}, observations)[""]


def _code(criterion: Criterion, name: str | None) -> int:
    if criterion.scale:
        raise InputError(f"{criterion.name!r} is rated on a scale. Ask for `corrected_mean`.")
    if name is None and not criterion.classes:
        return 1
    if name is None or name not in criterion.classes:
        remedy = f"one of {', '.join(criterion.classes)}" if criterion.classes else "none"
        raise InputError(
            f"{name!r} is no class of the criterion {criterion.name!r}. Name {remedy}."
        )
    return criterion.classes.index(name)


def _why_unusable(observations: Observations) -> str:
    if (columns_of(observations).labelled & ~drawn(observations, ["picked"])).any():
        return (
            "Only some rows are labelled, and a correction depends on how they were drawn. "
            "State it with --design: random, by-verdict, by-class or other."
        )
    return (
        "The labels were picked by hand or carried over from a run with other rows or outputs, "
        "which supports no correction. Label a random sample of this run."
    )
