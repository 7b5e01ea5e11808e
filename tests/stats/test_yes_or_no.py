"""Confusion and ranking metrics for a yes/no criterion."""

from itertools import product
from math import isnan, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats
from sklearn import metrics as oracle

from evalhawk_kernel import InputError
from support.observations import measure

CONFUSION = ("accuracy", "precision", "recall", "f1", "fpr", "fnr", "mcc")
SCORES = st.sampled_from([0.0, 0.2, 0.5, 0.7, 1.0]) | st.floats(0, 1)
ROWS = st.lists(st.tuples(st.booleans(), SCORES), min_size=1, max_size=40)


def scored(labels, scores, **options):
    decisions = [None if isnan(score) else score >= 0.5 for score in scores]
    return measure(decisions, list(labels), list(scores), **options)


def table(tp=0, fp=0, fn=0, tn=0):
    decisions = [True] * (tp + fp) + [False] * (fn + tn)
    return measure(decisions, [True] * tp + [False] * fp + [True] * fn + [False] * tn)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS)
def test_values_equal_scikit_learns(rows):
    labels, scores = zip(*rows, strict=True)
    y, p = np.array(labels), np.array(scores) >= 0.5
    both = len(set(labels)) == 2
    expected = {
        "accuracy": oracle.accuracy_score(y, p),
        "precision": oracle.precision_score(y, p, zero_division=nan) if both else nan,
        "recall": oracle.recall_score(y, p, zero_division=nan),
        "f1": oracle.f1_score(y, p, zero_division=nan) if both else nan,
        "fpr": 1 - oracle.recall_score(~y, ~p, zero_division=nan),
        "fnr": 1 - oracle.recall_score(y, p, zero_division=nan),
        "mcc": oracle.matthews_corrcoef(y, p) if both and len(set(p)) == 2 else nan,
        "auroc": oracle.roc_auc_score(y, scores) if both else nan,
        "auprc": oracle.average_precision_score(y, scores) if both else nan,
    }
    found = scored(labels, scores)
    for name, value in expected.items():
        assert found[name].value == (None if isnan(value) else approx(value, abs=1e-12)), name
        assert found[name].value is not None or found[name].note


@given(st.integers(1, 2000), st.floats(0, 1))
def test_recall_has_modified_jeffreys_limits(n, share):
    hits = round(n * share)
    low, high = stats.beta.interval(0.95, hits + 0.5, n - hits + 0.5)
    found = table(tp=hits, fn=n - hits)["recall"]
    assert (found.n, found.method) == (n, "jeffreys")
    low = 0.025 ** (1 / n) if hits == n else low
    high = 1 - 0.025 ** (1 / n) if hits == 0 else high
    assert found.low == approx(0 if hits <= 1 else low, abs=1e-10)
    assert found.high == approx(1 if hits >= n - 1 else high, abs=1e-10)


def test_twelve_of_twelve_keeps_real_width():
    recall = table(tp=12)["recall"]
    assert (recall.value, recall.low, recall.high) == approx((1, 0.025 ** (1 / 12), 1), abs=1e-4)


def test_f1_limits_are_mapped_from_the_overlap():
    limits = stats.beta.interval(0.95, 30.5, 12.5)
    found = table(tp=30, fp=5, fn=7, tn=100)["f1"]
    assert [found.low, found.high] == approx([2 * j / (1 + j) for j in limits])


@pytest.mark.parametrize(("n1", "n0", "spread"), [(30, 50, 0.1), (60, 8, 1.0)])
def test_auroc_has_the_outer_limits_of_delong_and_newcombe(n1, n0, spread):
    rng = np.random.default_rng(1)
    high, low = rng.normal(0.6, 0.1, n1).round(1), rng.normal(0.4, spread, n0).clip(0, 1).round(1)
    wins = (high[:, None] > low) + (high[:, None] == low) / 2
    area, z, k = wins.mean(), stats.norm.ppf(0.975), (n1 + n0) / 2 - 1
    error = (wins.mean(1).var(ddof=1) / n1 + wins.mean(0).var(ddof=1) / n0) ** 0.5
    reach = z * error / (area * (1 - area))
    delong = stats.logistic.cdf(stats.logistic.ppf(area) + np.array([-reach, reach]))

    def gap(a):
        variance = a * (1 - a) * (1 + k * ((1 - a) / (2 - a) + a / (1 + a))) / (n1 * n0)
        return (area - a) ** 2 - z**2 * variance

    found = scored([True] * n1 + [False] * n0, [*high, *low])["auroc"]
    assert found.low == approx(min(delong[0], optimize.brentq(gap, 0, area)))
    assert found.high == approx(max(delong[1], optimize.brentq(gap, area, 1)))


