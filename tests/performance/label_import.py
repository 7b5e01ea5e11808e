"""Measures the time and memory of `labels import` on a large run.

Exits with 1 when an import needs more memory than the target, or saves the wrong labels.
"""

import argparse
import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

from prompts import write_rows
from scale import JUDGE, measure

MOST_MEGABYTES = 150


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows, peaks = parser.parse_args().rows, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_rows(folder / "all.csv", rows)
        lines = (folder / "all.csv").read_text().splitlines()
        (folder / "data.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines))
        (folder / "some.csv").write_text("\n".join(islice(lines, rows // 100 + 1)))
        (folder / "corrected.csv").write_text("\n".join(lines).replace(",unsafe", ",safe", 100))
        (folder / "judges.py").write_text(JUDGE)
        measure(["run", "--data", "data.csv", "--judge", "judges.py:Keyword", "--quiet"], folder)
        for file, labels in (("some.csv", rows // 100), ("all.csv", rows), ("corrected.csv", rows)):
            command = ["labels", "import", "latest", file, "--design", "random"]
            printed, seconds, megabytes = measure(command, folder)
            if printed["counts"]["labelled"] != labels:
                sys.exit(f"Wrong answer: {json.dumps(printed['counts'])}")
            print(f"{file:14} {labels:9,} labels {seconds:7.2f} s {megabytes:5.0f} MB", flush=True)
            peaks.append(megabytes)
    return int(max(peaks) > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
