"""A judge's report card: how far its decisions and scores agree with the labels."""

from functools import partial
from math import inf

import numpy as np
from attrs import evolve

from evalhawk_kernel import Estimate, MetricInfo, Observations

from ._calibration import brier, calibration_error
from ._caveats import with_caveats
from ._clusters import Flags, Floats, among, inflation, method_name
from ._columns import Columns, columns_of
from ._confusion import share
from ._designs import drawn
from ._kappa import kappa
from ._limits import outer
from ._proportion import noted
from ._quantiles import TAIL
from ._sample import Sample, sample_of

_DRAWS = 4000
_ERROR_RATES = ("sensitivity", "specificity")


class Agreement:
    """The report card, as a metric."""

    def describe(self) -> dict[str, MetricInfo]:
        info = partial(MetricInfo, better="higher", against_labels=True, criteria=("yes-no",))
        return {
            "sensitivity": info(title="Sensitivity", unit="share"),
            "specificity": info(title="Specificity", unit="share"),
            "kappa": info(title="Kappa", criteria=("yes-no", "classes")),
            "brier": info(title="Brier score", better="lower"),
            "calibration_error": info(title="Calibration error", better="lower"),
        }

    def measure(self, observations: Observations, /) -> dict[str, Estimate]:
        return report_card(observations)


def report_card(observations: Observations) -> dict[str, Estimate]:
    """Estimate sensitivity, specificity and kappa, and with scores Brier and calibration error.

    Labels drawn by verdict are reweighted. A criterion with classes gets kappa alone.
    """
    columns, classes = columns_of(observations), observations.criterion.classes
    if not columns.labelled.any():
        return {}
    sample = sample_of(observations)
    rows = sample.rows & columns.decided
    groups = among(columns.groups, rows)
    card = {
        "kappa": kappa(columns.labels[rows], columns.decisions[rows], len(classes) or 2, groups)
    }
    reweighted = sample.weights is not None and not classes
    if not classes:
        card = _error_rates(columns, sample, observations.stopped_on_width) | card
        if reweighted and rows.any():
            card = _reweighted(card, columns, rows)
        card |= _of_scores(columns, sample)
    return _with_notes(card, observations, sample, reweighted)


def _error_rates(columns: Columns, sample: Sample, anytime: bool) -> dict[str, Estimate]:
    right, card = columns.decisions == columns.labels, {}
    for name, code, word in zip(_ERROR_RATES, (1, 0), ("positive", "negative"), strict=True):
        rows = sample.rows & (columns.labels == code)
        why = f"No decided row is labelled {word}."
        card[name] = share(right, rows & columns.decided, columns.groups, why, anytime)
        if (rows & ~columns.decided).any():
            worst, best = (
                float(np.average(hits[rows], weights=sample.weights_of(rows)))
                for hits in (right, right | ~columns.decided)
            )
            card[name] = evolve(card[name], worst=worst, best=best)
    return card


def _of_scores(columns: Columns, sample: Sample) -> dict[str, Estimate]:
    rows = sample.rows & columns.scored
    if not rows.any():
        return {}
    scores, labels = columns.scores[rows], columns.labels[rows] == 1
    given = scores, labels, sample.weights_of(rows), among(columns.groups, rows)
    total, note = np.count_nonzero(sample.rows), ""
    if len(scores) < total:
        note = f"Only {len(scores):,} of {total:,} labelled rows have scores."
    return {
        "brier": noted(brier(*given), note),
        "calibration_error": noted(calibration_error(*given), note),
    }


def _reweighted(card: dict[str, Estimate], columns: Columns, rows: Flags) -> dict[str, Estimate]:
    """Rebuild the table from each decision's share and labels, with Jeffreys posterior limits."""
    labels, decisions = columns.labels[rows] == 1, columns.decisions[rows] == 1
    groups, divisor = among(columns.groups, rows), 1.0
    if groups is not None:
        right = labels == decisions
        divisor = inflation(right - right.mean(), groups, (right, ~right))
    trials = (columns.decisions[columns.decided] == 1, labels[decisions], labels[~decisions])
    counts = [(np.count_nonzero(hits), np.count_nonzero(~hits)) for hits in trials]
    rng = np.random.default_rng(0)
    values = _statistics(*(np.array([x / max(1, x + y)]) for x, y in counts))
    draws = _statistics(
        *(rng.beta(x / divisor + 0.5, y / divisor + 0.5, _DRAWS) for x, y in counts)
    )
    for name, found in card.items():
        if found.value is None:
            continue
        value = float(values[name][0])
        low, high = np.nanquantile(draws[name], [TAIL, 1 - TAIL]).tolist()
        if divisor == inf:
            low, high = (-1.0 if name == "kappa" else 0.0), 1.0
        low, high = outer((low, high), (value, value))
        method = method_name("reweighted-jeffreys", groups)
        card[name] = evolve(found, value=value, low=low, high=high, method=method)
    return card


def _statistics(flagged: Floats, of_flagged: Floats, of_others: Floats) -> dict[str, Floats]:
    tp, fn = flagged * of_flagged, (1 - flagged) * of_others
    fp, tn = flagged - tp, 1 - flagged - fn
    chance = flagged * (tp + fn) + (1 - flagged) * (fp + tn)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "kappa": (tp + tn - chance) / (1 - chance),
        }


def _with_notes(
    card: dict[str, Estimate], observations: Observations, sample: Sample, reweighted: bool
) -> dict[str, Estimate]:
    labelled, notes = columns_of(observations).labelled, []
    if reweighted:
        notes.append("Reweighted, since labels were drawn by verdict.")
    if unused := np.count_nonzero(labelled & ~sample.rows):
        notes.append(f"Labels left out because of how they were drawn: {unused:,}.")
    absent = [
        design
        for design in ("by-verdict", "by-class", "other", "picked")
        if not (drawn(observations, [design]) & sample.rows).any()
        or (design == "by-verdict" and reweighted)
    ]
    stated = drawn(observations, ["random", "by-verdict", "by-class", "other", "picked"])
    if not labelled.all() and (sample.rows & ~stated).any():
        notes.append("This takes the labelled rows to be a random sample; --design states it.")
    for name, found in card.items():
        # A draw by class fixes the prevalence, on which only the two error rates do not depend.
        harmless = [*absent, "by-class"] if name in _ERROR_RATES else absent
        found = found if found.value is None else noted(found, *notes)
        card[name] = with_caveats({name: found}, observations, harmless)[name]
    return card
