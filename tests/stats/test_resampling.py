"""Any metric can be compared, by resampling groups where it has no method of its own."""

import numpy as np
import pytest

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, Estimate
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.observations import build, default_metrics, measure, observe


class Right:
    """Accuracy, as a metric that has only `measure`."""

    def measure(self, observations):
        rows = zip(observations.decisions, observations.labels, strict=True)
        right = [said == label for said, label in rows if said is not None]
        value = sum(right) / len(right)
        return {"right": Estimate(value=value, low=None, high=None, n=len(right), method="count")}


PLAIN = MetricSet([Right()])
LABELS = [True, False] * 50


def wrong_on(rows, labels=LABELS, **rest):
    return observe([label != (i < rows) for i, label in enumerate(labels)], labels, **rest)


def test_a_metric_with_only_measure_gets_about_the_analytic_interval():
    found = PLAIN.difference(wrong_on(30), wrong_on(10), "right")
    analytic = stats.compare(wrong_on(30), wrong_on(10), "accuracy")

    assert found.value == pytest.approx(0.2)
    assert (found.low, found.high) == pytest.approx((analytic.low, analytic.high), abs=0.02)
    assert PLAIN.info("right").direction(Criterion("polite", good=True)) is None


def test_equal_answers_on_a_few_rows_do_not_prove_equality():
    same = wrong_on(0, LABELS[:20])
    found = PLAIN.difference(same, same, "right")

    assert found.low < -0.1 < found.value < 0.1 < found.high


def test_repeats_count_as_their_group():
    groups = [i // 10 for i in range(100)]
    before, after = wrong_on(20, groups=groups), wrong_on(0, groups=groups)

    assert PLAIN.difference(wrong_on(20), wrong_on(0), "right").low > 0
    assert PLAIN.difference(before, after, "right").low < 0


def test_a_few_groups_give_no_interval():
    found = PLAIN.difference(wrong_on(2, LABELS[:4]), wrong_on(0, LABELS[:4]), "right")

    assert (found.value, found.low, found.high) == (0.5, None, None)


def test_failing_on_hard_rows_wins_nothing():
    after = observe([None] * 30 + LABELS[30:], LABELS)
    found = PLAIN.difference(wrong_on(40), after, "right")

    assert (found.worst, found.best) == pytest.approx((0.1, 0.4))
    assert found.low < 0.1 and found.high > 0.4


@pytest.mark.slow
def test_auprc_is_compared():
    noise = np.random.default_rng(0).random(100)
    sides = [(list(s >= 0.5), LABELS, s) for s in (noise, 0.6 * noise + 0.4 * np.array(LABELS))]
    old, new = (measure(*side)["auprc"].value for side in sides)
    found = stats.compare(*(observe(*side) for side in sides), "auprc")

    assert 0 < found.low < found.value == pytest.approx(new - old)


def test_withholding_the_scores_of_hard_rows_wins_no_auprc():
    before = wrong_on(30)
    scores = [float(said) for said in before.decisions]
    withheld = [np.nan] * 30 + scores[30:]
    found = stats.compare(wrong_on(30, scores=scores), wrong_on(30, scores=withheld), "auprc")

    assert found.low < 0 < found.value


@pytest.mark.parametrize("classes", [(), ("a", "b", "c")])
def test_every_built_in_estimate_is_described(classes):
    others = [build("agreement"), build("recall-at-fpr"), build("precision-at-prevalence", 0.1)]
    metrics, answers = MetricSet([*default_metrics(), *others]), list(classes or (True, False)) * 6
    rows = observe(
        answers,
        [None, *answers[1:]],
        [0.5] * len(answers),
        criterion=Criterion("c", classes=classes),
    )

    assert [name for name in metrics.measure(rows) if metrics.info(name).title == name] == []


@pytest.mark.slow
def test_the_interval_covers_the_true_difference():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        labels = rng.random(30) < 0.5
        old, new = ((labels != (rng.random(30) < errs)).tolist() for errs in (0.2, 0.05))
        found = PLAIN.difference(*(observe(d, labels.tolist()) for d in (old, new)), "right")
        covered += found.low <= 0.15 <= found.high
    assert covered >= 55
