"""Public means shown in the manual."""

import re

import pytest
from docs.python_page import PAGE, declaration, docstring, exports, is_defined, modules, text

from support.pages import PAGES


def words_in(code):
    return set(re.findall(r"\w+", code))


@pytest.mark.slow
def test_the_python_page_is_what_the_source_says():
    assert PAGE.read_text("utf-8") == text(), "Run tests/docs/python_page.py"


@pytest.mark.slow
def test_every_exported_class_and_function_has_a_docstring():
    things = [(name, thing) for module in modules() for name, thing in exports(module).items()]

    assert [name for name, thing in things if is_defined(thing) and not docstring(thing)] == []


@pytest.mark.slow
def test_every_export_is_shown_in_a_written_page_or_in_the_signature_of_one_that_is():
    """The generated page lists every export, so it cannot be what makes a name public."""
    written = "".join(page.read_text("utf-8") for page in PAGES if page != PAGE)
    shown = words_in(" ".join(re.findall(r"```.*?```|`[^`\n]*`", written, re.S)))
    left = {
        (module.__name__, name): words_in(declaration(name, thing, module))
        for module in modules()
        for name, thing in exports(module).items()
    }

    while reached := [key for key in left if key[1] in shown]:
        for key in reached:
            shown |= left.pop(key)

    assert sorted(left) == [], f"Document these, or make them internal: {sorted(left)}"
