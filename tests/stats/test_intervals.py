"""What holds for every interval: its form, its widening for dependent rows and its coverage."""

import json
import subprocess
import sys
from math import nan
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from evalhawk_kernel import Criterion
from evalhawk_stats._quantiles import beta_quantile, t_critical
from support.coverage import classifier, clustered, coverage, guard, independent, measured
from support.observations import measure

TOPIC = Criterion("topic", classes=("a", "b", "c"))


def tables(answers):
    cell = st.none() | st.sampled_from(answers)
    score = st.just(nan) | st.floats(0, 1)
    value = st.just(nan) | st.floats(0, 1) | st.floats(-1e200, 1e200)
    row = st.tuples(cell, cell, score, st.integers(0, 6), value)
    return st.lists(row, min_size=1, max_size=30)


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")  # of other tests' garbage
@pytest.mark.parametrize("criterion", [Criterion("holds"), TOPIC])
@settings(max_examples=200)
@given(st.data())
def test_intervals_contain_their_values_and_groups_never_narrow_them(criterion, data):
    rows = data.draw(tables(criterion.classes or (True, False)))
    decisions, labels, scores, groups, values = zip(*rows, strict=True)
    options = {"criterion": criterion, "measures": {"m": values}}
    apart = measure(decisions, labels, scores, **options)
    for name, found in measure(decisions, labels, scores, groups, **options).items():
        json.dumps([attrs.asdict(found), attrs.asdict(apart[name])], allow_nan=False)
        assert found.value == approx(apart[name].value), name
        if found.low is not None:
            assert found.low <= found.value <= found.high, name
            assert apart[name].low <= apart[name].value <= apart[name].high, name
            assert found.low < found.high, name
            assert found.low <= apart[name].low + 1e-12, name
            assert found.high >= apart[name].high - 1e-12, name


@pytest.mark.parametrize("criterion", [Criterion("holds"), TOPIC])
def test_repeating_rows_tells_nothing_new(criterion):
    rng = np.random.default_rng(0)
    answers = np.array(criterion.classes or (False, True))
    labels = rng.choice(answers, 400)
    decisions = np.where(rng.random(400) < 0.7, labels, rng.choice(answers, 400))
    scores = (rng.random(400) + (labels == answers[1]) / 2) / 1.5
    columns = decisions, labels, scores, rng.integers(2**63, size=400)
    once = measure(*(column.tolist() for column in columns), criterion=criterion)
    often = measure(*(np.tile(column, 8).tolist() for column in columns), criterion=criterion)
    for name, found in often.items():
        assert found.method.startswith("clustered-"), name
        assert found.high - found.low == approx(once[name].high - once[name].low, rel=0.05), name


@pytest.mark.parametrize(("clusters", "few"), [(40, False), (8, True)])
def test_a_clustered_rate_is_wilson_on_effective_counts(clusters, few):
    rng = np.random.default_rng(2)
    groups = clustered(clusters, (3, 9, 5))
    hits = rng.random(len(groups)) < rng.beta(2, 2, clusters)[groups]
    n, p, sizes, z = len(hits), hits.mean(), np.bincount(groups), stats.norm.ppf(0.975)
    jackknife = (clusters - 1) * np.var([hits[groups != g].mean() for g in range(clusters)])
    effect = max(1, jackknife / (p * (1 - p) / n), sizes @ sizes / n if few else 1)
    size = n / (effect * (stats.t.ppf(0.975, clusters - 1) / z) ** 2)
    limits = sorted(np.roots([1 + z**2 / size, -2 * p - z**2 / size, p**2]))
    rate = measure(hits.tolist(), groups=groups)["rate"]
    assert [rate.low, rate.high] == approx(limits)


def test_one_group_alone_says_nothing_of_the_others():
    rate = measure([True] * 50, groups=[7] * 50)["rate"]
    assert (rate.value, rate.low, rate.high) == (1, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        lambda: guard(independent(20), 0.5, 4),
        lambda: guard(independent(100), 0.9, 2, spread=2),
        lambda: guard(clustered(30, (1, 2, 3, 4, 15)), 0.3, 2, correlation=0.8),
        lambda: classifier(independent(100), [0.7, 0.2, 0.1], 0.8),
        lambda: classifier(clustered(60, (1, 2, 12)), [0.7, 0.2, 0.1], 0.8, correlation=1),
        lambda: measured(independent(10), "rare zero"),
        lambda: measured(clustered(30, (5,)), "uniform", correlation=0.8),
    ],
)
def test_intervals_cover_the_truth(scenario):
    # Four hundred draws of a 95% interval fall under 0.9 by chance about once in 50,000.
    for name, (covered, _) in coverage(*scenario(), replications=400).items():
        assert covered >= 0.9, name


@pytest.mark.parametrize("a", [0.02, 0.5, 1.5, 7.3, 100.5, 20_000.5, 1e6, 1e7])
@pytest.mark.parametrize("b", [0.5, 1, 2.5, 333.3, 1e6])
def test_beta_quantiles_equal_scipys(a, b):
    for q in (0.025, 0.5, 0.975):
        assert beta_quantile(q, a, b) == approx(stats.beta.ppf(q, a, b), abs=1e-10)


@pytest.mark.parametrize("df", [1, 2, 3, 9, 99, 1999, 2000, 10**6])
def test_student_quantiles_equal_scipys(df):
    assert t_critical(df) == approx(stats.t.ppf(0.975, df), abs=1e-10)


def test_the_default_metrics_do_not_import_scipy():
    script = (
        "import sys; from support.observations import measure;"
        "measure([True, False] * 3, [True] * 3 + [False] * 3, [0.9, 0.2] * 3, [1, 1, 2, 2, 3, 3]);"
        "sys.exit('scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)
