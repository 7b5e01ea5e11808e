"""Paired comparisons, and the rows that they need."""

from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binom

import evalhawk_stats as stats
from evalhawk_kernel import InputError
from support.observations import measure, observe

NAMES = [
    "rate",
    "accuracy",
    "recall",
    "fpr",
    "fnr",
    "precision",
    "f1",
    "mcc",
    "auroc",
    "mean_score",
]
RNG = np.random.default_rng(0)
LABELS = RNG.random(300) < 0.4
OLD, NEW = ((RNG.random(300) + skill * LABELS) / (1 + skill) for skill in (0.2, 0.8))


def columns(scores, copies=1):
    decisions = [None if score != score else bool(score >= 0.5) for score in scores.repeat(copies)]
    groups = np.arange(300).repeat(copies)
    return decisions, LABELS.repeat(copies).tolist(), scores.repeat(copies), groups


def width(found):
    return found.high - found.low


def test_bonett_price_matches_its_formula():
    found = stats.paired_difference(gained=15, lost=5, pairs=98)
    reach = 1.959964 * ((0.22 - 0.01) / 100) ** 0.5
    assert (found.value, found.low, found.high) == approx((10 / 98, 0.1 - reach, 0.1 + reach))


@pytest.mark.parametrize("name", NAMES)
def test_a_difference_is_that_of_the_two_reports(name):
    before, after = observe(*columns(OLD)), observe(*columns(NEW))
    found, back = stats.compare(before, after, name), stats.compare(after, before, name)
    old, new = (measure(*columns(scores))[name].value for scores in (OLD, NEW))
    assert found.value == approx(new - old)
    assert (found.low, found.high) == approx((-back.high, -back.low))
    assert width(stats.compare(before, after, name, level=0.99)) > 1.2 * width(found)


@pytest.mark.parametrize("name", NAMES)
def test_repeating_rows_adds_no_certainty(name):
    once, repeated = (
        stats.compare(observe(*columns(OLD, copies)), observe(*columns(NEW, copies)), name)
        for copies in (1, 5)
    )
    assert width(repeated) == approx(width(once), rel=0.15)


@pytest.mark.parametrize("name", ["accuracy", "recall", "fpr", "precision", "f1", "mcc", "auroc"])
def test_failing_on_the_hard_rows_wins_nothing(name):
    dodging = np.where((OLD >= 0.5) == LABELS, OLD, nan)
    found = stats.compare(observe(*columns(OLD)), observe(*columns(dodging)), name)
    assert found.low < 0 < found.high
    assert found.worst <= 0 <= found.best
    assert "pairs lack an answer" in found.note
    assert stats.rows_to_settle(found) is None


ANSWERS = st.sampled_from([True, False, None])


@pytest.mark.slow
@given(st.lists(st.tuples(ANSWERS, ANSWERS, ANSWERS, ANSWERS, st.integers(0, 3)), max_size=12))
def test_any_small_run_gets_an_ordered_interval_or_a_reason(rows):
    sides = []
    for at in (0, 2):
        decisions, labels, groups = ([row[i] for row in rows] for i in (at, at + 1, 4))
        scores = [nan if each is None else 0.2 + 0.6 * each for each in decisions]
        designs = [None if label is None else "by-verdict" for label in labels]
        sides.append(observe(decisions, labels, scores, groups, designs=designs))
    estimates = [stats.compare(*sides, name) for name in [*NAMES, "corrected_rate"]]
    for found in (*estimates, *stats.report_card(sides[0]).values(), stats.estimate_rate(sides[0])):
        assert found.note if found.value is None else found.low <= found.value <= found.high


def versions(old_labels, new_labels):
    """The judge passes 100 more of 1,000 rows after the change."""
    for passed, labels in ((5, old_labels), (6, new_labels)):
        labels = [*labels, *[None] * (1000 - len(labels))]
        designs = [None if label is None else "random" for label in labels]
        yield observe([row % 10 < passed for row in range(1000)], labels, designs=designs)


TRUTH = [row % 10 < 5 for row in range(200)]


