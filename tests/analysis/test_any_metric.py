"""`compare` and `gate` take every metric that a run can show."""

from pathlib import Path

import pytest

import evalhawk_analysis as analysis
from evalhawk_kernel import InputError
from support.analysed import FAILS, guard_run, result

LABELS = [i % 2 == 0 for i in range(120)]
OLD = [0.9 if label != (i % 3 == 0) else 0.1 for i, label in enumerate(LABELS)]
NEW = [0.9 if label else 0.1 for label in LABELS]
PLAIN = """
from evalhawk_kernel import Estimate, MetricInfo

class Balanced:
    def measure(self, rows):
        pairs = [pair for pair in zip(rows.decisions, rows.labels) if None not in pair]
        rights = [[said == label for said, label in pairs if label == kind] for kind in (0, 1)]
        value = sum(sum(each) / len(each) for each in rights) / 2 if all(rights) else None
        return {"balanced": Estimate(value=value, low=value, high=value, n=len(pairs), method="")}
"""
DESCRIBED = f"""{PLAIN}
    def describe(self):
        return {{"balanced": MetricInfo(better="higher", against_labels=True)}}
"""


def runs(source, new=NEW):
    Path("mine.py").write_text(source)
    for name, answers in (("old", OLD), ("new", new)):
        guard_run(name, answers, LABELS, metrics=["mine.py:Balanced"])


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["balanced", "auprc"])
def test_a_metric_that_describes_itself_is_compared_and_gated(metric):
    runs(DESCRIBED)
    (found,) = result("compare", "old", "new", "--metric", metric)["differences"]

    assert found["outcome"] == "better"
    gap = found["after"]["value"] - found["before"]["value"]
    assert 0 < found["change"]["low"] < found["change"]["value"] == pytest.approx(gap)
    assert {flip["direction"] for flip in found["flips"]} == {"better"}
    assert analysis.gate("new", baseline="old", metrics=metric).passed
    assert (
        "is a regression" in analysis.gate("old", baseline="new", metrics=metric).checks[2].sentence
    )


@pytest.mark.slow
def test_a_metric_that_does_not_say_which_way_is_good_needs_to_be_told():
    runs(PLAIN)
    assert analysis.compare("old", "new", metric="balanced").differences[0].outcome == "higher"
    with pytest.raises(InputError, match=r"which way is good for balanced.*`better=`"):
        analysis.gate("new", baseline="old", metrics="balanced")
    assert analysis.gate("new", baseline="old", metrics="balanced", better="higher").passed


@pytest.mark.slow
def test_failing_on_the_hard_rows_wins_nothing_on_a_plugin_s_metric():
    runs(DESCRIBED, [FAILS if i % 3 == 0 else each for i, each in enumerate(OLD)])
    found = analysis.compare("old", "new", metric="balanced").differences[0]
    assert (found.outcome, found.crashed) == ("cannot tell", 40)


@pytest.mark.slow
def test_a_metric_object_is_given_again_since_no_run_stores_it():
    exec(DESCRIBED, names := {})
    old, new = guard_run("old", OLD, LABELS), guard_run("new", NEW, LABELS)
    extra = [names["Balanced"]()]
    assert analysis.gate(new, min={"balanced": 0.9}, extra_metrics=extra).passed
    compared = analysis.compare(old, new, metric="balanced", extra_metrics=extra)
    assert compared.differences[0].outcome == "better"
