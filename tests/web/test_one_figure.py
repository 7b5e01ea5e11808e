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
from evalhawk_analysis import compare, estimate, gate
from evalhawk_pytest import assert_gate
from support.analysed import FAILS, QUALITY, app_rows, guard_run, label_sample, written_rating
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


def shows(text, found, scale, places):
    """Tell whether the text has the value and both limits in a row, to this many places."""
    numbers = [float(each) for each in re.findall(r"[-+]?\d+(?:\.\d+)?", text)]
    wanted = [scale * each for each in (found.value, found.low, found.high)]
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

    all_agree(app, old, new, "recall", 0.3, margin)


def app_versions(kinds, criterion, labelled):
    """Make two runs of an app on 30 rows or more, and label the same sample of each."""
    rows = [kind[:4] for kind in kinds for _ in range(kind[4])]
    rows *= -(-30 // len(rows))
    names = [f"run-{uuid.uuid4().hex}" for _ in range(2)]
    for side, name in enumerate(names):
        outputs = [f"{row[side]} {row[side + 2]} {name}" for row in rows]
        evalhawk.evaluate(app_rows(outputs), [written_rating], criteria=[criterion], name=name)
        if labelled:
            label_sample(name, lambda row: row["output"].split()[1], "--size", 24)
    return names


def versions(answers):
    """Each is two versions' verdicts, their labels, and how many rows are like that."""
    answer = st.sampled_from(answers)
    return st.lists(st.tuples(*[answer] * 4, st.integers(1, 12)), min_size=2, max_size=5)


@pytest.mark.slow
@settings(max_examples=4)
@given(kinds=versions(["yes", "no"]), margin=st.sampled_from([0.05, 0.5]))
def test_they_agree_on_an_app_with_labels(app, kinds, margin):
    kinds = [*kinds, ("yes",) * 4 + (20,), ("no",) * 4 + (20,)]
    old, new = app_versions(kinds, {"name": "helpful", "good": True}, labelled=True)

    assert estimate(new).corrected == all_agree(app, old, new, "corrected_rate", 0.3, margin)


@pytest.mark.slow
@settings(max_examples=4)
@given(kinds=versions([1, 2, 3, 4, 5]), margin=st.sampled_from([0.2, 2]))
@pytest.mark.parametrize("metric", ["mean", "corrected_mean"])
def test_they_agree_on_a_scale(app, metric, kinds, margin):
    old, new = app_versions(kinds, QUALITY, labelled=metric != "mean")

    figure = all_agree(app, old, new, metric, 2.5, margin)

    assert metric == "mean" or estimate(new).corrected == figure


def all_agree(app, old, new, metric, least, margin):
    """Check every route's figure, change and ruling, and return the figure."""
    with evalhawk.Workspace() as workspace:
        summary = workspace.run(new).summary()
    figure = summary.results[0].metrics[metric]
    on_page = (100, 1) if summary.results[0].info[metric].unit == "share" else (1, 3)
    assert evalhawk_cli("report", new, "--json").json == summary.to_dict()
    assert shows(evalhawk_cli("report", new).stdout, figure, 1, 3)
    for page in pages(app, ("report", new), f"/report?run={new}"):
        assert shows(page, figure, *on_page)

    comparison, command = (
        compare(old, new, metric=metric),
        ("compare", old, new, "--metric", metric),
    )
    (found,) = comparison.differences
    assert evalhawk_cli(*command, "--json").json == comparison.to_dict()
    printed = evalhawk_cli(*command).stdout
    assert found.sentence in " ".join(printed.split())
    assert shows(printed, found.change, 1, 3)
    for page in pages(app, command, f"/comparison?baseline={old}&candidate={new}&metric={metric}"):
        assert shows(page, found.change, *on_page)
        assert re.search(r"\b(Better|Worse|Cannot tell)\b", page)[1].lower() == found.outcome

    conditions = {"min": {metric: least}, "baseline": old, "metrics": metric, "margin": margin}
    command = ("gate", new, f"--min={metric}={least}", "--baseline", old, "--margin", margin)
    command += ("--metric", metric)
    ruling = gate(new, **conditions)
    estimates = {check.name: check.estimate for check in ruling.checks}
    assert estimates[f"{metric} is at least {least}"] == figure
    assert estimates[f"{metric} has not regressed by more than {margin}"] == found.change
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
    return figure
