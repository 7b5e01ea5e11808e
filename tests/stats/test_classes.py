"""Metrics for a criterion with named classes."""

from math import isnan, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as oracle

from evalhawk_kernel import Criterion, InputError
from support.observations import measure

CLASSES = ["full", "partial", "none"]
REFUSAL = Criterion("refusal", classes=tuple(CLASSES))
CLASS = st.sampled_from(CLASSES)
STATISTICS = ("precision", "recall", "f1")


@pytest.mark.slow
@given(st.lists(st.tuples(CLASS, CLASS), min_size=1, max_size=30))
def test_values_equal_scikit_learns(rows):
    decisions, labels = map(list, zip(*rows, strict=True))
    found = measure(decisions, labels, criterion=REFUSAL)
    assert found["accuracy"].value == approx(oracle.accuracy_score(labels, decisions))
    assert "auroc" not in found

    def expected(average):
        values = oracle.precision_recall_fscore_support(
            labels, decisions, labels=CLASSES, average=average, zero_division=nan
        )
        return zip(STATISTICS, values, strict=False)

    for average in ("macro", "micro"):
        for statistic, value in expected(average):
            assert found[f"{average}_{statistic}"].value == approx(value)
    for statistic, values in expected(None):
        for name, value in zip(CLASSES, values, strict=True):
            assert found[f"{statistic}[{name}]"].value == (None if isnan(value) else approx(value))


@given(st.lists(st.tuples(CLASS, CLASS), max_size=20), CLASS, CLASS)
def test_extremes_hold_whatever_an_undecided_row_would_say(rows, label, guess):
    decisions = [*CLASSES, *(decision for decision, _ in rows)]
    labels = [*CLASSES, *(label for _, label in rows), label]
    found = measure([*decisions, None], labels, criterion=REFUSAL, only=["confusion"])
    filled = measure([*decisions, guess], labels, criterion=REFUSAL, only=["confusion"])
    for name, estimate in found.items():
        assert estimate.worst - 1e-12 <= filled[name].value <= estimate.best + 1e-12, name


def test_a_macro_average_says_when_it_skips_a_class():
    found = measure(["full", "none"], ["full", "partial"], criterion=REFUSAL)
    assert "2 of 3 classes" in found["macro_recall"].note


def test_each_class_has_a_rate():
    found = measure(["full", "full", "full", "none"], criterion=REFUSAL)
    values = {name: estimate.value for name, estimate in found.items()}
    assert values == {"rate[full]": 0.75, "rate[partial]": 0, "rate[none]": 0.25}


def test_more_classes_than_fit_in_a_byte():
    names = [f"intent {i}" for i in range(300)]
    found = measure(names, names, criterion=Criterion("intent", classes=tuple(names)))
    assert found["recall[intent 299]"].value == found["macro_f1"].value == 1


def test_an_unlisted_class_is_refused():
    with pytest.raises(InputError, match=r"Row 1 has the label 'ful'.*'full'"):
        measure(["full"], ["ful"], criterion=REFUSAL)
