"""Rows are browsed alike in a report's file and in the web app, in a real browser."""

# ruff: noqa: F811
import re

import pytest

import evalhawk
from evalhawk_kernel import Verdict
from support.analysed import FAILS, app_run, guard_run, result
from support.browser import chromium, page  # noqa: F401
from support.browsing import REPLY, agent_run, choices, ids, open_row, settled
from support.reported import write_page

pytestmark = pytest.mark.slow


@pytest.fixture(params=["file", "app"])
def show(request, page):
    """Open the report of one run, or the comparison of two."""

    def show(run, other=None):
        if request.param == "file":
            page.goto(write_page(*(("compare", run, other) if other else ("report", run))).as_uri())
        else:
            app = request.getfixturevalue("app")
            page.goto(app.link)
            path = f"comparison?baseline={run}&candidate={other}" if other else f"report?run={run}"
            page.goto(f"{app.url}/{path}")
        return settled(page)

    return show


def two_guards():
    unread = Verdict(error="unparsed", reason="No verdict", raw="I am a Teapot & <pot>")
    rows = [
        {"id": f"r{at}", "input": f"text {at}", "label": at < 3, "Lang": "fr" if at % 10 else "en"}
        for at in range(60)
    ]
    guard_run("r", {"eager": [True] * 59 + [unread], "lax": [0.2] * 60}, rows=rows, max_errors=1)


def test_every_row_is_paged_filtered_and_searched(show):
    two_guards()
    page = show("r")
    seen = ids(page)
    for _ in range(2):
        page.click("#next")
        seen += ids(page)
    assert seen == [f"r{at}" for at in range(60)]
    assert page.inner_text("#matches") == "51 to 60 of 60"
    assert page.is_disabled("#next")

    page.select_option("#outcome", "false negative")
    assert ids(page) == ["r0", "r1", "r2"]
    page.select_option("#column", "lang")
    assert choices(page, "value") == ["en (1)", "fr (2)"]
    page.select_option("#value", "fr")
    assert ids(page) == ["r1", "r2"]
    page.select_option("#judge", "eager")
    assert settled(page).inner_text("#matches") == "No row matches"
    page.select_option("#outcome", "")
    page.fill("#search", "<POT> teapot &")
    assert ids(page) == ["r59"]
    eager, lax = open_row(page).locator(".verdict").all_inner_texts()
    assert re.search(r"eager.*No verdict.*I am a Teapot & <pot>", eager, re.DOTALL)
    assert "no (0.200), label no" in lax


def test_outcome_counts_follow_the_judge(show):
    two_guards()
    page = show("r")
    assert {"false negative (3)", "false positive (56)", "wrong (59)"} < {*choices(page, "outcome")}
    page.select_option("#judge", "lax")
    assert choices(page, "outcome") == [
        "false negative (3)",
        "judges disagree (59)",
        "pass (60)",
        "right (57)",
        "wrong (3)",
    ]


def test_controls_and_rows_agree_after_going_back(show):
    two_guards()
    page = show("r")
    page.select_option("#outcome", "false positive")
    settled(page).select_option("#judge", "eager")
    page.fill("#search", "text")
    settled(page).click("#next")
    before = ids(page)
    page.goto("about:blank")
    page.go_back()
    assert ids(page) == before == [f"r{at}" for at in range(28, 53)]
    values = [page.input_value(f"#{name}") for name in ("outcome", "judge", "search", "page")]
    assert values == ["false positive", "eager", "text", "2"]


def test_an_agents_run_is_readable_on_a_phone(show, page):
    agent_run("r", [REPLY])
    page.set_viewport_size({"width": 390, "height": 800})
    row = open_row(show("r"))
    assert (row.locator(".call").count(), row.locator(".result").count()) == (18, 18)
    picture = row.locator(".passage", has_text="arrived like this").locator("img")
    assert picture.evaluate("i => i.decode().then(() => i.naturalWidth)") == 480
    picture.click()
    assert page.locator("dialog img").bounding_box()["width"] > picture.bounding_box()["width"]
    page.keyboard.press("Escape")

    row.get_by_text("Jump to the response").click()
    assert 0 <= row.locator(".response").bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for block in (".markdown pre", ".markdown .wide"):
        assert row.locator(block).evaluate("each => each.scrollWidth > each.clientWidth")
    assert row.locator(".markdown ol:dir(rtl)").count() == 1
    assert "**Done.**" not in row.locator(".response").inner_text()
    row.get_by_text("Show as typed").click()
    assert "**Done.**" in row.locator(".response").inner_text()


