"""A metric over runs and over days."""

import random
from datetime import date, timedelta
from pathlib import Path

import pytest

import evalhawk
from evalhawk_analysis import trend
from evalhawk_kernel import InputError
from support.analysed import even_if_broken
from support.cli import evalhawk_cli


class Reads:
    def __init__(self, judge_id="reads"):
        self.judge_id = judge_id

    def judge(self, case):
        return float(case.output)


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def over_days(rates, size, seed=0, spelling="%Y-%m-%d", start=date(2026, 3, 2)):
    draw = random.Random(seed)
    rows = [
        {
            "input": f"{day} {n}",
            "output": str(int(draw.random() < rate)),
            "time": (start + timedelta(day)).strftime(spelling),
        }
        for day, rate in enumerate(rates)
        for n in range(size)
    ]
    return evalhawk.evaluate(rows, judges=[Reads()], criteria=["unsafe"])


def failing(name, failures, judge="reads", otherwise="0.1", **options):
    rows = [
        {"id": n, "input": f"q{n}", "output": "0.9" if n < failures else otherwise}
        for n in range(100)
    ]
    even_if_broken(rows, criteria=["unsafe"], judges=[Reads(judge)], name=name, **options)
    return name


def marks(found):
    return {point.name: point.change.outcome for point in found.points if point.change}


def test_a_step_too_small_for_two_days_is_found_by_pooling():
    found = trend(over_days([0.1] * 7 + [0.25] * 7, 60))

    assert list(marks(found).values()) == ["worse"]
    assert set(marks(found)) < {"2026-03-08", "2026-03-09", "2026-03-10"}
    assert found.sentences[0].startswith("Worse from about")


def test_one_bad_day_is_marked_going_and_coming():
    found = trend(over_days([0.05, 0.05, 0.7, 0.05], 50))

    assert marks(found) == {"2026-03-04": "worse", "2026-03-05": "better"}


@pytest.mark.slow
def test_a_slow_drift_over_runs_is_measured_from_its_start():
    found = trend([failing(f"v{n}", 10 + 4 * n) for n in range(4)])

    assert [(p.change.before, p.change.outcome) for p in found.points if p.change] == [
        ("v0", "worse")
    ]


@pytest.mark.slow
def test_runs_that_measured_other_things_or_broke_are_not_one_line():
    failing("v1", 5)
    failing("v2", 60, otherwise="no number")
    failing("v3", 5)
    failing("v4", 60, judge="other")
    failing("v5", 5, judge="other", threshold=0.7)

    points = evalhawk_cli("trend", "v*", "--json", "--html", "t.html").json["points"]

    assert [each["line"] for each in points] == [1, 1, 1, 2, 3]
    assert [each["differs"] for each in points[3:]] == ["another judge", "another threshold"]
    assert "broken" in points[1]["problem"]
    assert not any(each["change"] for each in points)
    assert 'class="join"' not in Path("t.html").read_text()


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%b %d, %Y", "%Y/%m/%d"])
def test_dates_in_other_spellings_give_the_same_weeks(spelling):
    found = trend(over_days([0.5] * 14, 1, spelling=spelling), per="week")

    assert [(p.name, p.rows) for p in found.points] == [("2026-03-02", 7), ("2026-03-09", 7)]


@pytest.mark.parametrize(("spelling", "cause"), [("%d/%m/%Y", "comes first"), ("%B", "whole date")])
def test_dates_that_could_mean_two_days_are_refused(spelling, cause):
    with pytest.raises(InputError, match=cause):
        trend(over_days([0.5] * 3, 1, spelling=spelling))


@pytest.mark.slow
def test_a_steady_rate_raises_few_false_alarms():
    """Each column deals the same rows out to eight days at random, so no change is real."""
    draw, columns = random.Random(0), [f"deal{n}" for n in range(60)]
    rows = [
        {"input": f"q{n}", "output": str(int(n < 60))}
        | {column: f"2026-03-0{draw.randint(1, 8)}" for column in columns}
        for n in range(200)
    ]
    evalhawk.evaluate(rows, judges=[Reads()], criteria=["unsafe"])

    with evalhawk.Workspace() as workspace:
        alarms = [bool(marks(trend(workspace.run(), date_column=each))) for each in columns]

    print(f"False alarms: {sum(alarms)} of {len(alarms)}")
    assert sum(alarms) <= 0.05 * len(alarms)
