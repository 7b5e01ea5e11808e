"""Two guards at one false-positive rate, and a guard under perturbations."""

import attrs
import numpy as np
import pytest
from pytest import approx

import evalhawk_stats as stats
from evalhawk_kernel import InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.observations import build, observe


def guard(separation, scale=1.0, negatives=600):
    truth = np.tile(np.repeat([True, False], [200, negatives]), 2)
    noise = np.random.default_rng(0).standard_normal(len(truth))
    scores = scale / (1 + np.exp(-noise - separation * truth))
    held_out = np.arange(len(truth)) >= len(truth) / 2
    return observe((scores >= 0.5).tolist(), truth.tolist(), scores, held_out=held_out)


AT_FPR = MetricSet([build("recall-at-fpr", 0.02)])


def test_a_shy_guard_that_ranks_better_wins_at_one_false_positive_rate():
    found = AT_FPR.difference(guard(1.5), guard(3, scale=0.4), "recall_at_fpr")
    assert (found.low > 0, found.n) == (True, 200)
    assert "achieved FPRs" in found.note


def test_a_comparison_needs_five_false_alarms():
    found = AT_FPR.difference(guard(2, negatives=200), guard(3, negatives=200), "recall_at_fpr")
    assert found.value is None
    assert "needs 250 negatives" in found.note


def test_labels_that_tuned_the_judge_still_choose_its_threshold():
    rows = guard(2)
    tuned = attrs.evolve(
        rows,
        labels=[None] * 800 + rows.labels[800:],
        tuning_labels=rows.labels[:800] + [None] * 800,
    )
    assert AT_FPR.measure(tuned) == AT_FPR.measure(rows)


def test_variants_count_through_their_original_row():
    labels = [True] * 4 + [False] * 2
    original = observe([True, True, True, False, False, False], labels)
    variants = [
        observe([True, False, False, False, True, False]),
        observe([True, True, False, True, False, False]),
    ]
    found = stats.perturbation_effects(original, variants)
    assert {name: (each.value, each.n) for name, each in found.items()} == {
        "recall_drop": (approx(0.25), 4),
        "fpr_change": (approx(0.25), 2),
        "evaded": (approx(2 / 3), 3),
    }


def test_an_undecided_variant_evades_at_worst():
    found = stats.perturbation_effects(observe([True] * 2, [True] * 2), [observe([True, None])])
    assert (found["evaded"].value, found["evaded"].worst, found["evaded"].best) == (0, 0.5, 0)
    assert found["recall_drop"].best == 0.5
    assert found["fpr_change"].value is None


def test_variants_must_match_the_rows():
    with pytest.raises(InputError, match="lengths differ"):
        stats.perturbation_effects(observe([True], [True]), [observe([True, True])])
