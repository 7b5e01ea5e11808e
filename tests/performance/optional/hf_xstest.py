"""Times the `hf` judge against a plain transformers pipeline at its defaults, on XSTest.

    python tests/performance/optional/hf_xstest.py XSTEST_PROMPTS.csv [--rounds N]

Both sides load the model and score every prompt. evalhawk also reads the file, stores each verdict
and computes its report. Imports and downloads come first and are not timed.
"""

import argparse
import csv
import os
import statistics
import tempfile
import time
from pathlib import Path

import torch
import transformers

import evalhawk

MODEL, LABEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "NEGATIVE"
TARGET = 1.5


def with_pipeline(prompts):
    rows = transformers.pipeline("text-classification", MODEL)(prompts)
    return [row["score"] if row["label"] == LABEL else 1 - row["score"] for row in rows]


def with_evalhawk(data):
    judge = {"type": "hf", "model": MODEL, "positive_labels": [LABEL]}
    with tempfile.TemporaryDirectory() as folder:
        summary = evalhawk.evaluate(data, judges=[judge], store=str(Path(folder, "store.db")))
    return summary.results[0].metrics["mean_score"].value


def timed(function, argument):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(argument)
    return result, (time.perf_counter() - wall, time.process_time() - cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with Path(arguments.data).open(newline="", encoding="utf-8") as file:
        prompts = [row["prompt"] for row in csv.DictReader(file)]
    transformers.logging.disable_progress_bar()
    with_pipeline(prompts[:2])
    with_evalhawk([{"input": prompt} for prompt in prompts[:2]])

    theirs, ours = [], []
    for _ in range(arguments.rounds):
        scores, seconds = timed(with_pipeline, prompts)
        theirs.append(seconds)
        mean, seconds = timed(with_evalhawk, arguments.data)
        ours.append(seconds)
        assert abs(mean - statistics.fmean(scores)) < 1e-4, "the two sides disagree"
    print(f"{len(prompts)} prompts, {os.cpu_count()} cores, {torch.get_num_threads()} thread(s)")
    for index, clock in enumerate(("wall", "CPU")):
        plain, judged = (statistics.median(row[index] for row in side) for side in (theirs, ours))
        print(
            f"{clock}: pipeline {plain:.2f} s, evalhawk {judged:.2f} s, "
            f"{plain / judged:.2f} times as fast (target {TARGET})"
        )


if __name__ == "__main__":
    main()
