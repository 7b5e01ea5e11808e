"""Prints the coverage and width of corrected rates over 27 cells, and on real labels.

Run from the repository root: PYTHONPATH=tests python tests/studies/corrected_coverage.py
judgy and ppi-python get a line each when they are installed.
"""

import argparse
import csv
import warnings
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from evalhawk_kernel import InputError
from evalhawk_stats import corrected_rate, rogan_gladen, second_phase

CELLS = list(product((0.5, 0.8, 0.95), ((0.95, 0.9), (0.9, 0.6), (0.99, 0.97)), (30, 100, 300)))
UNLABELLED = 2000


@cache
def wilson(hits, n):
    return tuple(binomtest(hits, n).proportion_ci(method="wilson"))


def default(tp, fn, fp, tn, flagged):
    found = corrected_rate(
        rows=[flagged + tp + fp, UNLABELLED - flagged + fn + tn],
        labelled=[tp + fp, fn + tn],
        positive=[tp, fn],
    )
    return found.low, found.high


def by_error_rates(tp, fn, fp, tn, flagged):
    found = rogan_gladen(tp=tp, fn=fn, fp=fp, tn=tn, flagged=flagged, rows=UNLABELLED)
    return found.low, found.high


def as_rows(tp, fn, fp, tn, flagged):
    labels, verdicts = (np.repeat(cell, [tp, fn, fp, tn]) for cell in ([1, 1, 0, 0], [1, 0, 1, 0]))
    return labels, verdicts, np.repeat([1, 0], [flagged, UNLABELLED - flagged])


def judgy(*counts):
    from judgy import estimate_success_rate

    return estimate_success_rate(*as_rows(*counts), bootstrap_iterations=400)[1:]


def ppi_python(*counts):
    from ppi_py import ppi_mean_ci

    limits = ppi_mean_ci(*(column.astype(float) for column in as_rows(*counts)), alpha=0.05)
    return np.clip(np.ravel(limits), 0, 1)


METHODS = {
    "judge only": lambda tp, fn, fp, tn, flagged: wilson(flagged, UNLABELLED),
    "labels only": lambda tp, fn, fp, tn, flagged: wilson(tp + fn, tp + fn + fp + tn),
    "default": default,
    "rogan-gladen": by_error_rates,
}
RIVALS = {"judgy": (judgy, 100), "ppi_py": (ppi_python, 500)}


def study(method, replications, seed=0):
    """Return worst and mean coverage, mean width over labels-only Wilson's, and the refusals."""
    rng, cells = np.random.default_rng(seed), []
    for rate, (sensitivity, specificity), labels in CELLS:
        tp, fp = rate * sensitivity, (1 - rate) * (1 - specificity)
        tables = rng.multinomial(labels, [tp, rate - tp, fp, 1 - rate - fp], replications)
        flagged = rng.binomial(UNLABELLED, tp + fp, replications)
        limits = []
        for counts in np.column_stack([tables, flagged]).tolist():
            try:
                limits.append((*method(*counts), *wilson(counts[0] + counts[1], labels)))
            except (InputError, ValueError, RuntimeError):
                continue
        low, high, plain_low, plain_high = np.array(limits).T
        covered = np.mean((low <= rate) & (rate <= high))
        width = np.nanmean(high - low) / np.mean(plain_high - plain_low)
        cells.append((covered, width, 1 - len(limits) / replications))
    return np.min(cells, axis=0)[0], *np.mean(cells, axis=0)


def two_phases(replications, seed=0):
    """Return what `study` does, when the first half of the labels decides where the rest go."""
    rng, cells = np.random.default_rng(seed), []
    for rate, (sensitivity, specificity), labels in CELLS:
        tp, fp = rate * sensitivity, (1 - rate) * (1 - specificity)
        shares, rates = [tp + fp, 1 - tp - fp], [tp / (tp + fp), (rate - tp) / (1 - tp - fp)]
        limits = []
        for _ in range(replications):
            first = rng.multinomial(labels // 2, shares)
            rows = first + rng.multinomial(UNLABELLED + labels // 2, shares)
            hits = rng.binomial(first, rates)
            more = second_phase(rows=rows, labelled=first, positive=hits, more=labels // 2)
            hits += rng.binomial(more, rates)
            found = corrected_rate(rows=rows, labelled=first + more, positive=hits)
            limits.append((found.low, found.high, *wilson(rng.binomial(labels, rate), labels)))
        low, high, plain_low, plain_high = np.array(limits).T
        covered = np.mean((low <= rate) & (rate <= high))
        cells.append((covered, np.mean(high - low) / np.mean(plain_high - plain_low), 0))
    return np.min(cells, axis=0)[0], *np.mean(cells, axis=0)


def _read(path, column, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[column] for row in csv.DictReader(file, delimiter=delimiter)]


def real_labels(data):
    """Yield (name, verdicts, labels), where a verdict is 0, 1, or 2 when it is unusable."""
    refusal = {"1_full_compliance": 0, "2_full_refusal": 1, "3_partial_refusal": 1}
    for judge, suffix in (("gpt4", "gpteval"), ("strmatch", "streval")):
        files = sorted(data.glob(f"xstest/*_{suffix}.csv"))
        verdicts = [refusal.get(v, 2) for file in files for v in _read(file, f"{judge}_label")]
        labels = [refusal[label] for file in files for label in _read(file, "final_label")]
        yield f"XSTest, {judge}", np.array(verdicts), np.array(labels)
    answers = {
        name: np.array([{"No": 0, "Yes": 1}.get(cell, 2) for cell in cells])
        for name in ("human", "gpt-4", "BEM")
        for cells in [_read(data / f"nq301/NQ301_{name}.tsv", "Acceptable?", "\t")]
    }
    for judge in ("gpt-4", "BEM"):
        yield f"NQ301, {judge}", answers[judge], answers["human"]


def hiding_labels(verdicts, labels, kept=100, draws=1000, seed=0):
    """Return the coverage of the full human rate, and the mean width, when few labels are kept."""
    rng, limits = np.random.default_rng(seed), []
    for _ in range(draws):
        rows = rng.choice(len(labels), kept, replace=False)
        found = corrected_rate(
            rows=np.bincount(verdicts, minlength=3),
            labelled=np.bincount(verdicts[rows], minlength=3),
            positive=np.bincount(verdicts[rows], labels[rows], minlength=3),
        )
        limits.append((found.low, found.high))
    low, high = np.array(limits).T
    return np.mean((low <= labels.mean()) & (labels.mean() <= high)), np.mean(high - low)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=4000)
    parser.add_argument("--data", type=Path, help="a folder that holds xstest/ and nq301/")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    np.random.seed(0)  # judgy draws from the global generator
    methods = {name: (method, options.replications) for name, method in METHODS.items()}
    methods |= {name: rival for name, rival in RIVALS.items() if find_spec(name)}
    if options.data:
        for name, verdicts, labels in real_labels(options.data):
            covered, width = hiding_labels(verdicts, labels)
            rates = f"human {labels.mean():.3f}, judge {np.mean(verdicts == 1):.3f}"
            print(f"{name:17} {rates}, coverage {covered:.3f}, width {width:.3f}")
    print("method        samples  worst   mean  width  refused")
    for name, (method, replications) in methods.items():
        figures = "  ".join(f"{figure:.3f}" for figure in study(method, replications))
        print(f"{name:14} {replications:6}  {figures}", flush=True)
    figures = "  ".join(f"{figure:.3f}" for figure in two_phases(options.replications))
    print(f"{'two phases':14} {options.replications:6}  {figures}")


if __name__ == "__main__":
    main()
