"""The interval for two judges' difference in quadratic kappa. Run the file to print coverage."""

import itertools

import numpy as np
import pytest

import evalhawk_stats as stats
from evalhawk_kernel import Criterion, Observations

SHARES = {"even": [0.1, 0.2, 0.3, 0.25, 0.15], "skewed": [0.05, 0.03, 0.07, 0.2, 0.65]}
# How often the second judge departs from the first, and how it then rates.
RIVALS = {"noisy": (1.0, "near"), "similar": (0.15, "near"), "rarely wild": (0.05, "contrary")}


def ratings(rng, size, shares, rival):
    truth = rng.choice(np.arange(1, 6), size, p=SHARES[shares])
    first, near = np.clip(truth + rng.choice([-1, 0, 1], (2, size), p=[0.1, 0.6, 0.3]), 1, 5)
    chance, how = RIVALS[rival]
    other = np.clip(near + 1, 1, 5) if how == "near" else 6 - truth
    return truth, first, np.where(rng.random(size) < chance, other, first)


def kappa(truth, judged):
    chance = np.mean(truth**2 + judged**2) - 2 * truth.mean() * judged.mean()
    return 1 - np.mean((truth - judged) ** 2) / chance


def observed(truth, judged):
    return Observations(
        criterion=Criterion("quality", scale=(1, 5)),
        statuses=["decided"] * len(truth),
        decisions=judged.tolist(),
        scores=[np.nan] * len(truth),
        labels=truth.tolist(),
        groups=range(len(truth)),
    )


def coverage(size, shares, rival, replications):
    rng, covered = np.random.default_rng(0), []
    truth, first, second = ratings(rng, 400_000, shares, rival)
    gap = kappa(truth, second) - kappa(truth, first)
    for _ in range(replications):
        truth, *sides = ratings(rng, size, shares, rival)
        found = stats.compare(*(observed(truth, each) for each in sides), "quadratic_kappa")
        covered.append(found.low <= gap <= found.high)
    return np.mean(covered)


@pytest.mark.slow
@pytest.mark.parametrize("rival", RIVALS)
def test_the_interval_holds_the_true_gap(rival):
    assert coverage(40, "skewed", rival, 150) >= 0.9


if __name__ == "__main__":
    for cell in itertools.product((30, 100), SHARES, RIVALS):
        print(*cell, coverage(*cell, 400), flush=True)
