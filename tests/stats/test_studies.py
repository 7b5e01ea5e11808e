"""Quick, seeded versions of the studies in tests/studies."""

import numpy as np
import pytest
from studies import corrected_coverage, labelling, rules

from support.coverage import clustered, coverage, independent
from support.needs import shared


def test_the_default_covers_in_all_27_cells_and_beats_labels_alone():
    worst, _, width, refused = corrected_coverage.study(corrected_coverage.default, 2000)
    assert worst >= 0.93
    assert width <= 0.72
    assert refused == 0


@pytest.mark.slow
def test_two_phases_narrow_the_27_cells_further():
    worst, _, width, _ = corrected_coverage.two_phases(600)
    assert worst >= 0.92  # the least of 27 figures, each with a standard error of 0.01
    assert width <= 0.68


def test_a_hundred_real_labels_recover_the_human_rate():
    sets = list(corrected_coverage.real_labels(shared("data")))
    assert [round(labels.mean(), 3) for _, _, labels in sets] == [0.602, 0.602, 0.548, 0.548]
    for name, verdicts, labels in sets:
        assert corrected_coverage.hiding_labels(verdicts, labels)[0] >= 0.93, name


GROUPS = clustered(40, (5,))
SCENARIOS = {
    "abstentions": lambda: rules.corrected(independent(600), 0.5, "random", abstains=0.2),
    "clusters": lambda: rules.corrected(GROUPS, 0.5, "random", 1.0),
    "few grades": lambda: rules.graded(independent(500), 15, [0.05, 0, 0, 0, 0.95], 0.95),
    "paired groups": lambda: rules.two_guards(GROUPS, 0.5, 1, 2, 1.0),
    "biased judge": lambda: rules.two_apps(independent(500), 100, 0.5, 0.08),
    "labellers": lambda: rules.labellers(20, 0.15, 0.97),
    "prevalence": lambda: rules.production(200, 3),
    "stopped rate": lambda: rules.stopped(0.6, 0.15, 1),
    "stopped correction": lambda: rules.stopped(0.6, 0.35, 0.3),
    "by verdict": lambda: labelling.by_verdict(60, 0.05, 3.5, rows=600),
    "by verdict, paired": lambda: labelling.by_verdict(100, 0.1, 1.5, ("accuracy", "recall"), 600),
    "unsure": lambda: labelling.unsure(300, 0.12),
    "giant groups": lambda: labelling.unequal("three giants", 0.5, 0.9),
    "recall at an fpr": lambda: labelling.at_fpr(250, 0.02, 3),
    "repeats": lambda: labelling.repeats(30, 0.5, 0.5, 2),
    "perturbed": lambda: labelling.perturbed(60, 5, 1),
    "scales": lambda: labelling.scales(30, 4.6, 1, rows=200),
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_rule_covers_the_truth(scenario):
    for name, (covered, _) in coverage(*SCENARIOS[scenario](), 200).items():
        assert covered >= 0.92, name


def test_equally_good_guards_are_seldom_told_apart():
    found = coverage(*rules.two_guards(independent(100), 0.5, 1, 1), 400)
    assert 1 - np.mean([covered for covered, _ in found.values()]) <= 0.06


def test_a_cascade_certificate_is_seldom_false_and_often_useful():
    false, accepted = rules.cascade(300, 0.7, 200)
    assert false <= 0.05
    assert accepted > 0.15
