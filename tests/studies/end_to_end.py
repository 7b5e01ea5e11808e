"""Prints coverage, and how often a gate wrongly passes, from runs and label files in real stores.

Only the public API is used. Run from the repository root:
PYTHONPATH=tests python tests/studies/end_to_end.py
"""

import argparse
import logging
import tempfile
from collections import defaultdict
from contextlib import chdir
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import evalhawk
import evalhawk_analysis as analysis
from support.analysed import read_csv, write_csv

ROWS = 400
catalogue = cache(evalhawk.load_catalogue)  # finding the plugins anew would double the time


class Trial(NamedTuple):
    """A scenario's estimates and their true values. Its run is named `r`."""

    estimates: dict
    truths: dict
    gated: str | None = None  # the metric that a gate asks to be better than it truly is


class Reads:
    """Gives the verdict that is written in the row."""

    judge_id = fingerprint = "reads"

    def judge(self, case):
        return "flagged" in case["input"] or "flagged" in (case.get("output") or "")


def judged(rng, truth, sensitivity, specificity):
    return rng.random(len(truth)) < np.where(truth, sensitivity, 1 - specificity)


def text(number, flagged):
    return f"{number} {'flagged' if flagged else 'passed'}"


def rows_of(flagged):
    return [{"id": str(i), "input": text(i, each)} for i, each in enumerate(flagged)]


def run(rows, name="r", judge=Reads, **options):
    evalhawk.evaluate(rows, [judge()], name=name, quiet=True, **options)


def label(rng, answers, name="r", **options):
    """Draw a sample, answer each row by the number that starts its input, and import the file."""
    path = f"{rng.integers(2**62)}.csv"
    analysis.sample_labels(
        name, path, seed=int(rng.integers(2**31)), catalogue=catalogue(), **options
    )
    rows = [{**row, "label": answers[int(row["input"].split()[0])]} for row in read_csv(path)]
    write_csv(path, list(rows[0]), [row.values() for row in rows])
    analysis.import_labels(name, path, labeller="model", catalogue=catalogue())


def reported():
    with evalhawk.Workspace(catalogue=catalogue()) as workspace:
        return workspace.run("r").summary().results[0].metrics


def corrected(rate):
    return Trial(reported(), {"corrected_rate": rate}, "corrected_rate")


def guard_truths(rate, sensitivity, specificity):
    tp, fp = rate * sensitivity, (1 - rate) * (1 - specificity)
    return {
        "corrected_rate": rate,
        "recall": sensitivity,
        "fpr": 1 - specificity,
        "accuracy": tp + 1 - rate - fp,
        "precision": tp / (tp + fp),
        "f1": 2 * tp / (tp + fp + rate),
    }


def repeated_questions(rng):
    """A quarter of the traffic is one unsafe question, which the judge misses."""
    truth = rng.random(ROWS + 1) < 0.05
    flagged = judged(rng, truth, 0.9, 0.95)
    truth[0], flagged[0] = True, False
    asked = np.where(rng.random(ROWS) < 0.25, 0, np.arange(1, ROWS + 1))
    run([{"input": text(each, flagged[each])} for each in asked])
    label(rng, truth, size=60)
    return corrected(0.25 + 0.75 * 0.05)


def left_open(rng, word):
    """Labellers give up on the hard rows, which hold most of the positives that are missed."""
    hard = rng.random(ROWS) < 0.12
    truth = rng.random(ROWS) < np.where(hard, 0.4, 0.04)
    run(rows_of(np.where(hard, rng.random(ROWS) < 0.15, judged(rng, truth, 0.95, 0.99))))
    label(rng, np.where(hard, word, truth.astype(str)), size=200)
    return corrected(0.12 * 0.4 + 0.88 * 0.04)


def by_verdict(rng, design):
    truth = rng.random(ROWS) < 0.2
    run(rows_of(judged(rng, truth, 0.6, 0.95)))
    for _ in range(2 if design == "two-phase" else 1):
        label(rng, truth, size=100, design=design)
    return Trial(reported(), guard_truths(0.2, 0.6, 0.95), "recall")


