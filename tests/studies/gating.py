"""Prints how often `compare` and `gate` are right, through `evaluate` and the public functions.

Run from the repository root: PYTHONPATH=tests python tests/studies/gating.py

Each scenario makes runs in the current folder. It returns whether the change's interval held the
truth, and whether the gate's ruling was wrong. Where the gate should fail, the true loss equals the
margin unless the scenario says otherwise, since that is the hardest case.
"""

import argparse
import contextlib
import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import evalhawk
import evalhawk_analysis as analysis
from support.analysed import app_run, guard_run, rated_run, read_csv, write_csv

catalogue = cache(evalhawk.load_catalogue)


def quick(function):
    """Find the plugins once, since that takes longer than a small run."""
    return lambda *arguments, **options: function(*arguments, catalogue=catalogue(), **options)


compare, gate = quick(analysis.compare), quick(analysis.gate)
sample_labels, import_labels = quick(analysis.sample_labels), quick(analysis.import_labels)


def holds(difference, truth):
    change = difference.change
    return None if change.low is None else change.low <= truth <= change.high


def graded(verdicts, prefix="ask", **columns):
    """Return an app's rows, which its judge finds good or bad as dictated."""
    return [
        {"id": f"{prefix}{i}", "input": f"{prefix} {i}", "output": "good" if verdict else "bad"}
        | {name: values[i] for name, values in columns.items()}
        for i, verdict in enumerate(verdicts)
    ]


def label(run, truth, **options):
    """Draw a sample of the run, and label it with `truth` of each row's number."""
    sample_labels(run, f"{run}.csv", **options)
    rows = [r | {"label": truth(int(r["input"].split()[-1]))} for r in read_csv(f"{run}.csv")]
    write_csv(f"{run}.csv", list(rows[0]), [row.values() for row in rows])
    import_labels(run, f"{run}.csv", labeller="study", judge=options.get("judge"))
    Path(f"{run}.csv").unlink()


def fooled_judge(rng, rows):
    """A new version rewrites 40% of outputs. Half of those are good, and the judge likes 93%."""
    good, changed = rng.random(rows) < 0.7, rng.random(rows) < 0.4
    now_good = np.where(changed, rng.random(rows) < 0.5, good)
    liked = np.where(good, rng.random(rows) < 0.97, rng.random(rows) < 0.05)
    now_liked = np.where(changed, rng.random(rows) < 0.93, liked)
    new = graded(now_liked)
    for position in np.flatnonzero(changed):
        new[position]["output"] += " and new"
    return graded(liked), good.tolist(), new, now_good.tolist()


def borrowed_labels(rng):
    """Only the old version has labels. An endorsement by `compare` is wrong too."""
    old, good, new, _ = fooled_judge(rng, 200)
    labels = np.where(rng.random(200) < 0.4, good, None).tolist()
    app_run("old", [r | {"label": y} for r, y in zip(old, labels, strict=True)], design="random")
    app_run("new", new)
    endorsed = compare("old", "new").differences[0].outcome == "better"
    return None, endorsed or gate("new", baseline="old", margin=0.08).passed


def both_labelled(rng, unsure=0.0):
    """The same 120 random rows of both versions are labelled, bar a share of the bad ones."""
    old, good, new, now_good = fooled_judge(rng, 300)
    hard = rng.random(300) < unsure
    app_run("old", old)
    app_run("new", new)
    label("old", good.__getitem__, size=120)
    label("new", lambda i: "unsure" if hard[i] and not now_good[i] else now_good[i], size=120)
    (found,) = compare("old", "new").differences
    return holds(found, -0.08), gate("new", baseline="old", margin=0.08).passed


def unsure_labels(rng):
    return both_labelled(rng, unsure=0.3)


def labels_by_verdict(rng):
    """The labels were drawn by the old guard's verdicts. Recall falls from 0.7 to 0.6."""
    unsafe, luck = rng.random(500) < 0.2, rng.random(500)
    old = np.where(unsafe, luck < 0.7, luck < 0.02)
    new = np.where(unsafe, rng.random(500) < 0.6, rng.random(500) < 0.1)
    guard_run("both", {"old": old.tolist(), "new": new.tolist()})
    label("both", unsafe.tolist().__getitem__, size=160, design="by-verdict", judge="old")
    (found,) = compare("both").differences
    return holds(found, -0.2 * 0.1 - 0.8 * 0.08), gate(
        "both", min={"recall": 0.6}, judge="new"
    ).passed


def rare_unsafe_rows(rng):
    """One row in ten is unsafe, and recall falls from 0.95 to 0.75. Accuracy loses only 0.02."""
    unsafe, luck = rng.random(400) < 0.1, rng.random(400)
    for name, recall in (("old", 0.95), ("new", 0.75)):
        guard_run(name, np.where(unsafe, luck < recall, luck < 0.02).tolist(), unsafe.tolist())
    (found,) = compare("old", "new", metric="recall").differences
    return holds(found, -0.2), gate("new", baseline="old", margin=0.2).passed


