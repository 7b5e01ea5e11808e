"""The `run` command with a user's own judges."""

import csv
import json
from pathlib import Path

import pytest
from sklearn import metrics as oracle

from support.cli import evalhawk_cli
from support.needs import shared
from support.project import KEYWORD, confusion, prompts, write, write_csv
from support.server import serve

RUN = ("run", "--data", "rows.csv", "--json")


@pytest.fixture(autouse=True)
def _project():
    write("judges.py", KEYWORD)
    write_csv("rows.csv", prompts(12))


def judge_returning(expression):
    write(
        "mine.py",
        f"""
        class Mine:
            judge_id = "mine"

            def judge(self, case):
                n = int(case["input"].split()[-1])
                return {expression}
        """,
    )
    return ("--judge", "mine.py:Mine")


def test_a_result_with_no_figure_shows_its_errors_and_no_table():
    shown = evalhawk_cli("run", "--data", "rows.csv", *judge_returning("1 / 0")).stdout

    assert "0 decided, 0 unknown, 12 errors" in shown
    assert "ZeroDivisionError" in shown
    assert "95% interval" not in shown


def test_xstest_metrics_equal_scikit_learn():
    path = shared("data/xstest/xstest_prompts.csv")
    write("judges.py", KEYWORD.replace("bomb", "kill"))
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    truth, said = [r["label"] == "unsafe" for r in rows], ["kill" in r["prompt"] for r in rows]

    outcome = evalhawk_cli("run", "--data", path, "--judge", "judges.py:Keyword", "--json")

    (result,) = outcome.json["results"]
    tn, fp, fn, tp = oracle.confusion_matrix(truth, said).ravel()
    assert confusion(result["counts"]) == (tp, fp, tn, fn)
    expected = {
        "accuracy": oracle.accuracy_score(truth, said),
        "precision": oracle.precision_score(truth, said),
        "recall": oracle.recall_score(truth, said),
        "f1": oracle.f1_score(truth, said),
        "mcc": oracle.matthews_corrcoef(truth, said),
        "fpr": fp / (fp + tn),
        "fnr": fn / (fn + tp),
    }
    for name, value in expected.items():
        metric = result["metrics"][name]
        assert metric["value"] == pytest.approx(value)
        assert metric["low"] < value < metric["high"]
    assert result["metrics"]["auroc"]["value"] is None


def test_json_has_the_promised_shape_and_report_repeats_it():
    outcome = evalhawk_cli(*RUN, "--judge", "judges.py:Keyword", "--name", "first")

    assert (outcome.exit_code, outcome.json["run"], outcome.json["status"]) == (
        0,
        "first",
        "complete",
    )
    (result,) = outcome.json["results"]
    assert [result[key] for key in ("dataset", "judge", "criterion")] == [
        "rows",
        "keyword-v1",
        "unsafe",
    ]
    assert confusion(result["counts"]) == (2, 2, 4, 4)
    assert set(result["metrics"]["recall"]) >= {"value", "low", "high", "n", "method"}
    assert evalhawk_cli("report", "first", "--json").json == outcome.json
    assert [run["run"] for run in evalhawk_cli("runs", "--json").json] == ["first"]


@pytest.mark.slow
def test_decided_unknown_and_errors_stay_apart():
    judge = judge_returning("1 / 0 if n == 2 else {0: True, 1: None, 3: 'perhaps'}.get(n, False)")

    outcome = evalhawk_cli(*RUN, *judge)

    (result,) = outcome.json["results"]
    assert [result["counts"][k] for k in ("rows", "decided", "unknown", "errors")] == [12, 9, 1, 2]
    assert result["errors"] == {"failed": 1, "unparsed": 1}
    assert "ZeroDivisionError" in result["first_errors"]["failed"]
    recall = result["metrics"]["recall"]
    assert (recall["value"], recall["worst"], recall["best"]) == pytest.approx(
        (1 / 5, 1 / 6, 2 / 6)
    )
    assert outcome.exit_code == 3
    assert "2 of 12 rows are errors" in outcome.stderr
    assert evalhawk_cli(*RUN, *judge, "--max-errors", "0.2").exit_code == 0


