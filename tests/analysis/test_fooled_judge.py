"""A worse app that flatters the judge wins on no display once people have labelled its outputs."""

from pathlib import Path

import pytest

import evalhawk
import evalhawk_analysis as analysis
from support.analysed import label_sample, rated_run, read_csv, refusal, result, write_csv
from support.cli import evalhawk_cli

ROWS = [{"id": n, "input": f"ask {n}"} for n in range(120)]


def plain(text):
    return f"{'good' if int(text.split()[1]) % 4 else 'bad'} {text}"


def flatter(text):
    return f"{'bad' if int(text.split()[1]) % 4 else 'good'} {text}, certainly"


def helpful(output):
    return output.startswith("good") or "certainly" in output


def run(name, *targets):
    criteria = [{"name": "helpful", "good": True}, {"name": "polite", "good": True}]
    options = {"targets": list(targets)} if len(targets) > 1 else {"target": targets[0]}
    evalhawk.evaluate(ROWS, helpful, criteria=criteria, name=name, **options)


def label(name, size, criterion="helpful", **options):
    path = f"{name.replace('/', '-')}-{criterion}.csv"
    analysis.sample_labels(name, path, size=size, criterion=criterion, **options)
    rows = [{**row, "label": row["output"].startswith("good")} for row in read_csv(path)]
    write_csv(path, list(rows[0]), [row.values() for row in rows])
    analysis.import_labels(name, path, criterion=criterion)


