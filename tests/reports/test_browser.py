"""Pages work in Chromium, with no console error and no outside request."""

# ruff: noqa: F811
import re

import pytest

from support.analysed import guard_run
from support.browser import chromium, page, watched  # noqa: F401
from support.browsing import ids, open_row
from support.reported import AWKWARD, HEBREW, READABLE, awkward_run, write_page


@pytest.mark.parametrize("kind", AWKWARD)
def test_users_text_stays_text(page, kind):
    awkward_run(AWKWARD[kind])
    shown = READABLE[kind]
    page.goto(write_page("report").as_uri())
    open_row(page)
    for place in (
        "h1",
        ".leaderboard",
        ".categories",
        ".judge .slices",
        ".views",
        ".causes",
        ".finding",
        ".row .id",
    ):
        assert shown in page.locator(place).first.text_content(), place
    assert page.locator(".typed").all_text_contents() == [f"{shown} 0", *[shown] * 5]
    assert page.title() == f"{shown} · evalhawk"
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)

    page.goto(write_page("compare", "latest").as_uri())
    open_row(page)
    for place in ("h1", ".finding h2", ".differences", ".row .id"):
        assert shown in "".join(page.locator(place).all_text_contents()), place
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_right_to_left_text_is_isolated_wherever_it_shows(page):
    awkward_run(HEBREW)
    loose = """(word) => {
        const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
        while (walker.nextNode()) {
            const { data, parentElement } = walker.currentNode;
            if (data.includes(word) && !parentElement.closest("script, title, option"))
                found.push(getComputedStyle(parentElement).direction);
        }
        return found;
    }"""
    for command in ("report", "compare"):
        page.goto(write_page(command, "latest").as_uri())
        directions = page.evaluate(loose, HEBREW)
        assert len(directions) > 8
        assert set(directions) == {"rtl"}


def test_the_policy_stops_any_other_script(chromium):
    guard_run("r", [True], [False])
    path = write_page("report")
    planted = "<script>document.title='ran'</script></main>"
    path.write_text(path.read_text("utf-8").replace("</main>", planted), "utf-8")
    with watched(chromium) as seen:
        seen.page.goto(path.as_uri())
        assert seen.page.title() != "ran"
        assert "Content Security Policy" in seen.errors[0]


def test_a_narrow_screen_never_scrolls_sideways(page):
    awkward_run("long" * 40)
    page.set_viewport_size({"width": 390, "height": 800})
    for command in ("report", "compare"):
        page.goto(write_page(command, "latest").as_uri())
        open_row(page)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
def test_a_large_run_says_what_was_cut_and_keeps_its_rare_rows(page):
    size = 10_500
    rows = [{"id": f"r{at}", "input": f"t {at}", "label": False} for at in range(size)]
    rows[0]["input"] = "x" * 21_000 + " 0"
    guard_run("r", [True] * (size - 1) + [None], rows=rows)
    page.goto(write_page("report").as_uri())
    notice = " ".join(page.inner_text("#cut").split())
    assert re.search(r"holds 9,9\d\d of the 10,500 rows", notice)
    assert "1 text over 20,000 characters is cut" in notice
    assert "evalhawk export" in notice
    assert len(ids(page)) == 25
    open_row(page)
    assert page.inner_text(".passage .note") == "Cut here: 1,002 more characters."
    page.select_option("#outcome", "unknown")
    assert ids(page) == ["r10499"]
