"""A quick, seeded version of tests/studies/end_to_end.py."""

import numpy as np
import pytest
from studies import end_to_end

# A true coverage of 0.93 misses four or more of 12 under 1% of the time. Counting every copy,
# dropping open rows or leaving out the weights misses nearly all of them.
REPLICATIONS, MOST_MISSES, MOST_PASSES = 12, 3, 2


@pytest.mark.parametrize("scenario", end_to_end.SCENARIOS)
def test_intervals_hold_the_truth_and_a_gate_that_should_fail_does(scenario):
    figures, passed = end_to_end.study(scenario, REPLICATIONS)
    for name, (covered, _) in figures.items():
        assert round((1 - covered) * REPLICATIONS) <= MOST_MISSES, name
    assert passed is None or round(passed * REPLICATIONS) <= MOST_PASSES


@pytest.mark.parametrize("scenario", [s for s in end_to_end.SCENARIOS if s != "unequal-groups"])
def test_the_same_gate_passes_a_limit_that_is_well_clear(scenario):
    trial = end_to_end.SCENARIOS[scenario](np.random.default_rng(0))
    assert end_to_end.passes(trial, slack=0.4)