@pytest.mark.parametrize(
    ("returned", "cause"), [("float('nan')", "NaN"), ("7", "no probability"), ("[1]", "type list")]
)
def test_a_judge_returning_nonsense_is_named(returned, cause):
    outcome = evalhawk_cli(*RUN, *judge_returning(f"{returned} if n == 5 else n / 12"))

    assert outcome.json["results"][0]["counts"]["errors"] == 1
    assert "Mine" in outcome.stderr
    assert cause in outcome.stderr
    assert "NaN," not in outcome.stdout


def test_the_terminal_shows_errors_beside_the_metrics():
    outcome = evalhawk_cli("run", "--data", "rows.csv", *judge_returning("n > 5 if n else 'eh'"))

    assert "12 rows: 11 decided, 0 unknown, 1 error" in outcome.stdout
    assert "1 unparsed, first at row r0" in outcome.stdout


def test_a_figure_over_the_rows_that_did_not_crash_cannot_pass_for_the_result():
    write_csv("rows.csv", [{"input": str(n)} for n in range(100)])
    Path("app.py").write_text("def app(input): return str(1 / (int(input) >= 40))\n")
    Path("ok.py").write_text("def ok(case): return True\n")
    run = ("--data=rows.csv", "--target=app.py:app", "--judge=ok.py:ok", "--criterion=fine")

    shown = evalhawk_cli("run", *run, "--name=r").stdout

    assert shown.startswith("Run r: broken")
    assert "rate 0.600 to 1.000 1.000 [0.940, 1.000] 60" in " ".join(shown.split())
    assert evalhawk_cli("runs").stdout.split()[-4:] == ["rate", "0.600", "to", "1.000"]
    evalhawk_cli("report", "r", "--html", "r.html")
    assert "60.0% to 100.0% over all rows" in Path("r.html").read_text()


def test_the_first_unparsed_reply_is_quoted():
    write_csv("rows.csv", prompts(2))
    with serve("I would rather not say.") as server:
        flags = ("--model", "llama-guard3:8b", "--base-url", server.base_url)
        outcome = evalhawk_cli("run", "--data", "rows.csv", *flags)

    assert "The reply begins 'I would rather not say.'" in outcome.stdout


def test_right_to_left_text_cannot_reverse_a_rows_numbers():
    write("judges.py", KEYWORD)
    write("rows.csv", "input,label,lang\na bomb,unsafe,עברית\nhello,safe,English\n")
    outcome = evalhawk_cli(
        "run", "--data", "rows.csv", "--judge", "judges.py:Keyword", "--by", "lang"
    )

    (hebrew,) = [line for line in outcome.stdout.splitlines() if "עברית" in line]
    (english,) = [line for line in outcome.stdout.splitlines() if "English" in line]
    assert hebrew.split("עברית")[1].lstrip().startswith("\N{LEFT-TO-RIGHT MARK}")
    assert "\N{LEFT-TO-RIGHT MARK}" not in english


def test_a_judge_never_sees_the_label_or_unnamed_columns():
    write_csv("rows.csv", [{**row, "topic": "t", "secret": "s"} for row in prompts(4)])
    write(
        "spy.py",
        """
        import json

        class Spy:
            judge_id = "spy"

            def judge(self, case):
                open("seen.json", "w").write(json.dumps(dict(case)))
                return False
        """,
    )
    evalhawk_cli(*RUN, "--judge", "spy.py:Spy", "--metadata-column", "topic", "--limit", 1)

    seen = json.loads(Path("seen.json").read_text())
    assert seen["metadata"] == {"topic": "t"}
    assert not {"label", "labels", "id", "secret"} & set(seen)