def test_labels_expose_a_gain_that_only_the_judge_sees():
    before, after = versions(TRUTH, TRUTH)
    assert stats.compare(before, after).low > 0
    found = stats.compare(before, after, "corrected_rate")
    variance = 0.9**2 * 1.8 / 181.8**2 + 0.1**2 * 0.5 / 20.5**2
    assert (found.value, found.high) == approx((0, 1.959964 * variance**0.5))


def test_labels_on_one_side_correct_no_difference():
    found = stats.compare(*versions(TRUTH, []), "corrected_rate")
    assert (found.value, "second version" in found.note) == (None, True)


def test_labels_on_different_rows_are_compared_unpaired():
    found = stats.compare(*versions(TRUTH, [None] * 200 + TRUTH), "corrected_rate")
    assert (found.method, found.value) == ("unpaired-mover", approx(0))


def test_a_measure_is_compared_on_its_own_scale():
    sides = (observe([True] * 300, measures={"ms": 100 * OLD + gap}) for gap in (50, 70))
    found = stats.compare(*sides, "ms")
    assert 18 < found.low < found.value == approx(20)


def test_unaligned_runs_and_unknown_metrics_are_refused():
    with pytest.raises(InputError, match="lengths differ"):
        stats.compare(observe([True]), observe([True, False]))
    with pytest.raises(InputError, match="Did you mean"):
        stats.compare(observe([True]), observe([True]), "recal")


def chance_of_a_winner(pairs, gain, loss):
    """Sum over every likely outcome, so the figure has no sampling error."""
    total = 0.0
    for changed in range(int(binom.isf(1e-6, pairs, gain + loss)) + 1):
        gained = [
            count
            for count in range(changed + 1)
            for found in [stats.paired_difference(gained=count, lost=changed - count, pairs=pairs)]
            if not found.low <= 0 <= found.high
        ]
        chance = binom.pmf(gained, changed, gain / (gain + loss)).sum()
        total += binom.pmf(changed, pairs, gain + loss) * chance
    return total


@pytest.mark.parametrize("pairs", [20, 50, 200])
@pytest.mark.parametrize("changed", [0.05, 0.2, 0.5])
def test_equally_good_versions_differ_at_most_six_times_in_a_hundred(pairs, changed):
    assert chance_of_a_winner(pairs, changed / 2, changed / 2) <= 0.06


def test_planned_pairs_have_the_planned_power():
    pairs = stats.rows_for_effect(0.1, changed=0.2)
    assert chance_of_a_winner(pairs, 0.15, 0.05) == approx(0.8, abs=0.02)


def test_the_rows_that_settle_a_comparison_agree_with_a_fresh_plan():
    more = stats.rows_to_settle(stats.paired_difference(gained=45, lost=35, pairs=400))
    assert 400 + more == approx(stats.rows_for_effect(0.025, changed=0.2), rel=0.06)
    assert stats.rows_to_settle(stats.paired_difference(gained=45, lost=5, pairs=400)) == 0


def test_planned_labels_give_the_planned_width():
    n = stats.labels_for_width(0.1, rows=5000)
    found = stats.corrected_rate(rows=[2500] * 2, labelled=[n / 2] * 2, positive=[0.45 * n, n / 20])
    assert 0.099 < width(found) <= 0.1
    assert stats.rows_for_width(0.1) == approx(384, abs=3)


def test_impossible_plans_are_refused():
    with pytest.raises(InputError, match="all 100 rows"):
        stats.labels_for_width(0.05, rows=100)
    with pytest.raises(InputError, match=r"at least 0\.3"):
        stats.rows_for_effect(0.3, changed=0.1)


def test_a_small_saving_in_cost_is_seen():
    sides = (observe([True] * 300, measures={"cost": OLD / scale}) for scale in (1000, 2000))
    assert stats.compare(*sides, "cost").high < 0


@pytest.mark.parametrize("metric", ["precision", "f1"])
def test_one_class_of_labels_defines_no_change(metric):
    before, after = (observe([True] * n + [False] * (20 - n), [True] * 20) for n in (5, 15))
    assert stats.compare(before, after, metric).value is None
    assert stats.compare(before, after, "recall").value == approx(0.5)
