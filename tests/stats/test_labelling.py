"""Labels that were drawn by verdict, and labels that stayed open."""

import attrs
import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, Estimate, InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.observations import build, default_metrics, observe

METRICS = MetricSet([*default_metrics(), build("agreement"), build("precision-at-prevalence", 0.1)])


def quotas(**rest):
    """100 flagged rows, of which 60 are positive, and 900 others, of which 45 are. 200 labels."""
    decisions = [True] * 100 + [False] * 900
    labels = [True] * 60 + [False] * 40 + [True] * 5 + [False] * 95 + [None] * 800
    noise = np.random.default_rng(0).random(1000) / 2
    designs = ["by-verdict"] * 200 + [None] * 800
    return observe(decisions, labels, noise + np.array(decisions) / 2, designs=designs, **rest)


WEIGHTS = [1] * 100 + [9] * 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reference", "column"),
    [
        ("accuracy", sk.accuracy_score, "decisions"),
        ("precision", sk.precision_score, "decisions"),
        ("recall", sk.recall_score, "decisions"),
        ("sensitivity", sk.recall_score, "decisions"),
        ("f1", sk.f1_score, "decisions"),
        ("mcc", sk.matthews_corrcoef, "decisions"),
        ("kappa", sk.cohen_kappa_score, "decisions"),
        ("auroc", sk.roc_auc_score, "scores"),
        ("auprc", sk.average_precision_score, "scores"),
        ("brier", sk.brier_score_loss, "scores"),
    ],
)
def test_values_and_differences_equal_weighted_scikit_learn(name, reference, column):
    first = quotas(strata=[1] * 100 + [0] * 900)
    second = attrs.evolve(first, scores=first.scores**2)
    old, new = (
        reference(side.labels[:200], getattr(side, column)[:200], sample_weight=WEIGHTS)
        for side in (first, second)
    )
    found, change = METRICS.estimate(first, name), METRICS.difference(first, second, name)
    assert found.value == approx(old)
    assert found.low < old < found.high
    assert "Reweighted from 200 labels" in found.note
    assert (change.value, change.n) == (approx(new - old), 200)


@pytest.mark.slow
def test_another_judge_is_weighted_by_the_verdicts_that_labels_were_drawn_by():
    first = quotas(strata=[1] * 100 + [0] * 900)
    everything = attrs.evolve(first, decisions=[True] * 1000)
    assert METRICS.estimate(everything, "precision").value == approx(0.105)
    assert METRICS.estimate(everything, "corrected_rate").value == approx(0.105)
    change = METRICS.difference(first, everything, "accuracy")
    assert change.value == approx(0.105 - 0.915)
    assert change.low < change.value < change.high < 0


def test_derived_figures_are_reweighted_too():
    recall, fpr = 60 / 105, 40 / 895
    found = METRICS.estimate(quotas(), "precision_at_prevalence")
    assert found.value == approx(recall / (recall + 9 * fpr))
    assert stats.curve_points(quotas())[-1].precision == approx(0.105)


def test_classes_are_reweighted():
    rows = quotas()
    words = {True: "spam", False: "ham", None: None}
    named = {
        name: [words[each] for each in getattr(rows, name)] for name in ("decisions", "labels")
    }
    rows = attrs.evolve(rows, criterion=Criterion("kind", classes=("ham", "spam")), **named)
    found = METRICS.measure(rows)
    assert found["recall[spam]"].value == approx(60 / 105)
    assert found["macro_recall"].value == approx((60 / 105 + 855 / 895) / 2)
    assert METRICS.difference(rows, rows, "macro_f1").value == 0


def test_labels_on_flagged_rows_alone_give_precision_and_no_recall():
    rows = quotas()
    hidden = {name: getattr(rows, name)[:100] + [None] * 900 for name in ("labels", "designs")}
    found = METRICS.measure(attrs.evolve(rows, **hidden))
    assert found["precision"].value == approx(0.6)
    for name in ("recall", "accuracy", "auroc", "calibration_error"):
        assert found[name].value is None
        assert "every verdict" in found[name].note


