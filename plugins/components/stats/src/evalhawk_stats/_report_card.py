"""A judge's report card: how far its decisions and scores agree with the labels."""

from functools import partial

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, MetricInfo, Observations
from evalhawk_sdk.internal.measuring.labelling import allowing_for_open
from evalhawk_sdk.internal.measuring.metric_set import MetricSet

from ._calibration import calibration_error
from ._caveats import with_caveats
from ._changes import change_by_verdict
from ._clusters import among
from ._columns import Columns, columns_of
from ._confusion import share
from ._designs import drawn, is_census
from ._kappa import kappa
from ._mean import mean
from ._proportion import noted
from ._reweighting import reweighted
from ._sample import Sample, sample_of
from ._scales import RatingAgreement

_ERROR_RATES = ("sensitivity", "specificity")


class Agreement:
    """The report card, as a metric."""

    def describe(self) -> dict[str, MetricInfo]:
        info = partial(
            MetricInfo, better="higher", against_labels=True, criteria=("yes-no",), reweights=True
        )
        return {
            "sensitivity": info(title="Sensitivity", unit="share"),
            "specificity": info(title="Specificity", unit="share"),
            "kappa": info(title="Kappa", criteria=("yes-no", "classes")),
            "brier": info(title="Brier score", better="lower"),
            "calibration_error": info(title="Calibration error", better="lower"),
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        return _card(observations)

    def compare(
        self, before: Observations, after: Observations, name: str, level: float, /
    ) -> Estimate | None:
        if name == "calibration_error":
            return None
        return change_by_verdict(before, after, name, level, _card)


def report_card(observations: Observations) -> dict[str, Estimate]:
    """Estimate sensitivity, specificity and kappa, and with scores Brier and calibration error.

    Labels drawn by verdict are reweighted. A criterion with classes gets kappa alone, and one
    with a scale gets quadratic-weighted kappa and the share of ratings within one point.
    """
    if observations.criterion.scale:
        return MetricSet([RatingAgreement()]).measure(observations)
    return allowing_for_open(_card, observations)


def _card(observations: Observations) -> dict[str, Estimate]:
    columns, classes = columns_of(observations), observations.criterion.classes
    if not columns.labelled.any():
        return {}
    sample = sample_of(observations)
    rows = sample.rows & columns.decided
    groups = among(columns.groups, rows)
    card = {
        "kappa": kappa(columns.labels[rows], columns.decisions[rows], len(classes) or 2, groups)
    }
    if not classes:
        card = _error_rates(columns, sample, observations.stopped_on_width) | card
        card |= _of_scores(columns, sample)
    card = reweighted(card, observations)
    if "brier" in card and card["brier"].value is None:  # a verdict has no labels to weight
        card["calibration_error"] = card["brier"]
    elif "brier" in card:
        card["calibration_error"] = evolve(card["calibration_error"], note=card["brier"].note)
    return _with_notes(card, observations, sample)


def _error_rates(columns: Columns, sample: Sample, anytime: bool) -> dict[str, Estimate]:
    right, card = columns.decisions == columns.labels, {}
    for name, code, word in zip(_ERROR_RATES, (1, 0), ("positive", "negative"), strict=True):
        rows = sample.rows & (columns.labels == code)
        why = f"No decided row is labelled {word}."
        card[name] = share(right, rows & columns.decided, columns.groups, why, anytime)
        if (rows & ~columns.decided).any():
            worst, best = (float(hits[rows].mean()) for hits in (right, right | ~columns.decided))
            card[name] = evolve(card[name], worst=worst, best=best)
    return card


def _of_scores(columns: Columns, sample: Sample) -> dict[str, Estimate]:
    rows = sample.rows & columns.scored
    if not rows.any():
        return {}
    scores, labels = columns.scores[rows], columns.labels[rows] == 1
    groups, weights = among(columns.groups, rows), sample.weights_of(rows)
    total, note = np.count_nonzero(sample.rows), ""
    if len(scores) < total:
        note = f"Only {len(scores):,} of {total:,} labelled rows have scores."
    return {
        "brier": noted(mean((scores - labels) ** 2, groups), note),
        "calibration_error": noted(calibration_error(scores, labels, weights, groups), note),
    }


def _with_notes(
    card: dict[str, Estimate], observations: Observations, sample: Sample
) -> dict[str, Estimate]:
    labelled, notes = columns_of(observations).labelled, []
    if unused := np.count_nonzero(labelled & ~sample.rows):
        notes.append(f"Labels left out because of how they were drawn: {unused:,}.")
    absent = [
        design
        for design in ("by-class", "other", "picked")
        if not (drawn(observations, [design]) & sample.rows).any()
    ]
    stated = drawn(observations, ["random", "by-verdict", "by-class", "other", "picked"])
    if not is_census(observations) and (sample.rows & ~stated).any():
        notes.append("This takes the labelled rows to be a random sample; --design states it.")
    for name, found in card.items():
        # A draw by class fixes the prevalence, on which only the two error rates do not depend.
        harmless = [*absent, "by-class"] if name in _ERROR_RATES else absent
        found = found if found.value is None else noted(found, *notes)
        card[name] = with_caveats({name: found}, observations, harmless)[name]
    return card