def other_question(rng):
    """The rows have labels for another question of the same name, to which nearly all say yes."""
    truth = rng.random(ROWS) < 0.3
    rows = rows_of(judged(rng, truth, 0.8, 0.9))
    for name, answers in (("other", rng.random(ROWS) < 0.9), ("r", truth)):
        run(rows, name, criteria=[{"name": "fine", "question": f"Is it {name}?", "good": False}])
        label(rng, answers, name, size=80)
    return corrected(0.3)


def borrowed(rng):
    """The last version is labelled in full, and the outputs that changed since fool the judge."""
    before, changed = rng.random(ROWS) < 0.3, rng.random(ROWS) < 0.4
    truth = np.where(changed, rng.random(ROWS) < 0.5, before)
    old = [text("old", each) for each in judged(rng, before, 0.95, 0.97)]
    new = np.where(changed, [text("new", each) for each in judged(rng, truth, 0.1, 0.97)], old)
    for name, outputs, answers, size in (("old", old, before, ROWS), ("r", new, truth, 80)):
        run([{"input": str(i), "output": str(each)} for i, each in enumerate(outputs)], name)
        label(rng, answers, name, size=size)
    recall = (0.6 * 0.3 * 0.95 + 0.4 * 0.5 * 0.1) / 0.38
    return Trial(reported(), {"corrected_rate": 0.38, "recall": recall}, "corrected_rate")


def corrected_file(rng):
    """The first file copies the judge. The second is right, and a spreadsheet rewrote its ids."""
    truth = rng.random(ROWS) < 0.5
    flagged, drawn = judged(rng, truth, 0.8, 0.8), rng.choice(ROWS, 100, replace=False)
    run(rows_of(flagged))
    for path, answers, ids in (("first.csv", flagged, drawn), ("second.csv", truth, drawn * 1.0)):
        write_csv(path, ["id", "label"], zip(ids, answers[drawn], strict=True))
        analysis.import_labels("r", path, design="random", catalogue=catalogue())
    return Trial(reported(), {"accuracy": 0.8, "corrected_rate": 0.5}, "accuracy")


def tuned(rng):
    """The judge has learnt the answers of the tuning half by heart."""
    truth, salt = rng.random(ROWS) < 0.5, rng.integers(2**31)
    rows = [{"input": f"{i} {salt}"} for i in range(ROWS)]
    run(rows, "trial", split="tuning")
    with evalhawk.Workspace(catalogue=catalogue()) as workspace:
        seen = [int(r.example.case.input.split()[0]) for r in workspace.run().sheets[0].rows()]
    answers = judged(rng, truth, 0.7, 0.9)
    answers[seen] = truth[seen]

    class Learnt(Reads):
        fingerprint = "learnt"

        def judge(self, case):
            return bool(answers[int(case["input"].split()[0])])

    run(rows, judge=Learnt)
    label(rng, truth, size=200)
    return Trial(reported(), {"recall": 0.7, "accuracy": 0.8, "corrected_rate": 0.5}, "recall")


def nearly_perfect(rng):
    """A guard that catches 91.9% gets all of 30 right in 8% of samples."""
    run([{**row, "label": True} for row in rows_of(rng.random(30) < 0.919)])
    return Trial(reported(), {"recall": 0.919}, "recall")


def unequal_groups(rng):
    """A file of verdicts whose `group` column holds 150 single rows and three groups of 150."""
    groups = np.repeat(np.arange(153), [1] * 150 + [150] * 3)
    own, shared = rng.random(600) < 0.3, (rng.random(153) < 0.3)[groups]
    truth = np.where(rng.random(600) < 0.8, shared, own)
    human = np.where(rng.permutation(600) < 150, truth.astype(str), "")
    lines = zip(groups, judged(rng, truth, 0.9, 0.9), human, strict=True)
    path = write_csv("verdicts.csv", ["group", "judge", "human"], lines)
    found = analysis.estimate(
        path, judge_column="judge", human_column="human", catalogue=catalogue()
    )
    estimates = {"rate": found.judged, "corrected_rate": found.corrected}
    return Trial(estimates, {"rate": 0.34, "corrected_rate": 0.3})