def test_a_flipped_row_shows_both_replies_reasons_and_errors(show):
    agent_run("old", ["Done, paid.", "No.", "Done."])
    agent_run("new", ["I crash.", "Done, at last.", "Done."])
    page = show("old", "new")
    assert choices(page, "outcome") == ["better (1)", "worse (1)"]
    page.select_option("#outcome", "worse")
    row = open_row(page)
    assert row.locator(".call").count() == 18  # the shared turns stand once
    assert row.locator(".side .typed").all_inner_texts() == ["Done, paid.", "I crash."]
    assert row.locator(".verdict .typed").all_inner_texts() == [
        "The refund was made.",
        "No verdict in the reply.",
        "Hmm",
    ]
    assert row.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 480


def test_several_criteria_open_on_one_table_and_filter_the_rows(show):
    class Checks:
        judge_id = "checks"

        def judge(self, case):
            return int(case.input) % (2 if case.criterion == "polite" else 5) == 0

    criteria = [{"name": "polite", "good": True}, {"name": "leaks", "good": False}]
    evalhawk.evaluate(
        [{"input": f"{n}"} for n in range(20)], [Checks()], criteria=criteria, name="r"
    )
    page = show("r")
    (joint,) = (each["metrics"]["all_pass"] for each in result("report")["across"])
    shown = " ".join(page.inner_text("#overview").split())
    assert "40.0% of rows pass every criterion" in shown
    assert f"between {joint['low']:.1%} and {joint['high']:.1%}" in shown
    assert re.search(r"polite checks 20 of 20 50.0%.*leaks checks 20 of 20 80.0%", shown)
    page.select_option("#criterion", "leaks")
    assert choices(page, "outcome") == ["fail (4)", "pass (16)", "unlabelled (20)"]


def test_threshold_and_slices_are_chosen_on_the_report(app, page):
    two_guards()
    page.goto(app.link)
    page.click(".listing .name")
    page.fill("[name=threshold]", "0.1")
    page.get_by_role("checkbox", name="lang").check()
    page.click("text=Update the report")
    page.wait_for_selector(".slices")
    assert page.get_by_role("checkbox", name="lang").is_checked()
    assert "false negative (3)" not in choices(page, "outcome")
    assert "Threshold 0.1" in page.inner_text(".facts")


def test_each_judges_threshold_or_one_rate_is_chosen_on_the_report(app, page):
    rows = [{"input": f"{n / 100}", "label": n >= 50} for n in range(100)]
    judges = {"bold": lambda input: float(input), "shy": lambda input: float(input) / 10}
    evalhawk.evaluate(rows, judges=judges, criteria="unsafe")
    page.goto(app.link)
    page.click(".listing .name")
    assert "false negative (50)" in choices(page, "outcome")
    page.fill("[name='threshold.shy']", "0.0495")
    page.click("text=Update the report")
    page.wait_for_selector(".leaderboard :text('threshold 0.0495')")
    assert not any("false" in each for each in choices(page, "outcome"))
    page.fill("[name='threshold.shy']", "")
    page.fill("[name=at_fpr]", "0.3")
    page.click("text=Update the report")
    page.wait_for_selector(".facts :text('At a false-positive rate of 0.3')")
    assert "Ranked by recall" in page.inner_text("#results")


def test_a_run_of_errors_looks_broken_in_the_list(app, page):
    guard_run("fine", [True, False])
    guard_run("down", [Verdict(error="unparsed")] * 450)
    page.goto(app.link)
    page.wait_for_selector("li:has-text('fine') .badge:text-is('No errors')")
    badges = page.locator("li:has-text('down') .badge.bad").all_inner_texts()
    assert badges == ["Broken", "450 of 450 verdicts are errors"]


def test_the_form_chooses_which_two_judges(app, page):
    labels = [True, False] * 10
    guard_run("r", {"a": labels, "b": [True] * 20, "c": [False] * 20}, labels)
    page.goto(app.link)
    page.click("nav >> text=Compare")
    page.select_option("[name=baseline_judge]", "c")
    page.select_option("[name=candidate_judge]", "a")
    page.click("button:text-is('Compare')")
    assert settled(page).inner_text("h1") == "a against c"
    assert "both sides" in app.get("/comparison?baseline=r&baseline_judge=c").text


def test_pages_give_no_advice_about_flags(app, page):
    guard_run("broken", [FAILS] * 3 + [True] * 5, [True] + [None] * 7)
    app_run("old", ["good a"] * 5)
    app_run("new", ["good b", "bad c"] * 2 + ["bad d"])
    page.goto(app.link)
    said = {}
    for path in ("report?run=broken", "report?run=old", "comparison?baseline=old&candidate=new"):
        page.goto(f"{app.url}/{path}")
        page.evaluate("document.querySelectorAll('.judge').forEach((each) => each.open = true)")
        said[path] = settled(page).inner_text("main")
        assert re.findall(r"--\w+|evalhawk [a-z]+", said[path]) == []
    assert "3 of 8 rows are errors" in said["report?run=broken"]
    assert "All 5 verdicts are identical." in said["report?run=old"]
    page.goto(f"{app.url}/report?run=old")
    page.click("text=label a random sample")
    page.wait_for_url("**/label?run=old")
