"""A quick, seeded version of tests/studies/gating.py."""

import pytest
from studies import gating


@pytest.mark.parametrize("scenario", gating.SCENARIOS)
def test_intervals_hold_and_rulings_are_right(scenario):
    covered, wrong = gating.study(scenario, 6)
    # A method that errs 5% of the time errs more than once in 6 with a chance of 3%.
    assert covered is None or covered >= 5 / 6
    assert wrong is None or wrong <= 1 / 6
