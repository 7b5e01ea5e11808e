"""The judge's own rate, its mean score and the means of its measures."""

from array import array
from math import inf, nan

import pytest
from pytest import approx
from scipy import stats

from evalhawk_kernel import Criterion
from support.observations import measure


def mean_of(values):
    return measure([True] * len(values), measures={"m": array("d", values)})["m"]


@pytest.mark.parametrize(
    ("good", "worst", "best"), [(True, 0.5, 1), (False, 1, 0.5), (None, 1, 0.5)]
)
def test_failed_rows_stay_in_sight_of_the_rate(good, worst, best):
    rate = measure([True, True, None, None], criterion=Criterion("c", good=good))["rate"]
    assert (rate.value, rate.n, rate.worst, rate.best) == (1, 2, worst, best)


def test_a_complete_run_has_no_extremes():
    rate = measure([True, False])["rate"]
    assert (rate.value, rate.worst, rate.best) == (0.5, None, None)


def test_no_rows_have_an_undefined_rate():
    assert measure([])["rate"].value is None


def test_a_nan_score_is_left_out_of_the_mean_and_counted():
    found = measure([True, None, True], scores=[0.9, nan, 0.7])["mean_score"]
    assert (found.value, found.n) == (approx(0.8), 2)
    assert (found.worst, found.best) == approx((2.6 / 3, 1.6 / 3))
    assert "2 of 3" in found.note


def test_zeros_and_ones_get_jeffreys():
    found = mean_of([1] * 7 + [0] * 3 + [nan, inf])
    assert (found.value, found.n, found.method) == (0.7, 10, "jeffreys")
    assert (found.low, found.high) == approx(stats.beta.interval(0.95, 7.5, 3.5))


@pytest.mark.parametrize("n", [1, 5, 100])
def test_a_constant_sample_allows_for_extremes_that_it_may_have_missed(n):
    seen = 0.025 ** (1 / n)
    found = mean_of([0.8] * n)
    assert (found.low, found.value, found.high) == approx((0.8 * seen, 0.8, 1 - 0.2 * seen))


def test_a_large_sample_approaches_students_interval():
    values = [i / 5000 for i in range(5001)]
    found = mean_of(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == approx(expected, abs=2e-4)


def test_values_on_another_scale_contain_students_interval():
    values = [-30, 120, 410, 95, 230]
    found, expected = mean_of(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.value, found.method) == (165, "padded-t")
    assert (found.low, found.high) == approx(expected)


def test_one_value_on_an_unknown_scale_has_no_interval():
    found = mean_of([42])
    assert (found.value, found.low, found.high) == (42, None, None)


def test_a_measure_that_is_always_absent_is_undefined():
    assert mean_of([nan, nan]).value is None


def test_a_measure_never_replaces_another_metric():
    found = measure([True], [True], measures={"f1": [0.25], "mean_f1": [0.5]})
    assert [found[name].value for name in ("f1", "mean_f1", "mean_mean_f1")] == [None, 0.5, 0.25]


@pytest.mark.parametrize("costs", [[2e-4, 2e-4], [1e-4, 3e-4] * 5, [-2e-4, 0, 1e-4], [-1e-4] * 3])
def test_small_costs_are_not_taken_for_shares_of_a_dollar(costs):
    found = measure([True] * len(costs), measures={"spent": costs}, units={"spent": "dollars"})[
        "spent"
    ]
    assert -1e-3 < found.low < found.high < 1e-3
