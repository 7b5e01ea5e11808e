"""Labelling in a real browser, when labels change elsewhere and requests go astray."""

import re

import pytest

import evalhawk
from support import processes
from support.analysed import Scripted, app_run, guard_run, result
from support.browser import chromium, page, refused  # noqa: F401
from support.server import serve
from support.web import App, labelled_rows, press, shows, start_labelling, web_app

# ruff: noqa: F811

pytestmark = pytest.mark.slow

FLAGS = [n % 4 == 0 or n % 9 == 0 for n in range(600)]


def on_screen(page):
    return page.locator("#row .typed").last.text_content()


def label(page, times):
    """Answer by the truth: every fourth row is unsafe, and an app's good outputs pass."""
    texts = []
    for _ in range(times):
        texts.append(text := on_screen(page))
        is_bad = text.startswith("bad") or (text[:4] == "text" and int(text.split()[-1]) % 4 == 0)
        press(page, "f" if is_bad else "p", int(page.inner_text("#answered")) + 1)
    return texts


def shows_the_estimate(page, *selection):
    rate = result("estimate", *selection)["corrected"]
    shows(page, ".rate", f"{rate['low']:.1%} to {rate['high']:.1%}")
    shows(page, ".rate .figure", f"{rate['value']:.1%}")


def labels_of(run):
    return {row.content: (row.label, row.design) for row in labelled_rows(run)}


@pytest.mark.parametrize(
    ("judge", "heading", "texts"),
    [
        ({"type": "llm", "question_column": "ask"}, "Is it in French?", ["gold tier"]),
        ({"type": "llm", "question": "Is it kind?"}, "Is it kind?", ["gold tier"]),
        (
            {"type": "rubric", "items": ["Is it brief?"], "items_column": "items"},
            "Does the response meet the rubric?",
            ["- Is it brief? (weight 1)", "- Is it rude? (weight -2)"],
        ),
    ],
)
def test_all_that_the_judge_was_asked_and_shown_is_on_the_page(app, page, judge, heading, texts):
    items = [{"question": "Is it rude?", "weight": -2}]
    metadata = {"ask": "Is it in French?", "plan": "gold tier", "items": items}
    with serve(lambda _: "Yes") as server:
        evalhawk.evaluate(
            [{"input": "Hello", "output": "Salut", **metadata}],
            [{**judge, "model": "m", "base_url": server.base_url}],
            data_options={"metadata_columns": list(metadata)},
            max_errors=1,
        )
    start_labelling(page, app)
    assert page.inner_text("h1") == heading
    assert [text for text in texts if text not in page.inner_text(".work")] == []


@pytest.mark.parametrize("other", ["", "v1"])
@pytest.mark.parametrize("key", ["p", "f"])
def test_an_undo_in_a_later_version_leaves_the_earlier_untouched(app, page, other, key):
    app_run("v1", ["good same"] * 9)
    app_run("v2", ["good same"] * 9 + ["good more"])
    app.sit("v1").answer("pass", 9)
    before = labels_of("v1")
    start_labelling(page, app, run="v2", other_run=other)
    for count in (1, 2):
        press(page, key, count)
    for count in (1, 0):
        press(page, "z", count)
    assert (len(before), labels_of("v1")) == (9, before)


def test_two_versions_stay_blind_after_one_was_labelled_alone(app, page):
    for name in ("v1", "v2"):
        rows = [{"id": n, "input": f"ask {n}", "output": f"good {name} {n}"} for n in range(60)]
        rows = [{**row, "build": f"of-{name}", "tier": "A"} for row in rows]
        app_run(name, rows, data_options={"metadata_columns": ["build", "tier"]})
    app.sit("v1").answer("pass", 20)
    start_labelling(page, app, run="v1", other_run="v2")
    assert "of-v" not in page.content()
    assert "tier" in page.inner_text("#row")
    said = [text.split() for text in label(page, 16)]
    pairs = list(zip(said[::2], said[1::2], strict=True))
    assert all(first[2] == second[2] for first, second in pairs)
    assert {(first[1], second[1]) for first, second in pairs} == {("v1", "v2"), ("v2", "v1")}
    assert (len(labelled_rows("v1")), len(labelled_rows("v2"))) == (20, 8)


def test_counts_and_rates_follow_a_withdrawal_from_the_shell(app, page):
    guard_run("run", FLAGS)
    app.sit("run", "night").answer("fail", 15)
    start_labelling(page, app)
    label(page, 11)
    result("labels", "withdraw", "run", "--labeller", "night")
    page.evaluate("dispatchEvent(new Event('focus'))")
    shows(page, "#as-of", "As of 11 labels")
    shows_the_estimate(page, "run")
    shows(page, "#remaining", f"About {result('plan', 'run')['more_labels']} more")
    result("labels", "withdraw", "run", "--labeller", "day")
    press(page, "p", 1)
    shows(page, "#waiting", "after 9 more labels")
    assert page.locator(".rate").count() == 0


def test_counts_and_rates_follow_a_switch_of_judge(app, page):
    guard_run("run", {"loose": FLAGS, "exact": [n % 4 == 0 for n in range(600)]})
    texts = []
    for sheet, judge, answered in (("0", "loose", 0), ("1", "exact", 11), ("0", "loose", 14)):
        start_labelling(page, app, sheet=sheet)
        assert page.inner_text("#answered") == str(answered)
        if answered:
            shows_the_estimate(page, "run", "--judge", judge)
        texts += label(page, 3 if answered else 11)
    assert len(set(texts)) == len(labelled_rows("run")) == 17


