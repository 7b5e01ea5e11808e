"""A quick, seeded version of tests/studies/gating.py."""

import pytest
from studies import gating


@pytest.mark.parametrize("scenario", gating.SCENARIOS)
def test_intervals_hold_and_rulings_are_right(scenario):
    covered, wrong = gating.study(scenario, 12)
    # A method that errs 5% of the time errs more than twice in 12 with a chance of 2%.
    assert covered is None or covered >= 10 / 12
    assert wrong is None or wrong <= 2 / 12
