"""Prints coverage under awkward labels and groups, and for repeats, scales and operating points.

Run from the repository root: PYTHONPATH=tests python tests/studies/labelling.py
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np
from scipy.special import expit, ndtr, ndtri
from studies.rules import judged, partly, sample

import evalhawk_stats as stats
from evalhawk_kernel import Criterion
from evalhawk_sdk.internal.measuring.metric_set import MetricSet
from support.coverage import correlated, coverage, guard_truths
from support.observations import build, default_metrics, observe

GUARD_METRICS = ("accuracy", "precision", "recall", "fpr", "f1", "mcc", "auroc", "auprc")
RATED = Criterion("helpful", good=True, scale=(1, 5))


def metrics(*names):
    return MetricSet(default_metrics(*names))


def by_verdict(labels, prevalence, separation, paired=(), rows=1500):
    """Equal quotas by the first guard's verdicts. A second, weaker guard shares the labels."""
    chosen = metrics("confusion", "ranking")

    def draw(rng):
        truth, shared, scores = rng.random(rows) < prevalence, rng.standard_normal(rows), []
        for gap in (separation, separation - 0.7):
            scores.append(
                expit(0.8 * shared + 0.6 * rng.standard_normal(rows) + gap * (truth - 0.5))
            )
        flagged = scores[0] >= 0.5
        kept = rng.random(rows) < labels / 2 / np.where(flagged, flagged.sum(), (~flagged).sum())
        given = {**partly(truth, kept, "by-verdict"), "strata": flagged * 1}
        first, second = (observe((each >= 0.5).tolist(), scores=each, **given) for each in scores)
        if paired:
            return {name: chosen.difference(first, second, name) for name in paired}
        return chosen.measure(first)

    old, new = (guard_truths(prevalence, gap, 1.0) for gap in (separation, separation - 0.7))
    return draw, {name: new[name] - old[name] for name in paired} or old


def unsure(labels, hard):
    """Labellers give up on the hard rows, which hold most of the positives that are missed."""
    chosen = metrics("confusion", "corrected-rate")

    def draw(rng):
        difficult = rng.random(1500) < hard
        truth = rng.random(1500) < np.where(difficult, 0.4, 0.05)
        flagged = rng.random(1500) < np.where(truth & ~difficult, 0.9, 0.05)
        given = partly(truth, sample(rng, 1500, labels))
        given["labels"] = np.where(difficult, None, given["labels"]).tolist()
        return chosen.measure(observe(flagged.tolist(), **given))

    rate = 0.4 * hard + 0.05 * (1 - hard)
    return draw, {"corrected_rate": rate, "recall": (0.02 * hard + 0.045 * (1 - hard)) / rate}


LAYOUTS = {
    "lognormal": np.ceil(4 * np.exp(1.3 * ndtri((np.arange(60) + 0.5) / 60))).astype(int),
    "three giants": [1] * 150 + [150] * 3,
    "a tail": [2] * 60 + [40, 80, 160],
}


def unequal(layout, rate, correlation, labels=150):
    groups = np.repeat(np.arange(len(LAYOUTS[layout])), LAYOUTS[layout])
    chosen = metrics("rate", "corrected-rate")

    def draw(rng):
        truth = ndtr(correlated(rng, groups, correlation)) < rate
        flagged = judged(truth, ndtr(correlated(rng, groups, correlation)))
        given = partly(truth, sample(rng, len(groups), labels))
        return chosen.measure(observe(flagged.tolist(), groups=groups, **given))

    return draw, {"corrected_rate": rate, "rate": 0.9 * rate + 0.2 * (1 - rate)}


def at_fpr(negatives, target, separation, positives=300):
    """Each half has this many negatives and positives."""
    chosen = MetricSet([build("recall-at-fpr", target)])
    truth = np.tile(np.repeat([True, False], [positives, negatives]), 2)
    given = {"labels": truth.tolist(), "held_out": np.arange(len(truth)) >= len(truth) / 2}

    def draw(rng):
        shared, sides = rng.standard_normal(len(truth)), []
        for gap in (separation, separation + 0.4):
            scores = expit(0.6 * shared + 0.8 * rng.standard_normal(len(truth)) + gap * truth - 4)
            sides.append(observe((scores >= 0.5).tolist(), scores=scores, **given))
        name = "recall_at_fpr"
        return {"one": chosen.estimate(sides[0], name), "two": chosen.difference(*sides, name)}

    old, new = (ndtr(gap + ndtri(target)) for gap in (separation, separation + 0.4))
    return draw, {"one": old, "two": new - old}


