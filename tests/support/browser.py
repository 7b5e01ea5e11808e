"""Drives the Chromium on PATH, and notices console errors and requests that leave this machine.

Import both fixtures: `from support.browser import chromium, page`.
"""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import pytest

from support.needs import require

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_NO_BACKGROUND_CONNECTIONS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@dataclass
class Watched:
    page: Any
    errors: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)  # each was stopped before it was sent


def is_local(url):
    parts = urlsplit(url)
    loopback = parts.hostname in ("127.0.0.1", "localhost", "::1")
    return loopback or parts.scheme in ("file", "data", "blob", "about")


@contextmanager
def launched():
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    require(executable, "needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=list(_NO_BACKGROUND_CONNECTIONS)
        )
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched(browser, **options):
    """Open a page in a fresh profile. `options` are those of Playwright's `new_context`."""
    context = browser.new_context(**options)
    seen = Watched(context.new_page())

    def stop(route):
        seen.outside.append(route.request.url)
        route.abort()

    def hear(message):
        if message.type == "error":
            seen.errors.append(message.text)

    context.route(lambda url: not is_local(url), stop)
    context.on("console", hear)
    context.on("weberror", lambda event: seen.errors.append(str(event.error)))
    try:
        yield seen
    finally:
        context.close()


# Playwright keeps an event loop running in this thread, so it must not outlive the test module.
@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A page whose test fails on any console error or outside request."""
    with watched(chromium) as seen:
        yield seen.page
    assert seen.errors == []
    assert seen.outside == []


@pytest.fixture
def refused(chromium):
    """Like `page`, but its requests may be refused or lost, which the browser logs."""
    with watched(chromium) as seen:
        yield seen.page
    assert [each for each in seen.errors if "Failed to load resource" not in each] == []
    assert seen.outside == []