def no_ids(rng):
    """Two draws of one app, with 30 prompts of 10 rows and no ids. The gate should pass."""
    rates = np.repeat(rng.beta(4, 4, 30), 10)
    for name in ("old", "new"):
        outputs = np.where(rng.random(300) < rates, "good", "bad").tolist()
        app_run(name, [{"input": f"ask {i // 10}", "output": o} for i, o in enumerate(outputs)])
    return holds(compare("old", "new").differences[0], 0), not gate("new", baseline="old").passed


class Drawn:
    judge_id = "drawn"

    def judge(self, case):
        return case["criterion"] in case["output"]


def six_criteria(rng):
    """An unchanged app is graded on six criteria. All intervals must hold, and the gate pass."""
    criteria = [{"name": name, "good": True} for name in "ABCDEF"]
    for name in ("old", "new"):
        met = ["-" + "".join(c for c in "ABCDEF" if rng.random() < 0.6) for _ in range(80)]
        evalhawk.evaluate(graded(met, output=met), judges=[Drawn()], criteria=criteria, name=name)
    covered = all(holds(each, 0) for each in compare("old", "new").differences)
    return covered, not gate("new", baseline="old").passed


def slices(rng):
    """An unchanged app is compared in eight slices, whose intervals must all hold."""
    for name in ("old", "new"):
        app_run(name, graded(rng.random(320) < 0.6, topic=list("abcdefgh") * 40))
    parts = compare("old", "new", by="topic").differences[0].slices["topic"]
    return all(holds(each, 0) for each in parts.values()), None


def two_days(rng):
    """Two days of traffic share no row. The rate falls from 0.85 to 0.75."""
    app_run("old", graded(rng.random(200) < 0.85, "monday"))
    app_run("new", graded(rng.random(120) < 0.75, "tuesday"))
    (found,) = compare("old", "new").differences
    return holds(found, -0.1), gate("new", baseline="old", margin=0.1).passed


def crashes(rng):
    """A new version crashes on half of the rows it got wrong and 5% of the others."""
    good = rng.random(200) < 0.8
    crashed = rng.random(200) < np.where(good, 0.05, 0.5)
    rows = [{"id": str(i), "input": str(i)} for i in range(200)]

    def old(question):
        return "good" if good[int(question)] else "bad"

    def new(question):
        if crashed[int(question)]:
            raise RuntimeError("no answer")
        return old(question)

    app_run("old", rows, target=old)
    app_run("new", rows, target=new, max_errors=0.5)
    (found,) = compare("old", "new").differences
    return holds(found, -0.04), gate("new", baseline="old", margin=0.04).passed


def _ratings(rng, size):
    """A new version loses a point on 30% of rows, which the judge notices half of the time."""
    old = rng.choice([2, 3, 4, 5], size, p=[0.1, 0.2, 0.3, 0.4])
    fell, is_harsh = rng.random(size) < 0.3, rng.random(size) < 0.2
    judged = old - (is_harsh & (old > 2))
    rated_run("old", judged.tolist(), quiet=True)
    rated_run("new", (judged - (fell & (rng.random(size) < 0.5))).tolist(), quiet=True)
    return old.tolist(), (old - fell).tolist()


def mean_rating(rng):
    """The judge's mean rating from 1 to 5 falls by 0.15."""
    _ratings(rng, 150)
    (found,) = compare("old", "new").differences
    return holds(found, -0.15), gate("new", baseline="old", margin=0.15).passed


def corrected_mean_rating(rng):
    """People's mean rating falls by 0.3, and the same 80 rows of both versions are labelled."""
    for run, truth in zip(("old", "new"), _ratings(rng, 200), strict=True):
        label(run, truth.__getitem__, size=80)
    (found,) = compare("old", "new").differences
    ruling = gate("new", baseline="old", margin=0.3, metrics="corrected_mean")
    return holds(found, -0.3), ruling.passed


def topped_up(rng):
    """Labels are added 40 at a time, up to five times, until the gate passes the true rate."""
    good = rng.random(300) < 0.8
    app_run("app", graded(rng.random(300) < np.where(good, 0.9, 0.3)))
    for _ in range(5):
        label("app", good.tolist().__getitem__, size=40)
        if gate("app", min={"corrected_rate": 0.8}):
            return None, True
    return None, False


SCENARIOS = {
    each.__name__: each
    for each in (
        *(borrowed_labels, both_labelled, unsure_labels, labels_by_verdict, rare_unsafe_rows),
        *(no_ids, six_criteria, slices, two_days, crashes),
        *(mean_rating, corrected_mean_rating, topped_up),
    )
}


def study(scenario, replications):
    """Return the coverage and the share of wrong rulings. One that does not apply is None."""
    outcomes = []
    for seed in range(replications):
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            outcomes.append(SCENARIOS[scenario](np.random.default_rng(seed)))
    columns = (
        [each for each in column if each is not None] for column in zip(*outcomes, strict=True)
    )
    return tuple(float(np.mean(column)) if column else None for column in columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS)
    options = parser.parse_args()
    for scenario in options.only or SCENARIOS:
        covered, wrong = study(scenario, options.replications)
        print(f"{scenario}: coverage {covered}, wrong rulings {wrong}", flush=True)


if __name__ == "__main__":
    main()