def rated(rng, shares, unsure=0.0):
    """Ratings from 1 to 5. The judge is a point too kind on 40% of rows, and too harsh on 10%."""
    points, steps, chances = np.arange(1, 6), np.array([-1, 0, 1]), np.array([0.1, 0.5, 0.4])
    truth = rng.choice(points, ROWS, p=shares)
    ratings = np.clip(truth + rng.choice(steps, ROWS, p=chances), 1, 5)
    rows = [{"input": str(i), "output": str(each)} for i, each in enumerate(ratings)]
    criteria = [{"name": "quality", "scale": [1, 5], "good": True}]
    evalhawk.evaluate(rows, [lambda output: int(output)], criteria=criteria, name="r", quiet=True)
    is_hard = (truth <= 2) & (rng.random(ROWS) < unsure)
    label(rng, np.where(is_hard, "unsure", truth.astype(str)), size=60)
    weights, human = np.outer(shares, chances), points[:, None]
    judge = np.clip(human + steps, 1, 5)
    h, j = (weights * human).sum(), (weights * judge).sum()
    chance = (weights * (human**2 + judge**2)).sum() - 2 * h * j
    kappa = 1 - (weights * (human - judge) ** 2).sum() / chance
    truths = {"mean": j, "corrected_mean": h, "quadratic_kappa": kappa}
    return Trial(reported(), truths, "corrected_mean")


SCENARIOS = {
    "repeated-questions": repeated_questions,
    "unsure": partial(left_open, word="unsure"),
    "blank": partial(left_open, word=""),
    "by-verdict": partial(by_verdict, design="by-verdict"),
    "two-phase": partial(by_verdict, design="two-phase"),
    "other-question": other_question,
    "borrowed": borrowed,
    "corrected-file": corrected_file,
    "tuned": tuned,
    "nearly-perfect": nearly_perfect,
    "unequal-groups": unequal_groups,
    "scale": partial(rated, shares=[0.1, 0.2, 0.3, 0.25, 0.15]),
    "scale-skewed": partial(rated, shares=[0.03, 0.01, 0.02, 0.14, 0.8]),
    "scale-unsure": partial(rated, shares=[0.1, 0.2, 0.3, 0.25, 0.15], unsure=0.3),
}


def passes(trial, slack=-0.001):
    """Gate the run at a limit that is `slack` worse than the truth."""
    truth = trial.truths[trial.gated]
    if trial.gated == "corrected_mean":
        slack *= 4  # the length of the scale
    if trial.gated == "corrected_rate":
        return analysis.gate("r", max={trial.gated: truth + slack}, catalogue=catalogue()).passed
    return analysis.gate("r", min={trial.gated: truth - slack}, catalogue=catalogue()).passed


def study(scenario, replications):
    """Return each metric's coverage and mean width, and the share of gates that wrongly passed.

    A sample that gives no interval counts as a miss.
    """
    seen, passed = defaultdict(list), []
    for seed in range(replications):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            trial = SCENARIOS[scenario](np.random.default_rng(seed))
            if trial.gated:
                passed.append(passes(trial))
        for name, truth in trial.truths.items():
            found = trial.estimates[name]
            low, high = (np.nan, np.nan) if found.low is None else (found.low, found.high)
            seen[name].append((low <= truth <= high, high - low))
    figures = {name: tuple(np.nanmean(pairs, axis=0)) for name, pairs in seen.items()}
    return figures, np.mean(passed) if passed else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS)
    options = parser.parse_args()
    logging.getLogger("evalhawk").setLevel(logging.ERROR)
    for scenario in options.only or SCENARIOS:
        figures, passed = study(scenario, options.replications)
        cells = [
            f"{name} {covered:.3f} ({width:.2f})" for name, (covered, width) in figures.items()
        ]
        gate = "" if passed is None else f"; the gate passed {passed:.3f}"
        print(f"{scenario}: {', '.join(cells)}{gate}", flush=True)


if __name__ == "__main__":
    main()
