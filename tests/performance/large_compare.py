"""Measures the peak memory of `compare` and `gate` on two large runs.

Exits with 1 when either is over its target, or the comparison is wrong.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from instant_server import MARKER
from prompts import write_rows

JUDGES = f"""
def old(case):
    return 0.9 if "{MARKER}" in case["input"] else len(case["input"]) / 1000


def new(case):
    return 1 - old(case) if "7:" in case["input"] else old(case)
"""
MOST_MEGABYTES = 150


def evalhawk(folder, *arguments):
    """Return what one whole process prints, its wall seconds and its peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "evalhawk", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return printed, time.perf_counter() - started, usage.ru_maxrss / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="a tenth of them flip")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder, "rows.csv"), rows)
        Path(folder, "judges.py").write_text(JUDGES)
        for name in ("old", "new"):
            evalhawk(
                folder, "run", "--data=rows.csv", f"--judge=judges.py:{name}", f"--name={name}"
            )
        measured = {
            command: evalhawk(folder, *command.split())
            for command in ("compare old new", "gate new --baseline old", "compare old new --json")
        }
    (found,) = json.loads(measured["compare old new --json"][0])["differences"]
    if (found["pairs"], len(found["flips"]), found["outcome"]) != (rows, rows // 10, "worse"):
        sys.exit(f"Wrong answer: {found['sentence']}")
    for command, (_, seconds, megabytes) in measured.items():
        print(f"{command:25} {seconds:6.1f} s {megabytes:5.0f} MB (at most {MOST_MEGABYTES})")
    return int(any(megabytes > MOST_MEGABYTES for _, _, megabytes in measured.values()))


if __name__ == "__main__":
    sys.exit(main())