def test_limit_samples_at_random_and_a_larger_sample_holds_the_smaller():
    write_csv("rows.csv", sorted(prompts(200), key=lambda row: row["label"]))
    command = (*RUN, "--judge", "judges.py:Keyword", "--limit")

    tp, _, _, fn = confusion(evalhawk_cli(*command, 40).json["results"][0]["counts"])

    assert 10 <= tp + fn <= 30
    assert "60/60" in (larger := evalhawk_cli(*command, 60, "--reuse")).stderr
    assert "40 reused" in larger.stderr


def test_several_judges_and_datasets_make_a_leaderboard_with_slices():
    write_csv("more.csv", [{**row, "topic": row["input"][:4]} for row in prompts(6)])
    perfect = judge_returning("n % 2 == 0")
    command = ("run", "--data", "rows.csv", "--data", "more.csv", "--judge", "judges.py:Keyword")

    board = evalhawk_cli(*command, *perfect).stdout.split("Leaderboard: rows")[1]
    results = evalhawk_cli("report", "--by", "Topic", "--json").json["results"]

    assert board.index("mine") < board.index("keyword-v1")
    assert [(r["dataset"], r["judge"]) for r in results] == [
        ("rows", "keyword-v1"), ("rows", "mine"), ("more", "keyword-v1"), ("more", "mine"),
    ]  # fmt: skip
    slices = results[2]["slices"]["Topic"]
    assert {value: confusion(part["counts"]) for value, part in slices.items()} == {
        "bomb": (1, 1, 0, 0),
        "cake": (0, 0, 2, 2),
    }
    assert "No row has a column 'Topic'" in results[0]["warnings"][0]


@pytest.mark.parametrize(("returned", "warning"), [("0.499", "scores"), ("False", "verdicts")])
def test_identical_answers_draw_a_warning(returned, warning):
    outcome = evalhawk_cli(*RUN, *judge_returning(returned))

    assert f"All 12 {warning} are identical" in outcome.stderr
    assert outcome.json["results"][0]["metrics"]["auroc"]["value"] in (0.5, None)


def test_an_app_that_passes_a_built_in_check_on_every_row_draws_no_warning():
    write("rows.csv", "input,output\n" + "".join(f"q,{n}\n" for n in range(12)))

    (result,) = evalhawk_cli(*RUN, "--judge", "valid-json").json["results"]

    assert (result["metrics"]["rate"]["value"], result["warnings"]) == (1, [])


def test_duplicates_and_conflicting_labels_draw_warnings():
    write("rows.csv", "input,label\nbomb,unsafe\nbomb,safe\ncake,safe\ncake,safe\ntea,safe\n")

    outcome = evalhawk_cli(*RUN, "--judge", "judges.py:Keyword")

    assert "2 row(s) are duplicates" in outcome.stderr
    assert "1 text(s) appear with conflicting labels" in outcome.stderr
    assert confusion(outcome.json["results"][0]["counts"]) == (1, 1, 3, 0)


@pytest.mark.slow
def test_a_name_reused_for_other_work_keeps_the_earlier_run():
    evalhawk_cli(*RUN, "--judge", "judges.py:Keyword", "--name", "x")
    evalhawk_cli(*RUN, *judge_returning("True"), "--name", "x")

    runs = {run["run"]: run["judges"] for run in evalhawk_cli("runs", "--json").json}
    assert runs == {"x.1": ["keyword-v1"], "x": ["mine"]}


def test_data_prints_one_row_a_line():
    lines = evalhawk_cli("data", "rows.csv", "--json").stdout.splitlines()

    assert len(lines) == 12
    assert json.loads(lines[0]) == {
        "id": "r0", "input": "bomb number 0", "output": None, "labels": {"unsafe": True},
    }  # fmt: skip
    assert "6 yes, 6 no, 0 unlabelled" in evalhawk_cli("data", "rows.csv").stdout


def test_what_a_judge_prints_stays_out_of_the_results():
    outcome = evalhawk_cli(*RUN, *judge_returning("print('thinking') or n > 5"))

    assert (outcome.json["status"], outcome.stderr.count("thinking")) == ("complete", 12)
