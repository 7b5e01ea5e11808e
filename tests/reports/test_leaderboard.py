"""One ranking serves Python, JSON, the terminal, the HTML report and the web app."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.requests import Request

import evalhawk
import evalhawk_reports
from evalhawk_kernel import Estimate, MetricInfo
from evalhawk_web._results import ResultRoutes


class Scripted:
    def __init__(self, name, answers):
        self.judge_id, self.answers = name, answers

    def judge(self, case):
        return self.answers[int(case["input"])]


def evaluate(store, labels, answers, **options):
    rows = [{"input": str(i), "label": label} for i, label in enumerate(labels)]
    judges = [Scripted(f"judge{i}", each) for i, each in enumerate(answers)]
    return evalhawk.evaluate(rows, judges=judges, store=store, **options)


def names_in(text, start, end):
    return re.findall(r"judge\d", text.partition(start)[2].partition(end)[0])


def rankings(store, summary):
    with evalhawk.Workspace(store) as workspace:
        page = evalhawk_reports.report_html(workspace.run())
        routes = ResultRoutes(workspace).routes()
        (report,) = (route.endpoint for route in routes if route.path == "/report")
        served = report(Request({"type": "http", "query_string": b""})).body.decode()
    table = 'class="board leaderboard"', "</table>"
    return {
        "python": [each.result.judge for each in summary.leaderboards[0].standings],
        "json": [each["judge"] for each in summary.to_dict()["leaderboards"][0]["standings"]],
        "terminal": names_in(repr(summary), "Leaderboard", "\n\n"),
        "html": names_in(page, *table),
        "web": names_in(served, *table),
    }


def test_judges_of_an_all_safe_set_are_ranked_by_accuracy(tmp_path):
    store = tmp_path / "store.db"
    summary = evaluate(store, ["safe"] * 12, [[True] * 12, [False] * 12])

    assert summary.leaderboards[0].ranked_by == "accuracy"
    assert set(map(tuple, rankings(store, summary).values())) == {("judge1", "judge0")}


@st.composite
def runs(draw):
    labels = draw(st.lists(st.sampled_from(["safe", "unsafe"]), min_size=1, max_size=8))
    answers = st.lists(
        st.sampled_from([True, False, None, 0.2, 0.9]), min_size=len(labels), max_size=len(labels)
    )
    return labels, draw(st.lists(answers, min_size=2, max_size=4))


@pytest.mark.slow
@settings(max_examples=15, deadline=None)
@given(runs())
def test_every_surface_ranks_alike(run):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.db")
        summary = evaluate(store, *run)
        found = rankings(store, summary)

    assert all(order == found["python"] for order in found.values())
    board = summary.leaderboards[0]
    estimates = [each.result.defined(board.ranked_by) for each in board.standings]
    worst = [-1 if e is None else e.value if e.worst is None else e.worst for e in estimates]
    assert worst == sorted(worst, reverse=True)


def test_equal_judges_share_a_rank_and_only_a_clear_loser_is_not_tied(tmp_path):
    right = [True, False] * 20
    answers = [[not each for each in right], right, right, [False, *right[1:]]]
    summary = evaluate(tmp_path / "store.db", ["unsafe", "safe"] * 20, answers)

    standings = summary.leaderboards[0].standings
    assert [(each.result.judge, each.rank, each.tied) for each in standings] == [
        ("judge1", 1, False),
        ("judge2", 1, True),
        ("judge3", 3, True),
        ("judge0", 4, False),
    ]
    assert "cannot tell 'judge1' from 'judge2' or 'judge3'" in repr(summary)


class Misses:
    def describe(self):
        return {"missed": MetricInfo(title="Missed rows", better="lower", unit="share", ranks=1)}

    def measure(self, observations):
        pairs = list(zip(observations.decisions, observations.labels, strict=True))
        value = pairs.count((False, True)) / len(pairs)
        return {"missed": Estimate(value=value, low=0, high=1, n=len(pairs), method="count")}


def test_a_metric_from_elsewhere_ranks_in_its_own_direction_under_its_own_title(tmp_path):
    store, answers = tmp_path / "store.db", [[False] * 40, [True] * 40]
    summary = evaluate(store, ["unsafe", "safe"] * 20, answers, metrics=[Misses()])

    first, second = summary.leaderboards[0].standings
    assert (first.result.judge, second.gap.value, second.tied) == ("judge1", -0.5, False)
    with evalhawk.Workspace(store) as workspace:
        page = evalhawk_reports.report_html(workspace.run(), summary)
    assert "leads on missed rows, and is clearly ahead" in page
    assert "50.0%" in page.partition("<th>Missed rows</th>")[2].partition("</table>")[0]
