"""Ratings on a scale."""

import attrs
import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.observations import default_metrics, observe

RATED = Criterion("helpful", good=True, scale=(1, 5))
METRICS = MetricSet(default_metrics())
HUMAN = np.random.default_rng(0).integers(1, 6, 400).tolist()
GENEROUS = [min(5, each + 1) for each in HUMAN]


def rated(judged, human=HUMAN, labelled=100, design="random"):
    rest = [None] * (400 - labelled)
    designs = [design] * labelled + rest
    return observe(judged, human[:labelled] + rest, criterion=RATED, designs=designs)


def test_labels_remove_a_generous_judges_bias():
    found = METRICS.measure(rated(GENEROUS))
    assert found.keys() == {"mean", "corrected_mean", "quadratic_kappa", "within_one"}
    assert found["mean"].value == approx(np.mean(GENEROUS))
    corrected = found["corrected_mean"]
    assert corrected.low < np.mean(HUMAN) < corrected.high < found["mean"].low
    assert corrected.n == 100


def test_kappa_equals_scikit_learns():
    expected = cohen_kappa_score(HUMAN[:100], GENEROUS[:100], weights="quadratic")
    card = stats.report_card(rated(GENEROUS))
    assert (card["quadratic_kappa"].value, card["within_one"].value) == (approx(expected), 1)
    assert stats.report_card(rated(HUMAN))["quadratic_kappa"].low < 0.99


def test_picked_labels_correct_nothing():
    assert METRICS.estimate(rated(GENEROUS, design="picked"), "corrected_mean").value is None


def test_a_kinder_judge_moves_the_mean_and_not_the_corrected_mean():
    before, after = rated(HUMAN), rated(GENEROUS)
    assert stats.compare(before, after, "mean").low > 0.6
    corrected = stats.compare(before, after, "corrected_mean")
    assert corrected.low < 0 < corrected.high < 0.3
    assert stats.compare(before, rated(GENEROUS, GENEROUS), "corrected_mean").low > 0.4
    assert stats.compare(before, after, "quadratic_kappa").high < 0


def test_undecided_rows_take_the_ends_of_the_scale():
    found = METRICS.estimate(observe([5, 5, 5, None], criterion=RATED), "mean")
    assert (found.value, found.worst, found.best, found.n) == (5, 4, 5, 3)
    assert 1 < found.low < 3


def test_open_labels_widen_the_corrected_mean():
    rows = rated(GENEROUS)
    unsure = attrs.evolve(rows, labels=[None] * 20 + rows.labels[20:])
    own, wide = (METRICS.estimate(each, "corrected_mean") for each in (rows, unsure))
    assert wide.high - wide.low > own.high - own.low + 0.6


def test_a_rating_off_the_scale_is_refused():
    with pytest.raises(InputError, match=r"Row 2 .* from 1 to 5"):
        METRICS.measure(observe([3, 7], criterion=RATED))
