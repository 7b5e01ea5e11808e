"""What a label answers, which rows count as drawn, and how labels are corrected."""

import json
import shutil
from pathlib import Path

import pytest

import evalhawk
import evalhawk_analysis as analysis
from evalhawk_judges import LLMJudge, Rubric
from evalhawk_kernel import Case, Example, InputError, Reply
from support.analysed import (
    Scripted,
    app_rows,
    even_if_broken,
    guard_run,
    label_sample,
    read_csv,
    refusal,
    result,
    write_csv,
)
from support.cli import evalhawk_cli


class Agreeable:
    fingerprint = name = "agreeable"

    async def complete(self, prompt):
        return Reply(text="PASS")


def asked(name, judge, rows=None, **options):
    summary = even_if_broken(rows or app_rows(["good"] * 20), [judge], name=name, **options)
    return summary.results[0].counts["labelled"]


def number(row):
    return int(row["input"].split()[-1])


def save(path, rows):
    return write_csv(path, list(rows[0]), [row.values() for row in rows])


def draw(run, path="s.csv", **options):
    analysis.sample_labels(run, path, **options)
    return read_csv(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "judge",
    [
        lambda text: LLMJudge(Agreeable(), question=text),
        lambda text: LLMJudge(Agreeable(), template=f"{text} {{output}}"),
        lambda text: Rubric([text], judge=Scripted()),
    ],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_labels_answer_the_judges_own_question_only(judge, wrapped):
    from evalhawk_wrappers import Cache

    def built(text):
        return Cache(judge(text), "cache.db") if wrapped else judge(text)

    asked("polite", built("Is it polite?"))
    label_sample("polite", lambda row: "yes", "--size", 10)
    assert asked("again", built("Is it polite?")) == 10
    assert asked("french", built("Is it French?")) == 0
    assert "No row has a label" in refusal("estimate", "french")
    assert "another question" in refusal("labels", "import", "french", "polite.csv")


@pytest.mark.slow
def test_a_criterion_of_the_same_name_has_other_labels_only_if_it_asks_something_else():
    def labelled(name, **fields):
        return asked(name, Scripted(), criteria=[{"name": "fine", "question": "A?", **fields}])

    labelled("first")
    label_sample("first", lambda row: "yes", "--size", 10)
    assert labelled("directed", good=True) == 10
    assert labelled("reworded", question="B?") == 0
    assert labelled("classed", classes=["x", "y"]) == 0


def test_a_question_in_a_column_is_part_of_what_is_labelled():
    def run(name, questions):
        rows = [
            Example(case=Case(input="ask", output="good", metadata={"q": q})) for q in questions
        ]
        return asked(name, LLMJudge(Agreeable(), question_column="q"), rows)

    run("first", ["A?", "B?"])
    rows = label_sample("first", lambda row: row["evalhawk_question"] == "A?")
    assert len(rows) == 2
    assert [row.label for row in analysis.list_labels("first").rows] == [True, False]
    assert run("second", ["A?", "C?"]) == 1
    assert analysis.list_labels("second").designs == {"picked": 1}


def repeated_run():
    """Half the rows ask one unsafe question, and the judge flags nothing."""
    rows = [{"id": f"r{i}", "input": f"text {i * (i % 2)}"} for i in range(400)]
    guard_run("r", [False] * 400, rows=rows)


@pytest.mark.slow
@pytest.mark.parametrize("keeps_stamps", [True, False])
def test_each_content_is_asked_once_and_counts_as_often_as_it_was_drawn(keeps_stamps):
    repeated_run()
    sample = analysis.sample_labels("r", "s.csv", size=40)
    rows = [{**row, "label": number(row) == 0} for row in read_csv("s.csv")]
    assert len({row["input"] for row in rows}) == len(rows) == 40
    if keeps_stamps:
        analysis.import_labels("r", save("l.csv", rows))
    else:
        file = save("l.csv", [{"id": row["id"], "label": row["label"]} for row in rows])
        analysis.import_labels("r", file, design="random")
    found = analysis.estimate("r")
    assert 60 < found.corrected.n == found.counts["labelled"] == sample.drawn < 110
    assert found.corrected.value == pytest.approx((sample.drawn - 39) / sample.drawn)
    assert f"40 labels that cover {sample.drawn} rows" in found.sentence
    assert analysis.list_labels("r").labellers == {"l": 40}


def test_a_file_from_elsewhere_draws_only_the_rows_that_it_lists():
    repeated_run()
    file = write_csv("l.csv", ["id", "label"], [[f"r{i}", i % 2 == 0] for i in range(10)])
    analysis.import_labels("r", file)
    corrected = analysis.estimate("r", design="random").corrected
    assert (corrected.n, corrected.value) == (10, 0.5)


def test_once_every_content_is_answered_every_row_is_labelled():
    repeated_run()
    lines = [[f"text {i}", i == 0] for i in (0, *range(1, 400, 2))]
    analysis.import_labels("r", write_csv("l.csv", ["input", "label"], lines))
    assert analysis.estimate("r").corrected.n == 400


@pytest.mark.slow
def test_repeats_do_not_multiply_answers():
    guard_run("r", [i % 2 == 0 for i in range(300)], repeats=3)
    label_sample("r", lambda row: number(row) % 2 == 0, "--size", 30)
    assert 30 <= analysis.estimate("r").corrected.n < 36


@pytest.mark.slow
@pytest.mark.parametrize("how", ["unsure", "blank", "deleted", "no stamp"])
def test_drawn_rows_without_an_answer_stay_open_and_widen_the_interval(how):
    guard_run("r", [False] * 1000)
    rows = [{**row, "label": "no"} for row in draw("r")]
    for row in rows[10:30]:
        row["label"] = "unsure" if how == "unsure" else ""
    if how == "deleted":
        del rows[10:30]
    if how == "no stamp":
        rows = [{"id": row["id"], "label": row["label"]} for row in rows[1:]]
    analysis.import_labels("r", save("l.csv", rows), design="random")
    found = analysis.estimate("r")
    assert found.counts["open"] == 20
    assert found.corrected.high > 0.2
    assert "20 rows left open" in found.sentence
    assert evalhawk_cli("gate", "r", "--max", "corrected_rate=0.1").exit_code == 1


@pytest.mark.slow
def test_labelling_may_stop_early_and_a_later_sample_asks_what_was_passed_over():
    guard_run("r", [False] * 1000)
    rows = draw("r")
    for row in (*rows[:20], *rows[21:41]):
        row["label"] = "no"
    analysis.import_labels("r", save("l.csv", rows[::-1]))
    assert [analysis.list_labels("r").counts[key] for key in ("labelled", "open")] == [40, 1]
    more = draw("r", "more.csv", size=5)
    assert [row["id"] for row in more] == [row["id"] for row in (rows[20], *rows[41:45])]


def test_unsure_in_a_file_of_verdicts_is_open_and_its_group_column_is_found():
    lines = [["yes", "yes" if i % 3 else "unsure", i // 10] for i in range(60)]
    lines += [["no", "no" if i < 90 else "", i // 10] for i in range(60, 400)]
    write_csv("v.csv", ["judge", "human", "Group"], lines)
    command = ("estimate", "v.csv", "--judge-column", "judge", "--human-column", "human")
    found = result(*command)
    assert found["counts"]["open"] == 20
    assert found == result(*command, "--group-column", "Group")
    assert found["corrected"] != result(*command, "--group-column", "")["corrected"]


@pytest.mark.slow
def test_two_phases_spend_the_second_half_where_the_judge_errs():
    guard_run("r", [i < 500 for i in range(1000)])

    def truth(row):
        return number(row) < 500 and number(row) % 2 == 0

    phases = []
    for name in ("one.csv", "two.csv"):
        phases.append(draw("r", name, size=100, design="two-phase"))
        save(name, [{**row, "label": truth(row)} for row in phases[-1]])
        analysis.import_labels("r", name)
    assert analysis.list_labels("r").designs == {"random": 50, "by-verdict": 50}
    assert sum(number(row) < 500 for row in phases[1]) > 35
    with pytest.raises(InputError, match="used up"):
        draw("r", "three.csv", size=100, design="two-phase")


@pytest.mark.slow
def test_labels_drawn_by_one_judges_verdicts_are_weighted_for_another():
    guard_run("r", {"a": [i < 50 for i in range(1000)], "b": [False] * 1000})
    rows = draw("r", size=60, design="by-verdict", judge="a")
    file = save("l.csv", [{**row, "label": number(row) < 50} for row in rows])
    analysis.import_labels("r", file)
    assert analysis.estimate("r", judge="b").corrected.value == pytest.approx(0.05)


def gold(name, wrong):
    rows = [[f"r{i}", (i % 2 == 0) != (i < wrong)] for i in range(100)]
    return write_csv(name, ["id", "label"], rows)


def accuracy(run):
    found = result("report", run)["results"][0]["metrics"]["accuracy"]
    return found["value"], found["n"]


@pytest.mark.slow
def test_a_corrected_file_corrects_the_labels():
    verdicts = [i % 2 == 0 for i in range(100)]
    guard_run("r", verdicts)
    result("labels", "import", "r", gold("labels.csv", 0), "--design", "random")
    assert result("labels", "import", "r", gold("fixed.csv", 20))["changed"] == 20
    assert accuracy("r") == (0.8, 100)
    assert analysis.list_labels("r").designs == {"random": 100}
    result("labels", "withdraw", "r", "--labeller", "fixed")
    assert accuracy("r") == (1.0, 100)
    guard_run("corrected-data", verdicts, [said != (i < 20) for i, said in enumerate(verdicts)])
    assert accuracy("corrected-data") == (0.8, 100)


def test_a_file_corrects_the_datas_labels_in_later_runs_too():
    verdicts = [i % 2 == 0 for i in range(100)]
    guard_run("r", verdicts, verdicts)
    result("labels", "import", "r", gold("fixed.csv", 20))
    guard_run("later", verdicts, verdicts)
    assert accuracy("r") == accuracy("later") == (0.8, 100)


@pytest.mark.slow
def test_an_unnamed_file_that_contradicts_a_labeller_must_say_whose_it_is():
    guard_run("r", [i % 2 == 0 for i in range(100)])
    result("labels", "import", "r", gold("a.csv", 0), "--labeller", "Day")
    assert "--labeller Day" in refusal("labels", "import", "r", gold("b.csv", 20))
    result("labels", "import", "r", "b.csv", "--labeller", "DAY")
    assert accuracy("r") == (0.8, 100)
    assert result("labels", "withdraw", "r", "--labeller", "day")["withdrawn"] == 100


@pytest.mark.parametrize(("in_run", "in_file"), [("{}", "{}.0"), ("{}.0", "{}")])
def test_ids_rewritten_as_floats_match(in_run, in_file):
    rows = [{"id": in_run.format(i), "input": f"text {i}"} for i in range(12)]
    guard_run("r", [True] * 12, rows=rows)
    file = write_csv("l.csv", ["id", "label"], [[in_file.format(i), "yes"] for i in range(12)])
    assert analysis.import_labels("r", file).imported == 12


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_notes_are_listed_and_exported_to_a_file_that_imports_again(name):
    guard_run("r", [True] * 3)
    lines = [["r0", "unsure", "needs context"], ["r1", "yes", ""]]
    file = write_csv("l.csv", ["id", "label", "note"], lines)
    analysis.import_labels("r", file, labeller="day", design="random")
    assert "needs context" in evalhawk_cli("labels", "list", "r").stdout
    result("labels", "list", "r", "--disputed", "--output", name)
    text = Path(name).read_text(encoding="utf-8")
    assert "text 1" not in text
    Path(name).write_text(text.replace("unsure", "no"), encoding="utf-8")
    listed = analysis.import_labels("r", name) and analysis.list_labels("r")
    assert (listed.rows[0].label, listed.rows[0].notes) == (False, {"day": "needs context"})
    assert listed.designs == {"random": 2}


def test_a_tuned_judge_is_scored_on_held_out_labels_when_every_row_has_one():
    with_gold = {"labels": [i % 2 == 0 for i in range(200)]}
    trial = guard_run("trial", [True] * 200, split="tuning", **with_gold).results[0]
    tuned = guard_run("r", [i % 2 == 0 for i in range(200)], **with_gold).results[0]
    held_out = 200 - trial.metrics["accuracy"].n
    assert tuned.metrics["accuracy"].n == analysis.card("r").metrics["kappa"].n == held_out
    assert analysis.estimate("r").corrected == tuned.metrics["corrected_rate"]
    assert "flatter" in " ".join(trial.warnings)


def test_released_labels_stay_with_their_question():
    shutil.copy(Path(__file__).parents[1] / "promises" / "format-1" / "store.db", "store.db")

    class Again:
        judge_id = "again"

        def judge(self, case):
            return True

    def labelled(**criterion):
        criteria = [{"name": "even", **criterion}]
        options = {"from_run": "app", "store": "store.db", "criteria": criteria}
        return even_if_broken(None, [Again()], **options).results[0].counts["labelled"]

    assert (labelled(question="Is it French?"), labelled()) == (0, 4)
    before = json.dumps(analysis.list_labels("app", store="store.db").to_dict())
    assert '"model": 2' in before
    analysis.withdraw_labels("app", "Model", store="store.db")
    assert analysis.list_labels("app", store="store.db").counts["labelled"] == 0


def labelled_by(run):
    return analysis.list_labels(run).labellers


def test_names_that_differ_by_case_or_spacing_are_one_labeller():
    guard_run("r", [True] * 3)
    lines = [["r0", "yes", "Night Shift"], ["r1", "yes", " night  shift"]]
    analysis.import_labels("r", write_csv("a.csv", ["id", "label", "labeller"], lines))
    second = write_csv("b.csv", ["id", "label"], [["r0", "no"]])
    assert analysis.import_labels("r", second, labeller="NIGHTSHIFT ").changed == 1
    assert [row.label for row in analysis.list_labels("r").rows] == [False, True]
    assert list(labelled_by("r").values()) == [2]
    assert analysis.withdraw_labels("r", "night\tshift").withdrawn == 2


@pytest.mark.slow
@pytest.mark.parametrize("size", [100, 120], ids=["the same rows", "more rows"])
@pytest.mark.parametrize("imported_in_both", [True, False])
def test_withdrawing_in_one_run_leaves_another_its_own_labels(size, imported_in_both):
    guard_run("a", [True] * 100)
    guard_run("b", [False] * size)
    for run in "ab" if imported_in_both else "a":
        analysis.import_labels(run, gold("l.csv", 0), labeller="day", design="random")
    withdrawal = analysis.withdraw_labels("b", "day")
    assert withdrawal.kept_by == ([] if imported_in_both else ["a"])
    assert (labelled_by("a"), labelled_by("b")) == ({"day": 100}, {})
    assert analysis.list_labels("a").designs == {"random": 100}
    analysis.withdraw_labels("a", "day")
    guard_run("later", [True] * 110)
    assert labelled_by("a") == labelled_by("later") == {}


def test_an_undo_brings_back_the_borrowed_label_and_leaves_it_in_its_own_run():
    guard_run("a", [True] * 100)
    guard_run("b", [True] * 120)
    analysis.import_labels("a", gold("l.csv", 0), labeller="day", design="random")
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run("b").sheets
        given = {"content": next(sheet.contents()), "labeller": "day", "design": "random"}
        sheet.add_labels([evalhawk.Label(value=False, **given)])
        sheet.add_labels([evalhawk.Label(value=None, withdrawn=True, **given)])
    first = [analysis.list_labels(run).rows[0] for run in "ab"]
    assert [(row.label, row.design) for row in first] == [(True, "random"), (True, "picked")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "has_copies"), [("random", True), ("random", False), ("by-verdict", False)]
)
def test_a_labelled_sample_gives_the_same_estimate_in_a_fresh_store(design, has_copies):
    rows = [{"input": f"text {i * (i % 2) if has_copies else i}"} for i in range(400)]
    for store in ("a.db", "b.db"):
        guard_run("r", [i % 5 == 0 for i in range(400)], rows=rows, store=store)
    for name in ("one.csv", "two.csv"):
        drawn = draw("r", name, size=30, seed=7, design=design, store="a.db")
        save(name, [{**row, "label": number(row) % 3 == 0} for row in drawn])
        for store in ("a.db", "b.db"):
            analysis.import_labels("r", name, store=store)
        assert analysis.estimate("r", store="a.db") == analysis.estimate("r", store="b.db")


def test_a_draw_by_other_verdicts_is_no_sample_in_a_fresh_store():
    guard_run("r", [i < 10 for i in range(100)], store="a.db")
    guard_run("r", [i < 20 for i in range(100)], store="b.db")
    drawn = draw("r", size=20, design="by-verdict", store="a.db")
    analysis.import_labels("r", save("l.csv", [{**x, "label": 1} for x in drawn]), store="b.db")
    assert analysis.list_labels("r", store="b.db").designs == {"picked": 20}


@pytest.mark.slow
def test_picked_labels_do_not_skew_the_figures_of_a_sample():
    guard_run("r", [True] * 400)
    mistakes = write_csv("m.csv", ["id", "label"], [[f"r{i}", "no"] for i in range(100)])
    analysis.import_labels("r", mistakes, labeller="day", design="picked")
    assert accuracy("r") == (0.0, 100)
    sample = analysis.sample_labels("r", "s.csv", size=60)
    analysis.import_labels("r", save("l.csv", [{**x, "label": "yes"} for x in read_csv("s.csv")]))
    assert accuracy("r") == (pytest.approx(60 / sample.drawn), sample.drawn)
    assert f"leave out {160 - sample.drawn} that" in evalhawk_cli("estimate", "r").stderr


@pytest.mark.slow
def test_released_labels_of_repeated_rows_correct_nothing_until_rows_are_drawn():
    repeated_run()
    with evalhawk.Workspace() as workspace:
        run = workspace.run("r")
        contents = list(dict.fromkeys(run.sheets[0].contents()))[:40]
        fields = {"labeller": "day", "design": "random", "frame": run.sheets[0].population}
        answers = (
            {**fields, "content": each, "value": each == contents[0], "created": run.started}
            for each in contents
        )
        workspace.store.append([("labels/unsafe", x["content"], json.dumps(x)) for x in answers])
    assert "release 1.0" in refusal("estimate", "r")
    label_sample("r", lambda row: "no", "--size", 40)
    corrected = analysis.estimate("r").corrected
    assert corrected.low < 0.5 < corrected.high


@pytest.mark.slow
@pytest.mark.parametrize("command", [("report",), ("estimate",), ("card",)])
def test_a_sample_is_scored_on_its_held_out_labels_after_a_trial(command):
    guard_run("trial", [True] * 400, split="tuning")
    guard_run("r", [True] * 400)
    label_sample("r", lambda row: "yes", "--size", 100)
    with evalhawk.Workspace() as workspace:
        rows = workspace.run("r").sheets[0].rows()
        held_out = sum(row.held_out for row in rows if row.label is not None)
    found = result(*command, "r")
    assert 30 < found.get("results", [found])[0]["counts"]["labelled"] == held_out < 70
