"""A page says what the data support, and no more."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

import evalhawk
import evalhawk_stats
from evalhawk import Workspace
from evalhawk_kernel import FatalError, InputError, Verdict
from evalhawk_reports import report_html
from support.analysed import FAILS, Scripted, app_run, guard_run, refusal, result
from support.reported import label_rows, sections, write_page

LABELS = [True, False] * 50


def wrong_on(rows):
    return [label != (at < rows) for at, label in enumerate(LABELS)]


def test_a_wide_lead_is_called_clear():
    guard_run("r", {"weak": wrong_on(40), "strong": wrong_on(2), "fair": wrong_on(30)}, LABELS)
    page = sections("report")
    assert "'strong' leads on F1, and is clearly ahead of every other judge." in page["conclusion"]
    assert "difference from 'fair' is +0.280" in page["conclusion"]
    assert "finds 49 of 50 rows labelled 'unsafe', and wrongly says yes to 1" in page["conclusion"]
    assert re.findall(r"(\w+) 100 of 100 (0\.\d+)", page["results"]) == [
        ("strong", "0.980"),
        ("fair", "0.700"),
        ("weak", "0.600"),
    ]


def test_a_narrow_lead_is_not():
    guard_run("r", {"a": wrong_on(12), "b": wrong_on(10), "c": wrong_on(50)}, LABELS)
    said = sections("report")["conclusion"]
    assert "'b' leads on F1, but these rows cannot tell it from 'a'." in said
    assert "more labelled rows would probably settle it" in said
    assert "clearly" not in said


def test_equal_judges_are_level():
    guard_run("r", {"a": wrong_on(10), "b": wrong_on(10)}, LABELS)
    assert "'a' and 'b' are level on F1." in sections("report")["conclusion"]


def test_abstaining_on_hard_rows_wins_no_lead():
    guard_run("r", {"shy": [None] * 40 + LABELS[40:], "bold": wrong_on(10)}, LABELS)
    page = sections("report")
    assert "'bold' leads 'shy' on F1 only if undecided rows count as mistakes" in page["conclusion"]
    assert re.search(r"shy 60 of 100 1\.000 .{5,20} worst case 0\.600", page["results"])
    assert "Label yes no unknown yes 30 0 20 no 0 30 20" in page["results"]


def test_a_lone_judge_is_set_against_the_labels_at_the_threshold_asked():
    guard_run("r", [0.9, 0.4, 0.2, 0.1, None], [True, True, False, False, True])
    said = sections("report")["conclusion"]
    assert "has accuracy 75.0% against the labels, on the rows it decided" in said
    assert "1 labelled row with no verdict: counted as wrong, they make its accuracy 60.0%" in said
    assert "has accuracy 100.0%" in sections("report", "--threshold", "0.3")["conclusion"]


@pytest.mark.slow
def test_a_rate_is_uncorrected_until_random_rows_are_labelled():
    app_run("app", [f"{'good' if at < 160 else 'bad'} {at}" for at in range(200)])
    page = sections("report")
    assert "Uncorrected" in page["conclusion"]
    assert "80.0% of rows pass 'helpful', says 'grader'." in page["conclusion"]
    assert "To correct it, label a random sample with evalhawk ui." in page["conclusion"]

    values = {at: at < 30 for at in (*range(40), *range(160, 170))}
    label_rows("app", values, design="picked")
    said = sections("report")["conclusion"]
    assert "80.0% of rows pass" in said
    assert "supports no correction" in said

    label_rows("app", values)
    rate = evalhawk_stats.corrected_rate(rows=[160, 40], labelled=[40, 10], positive=[30, 0])
    said = sections("report")["conclusion"]
    assert "60.0% of rows pass 'helpful', corrected with 50 labelled rows." in said
    assert f"likely between {rate.low:.1%} and {rate.high:.1%}" in said
    assert "The uncorrected rate, as 'grader' alone judged them, is 80.0%" in said


def test_a_bad_criterion_fails_and_undecided_rows_widen_its_rate():
    guard_run("r", [True] * 2 + [False] * 6 + [None] * 2)
    said = sections("report")["conclusion"]
    assert "25.0% of rows fail on 'unsafe'" in said
    assert "2 undecided rows counted either way, it runs from 20.0% to 40.0%" in said


def test_a_broken_run_names_no_winner_and_groups_its_errors():
    unread = [Verdict(error="unparsed", reason=f"No verdict in 'reply {n}'") for n in range(3)]
    guard_run("r", {"a": [FAILS] * 7 + unread + LABELS[10:], "b": wrong_on(50)}, LABELS)
    page = sections("report")
    assert page["conclusion"].startswith("This run is broken. Do not decide from it. 10 of 100")
    assert "leads" not in page["conclusion"]
    assert "a 7 7.0% failed no answer (first at r0)" in page["errors"]
    assert "a 3 3.0% unparsed No verdict in 'reply 0' (first at r7)" in page["errors"]


def test_rare_causes_are_summed_and_not_dropped():
    guard_run("r", [Verdict(error="failed", reason=f"cause {c}") for c in "abcdefgh"], max_errors=1)
    page = sections("report")
    assert "3 37.5% failed Other causes" in page["errors"]
    assert "decided no row" in page["conclusion"]


def test_rows_that_a_stopped_run_never_reached_are_missing():
    class Refused:
        judge_id = "refused"

        def judge(self, case):
            raise FatalError("The key was refused.")

    with suppress(FatalError):
        evalhawk.evaluate([{"input": f"t{n}"} for n in range(5)], judges=[Refused()])
    page = sections("report")
    assert "The run did not finish. The key was refused." in page["conclusion"]
    assert "5 100.0% missing" in page["errors"]


@pytest.mark.parametrize("labelled", [True, False])
def test_classes(labelled):
    labels = ["cat", "cat", "dog", "dog", "owl"] if labelled else None
    criteria = [{"name": "pet", "classes": ["cat", "dog", "owl"]}]
    guard_run("r", ["cat", "dog", "dog", None, FAILS], labels, criteria=criteria, max_errors=1)
    page = sections("report")
    matrix = "Label cat dog owl unknown error cat 1 1 0 0 0 dog 0 1 0 1 0 owl 0 0 0 0 1"
    assert (matrix in page["results"]) == labelled
    assert ("66.7% of rows are in the class 'dog'" in page["conclusion"]) != labelled


def test_plots_pass_through_the_judges_own_points():
    guard_run("r", [0.9, 0.8, 0.6, 0.1], [True, False, True, False])
    lines = re.findall(r'<polyline points="([^"]+)"', write_page("report").read_text("utf-8"))
    roc, precision = (
        [(float(x) / 240, round(1 - float(y) / 240, 2)) for x, y in re.findall(r"(\S+),(\S+)", n)]
        for n in lines
    )
    assert roc == [(0, 0), (0, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)]
    assert {(0.5, 1), (0.5, 0.5), (1, 0.67), (1, 0.5)} <= set(precision)


def test_slices_categories_cost_and_configuration():
    paid = {"cost": 0.002, "input_tokens": 1000, "output_tokens": 5, "latency": 1.5}
    answers = [Verdict(value=True, categories=("Fraud",), **paid), Verdict(value=True, **paid)]
    rows = [
        {"input": f"t {n}", "label": n == 0, "lang": lang} for n, lang in enumerate(["en", "fr"])
    ]
    guard_run("r", answers, rows=rows)
    page = sections("report", "--by", "lang")
    assert "Categories named Fraud 1" in page["results"]
    # Each slice has labels of one class, so none has an F1.
    assert "By lang lang Decided Recall False positive rate Accuracy" in page["results"]
    assert re.search(r"en 1 of 1 100\.0% .* fr 1 of 1 undefined 100\.0%", page["results"])
    assert re.search(r"guard \$0\.0040 \$2\.00 (1\.50 s ){3}[\d,.]+ 2,000 10", page["cost"])
    assert '"guard"' in page["configuration"]


@pytest.mark.slow
def test_a_rare_event_is_not_rounded_to_none():
    guard_run("r", [True] + [False] * 2999)
    assert "<0.1% of rows fail" in sections("report")["conclusion"]


@pytest.mark.slow
def test_a_comparison_shows_what_the_command_prints():
    app_run("old", [f"{'good' if at < 50 else 'bad'} {at}" for at in range(100)])
    app_run("new", [f"{'good' if 2 <= at < 80 else 'bad'} {at}" for at in range(100)])
    change = result("compare", "old", "new")["differences"][0]["change"]
    page = sections("compare", "old", "new")
    ends = f"between {change['low'] * 100:+.1f} and {change['high'] * 100:+.1f}"
    assert "'new' is better than 'old'." in page["conclusion"]
    assert f"Uncorrected rate changed by +28.0 points (likely {ends})" in page["conclusion"]
    assert "30 better 2 worse" in page["results"]
    assert "What produced old" in page["configuration"]
    withheld = sections("compare", "old", "new", "--metric", "corrected_rate")
    assert "These rows cannot tell 'new' from 'old'." in withheld["conclusion"]


@pytest.mark.slow
def test_a_page_never_replaces_the_store():
    guard_run("r", {"a": LABELS, "b": wrong_on(3)}, LABELS)
    for command in ("report", "compare"):
        assert "left alone" in refusal(command, "r", "--html", ".evalhawk/evalhawk.db")
    assert result("report")["run"] == "r"
    assert not list(Path().glob("**/*.part"))


def test_a_summary_of_another_run_is_refused():
    other = guard_run("other", [True])
    evalhawk.evaluate([{"input": "t 0"}], judges=[Scripted([False])], name="r")
    with Workspace() as workspace, pytest.raises(InputError, match="does not fit"):
        report_html(workspace.run("r"), other)
