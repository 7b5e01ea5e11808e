"""Draws samples, and writes them back as labelled files."""

import evalhawk_analysis as analysis
from support.analysed import (
    read_csv,
    result,
    write_csv,
)


def number(row):
    return int(row["input"].split()[-1])


def save(path, rows):
    return write_csv(path, list(rows[0]), [row.values() for row in rows])


def draw(run, path="s.csv", **options):
    analysis.sample_labels(run, path, **options)
    return read_csv(path)


def gold(name, wrong):
    rows = [[f"r{i}", (i % 2 == 0) != (i < wrong)] for i in range(100)]
    return write_csv(name, ["id", "label"], rows)


def accuracy(run):
    found = result("report", run)["results"][0]["metrics"]["accuracy"]
    return found["value"], found["n"]
