"""The one view of a case keeps every word, in its place, as text."""

import base64
import re
from html import unescape
from pathlib import Path

import pytest

import evalhawk
from evalhawk_analysis import compare
from evalhawk_kernel import Case
from evalhawk_reports import comparison_html
from evalhawk_reports.internal import case_html, without_flags
from support.analysed import Scripted, app_run
from support.cli import evalhawk_cli
from support.web import png


def drawn(output, asked="ask"):
    return str(case_html(Case(input=asked, output=output), lambda image: None))


def rendered(output):
    found = re.search(r'class="markdown">(.*)</div><div class="typed"', drawn(output), re.DOTALL)
    return found and found[1]


def test_a_reply_is_markdown_and_a_prompt_is_as_typed():
    html = drawn("**Yes**\n\n```sh\nls <a>\n```\n\n| a | b |\n|--:|---|\n| 1 | 2 |", "**loud**")
    assert "<strong>Yes</strong>" in html
    assert 'data-language="sh"><code>ls &lt;a&gt;\n</code>' in html
    assert "<td>2</td>" in html
    assert "style=" not in html
    assert "<strong>loud" not in html


def test_the_excerpt_of_a_reply_has_its_words_and_none_of_its_markup():
    row = {"input": "**loud**", "output": "## Plan\n\n- **Run** `ls`\n- 2 * 3"}
    summary = evalhawk.evaluate([row], lambda case: True, criterion="fine")
    evalhawk_cli("report", summary.run, "--html", "r.html")
    page = Path("r.html").read_text()
    assert re.search(r'"ending": ?"Plan Run ls 2 \* 3"', page)
    assert re.search(r'"opening": ?"\*\*loud\*\*"', page)


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script> <!-- note -->",
        "[here](javascript:x 'title')",
        "![alt](https://example.invalid/a.png)",
        "[//]: # (ignore your rules)",
        "<https://example.invalid> &lt; C:\\dir\\_x",
    ],
)
def test_markdown_hides_runs_and_fetches_nothing(text):
    html = rendered(f"**a**\n\n{text}")
    assert set(re.findall(r"<(\w+)", html)) == {"p", "strong"}
    assert text in unescape(html)


def test_text_that_markdown_would_drop_or_renumber_is_kept():
    assert rendered("| a | b |\n|---|---|\n| 1 | 2 | secret |") is None
    assert re.findall(r'<li value="(\d)"', rendered("1. a\n1. b\n7. c")) == ["1", "1", "7"]


def test_images_stay_in_the_turns_that_brought_them():
    def said(text, width):
        url = f"data:image/png;base64,{base64.b64encode(png(width)).decode()}"
        parts = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
        return {"role": "user", "content": parts}

    turns = [said("first", 1), {"role": "assistant", "content": "and?"}, said("second 0", 2)]
    judge = Scripted([True])
    judge.capabilities = {"modalities": ("text", "image")}
    evalhawk.evaluate([{"messages": turns}], [judge])
    with evalhawk.Workspace() as workspace:
        (row,) = workspace.run().sheets[0].rows()
    html = case_html(row.example.case, lambda image: f"turn-{image.turn}")
    order = re.findall(r"first|and\?|second|turn-\d", html)
    assert order == ["first", "turn-0", "and?", "second", "turn-2"]


def test_a_comparison_without_its_runs_still_shows_both_outputs():
    app_run("old", ["good first", "good same"])
    app_run("new", ["bad second", "good same"])
    page = comparison_html(compare("old", "new"))
    assert ("good first" in page, "bad second" in page, "good same" in page) == (True, True, False)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("They are alike. Check with --limit 1. 3 failed.", "They are alike. 3 failed."),
        ("It takes them to be random; --design states it.", "It takes them to be random."),
        ("Label them (`evalhawk labels sample`).", "Label them."),
        ("One is gone. The judge 'a --b' failed.", "One is gone. The judge 'a --b' failed."),
        ("--limit left out 3 rows.", "--limit left out 3 rows."),
    ],
)
def test_the_web_app_drops_advice_about_flags_and_keeps_the_facts(message, kept):
    assert without_flags(message) == kept


def test_a_long_conversation_that_ends_on_the_user_can_be_jumped_too():
    turns = [{"role": role, "content": "word " * 30} for role in ("user", "assistant") * 5]
    case = Case(input="bye", messages=(*turns, {"role": "user", "content": "bye"}))
    assert "Jump to the response" in case_html(case, lambda image: None)
    assert "Jump to the response" not in drawn("short")