@pytest.mark.slow
def test_undecided_rows_widen_a_reweighted_difference():
    first = quotas(strata=[1] * 100 + [0] * 900)
    second = attrs.evolve(
        first,
        decisions=[None] * 30 + first.decisions[30:],
        statuses=["error"] * 30 + first.statuses[30:],
    )
    change = METRICS.difference(first, second, "recall")
    assert (change.value, change.worst, change.best) == approx((0, -30 / 105, 0))
    assert change.low < change.worst
    assert METRICS.estimate(second, "recall").worst == approx(30 / 105)


class Positives:
    """A plugin's metric that knows nothing of designs."""

    def measure(self, observations):
        labels = [label for label in observations.labels if label is not None]
        value, n = sum(labels) / len(labels), len(labels)
        found = Estimate(value=value, low=value - 0.05, high=value + 0.05, n=n, method="own")
        return {"positives": found}


def test_a_plugins_metric_gets_labels_in_proportion_to_the_verdicts():
    found = MetricSet([Positives()]).estimate(quotas(), "positives")
    assert (found.value, found.n) == (approx(0.105, abs=0.03), 111)
    assert "111 of the 200" in found.note
    assert (
        "111 of the 200"
        in MetricSet([Positives()]).difference(quotas(), quotas(), "positives").note
    )


def with_open(label=None, design="random", unlabelled=900):
    decisions = [True] * 10 + [False] * (90 + unlabelled)
    labels = [True] * 8 + [False] * 80 + [label] * 12 + [None] * unlabelled
    return observe(decisions, labels, designs=[design] * 100 + [None] * unlabelled)


@pytest.mark.parametrize("name", ["corrected_rate", "recall", "accuracy", "kappa", "positives"])
@pytest.mark.parametrize(
    "how", [{}, {"design": "by-verdict"}, {"design": "picked", "unlabelled": 0}]
)
def test_an_interval_holds_whatever_the_open_labels_are(name, how):
    metrics = MetricSet([Positives(), *default_metrics(), build("agreement")])
    found = metrics.estimate(with_open(**how), name)
    assert "unsure or tied: 12" in found.note
    for label in (True, False):
        settled = metrics.estimate(with_open(label, **how), name)
        assert found.low <= settled.low
        assert found.high >= settled.high


def test_open_labels_leave_the_judges_own_rate_alone():
    assert METRICS.estimate(with_open(), "rate") == METRICS.estimate(with_open(True), "rate")
    assert stats.estimate_rate(with_open()).n == 88


def test_open_labels_widen_a_difference_only_where_the_judges_differ():
    same = METRICS.difference(with_open(), with_open(), "accuracy")
    assert same.high < 0.04
    flags_them = [True] * 10 + [False] * 78 + [True] * 12 + [False] * 900
    other = attrs.evolve(with_open(), decisions=flags_them)
    change = METRICS.difference(with_open(), other, "accuracy")
    assert change.low < -0.12 < 0.12 < change.high


def test_the_second_phase_goes_where_labels_vary_and_fits_the_rows():
    counts = {"labelled": [40, 10], "positive": [40, 5]}
    even, uneven = stats.second_phase(rows=[1600, 400], more=50, **counts)
    assert even + uneven == 50
    assert uneven > 20
    assert stats.second_phase(rows=[100, 13], more=50, **counts) == [47, 3]
    assert stats.second_phase(rows=[42, 13], more=50, **counts) == [2, 3]
    with pytest.raises(InputError, match="cannot be"):
        stats.second_phase(rows=[4, 13], more=50, **counts)


def test_separate_rows_are_compared_unpaired():
    before = observe([True] * 20 + [False] * 80)
    after = observe([True] * 100 + [False] * 100 + [None] * 50)
    found = METRICS.unpaired_difference(before, after, "rate")
    assert (found.value, found.worst, found.best, found.n) == approx((0.3, 0.2, 0.4, 300))
    assert 0 < found.low < 0.2
    assert "100 rows before and 200 after" in found.note
    assert METRICS.unpaired_difference(before, after, "rate", level=0.99).low < found.low
    with pytest.raises(InputError, match="cannot be compared"):
        METRICS.unpaired_difference(before, after, "rte")
