"""A label answers one question, and no other of the same name."""

import json
import shutil
from pathlib import Path

import pytest

import evalhawk_analysis as analysis
from evalhawk_judges import LLMJudge, Rubric
from evalhawk_kernel import Case, Example, Reply
from support.analysed import (
    Scripted,
    app_rows,
    even_if_broken,
    label_sample,
    refusal,
    result,
)


class Agreeable:
    fingerprint = name = "agreeable"

    async def complete(self, prompt):
        return Reply(text="PASS")


def asked(name, judge, rows=None, **options):
    summary = even_if_broken(rows or app_rows(["good"] * 20), [judge], name=name, **options)
    return summary.results[0].counts["labelled"]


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


def reworded(name, rows, question):
    criteria = [{"name": "helpful", "question": question, "good": True}]
    even_if_broken(rows, [Scripted()], name=name, criteria=criteria)


def carry_over(old, new):
    result("labels", "list", old, "--output", "all.csv")
    result("labels", "import", new, "all.csv", "--design", "random")
    return analysis.estimate(new).corrected


def test_labels_carried_to_a_reworded_question_count_for_each_drawn_copy():
    texts = ["common" if n % 5 < 3 else f"rare {n}" for n in range(200)]
    rows = [{"id": n, "input": text, "output": "good"} for n, text in enumerate(texts)]
    reworded("old", rows, "Good?")
    reworded("new", rows, "Is it good?")
    label_sample("old", lambda row: row["input"] == "common", "--size", 30)
    found = carry_over("old", "new")
    assert found == analysis.estimate("old").corrected
    assert found.low < 0.6 < found.high


def test_borrowed_labels_do_not_join_the_sample_when_carried_over():
    reworded("earlier", app_rows(["good"] * 100), "Good?")
    label_sample("earlier", lambda row: True, "--size", 100)
    rows = app_rows(["good"] * 50 + ["good only to the judge"] * 50)
    reworded("old", rows, "Good?")
    reworded("new", rows, "Is it good?")
    label_sample("old", lambda row: row["output"] == "good", "--size", 30)
    found = carry_over("old", "new")
    assert found == analysis.estimate("old").corrected
    assert found.n == 30


def test_another_judge_of_a_runs_outputs_is_asked_its_question_and_has_its_labels():
    reworded("first", app_rows(["good", "bad"] * 20), "Does it solve the problem?")
    label_sample("first", lambda row: row["output"] == "good", "--size", 20)
    Path("judges.py").write_text("def asked(case): return 'solve' in case.criterion.question")
    command = "run --from-run first --judge judges.py:asked --criterion helpful --name second"
    (found,) = result(*command.split())["results"]
    assert (found["counts"]["labelled"], found["metrics"]["rate"]["value"]) == (20, 1)
    assert analysis.compare("first", "second").metric == "accuracy"
