"""Every page's examples run and print what the page shows, and its links lead somewhere."""

import re

import pytest

from support.needs import ROOT
from support.pages import PAGES, Block, blocks, is_runnable, run_examples


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(map(is_runnable, blocks(page)))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_examples_run(page, monkeypatch):
    run_examples(blocks(page), monkeypatch)


def test_output_that_a_command_does_not_print_is_caught(monkeypatch):
    stale = Block("console", None, "$ evalhawk plugins\njudge ... no-such-judge\n", line=1)

    with pytest.raises(AssertionError, match="plugins"):
        run_examples([stale], monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