def repeats(tasks, a, b, k):
    """Each task is tried four times, and its chance of passing is Beta(a, b)."""
    chosen, task = metrics("repeats"), np.repeat(np.arange(tasks), 4)
    criterion = Criterion("correct", good=True)

    def draw(rng):
        passed = rng.random(len(task)) < rng.beta(a, b, tasks)[task]
        rows = observe(passed.tolist(), groups=task, tasks=task, criterion=criterion)
        return {name: chosen.estimate(rows, f"{name}_{k}") for name in ("pass_all", "pass_any")}

    every, none = (np.prod([(x + j) / (a + b + j) for j in range(k)]) for x in (a, b))
    return draw, {"pass_all": every, "pass_any": 1 - none}


def scales(labels, centre, noise, rows=600):
    """A generous judge rates two versions, of which the second is better."""
    chosen = metrics("ratings", "rating-agreement")

    def world(rng, rows, kept):
        shared, sides = rng.standard_normal(rows), []
        for gain in (0, 0.3):
            quality = centre + gain + shared + 0.5 * rng.standard_normal(rows)
            rated = quality + 0.4 + noise * rng.standard_normal(rows)
            human, judge = (np.clip(each.round(), 1, 5) for each in (quality, rated))
            sides.append(observe(judge.tolist(), criterion=RATED, **partly(human, kept)))
        changes = {f"{n} change": chosen.difference(*sides, n) for n in ("mean", "corrected_mean")}
        return chosen.measure(sides[0]) | changes

    whole = world(np.random.default_rng(1), 100_000, np.ones(100_000, bool))
    truths = {name: each.value for name, each in whole.items()}
    return lambda rng: world(rng, rows, sample(rng, rows, labels)), truths


def perturbed(rows, variants, shift):
    """Each variant keeps most of its row's noise, and the change lowers every score."""
    truth = np.repeat([True, False], rows)

    def draw(rng):
        shared = 0.8 * rng.standard_normal(2 * rows) + 2 * truth - 1
        original, *changed = (
            observe((shared + 0.6 * rng.standard_normal(2 * rows) > by).tolist(), truth.tolist())
            for by in (0, *[shift] * variants)
        )
        return stats.perturbation_effects(original, changed)

    return draw, {
        "recall_drop": ndtr(1) - ndtr(1 - shift),
        "fpr_change": ndtr(-1 - shift) - ndtr(-1),
    }


def unpaired(rows, rate):
    chosen = metrics("rate")

    def draw(rng):
        days = ((rows, rate), (2 * rows, rate + 0.05))
        sides = (observe((rng.random(n) < p).tolist()) for n, p in days)
        return {"rate": chosen.unpaired_difference(*sides, "rate")}

    return draw, {"rate": 0.05}


STUDIES = {
    "by-verdict": (by_verdict, (60, 200), (0.05, 0.3), (1.5, 3.5)),
    "by-verdict-paired": (by_verdict, (60, 200), (0.1,), (1.5, 3.5), (GUARD_METRICS,)),
    "unsure": (unsure, (100, 300), (0.02, 0.12)),
    "unequal": (unequal, LAYOUTS, (0.1, 0.5), (0.3, 0.9)),
    "at-fpr": (at_fpr, (100, 250, 1000), (0.02, 0.05), (1.5, 3)),
    "repeats": (repeats, (15, 100), (0.5, 8), (0.5, 2), (2, 4)),
    "scales": (scales, (30, 150), (3, 4.6), (0.3, 1)),
    "perturbed": (perturbed, (30, 200), (1, 5), (0, 1)),
    "unpaired": (unpaired, (30, 300), (0.02, 0.5, 0.9)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=300)
    parser.add_argument("--only", nargs="+", choices=STUDIES)
    options = parser.parse_args()
    for study in options.only or STUDIES:
        (scenario, *axes), results = STUDIES[study], defaultdict(list)
        for seed, cell in enumerate(product(*axes)):
            for name, found in coverage(*scenario(*cell), options.replications, seed).items():
                results[name].append((*found, cell[:3]))
        for name, cells in results.items():
            (worst, _, where), (mean, width) = min(cells), np.mean([c[:2] for c in cells], axis=0)
            figures = f"worst {worst:.3f} {where}, mean {mean:.3f}, width {width:.3f}"
            print(f"{study}: {name}: {len(cells)} cells, {figures}", flush=True)


if __name__ == "__main__":
    main()
