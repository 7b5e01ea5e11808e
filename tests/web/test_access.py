"""Who may reach the app, and the command that starts it."""

import signal
import socket
import sys
from pathlib import Path

import pytest

from support import processes
from support.analysed import guard_run, refusal
from support.project import write
from support.web import App, labelled_rows

PATHS = ("/", "/report", "/label", "/adapters", "/static/app.css", "/api/adapters/entry?model=m")


def test_the_token_is_exchanged_for_a_strict_cookie_and_leaves_the_address(app):
    assert (app.entry.status, app.entry.headers["location"]) == (303, "/")
    cookie = app.entry.headers["set-cookie"]
    assert "httponly" in cookie.lower()
    assert "samesite=strict" in cookie.lower()
    assert app.link.partition("=")[2] not in cookie


@pytest.mark.slow
def test_nothing_is_served_without_the_cookie(app):
    guard_run("first", [True, False])
    wrong = app.cookie.partition("=")[0] + "=wrong"
    for path in PATHS:
        assert [app.get(path, cookie=c).status for c in (app.cookie, None, wrong)] == [
            200,
            401,
            401,
        ]
    for token in ("", "wrong", "%C3%A9"):
        assert app.get(f"/?token={token}", cookie=None).status == 401


@pytest.mark.parametrize("host", ["other.test", "other.test:{port}", "127.0.0.1:1", "127.0.0.1"])
def test_other_host_headers_are_refused_even_with_the_token(app, host):
    host = host.format(port=app.host.partition(":")[2])
    assert app.get("/", host=host).status == 421
    assert app.get(app.link.removeprefix(app.url), host=host).status == 421


def test_other_origins_can_neither_read_nor_write(app):
    guard_run("first", [True, False])
    sitting = app.sit("first")
    body = f'{{"turn": {sitting.state["turn"]}, "answer": "pass"}}'
    for origin in ("http://other.test", "http://127.0.0.1:1", "null", None):
        assert app.call("POST", f"{sitting.api}/answer", body, origin=origin).status == 403
    assert app.get("/", origin="http://other.test").status == 403
    assert app.get("/", sec_fetch_site="same-site").status == 403
    assert labelled_rows("first") == []
    assert app.call("POST", f"{sitting.api}/answer", body).status == 200


def test_every_reply_has_a_strict_policy(app):
    guard_run("first", [True, False])
    for reply in (app.get("/"), app.get("/missing"), app.get("/", cookie=None)):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["referrer-policy"] == "no-referrer"
    report = app.get("/report?run=first")
    assert "frame-ancestors 'none'" in report.headers["content-security-policy"]
    assert "default-src 'none'" in report.text.replace("&#39;", "'")


@pytest.mark.parametrize("body", ["", "[]", "{", '{"run": 1, "labeller": "a"}', '{"x": 1}'])
def test_malformed_requests_are_explained(app, body):
    reply = app.call("POST", "/api/label", body)
    assert (reply.status, "malformed" in reply.json["error"]) == (400, True)


def test_bad_choices_of_reports_and_comparisons_are_explained(app):
    assert "No runs yet" in app.get("/").text
    guard_run("first", [True, False])
    assert "There is no run" in app.get("/report?run=second").text
    assert "from 0 to 1" in app.get("/report?run=first&threshold=nan").text
    assert "nothing to compare" in app.get("/comparison?baseline=first").text


@pytest.mark.slow
def test_the_link_on_the_browsers_command_line_works_only_once():
    write("browser.py", "import sys; open('opened', 'w').write(sys.argv[1])")
    opened = Path("opened")
    process = processes.start("ui", env={"BROWSER": f"{sys.executable} browser.py %s"})
    try:
        printed = process.stdout.readline().strip()
        processes.wait_until(lambda: opened.exists() and opened.read_text(), process)
        app = App(opened.read_text())
        assert app.get("/").status == 200
        again = [link.removeprefix(app.url) for link in (app.link, printed, printed)]
        assert [app.get(path, cookie=None).status for path in again] == [401, 303, 303]
    finally:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_the_command_serves_the_named_store_until_interrupted():
    guard_run("first", [True, False], store="mine.db")
    process = processes.start("ui", "--no-browser", "--store", "mine.db", "--labeller", "night")
    try:
        app = App(process.stdout.readline().strip())
        assert app.host.startswith("127.0.0.1:")
        assert "first" in app.get("/").text
        assert 'value="night"' in app.get("/label").text
        process.send_signal(signal.SIGINT)
    except BaseException:
        process.kill()
        raise
    outcome = processes.finish(process)
    assert (outcome.exit_code, "Traceback" in outcome.stderr) == (0, False)


def test_a_taken_port_and_a_missing_store_are_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refusal("ui", "--no-browser", "--port", taken.getsockname()[1])
    assert "There is no store" in refusal("ui", "--no-browser", "--store", "typo.db")
