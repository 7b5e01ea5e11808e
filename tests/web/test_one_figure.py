"""A law: the terminal, JSON, HTML, the web app and Python give the same figure and ruling."""

import html
import re
import uuid
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalhawk
from evalhawk_analysis import compare, gate
from evalhawk_pytest import assert_gate
from support.analysed import FAILS, guard_run
from support.cli import evalhawk_cli
from support.web import web_app

ANSWERS = st.sampled_from([True, False] * 6 + [None, FAILS])
# Each is a label, two guards' answers, and how many rows are like that.
KINDS = st.lists(st.tuples(st.booleans(), ANSWERS, ANSWERS, st.integers(1, 12)), max_size=6)


@pytest.fixture
def app():
    with web_app() as served:
        yield served


def words(page):
    text = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", page, flags=re.S)
    return " ".join(html.unescape(text).replace("\N{MINUS SIGN}", "-").split())


def shows(text, estimate, scale, places):
    """Tell whether the text has the value and both limits in a row, to this many places."""
    numbers = [float(each) for each in re.findall(r"[-+]?\d+(?:\.\d+)?", text)]
    wanted = [scale * each for each in (estimate.value, estimate.low, estimate.high)]
    return any(
        numbers[at : at + 3] == pytest.approx(wanted, abs=0.51 * 10**-places)
        for at in range(len(numbers) - 2)
    )


def pages(app, command, address):
    evalhawk_cli(*command, "--html", "page.html")
    return words(Path("page.html").read_text("utf-8")), words(app.get(address).text)


@pytest.mark.slow
@settings(max_examples=12)
@given(kinds=KINDS, margin=st.sampled_from([0.05, 0.5]))
def test_every_route_gives_the_same_figure_and_ruling(app, kinds, margin):
    rows = [(True, True, True), *(kind[:3] for kind in kinds for _ in range(kind[3]))]
    labels, *answers = map(list, zip(*rows, strict=True))
    old, new = (f"run-{uuid.uuid4().hex}" for _ in answers)
    for name, each in zip((old, new), answers, strict=True):
        guard_run(name, each, labels, max_errors=1)

    with evalhawk.Workspace() as workspace:
        summary = workspace.run(new).summary()
    recall = summary.results[0].metrics["recall"]
    assert evalhawk_cli("report", new, "--json").json == summary.to_dict()
    assert shows(evalhawk_cli("report", new).stdout, recall, 1, 3)
    for page in pages(app, ("report", new), f"/report?run={new}"):
        assert shows(page, recall, 100, 1)

    comparison, command = (
        compare(old, new, metric="recall"),
        ("compare", old, new, "--metric=recall"),
    )
    (found,) = comparison.differences
    assert evalhawk_cli(*command, "--json").json == comparison.to_dict()
    printed = evalhawk_cli(*command).stdout
    assert found.sentence in " ".join(printed.split())
    assert shows(printed, found.change, 1, 3)
    for page in pages(app, command, f"/comparison?baseline={old}&candidate={new}&metric=recall"):
        assert shows(page, found.change, 100, 1)
        assert re.search(r"\b(Better|Worse|Cannot tell)\b", page)[1].lower() == found.outcome

    conditions = {"min": {"recall": 0.3}, "baseline": old, "margin": margin}
    command = ("gate", new, "--min=recall=0.3", "--baseline", old, "--margin", margin)
    ruling = gate(new, **conditions)
    estimates = {check.name: check.estimate for check in ruling.checks}
    assert estimates["recall is at least 0.3"] == recall
    assert estimates[f"recall has not regressed by more than {margin}"] == found.change
    assert evalhawk_cli(*command, "--json").json == ruling.to_dict()
    outcome = evalhawk_cli(*command, "--junit=gate.xml", "--markdown=gate.md")
    assert (outcome.exit_code, outcome.stdout.strip()) == (int(not ruling), ruling.to_text())
    assert (ElementTree.parse("gate.xml").find(".//failure") is None) == ruling.passed
    assert ("FAIL" not in Path("gate.md").read_text()) == ruling.passed
    if ruling:
        assert assert_gate(new, **conditions) == ruling
    else:
        with pytest.raises(AssertionError, match=re.escape(ruling.to_text())):
            assert_gate(new, **conditions)