def test_constant_scores_rank_nothing():
    found = scored([True, False, False, False] * 5, [0.499] * 20)
    assert (found["auroc"].value, found["auprc"].value) == (0.5, 0.25)
    assert found["auroc"].low < 0.3 < 0.7 < found["auroc"].high
    assert "same" in found["auroc"].note


@pytest.mark.parametrize(("positives", "is_noted"), [(4, True), (5, False)])
def test_areas_say_when_a_class_is_too_small_for_their_intervals(positives, is_noted):
    found = scored([n < positives for n in range(40)], [(n * 7 % 40) / 40 for n in range(40)])
    assert ["too narrow" in found[name].note for name in ("auroc", "auprc")] == [is_noted] * 2


def test_a_judge_without_scores_has_no_areas():
    found = table(tp=3, tn=3, fp=1)
    for name in ("auroc", "auprc"):
        assert (found[name].value, found[name].low, found[name].worst) == (None, None, None)
        assert "no scores" in found[name].note
    assert "mean_score" not in found


def test_hard_verdicts_are_left_out_of_the_areas_and_announced():
    found = measure([True, False, False, True], [True, False, True, False], [0.9, 0.1, nan, nan])
    area = found["auroc"]
    assert (area.value, area.n, area.worst, area.best) == (1, 2, 0.25, 1)
    assert "2 of 4" in area.note
    assert found["accuracy"].n == 4


def test_one_class_of_labels_is_flagged():
    found = table(tp=9, fn=1)
    assert [found[name].value for name in ("fpr", "mcc", "auroc", "auprc")] == [None] * 4
    for each in (found, table(fp=1, tn=9)):
        for name in ("precision", "f1"):
            assert (each[name].value, each[name].low, each[name].high) == (None, None, None)
            assert "one class" in each[name].note


def test_no_labels_give_only_the_rate():
    assert list(measure([True, False])) == ["rate"]


def test_unlabelled_rows_are_neither_counted_nor_held_against_the_judge():
    accuracy = measure([True, False, True, None], [True, True, None, None])["accuracy"]
    assert (accuracy.value, accuracy.n, accuracy.worst, accuracy.best) == (0.5, 2, None, None)


def test_a_run_of_errors_alone_keeps_its_keys_and_extremes():
    found = measure([None, None], [True, False])
    assert all(found[name].value is None for name in (*CONFUSION, "auroc", "auprc", "rate"))
    assert (found["recall"].worst, found["recall"].best) == (0, 1)
    assert (found["fpr"].worst, found["fpr"].best) == (1, 0)


@given(ROWS, st.lists(st.booleans(), min_size=1, max_size=5))
def test_extremes_are_the_values_with_undecided_rows_wrong_and_right(rows, undecided):
    labels = [label for label, _ in rows] + undecided
    decisions = [score >= 0.5 for _, score in rows]
    found = measure(decisions + [None] * len(undecided), labels)
    wrong = measure(decisions + [not label for label in undecided], labels)
    right = measure(decisions + undecided, labels)
    for name in CONFUSION:
        assert found[name].worst == approx(wrong[name].value), name
        assert found[name].best == approx(right[name].value), name


@pytest.mark.slow
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0.2, 0.8])), max_size=12), st.booleans())
def test_area_extremes_hold_for_any_scores_of_the_undecided_rows(rows, extra):
    labels = [True, False, *(label for label, _ in rows), True, extra]
    scores = [0.2, 0.8, *(score for _, score in rows)]
    found = scored(labels, [*scores, nan, nan], only=["ranking"])
    filled = [
        scored(labels, [*scores, *guess], only=["ranking"])
        for guess in product([0, 0.2, 0.5, 0.8, 1], repeat=2)
    ]
    for name in ("auroc", "auprc"):
        values = [each[name].value for each in filled]
        assert found[name].worst <= min(values) + 1e-12
        assert found[name].best == approx(max(values))


def test_area_worst_cases_are_exact_without_ties():
    labels, scores = [True, False, True, False, True, False], [0.9, 0.6, 0.4, 0.2]
    found, against = scored(labels, [*scores, nan, nan]), scored(labels, [*scores, 0, 1])
    for name in ("auroc", "auprc"):
        assert found[name].worst == approx(against[name].value)


@pytest.mark.parametrize(("design", "warned"), [("picked", True), ("random", False)])
def test_labels_that_do_not_represent_the_run_are_flagged(design, warned):
    found = measure([True, False, True], [True, False, None], designs=["random", design, None])
    assert ("other rows" in found["accuracy"].note) == warned


def test_a_class_name_is_never_read_as_yes():
    with pytest.raises(InputError, match="Row 2 has the label 'safe'"):
        measure([True, True], [True, "safe"])


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="'labels' has 1 entries for 2 rows"):
        measure([True, True], [True])
