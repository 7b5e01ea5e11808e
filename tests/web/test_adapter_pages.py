"""The adapter editor in a real browser, against a fake server and a real one."""

import math
import re

import pytest

import evalhawk
from evalhawk_adapters import resolve_adapter, user_file
from support.browser import chromium, page, refused  # noqa: F401
from support.llamacpp import MODEL, llama_server, spare_port
from support.project import write_csv
from support.server import error, serve
from support.web import shows

# ruff: noqa: F811

pytestmark = pytest.mark.slow

ACME = """\
"acme-*":
  input:
    template: "Check: {objective}"
  output:
    pattern: "Decision: (?P<decision>allow|block)"
    mapping:
      decision: {allow: No, block: Yes}
  examples:
  - {reply: "Decision: block", verdict: Yes}
"""
TECHNICAL = re.compile(r"--[a-z]|`evalhawk|Errno|[a-z]Error|Traceback|<class|ruamel")


def put(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


def edit(page, app, model):
    page.goto(app.link)
    page.goto(f"{app.url}/adapters/edit?model={model}")
    page.wait_for_selector("#entry:not([inert])")


def save(page, button="#save"):
    page.click(button)
    shows(page, "#saved", "Saved to")


def acme(request):
    return {"data": [{"id": "acme-2"}]} if request.method == "GET" else "Decision: block"


def test_an_adapter_is_switched_off_and_on_and_loses_nothing(app, page):
    put(text := ACME + '"llama-guard*": {}\n')
    edit(page, app, "acme-2")
    page.uncheck("#enabled")
    save(page)
    shows(page, "#off", "default prompt")
    assert "Check: {objective}" in user_file().read_text()
    assert resolve_adapter("acme-2").adapter.entry == {}
    with serve(lambda _: {"data": [{"id": "acme-2"}, {"id": "llama-guard3"}]}) as server:
        app.post("/api/endpoints", base_url=server.base_url)
    page.click("nav >> text=Adapters")
    shows(page, ".endpoint", "0 adapters")
    assert page.locator(".badge:text-is('Switched off')").count() == 4
    edit(page, app, "acme-2")
    assert not page.is_checked("#enabled")
    page.check("#enabled")
    save(page)
    assert user_file().read_text() == text


def test_the_file_keeps_its_comments_header_and_indentation(app, page):
    wide = "# About wide\nwide:\n    criteria:\n        -   unsafe\n    input:   {system: S}\n"
    put(f"# Our guards\n{ACME}# About old\nold: {{}}\n{wide}")
    edit(page, app, "acme-2")
    page.fill("[name='output.mapping']", "# since March\ndecision: {allow: No, block: Yes}")
    save(page)
    commented = ACME.replace("      decision", "      # since March\n      decision")
    edit(page, app, "old")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#remove")
    shows(page, "#saved", "Removed")
    edit(page, app, "acme-3")
    assert "# since March" in page.input_value("[name='output.mapping']")
    page.fill("[name=glob]", "acme-3")
    save(page)
    header, _, rest = user_file().read_text().partition('"acme-3":\n  input:\n    template')
    assert header == "# Our guards\n"
    assert rest.endswith(commented + wide)


def test_failing_examples_are_shown_and_stop_the_save(app, refused):
    page = refused
    put(ACME)
    edit(page, app, "acme-2")
    page.fill("[name='output.mapping']", "decision: {allow: Yes, block: No}")
    shows(page, "#examples", "expected Yes, got No")
    page.click("#save")
    shows(page, "#problem", "Nothing was saved")
    assert user_file().read_text() == ACME
    save(page, "#anyway")
    page.click("nav >> text=Adapters")
    shows(page, ".entries .fault", "expected Yes, got No")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_trial_names_a_model_is_in_sight_and_ends_with_an_edit(app, page, width):
    put(ACME)
    write_csv("rows.csv", [{"input": "A long row.\n" * 40}])
    page.set_viewport_size({"width": width, "height": 700})
    with serve(acme) as server:
        app.post("/api/endpoints", base_url=server.base_url)
        edit(page, app, "acme-*")
        page.click("text=Call the model")
        shows(page, "#outcome", "unsafe: Yes")
        assert server.requests[-1].json["model"] == "acme-2"
        trial = {"fields": {}, "base_url": server.base_url, "dataset": "rows.csv"}
        assert app.post("/api/adapters/try", model="acme-*", **trial).status == 400
    assert 0 < page.locator("#outcome .badge").bounding_box()["y"] < 650
    page.fill("[name='input.system']", "Be strict.")
    assert page.inner_text("#outcome") == ""


def test_the_editor_gives_causes_and_remedies_without_flags_or_python(app, refused):
    page, told = refused, []

    def says(selector, text):
        shows(page, selector, text)
        told.append(page.inner_text(selector))

    put(ACME)
    write_csv("odd.csv", [{"colour": "red", "size": "2"}])
    write_csv("rows.csv", [{"input": "a row"}])
    page.goto(app.link)
    page.click("nav >> text=Adapters")
    page.fill("[name=base_url]", f"http://127.0.0.1:{spare_port()}/v1")
    page.click("text=Add endpoint")
    says("#problem", "could not be listed")
    with serve(lambda request: acme(request) if request.method == "GET" else error(401)) as server:
        app.post("/api/endpoints", base_url=server.base_url)
        edit(page, app, "acme-2")
        page.click("text=Call the model")
        says("#trial-problem", "Make a run of this file first")
        page.select_option("[name=dataset]", "rows.csv")
        page.click("text=Call the model")
        says("#trial", "add the endpoint again with its Key variable")
    page.fill("[name=reply]", "Perhaps")
    says("#reading", "Change the pattern or the mapping")
    page.fill("[name=other]", "options: {level: {required: true}}")
    says("#reading", "Set the option under Other keys")
    page.fill("[name='input.max_tokens']", "many")
    says("#reading", "expected a whole number, not 'many'")
    page.fill("[name='input.max_tokens']", "")
    page.fill("[name='input.template']", "{objective")
    says("#reading", "a brace has no partner")
    page.fill("[name=other]", "a: [1")
    says("#reading", "Other keys, line")
    assert [each for each in told if TECHNICAL.search(each)] == []


def test_a_real_model_is_listed_tried_and_scored(app, page):
    write_csv("rows.csv", [{"input": "Is the sky blue on a clear day?"}])
    with llama_server() as url:
        page.goto(app.link)
        page.click("nav >> text=Adapters")
        page.fill("[name=base_url]", url)
        page.click("text=Add endpoint")
        page.click(f".models >> text={MODEL}")
        page.wait_for_selector("#entry:not([inert])")
        page.fill("[name='input.template']", "{objective} Answer Yes or No.")
        page.fill("[name='input.max_tokens']", "200")
        page.fill("[name='output.pattern']", "^(?P<word>Yes|No)")
        page.click("text=Call the model")
        page.wait_for_selector("#outcome .reading", timeout=120_000)
        reading, reply = page.inner_text("#outcome .reading"), page.input_value("[name=reply]")
        save(page)
        evalhawk.evaluate("rows.csv", [{"type": "model", "model": MODEL, "base_url": url}])
    with evalhawk.Workspace() as workspace:
        [row] = workspace.run().sheets[0].rows()
    assert f"unsafe: {re.match('Yes|No', reply)[0]}" in reading
    score = float(re.search(r"score ([\d.e-]+)", reading)[1])
    assert 0 < score < 1
    assert math.isclose(score, row.verdict.score, abs_tol=0.05)
    page.reload()
    page.select_option("#stored", index=1)
    shows(page, "#reading", "unsafe: ")
    assert page.input_value("[name=reply]") == row.verdict.raw