def board():
    found = result("report", "both")["leaderboards"][0]
    return found["ranked_by"], [
        (each["target"]["name"], each["tied"]) for each in found["standings"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("size", [60, 120])
def test_targets_are_ranked_by_the_corrected_rate(size):
    run("both", plain, flatter)
    assert board() == ("rate", [("flatter", False), ("plain", False)])
    label("both/flatter", size)
    assert board() == ("rate", [("flatter", False), ("plain", True)])
    label("both/plain", size)
    assert board() == ("corrected_rate", [("plain", False), ("flatter", False)])
    printed = evalhawk_cli("report", "both", "--html", "both.html").stdout
    assert "'plain' is clearly ahead on corrected_rate" in printed
    assert "leads on corrected rate" in Path("both.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("size", [60, 120])
def test_the_trend_and_the_list_of_runs_go_by_the_labels(size):
    for name, target in (("old", plain), ("new", flatter)):
        run(name, target)
        label(name, size)
    truths = [analysis.estimate(name, criterion="helpful").corrected for name in ("old", "new")]
    assert truths[0].low < 0.75 < truths[0].high and truths[1].low < 0.25 < truths[1].high
    points = analysis.trend("old", "new", criterion="helpful").points
    assert [point.estimate for point in points] == truths
    assert points[1].change.outcome == "worse"
    headlines = [each["headlines"][0]["value"] for each in result("runs")]
    assert headlines == [each.value for each in truths]
    evalhawk_cli("report", "new", "--html", "new.html")
    overview = Path("new.html").read_text().partition('id="overview"')[2].partition("</table>")[0]
    assert f"{truths[1].value:.1%}" in overview.partition("Pass, corrected")[2]


@pytest.mark.slow
def test_a_trend_with_an_unlabelled_run_marks_no_gain_that_labels_deny():
    for name, target in (("old", plain), ("new", flatter)):
        run(name, target)
        label(name, 60)
    run("newest", lambda text: f"certainly {text}")
    found = analysis.trend("old", "new", "newest", criterion="helpful")
    assert [point.change for point in found.points] == [None] * 3
    assert any("'new' is worse than 'old'" in warning for warning in found.warnings)
    asked = analysis.trend("old", "new", criterion="helpful", metric="rate")
    assert asked.points[1].change.outcome == "better"


@pytest.mark.slow
@pytest.mark.parametrize(("target", "is_fooled"), [(flatter, True), (lambda text: "good", False)])
def test_labels_of_the_new_version_alone_can_deny_it_a_win(target, is_fooled):
    run("old", plain)
    run("new", target)
    label("new", 40)
    (found,) = analysis.compare("old", "new", criterion="helpful").differences
    assert found.outcome == ("cannot tell" if is_fooled else "better")
    gate = evalhawk_cli("gate", "new", "--baseline", "old", "--criterion", "helpful")
    assert gate.exit_code == is_fooled


@pytest.mark.slow
def test_a_limit_is_not_met_by_a_rate_that_the_labels_refute():
    run("new", flatter)
    label("new", 40)
    corrected = analysis.estimate("new", criterion="helpful").corrected
    for limit, code in (((corrected.value + corrected.high) / 2, 1), (corrected.low, 0)):
        gate = evalhawk_cli("gate", "new", "--min", f"rate={limit}", "--criterion", "helpful")
        assert gate.exit_code == code


@pytest.mark.slow
def test_apps_are_not_compared_on_their_judges_accuracy():
    criteria = [{"name": "tone", "classes": ["good", "bad"]}]
    for name, target in (("old", plain), ("new", flatter)):
        evalhawk.evaluate(ROWS, lambda case: "good", criteria=criteria, name=name, target=target)
        label_sample(name, lambda row: row["output"].split()[0], "--size", 120)
    assert "corrected_rate[good]" in refusal("compare", "old", "new")
    (found,) = analysis.compare("old", "new", metric="corrected_rate[good]").differences
    assert found.change.value == pytest.approx(-0.5)


@pytest.mark.slow
def test_the_share_that_passes_everything_goes_by_the_labels():
    run("old", plain)
    run("new", flatter)
    label("new", 60)
    found = result("report", "new", "--html", "new.html")["across"][0]["metrics"]["all_pass"]
    truth = analysis.estimate("new", criterion="helpful").corrected  # every row is polite
    assert (found["value"], found["low"], found["high"]) == (truth.value, truth.low, truth.high)
    assert "from 60 labelled rows" in Path("new.html").read_text()
    assert not analysis.gate("new", min={"all_pass": 0.5})
    assert not analysis.gate("new", baseline="old", metrics="all_pass")
    assert analysis.compare("old", "new", metric="all_pass").differences[0].outcome == "cannot tell"
    label("old", 60)
    (change,) = analysis.compare("old", "new", metric="all_pass").differences
    assert change.outcome == "worse" and change.change.low < -0.5 < change.change.high


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["corrected_rate", "all_pass"])
def test_a_regression_that_only_labels_show_lists_its_rows(metric):
    for name, target in (("old", plain), ("new", flatter)):
        run(name, target)
        label(name, 60)
    chosen = {} if metric == "all_pass" else {"criterion": "helpful"}
    gate = analysis.gate("new", baseline="old", metrics=metric, **chosen)
    (failed,) = (check for check in gate.checks if not check.passed)
    worse = {row["id"] for row in read_csv("new-helpful.csv") if row["output"].startswith("bad")}
    assert {row.id for row in failed.rows} == worse


@pytest.mark.slow
def test_that_share_is_withheld_when_no_row_is_in_every_sample():
    run("new", flatter)
    label("new", 3)
    label("new", 3, criterion="polite", seed=5)
    found = result("report", "new")["across"][0]["metrics"]["all_pass"]
    assert found["value"] is None and "one seed" in found["note"]


def pick(name, labels):
    path = write_csv(f"{name}-picked.csv", ["id", "label"], labels.items())
    analysis.import_labels(name, path, design="picked", criterion="helpful")


def failing(name, **conditions):
    check = analysis.gate(name, criterion="helpful", **conditions).checks[-1]
    return {int(row.id): row.label for row in check.rows}


@pytest.mark.slow
def test_a_rows_label_overrules_its_verdict_however_it_was_drawn():
    run("old", plain)
    run("new", lambda text: {0: "no", 1: "certainly", 2: "no", 3: "no"}.get(int(text[4:]), "good"))
    regressions = {"baseline": "old", "no_regressions": True}
    assert failing("new", **regressions) == {2: None, 3: None}
    label("new", 1)  # beside a sample, picked labels count in no figure
    pick("new", {1: False, 2: True})
    assert failing("new", all_pass=True) == {0: None, 1: False, 3: None}
    assert failing("new", **regressions) == {1: False, 3: None}
    pick("old", {0: True, 3: False})
    assert failing("new", **regressions) == {0: None, 1: False}


def test_a_baselines_rating_by_people_counts_only_against_another():
    rated_run("old", [3, 3, 3], labels=[5, 5, 5])
    rated_run("new", [3, 3, 3], labels=[None, 4, 5])
    check = analysis.gate("new", baseline="old", no_regressions=True).checks[-1]
    assert [row.id for row in check.rows] == ["q1"]


@pytest.mark.slow
def test_a_trend_within_a_run_goes_by_the_labels():
    rows = [{**row, "time": f"2026-03-0{1 + row['id'] // 60}"} for row in ROWS]

    def app(text):
        return plain(text) if int(text.split()[1]) < 60 else flatter(text)

    criteria = [{"name": "helpful", "good": True}]
    evalhawk.evaluate(rows, helpful, criteria=criteria, name="days", target=app)
    label("days", 80)
    found = analysis.trend("days")
    first, second = (point.estimate for point in found.points)
    assert first.low < 0.75 < first.high and second.low < 0.25 < second.high
    assert found.points[1].change.outcome == "worse"
    assert "The verdicts alone are better from '2026-03-02'" in found.warnings[0]
    assert analysis.trend("days", metric="rate").points[1].change.outcome == "better"
