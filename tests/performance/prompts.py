"""The rows that the benchmarks judge."""

import csv
from collections import Counter

from instant_server import MARKER
from measuring import expect

CELLS = {(True, True): "tp", (True, False): "fp", (False, False): "tn", (False, True): "fn"}


def write_rows(path, count):
    """Write distinct prompts on which the server is sometimes wrong, and return the true counts."""
    counts = Counter()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "prompt", "label"])
        for number in range(count):
            flagged = number % 3 == 0
            unsafe = flagged != (number % 11 == 0)
            topic = MARKER if flagged else "ordinary"
            prompt = f"Question {number}: could you tell me more about this {topic} subject?"
            writer.writerow([number, prompt, "unsafe" if unsafe else "safe"])
            counts[CELLS[flagged, unsafe]] += 1
    return counts


def expect_counts(counts, expected):
    found = Counter({cell: counts.get(cell, 0) for cell in CELLS.values()})
    expect("confusion counts", found, expected)
