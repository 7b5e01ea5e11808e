"""The examples in a release's manual run unchanged.

`manual-1.0/` holds the runnable blocks of each page as release 1.0 had them. Never edit them.
"""

from pathlib import Path

import pytest

from support.pages import blocks, run_examples

PAGES = sorted(Path(__file__).parent.glob("manual-*/*.txt"))

# Deliberate breaks: for a page, the text that no longer works, what users write in its place,
# and why. Each has its upgrade step in the changelog.
BREAKS: dict[str, list[tuple[str, str, str]]] = {}


def name_of(page):
    return f"{page.parent.name}/{page.stem}"


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_still_run(page, monkeypatch):
    examples = blocks(page)
    for old, new, _ in BREAKS.get(name_of(page), []):
        (broken,) = [block for block in examples if old in block.text]
        broken.text = broken.text.replace(old, new)

    run_examples(examples, monkeypatch, check_output=False)  # the terminal's layout may change
