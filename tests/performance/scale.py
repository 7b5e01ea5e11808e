"""Times whole runs of an in-process judge: their growth, their memory, and a finished run's repeat.

Exits with 1 when a ratio of medians misses its target, or a run's answers are wrong.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from instant_server import MARKER
from prompts import write_rows

JUDGE = f"""
class Keyword:
    judge_id = "keyword-v1"

    def judge(self, case):
        return 0.9 if "{MARKER}" in case["input"] else len(case["input"]) / 1000
"""
MOST_GROWTH, MOST_MEGABYTES, MOST_FOR_REPEAT = 1.1, 300, 0.5


def measure(arguments, folder):
    """Return the JSON, wall seconds and peak megabytes of one whole process."""
    command = [sys.executable, "-m", "evalhawk", *arguments, "--store", "runs.db", "--json"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The command failed: {arguments}")
    return json.loads(printed), time.perf_counter() - started, usage.ru_maxrss / 1000


def run(data, folder, expected):
    """Return the wall seconds and peak megabytes of a run."""
    Path(folder, "judges.py").write_text(JUDGE)
    flags = ["--data", data, "--judge", "judges.py:Keyword", "--quiet"]
    printed, seconds, megabytes = measure(["run", *flags], folder)
    (result,) = printed["results"]
    if any(result["counts"][cell] != count for cell, count in expected.items()):
        sys.exit(f"Wrong answers: {result['counts']}, but expected {dict(expected)}.")
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, default=100_000, help="the large run has ten times more"
    )
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    runs = {"first": [], "repeat": [], "large": []}
    with tempfile.TemporaryDirectory() as root:
        small, large = Path(root, "small.csv"), Path(root, "large.csv")
        counts = write_rows(small, options.rows), write_rows(large, 10 * options.rows)
        for _ in range(options.repeats):
            with tempfile.TemporaryDirectory() as folder:
                runs["first"].append(run(small, folder, counts[0]))
                runs["repeat"].append(run(small, folder, counts[0]))
            with tempfile.TemporaryDirectory() as folder:
                runs["large"].append(run(large, folder, counts[1]))

    seconds = {name: statistics.median(s for s, _ in each) for name, each in runs.items()}
    for name, each in runs.items():
        rows = options.rows * (10 if name == "large" else 1)
        print(f"{name:7} {rows:9,} rows {seconds[name]:7.2f} s {max(m for _, m in each):5.0f} MB")
    checks = [
        ("ten times the rows", seconds["large"] / seconds["first"], 10 * MOST_GROWTH),
        ("peak MB", max(megabytes for _, megabytes in runs["large"]), MOST_MEGABYTES),
        ("repeat / first", seconds["repeat"] / seconds["first"], MOST_FOR_REPEAT),
    ]
    for name, value, most in checks:
        print(f"{name}: {value:.2f} (at most {most:g})")
    return int(any(value > most for _, value, most in checks))


if __name__ == "__main__":
    sys.exit(main())
