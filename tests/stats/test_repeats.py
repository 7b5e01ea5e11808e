"""pass^k and pass@k."""

import attrs
import pytest
from pytest import approx

from evalhawk_kernel import UNSAFE, Criterion, InputError
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.observations import build, default_metrics, observe

CORRECT = Criterion("correct", good=True)
METRICS = MetricSet(default_metrics())
PASSES = [0] * 14 + [1] * 12 + [2] * 10 + [3] * 4 + [4] * 10  # of four tries


def tried(passes=PASSES, criterion=CORRECT):
    tasks = [task for task in range(len(passes)) for _ in range(4)]
    decisions = [each < count for count in passes for each in range(4)]
    return observe(decisions, groups=tasks, tasks=tasks, criterion=criterion)


@pytest.mark.parametrize(
    ("k", "every", "some"), [(1, 0.42, 0.42), (2, 0.2733, 0.5667), (3, 0.22, 0.66), (4, 0.2, 0.72)]
)
def test_a_task_is_a_rows_repeats_or_else_its_group(k, every, some):
    metrics = MetricSet([build("pass-all", k), build("pass-any", k)])
    for rows in (tried(), attrs.evolve(tried(), tasks=()), attrs.evolve(tried(), groups=[0] * 200)):
        found = metrics.measure(rows)
        values = found[f"pass_all_{k}"].value, found[f"pass_any_{k}"].value
        assert values == approx((every, some), abs=1e-4)
        assert found[f"pass_all_{k}"].n == 50


def test_they_are_shown_with_repeats_only_and_describe_themselves():
    assert {"pass_all_4", "pass_any_4"} <= METRICS.measure(tried()).keys()
    assert "pass_all_4" not in METRICS.measure(attrs.evolve(tried(), tasks=()))
    info = METRICS.info("pass_all_4")
    assert (info.title, info.better, info.unit) == ("All of 4 tries pass", "higher", "share")


def test_an_unsafe_try_is_a_failure():
    assert METRICS.estimate(tried(criterion=UNSAFE), "pass_all_4").value == approx(14 / 50)


def test_more_tries_than_were_made_are_refused():
    found = METRICS.estimate(tried(), "pass_all_5")
    assert found.value is None
    assert "--repeats 5" in found.note
    with pytest.raises(InputError, match="one or more"):
        build("pass-all", 0)


def test_undecided_tries_set_the_worst_and_best():
    tasks = [0, 0, 1, 1]
    rows = observe([True, True, True, None], groups=tasks, tasks=tasks, criterion=CORRECT)
    found = METRICS.estimate(rows, "pass_all_2")
    assert (found.value, found.n, found.worst, found.best) == (1, 1, 0.5, 1)


def test_a_less_reliable_version_is_told_apart():
    found = METRICS.difference(tried([4] * 40), tried([4] * 20 + [3] * 20), "pass_all_4")
    assert (found.value, found.n) == (-0.5, 40)
    assert found.high < 0
