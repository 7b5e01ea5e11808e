"""Pages of runs that have several targets, ratings, themes or scores."""

# ruff: noqa: F811
import html
import re

import pytest

import evalhawk
from support.browser import chromium, page  # noqa: F401
from support.project import write
from support.reported import sections, write_page

JUDGES = """
def long(case):
    return len(case.output) > 1

def stars(case):
    return len(case.output) + int(case.input) % 2
"""


def scores(case):
    return int(case.input) / 20 + 0.025


def scored_run(name="scored"):
    rows = [{"input": str(n), "label": n % 4 > 0, "half": "ab"[n // 10]} for n in range(20)]
    return evalhawk.evaluate(rows, judges=[scores], name=name)


def targets_run():
    write("judges.py", JUDGES)
    evalhawk.evaluate(
        [{"input": str(n)} for n in range(10)],
        targets={"old": lambda text: "a" * (1 + (text < "5")), "new": lambda text: "abcd"},
        criteria=[{"name": "ok", "good": True}, {"name": "rated", "scale": [1, 5], "good": True}],
        judges={
            "long": {"type": "judges.py:long", "criteria": ["ok"]},
            "stars": {"type": "judges.py:stars", "criteria": ["rated"]},
        },
        name="apps",
    )


def test_a_files_controls_show_other_thresholds_and_slices(page):
    scored_run()
    page.goto(write_page("report").as_uri())

    def recalls():
        return page.locator(".views [data-title=Recall] b:visible").all_inner_texts()

    assert recalls() == []
    page.get_by_label("compare others").check()
    assert recalls() == [f"{found / 15:.1%}" for found in (14, 11, 8, 5, 2)]
    page.get_by_label("compare others").uncheck()
    page.get_by_label("half").check()
    assert recalls() == ["0.0%", "100.0%"]
    page.goto("about:blank")
    page.go_back()
    assert bool(recalls()) == page.get_by_label("half").is_checked()


def test_a_rate_keeps_its_own_axis_beside_a_rating():
    targets_run()

    text = write_page("compare", "apps").read_text("utf-8")

    assert re.search(r'<b>50.0%</b>.*?<circle cx="([^"]*)"', text, re.S)[1] == "50.00%"


def test_a_lone_judges_figures_are_not_repeated_for_each_target():
    targets_run()

    results = sections("report", "apps")["results"]

    assert (results.count("Leaderboard:"), results.count("Results:")) == (2, 0)
    assert results.count("10 decided") == 4


def test_the_forms_offer_each_target(app):
    targets_run()

    for form in ("/compare", "/label"):
        assert '<option value="apps/old"' in app.get(form).text
    assert app.sit("apps/old", other_run="apps/new").state["turn"] is not None


@pytest.mark.slow
def test_a_themes_link_stays_on_its_run_and_threshold(app):
    pytest.importorskip("evalhawk_themes").themes(scored_run("first"))
    scored_run("later")

    text = html.unescape(app.get("/report?run=first&threshold=0.4&row.page=2").text)

    assert 'href="?run=first&threshold=0.4&row.column=' in text