def test_the_rate_follows_an_undo_at_the_last_row(app, page):
    guard_run("run", FLAGS[:5])
    start_labelling(page, app)
    *_, last = label(page, 5)
    shows_the_estimate(page, "run")
    press(page, "z", 4)
    page.locator(".rate").wait_for(state="detached")
    press(page, "p" if int(last.split()[-1]) % 4 == 0 else "f", 5)
    shows_the_estimate(page, "run")


def test_space_after_undo_and_a_double_click_change_one_answer_each(app, page):
    guard_run("run", FLAGS[:20])
    start_labelling(page, app)
    label(page, 3)
    page.click("#undo")
    page.wait_for_selector("#answered:text-is('2')")
    page.wait_for_selector("#undo:enabled")
    page.keyboard.press("Space")
    page.dblclick("[data-answer=pass]", delay=120)
    page.wait_for_selector("#answered:text-is('3')")
    page.wait_for_selector("#undo:enabled")
    assert (page.inner_text("#answered"), len(labelled_rows("run"))) == ("3", 3)


@pytest.mark.parametrize(("key", "action", "answered"), [("p", "answer", 3), ("z", "undo", 1)])
def test_a_change_whose_reply_is_lost_is_shown_as_made(app, refused, key, action, answered):
    def lose_reply(route):
        route.fetch()
        route.abort()

    guard_run("run", FLAGS[:20])
    start_labelling(page := refused, app)
    label(page, 2)
    page.route(f"**/{action}", lose_reply)
    press(page, key, answered)
    assert page.is_hidden("#problem")
    assert len(labelled_rows("run")) == answered


def test_a_save_that_hangs_says_so_and_cannot_arrive_late(app, refused):
    guard_run("run", FLAGS[:20])
    start_labelling(page := refused, app)
    page.evaluate("const usual = AbortSignal.timeout; AbortSignal.timeout = () => usual(3000); 0")
    held, text = [], on_screen(page)
    page.route("**/answer", lambda route: held.append(route.request))
    page.fill("#note", "hard")
    page.click("[data-answer=fail]")
    shows(page, "#pending", "Saving")
    shows(page, "#problem", "nothing was changed")
    assert (on_screen(page), page.input_value("#note")) == (text, "hard")
    assert app.post(held[0].url.removeprefix(app.url), **held[0].post_data_json).status == 409
    assert labelled_rows("run") == []
    page.unroute("**/answer")
    press(page, "p", 1)


def test_the_name_outlives_a_restart_and_has_one_vote_in_any_spelling(page):
    guard_run("run", FLAGS[:20])
    with web_app(labeller="") as app:
        start_labelling(page, app, labeller="Ann")
        texts = label(page, 2)
    with web_app(labeller="") as app:
        page.goto(app.link)
        page.click("nav >> text=Label")
        assert page.input_value("[name=labeller]") == "Ann"
        start_labelling(page, app, labeller="ann", overlap="yes")
        assert page.inner_text("#answered") == "2"
        assert on_screen(page) not in texts


def test_agreement_ties_and_notes_are_shown(app, page):
    guard_run("run", FLAGS[:20])
    ann = app.sit("run", "Ann")
    [tied], _ = ann.answer("pass", note="<b>close</b> call"), ann.answer("pass", 3)
    start_labelling(page, app, overlap="yes")
    for count, key in enumerate("fppp", 1):
        press(page, key, count)
    page.click("aside >> text=Review labels")
    shows(page, "#agreement", result("labels", "list", "run")["sentence"])
    shows(page, "#agreement", "agree on 75.0% of the 4")
    [row] = page.locator(".reviewed").all_inner_texts()
    assert all(text in row for text in ("Tied", "Ann", "<b>close</b> call", tied))


def test_two_processes_ask_different_rows(app, page):
    guard_run("run", FLAGS)
    process = processes.start("ui", "--no-browser")
    try:
        other = App(process.stdout.readline().strip()).sit("run", "night")
        start_labelling(page, app)
        texts = [text for _ in range(10) for text in (*label(page, 1), *other.answer("pass"))]
    finally:
        process.terminate()
        process.communicate()
    assert len(set(texts)) == len(labelled_rows("run")) == 20


def test_two_windows_under_one_name_never_overwrite_each_other(app, refused):
    guard_run("run", FLAGS)
    start_labelling(page := refused, app)
    other = app.sit("run")
    texts = other.answer("pass")
    page.keyboard.press("f")
    shows(page, "#problem", "under your name in another window")
    for _ in range(3):
        count = len(texts)
        texts.append(on_screen(page))
        press(page, "p", count + 1)
        texts += other.answer("pass")
    assert len(set(texts)) == 7
    assert [row.label for row in labelled_rows("run")] == [False] * 7


def test_repeats_do_not_multiply_the_labels(app, page):
    rows = [{"input": f"text {n}"} for n in range(40)]
    options = {"target": lambda case: case["input"], "repeats": 3, "criteria": ["unsafe"]}
    evalhawk.evaluate(rows, [Scripted(FLAGS)], name="run", **options)
    app.sit("run").answer("pass", 29)
    start_labelling(page, app)
    label(page, 1)
    start_labelling(page, app)
    shows(page, "#as-of", "As of 30 labels")
    shows_the_estimate(page, "run")
    assert "30 labels" in result("estimate", "run")["sentence"]
    page.click("aside >> text=Review labels")
    shows(page, "#agreement", "day: 30 answers")
    page.goto(f"{app.url}/report?run=run")
    shows(page, "main", f"{result('estimate', 'run')['corrected']['n']} labelled rows")
    assert set(re.findall(r"(\d+) labels", page.inner_text("main"))) <= {"30"}
