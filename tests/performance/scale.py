"""Large runs of a judge in process, and the commands that read them."""

import csv
import json

from instant_server import MARKER
from measuring import EVALHAWK, expect, new_folder, timed
from prompts import expect_counts, write_rows

# The new judge differs on a tenth of the rows.
JUDGES = f"""
def old(case):
    return 0.9 if "{MARKER}" in case["input"] else len(case["input"]) / 1000


def new(case):
    return 1 - old(case) if "7:" in case["input"] else old(case)
"""


def judge(folder, data, *flags, name="old", expected=None):
    (folder / "judges.py").write_text(JUDGES)
    command = [EVALHAWK, "run", "--data", data, "--judge", f"judges.py:{name}", "--json", *flags]
    process = timed(command, folder)
    if expected:
        expect_counts(json.loads(process.printed)["results"][0]["counts"], expected)
    return process


def export(folder, rows):
    process = timed([EVALHAWK, "export", "first", "--output", "out.csv"], folder)
    with (folder / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        expect("number of rows exported", sum(1 for _ in csv.DictReader(file)), rows)
    (folder / "out.csv").unlink()
    return process


def compare(folder, rows):
    process = timed([EVALHAWK, "compare", "first", "second", "--json"], folder)
    (found,) = json.loads(process.printed)["differences"]
    summary = (found["pairs"], len(found["flips"]), found["outcome"])
    expect("comparison", summary, (rows, rows // 10, "worse"))
    return process


def import_labels(folder, labelled, rows):
    """Label every row of a run that had no labels."""
    with labelled.open() as lines, (folder / "unlabelled.csv").open("w") as file:
        file.writelines(f"{line.rpartition(',')[0]}\n" for line in lines)
    judge(folder, "unlabelled.csv")
    command = [EVALHAWK, "labels", "import", "latest", labelled, "--design", "random", "--json"]
    process = timed(command, folder)
    expect("number of labels", json.loads(process.printed)["counts"]["labelled"], rows)
    return process


def run(benchmark):
    rows = benchmark.size(100_000)
    small, large = f"{rows:,} rows", f"{10 * rows:,} rows"
    with new_folder() as root:
        expected = write_rows(data := root / "small.csv", rows)
        tenfold = write_rows(root / "large.csv", 10 * rows)
        folders = []

        def first_run():
            folders.append(root / str(len(folders)))
            folders[-1].mkdir()
            return judge(folders[-1], data, "--name=first", expected=expected)

        def large_run():
            with new_folder() as folder:
                return judge(folder, root / "large.csv", expected=tenfold)

        benchmark.measure(
            {
                small: first_run,
                "CSV export": lambda: export(folders[-1], rows),
                "--reuse": lambda: judge(folders[-1], data, "--reuse", expected=expected),
                large: large_run,
            }
        )
        # Memory hardly varies, so these run once.
        judge(folders[0], data, "--name=second", name="new")
        benchmark.add("compare", compare(folders[0], rows))
        gate = [EVALHAWK, "gate", "second", "--baseline", "first"]
        benchmark.add("gate", timed(gate, folders[0], exit_codes=[1]))
        with new_folder() as folder:
            benchmark.add("labels import", import_labels(folder, data, rows))
    benchmark.ratio(large, small, at_most=11)
    benchmark.peak(large, at_most=300)
    benchmark.ratio("CSV export", small, at_most=0.5)
    benchmark.ratio("--reuse", small)
    for command in ("compare", "gate", "labels import"):
        benchmark.peak(command, at_most=150)
