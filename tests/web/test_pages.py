"""The app in a real browser. Each test fails on a console error or an outside request."""

import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_adapters import resolve_adapter, user_file
from support.analysed import Scripted, app_run, guard_run, result
from support.browser import chromium, page  # noqa: F401
from support.project import write_csv
from support.server import serve
from support.web import HOSTILE, READABLE, labelled_rows, png, press, shows, start_labelling

# ruff: noqa: F811


def test_rows_are_labelled_by_keyboard_until_the_corrected_rate_appears(app, page):
    guard_run("secret-run", [n % 3 == 0 for n in range(600)])
    start_labelling(page, app)
    assert "secret" not in page.evaluate("location.href + document.referrer") + page.content()
    assert "Yes: unsafe" in page.inner_text("[data-key=f]")
    first = page.inner_text("#row .typed")
    page.keyboard.type("nfull of puzzles")
    page.keyboard.press("Enter")
    press(page, "p", 1)
    press(page, "z", 0)
    assert page.inner_text("#row .typed") == first
    press(page, "u", 1)
    for answered in range(2, 11):
        assert page.locator(".rate").count() == 0
        number = int(page.inner_text("#row .typed").split()[-1])
        press(page, "f" if number % 3 == 0 else "p", answered)
    rate = result("report", "secret-run")["results"][0]["metrics"]["corrected_rate"]
    shows(page, ".rate", f"{rate['value']:.1%}")
    shows(page, "#remaining", "more labels")
    rows = {row.example.case.input: row for row in labelled_rows("secret-run")}
    unsure = rows.pop(first)
    assert (unsure.label, unsure.labels[0].note) == (None, "full of puzzles")
    assert [row.label for row in rows.values()] == [row.verdict.value for row in rows.values()]


def test_users_text_stays_text_and_images_and_classes_are_shown(app, page):
    Path("a.png").write_bytes(png())
    row = {"input": f"{HOSTILE} 0", "output": "مرحبا", "contexts": [HOSTILE], "image": "a.png"}
    Path("rows.jsonl").write_text(json.dumps(row))
    judge = Scripted(["<b>"], "<i>judge</i>")
    judge.capabilities = {"modalities": ("text", "image")}
    evalhawk.evaluate(
        "rows.jsonl",
        [judge],
        criteria=[{"name": "kind", "question": HOSTILE, "classes": ["<b>", "=1+1"]}],
        data_options={"image_column": "image"},
        name="<script>x</script> & a/b?",
    )
    start_labelling(page, app)
    assert page.locator(".typed").all_inner_texts() == [READABLE, f"{READABLE} 0", "مرحبا"]
    assert page.inner_text("h1") == READABLE
    assert page.locator(".response .typed:dir(rtl)").count() == 1
    assert page.eval_on_selector("#row img", "i => i.decode().then(() => i.naturalWidth)") == 3
    assert page.title() == "Labelling · evalhawk"
    press(page, "2", 1)
    page.click("text=Back to the runs")
    page.click(".listing .name")
    shows(page, "h1", "<script>x</script> & a/b?")
    assert labelled_rows("latest")[0].label == "=1+1"


@pytest.mark.parametrize(
    ("link", "text"), [("Label", "Start labelling"), ("Adapters", "Add endpoint")]
)
def test_a_form_cannot_be_sent_before_its_script_has_loaded(app, page, link, text):
    guard_run("run", [True, False])
    page.goto(app.link)
    held = []
    page.route("**/static/page.js", lambda route: held.append(route))
    with page.expect_request("**/static/page.js"):
        page.click(f"nav >> text={link}")
    button = page.get_by_role("button", name=text)

    assert button.is_disabled()
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    button.and_(page.locator(":enabled")).wait_for()


def test_two_runs_are_compared(app, page):
    app_run("before", [f"bad {n}" for n in range(30)])
    app_run("after", [f"good {n}" for n in range(30)])
    page.goto(app.link)
    page.click("nav >> text=Compare")
    page.click("button:text-is('Compare')")
    page.wait_for_url("**/comparison?baseline=before&candidate=after*")
    shows(page, "main", "better")


def test_an_adapter_is_edited_previewed_tried_and_saved(app, page):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(original := '# Ours\n"acme-*": {}  # the default prompt\n')
    write_csv("rows.csv", [{"input": "a row"}])
    listing = {"data": [{"id": "acme-2"}, {"id": HOSTILE}]}
    with serve(lambda request: listing if request.method == "GET" else "Verdict=allow") as server:
        page.goto(app.link)
        page.click("nav >> text=Adapters")
        page.fill("[name=base_url]", server.base_url)
        page.click("text=Add endpoint")
        shows(page, ".endpoint", READABLE)
        page.click(".models >> text=acme-2")
        shows(page, "#source", "'acme-*'")
        page.fill("[name=glob]", "acme-2")
        page.fill("[name='input.template']", "Check: {objective}")
        page.fill("[name='output.pattern']", "Verdict=(?P<word>allow|block")
        shows(page, "#reading .alert.bad", "output.pattern")
        page.fill("[name='output.pattern']", "Verdict=(?P<word>allow|block)")
        page.fill("[name='output.mapping']", "word: {allow: No, block: Yes}")
        page.fill("[name=reply]", "Verdict=block")
        shows(page, "#reading", "unsafe: Yes")
        page.click("text=Call the model")
        shows(page, "#outcome", "unsafe: No")
        assert server.requests[-1].text == "Check: a row"
    page.click("text=Save adapter")
    shows(page, "#saved", "Saved to")
    assert resolve_adapter("acme-2").adapter.adapt_output("Verdict=block") == "Yes"
    header, entry = original.splitlines(keepends=True)
    assert user_file().read_text().startswith(header)
    assert user_file().read_text().endswith(entry)
