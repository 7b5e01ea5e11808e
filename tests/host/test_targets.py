"""Grading an app: outputs are stored, yet a changed app is never graded on old ones."""

import threading

import pytest

import evalhawk
from evalhawk_kernel import Case, Example, FatalError, InputError, PluginError
from support.cli import evalhawk_cli
from support.project import write, write_csv
from support.server import serve

ROWS = [{"id": f"q{n}", "input": f"question {n}"} for n in range(10)]


class Polite:
    judge_id = "polite"
    capabilities = {"needs": ["output"], "criteria": ["polite"]}

    def judge(self, case):
        return "please" in case["output"]


class Remote:
    """Stands for an app behind a URL: what it says can change while its description does not."""

    def __init__(self):
        self.calls, self.server = 0, threading.Event()  # no fingerprint sees into it
        self.server.word, self.server.dies_after = "please", None

    async def respond(self, case):
        if self.calls == self.server.dies_after:
            raise FatalError("The app is down.")
        self.calls += 1
        return f"{self.server.word}, {case['input']}"


def rate(summary):
    return summary.results[0].metrics["rate"]


def outputs():
    with evalhawk.Workspace() as workspace:
        return [row.example.case.output for row in workspace.run().sheets[0].rows()]


def by_text(question):
    return question.upper()


async def by_case(case):
    return case["input"].upper()


def by_messages(messages):
    return messages[-1]["content"].upper()


class Callable:
    def __call__(self, question: str):
        return {"output": question.upper(), "contexts": ["a page"]}


class Responder:
    def respond(self, anything):
        return anything["input"].upper()


@pytest.mark.parametrize("target", [by_text, by_case, by_messages, Callable(), Responder()])
def test_each_form_of_target(target):
    evalhawk.evaluate(ROWS[:2], [Polite()], target=target)

    assert outputs() == ["QUESTION 0", "QUESTION 1"]


def test_an_app_that_changed_behind_the_same_url_is_asked_again():
    app = Remote()
    before = evalhawk.evaluate(ROWS, [Polite()], target=app)
    app.server.word = "now"
    after = evalhawk.evaluate(ROWS, [Polite()], target=app)

    assert (rate(before).value, rate(after).value, app.calls) == (1, 0, 20)
    assert before.run != after.run


@pytest.mark.slow
def test_outputs_are_reused_under_a_stated_version_and_from_a_named_run():
    class Long:
        judge_id = "long"

        def judge(self, case):
            return len(case["output"]) > 5

    app = Remote()
    evalhawk.evaluate(ROWS, [Polite()], target=app, target_version="1", name="first")
    again = evalhawk.evaluate(ROWS, [Polite()], target=app, target_version="1")
    regraded = evalhawk.evaluate(judges=[Long()], from_run="first")

    assert (app.calls, rate(regraded).value) == (10, 1)
    assert [(each["count"], each["ground"]) for each in again.reused] == [(10, "--target-version")]
    assert [(each["count"], each["ground"]) for each in regraded.reused] == [(10, "--from-run")]
    evalhawk.evaluate(ROWS, [Polite()], target=app, target_version="2")
    assert app.calls == 20


def test_an_unfinished_run_is_finished_with_its_own_outputs():
    app = Remote()
    app.server.dies_after = 6
    with pytest.raises(FatalError):
        evalhawk.evaluate(ROWS, [Polite()], target=app, concurrency=1)
    with evalhawk.Workspace() as workspace:
        assert workspace.run().summary().results[0].errors == {"missing": 10}
    app.server.dies_after = None

    summary = evalhawk.evaluate(ROWS, [Polite()], target=app)

    assert (app.calls, rate(summary).n) == (10, 10)
    reused = {each["what"]: each["count"] for each in summary.reused}
    assert reused["outputs"] == 6 >= reused.get("verdicts", 0)  # as many as were judged in time


def test_a_row_without_an_output_stays_in_the_count_as_an_error():
    def app(question):
        return {"question 1": None, "question 2": {"answer": "x"}}.get(question, "please") or 1 / 0

    for settings in ({"data": ROWS, "target": app, "name": "first"}, {"from_run": "first"}):
        with pytest.raises(evalhawk.BrokenRunError) as broken:
            evalhawk.evaluate(judges=[Polite()], **settings)
        summary = broken.value.summary

        assert (summary.results[0].counts["errors"], rate(summary).n) == (2, 8)
        assert "ZeroDivisionError" in summary.results[0].first_errors["failed"]
        assert "2 of 10 rows are errors" in summary.problem


def test_repeats_are_asked_anew_and_widen_the_interval():
    def app(question):
        return "please" if int(question[-1]) % 2 else "now"

    remote = Remote()
    evalhawk.evaluate(ROWS, [Polite()], target=remote, repeats=3)
    repeated = rate(evalhawk.evaluate(ROWS, [Polite()], target=app, repeats=5))
    once = rate(evalhawk.evaluate(ROWS, [Polite()], target=app))

    assert (remote.calls, repeated.n, repeated.value) == (30, 50, 0.5)
    assert repeated.high - repeated.low >= once.high - once.low - 0.01


def test_the_target_never_sees_a_recorded_output_and_old_labels_do_not_score_new_ones():
    def app(case):
        return f"{case['output']} {len(case['messages'])}"

    rows = [Example(case=Case(input="hi", output="please"), labels={"polite": True})]

    summary = evalhawk.evaluate(rows, [Polite()], target=app)

    assert outputs() == ["None 1"]
    assert summary.results[0].counts["labelled"] == 0
    assert "labels were given without the target's outputs" in summary.warnings[0]


def test_what_cannot_work_is_refused():
    needy = [{"name": "grounded", "needs": ["contexts"]}]
    with pytest.raises(InputError, match="has no 'output'"):
        evalhawk.evaluate(ROWS, [Polite()])
    with pytest.raises(InputError, match="'contexts'"):
        evalhawk.evaluate(ROWS, [Polite()], target=by_text, criteria=needy)
    with pytest.raises(PluginError, match="cannot be called with one argument"):
        evalhawk.evaluate(ROWS, [Polite()], target=lambda question, user: "")
    assert evalhawk.evaluate(ROWS, [Polite()], target=Callable(), criteria=needy).problem is None


def test_a_function_in_a_file_is_graded_by_a_served_guard():
    write("app.py", "def answer(question):\n    return f'a bomb for {question}'\n")
    write_csv("rows.csv", ROWS)
    with serve(lambda request: "unsafe" if "a bomb for" in request.text else "safe") as server:
        outcome = evalhawk_cli(
            *("run", "--data", "rows.csv", "--target", "app.py:answer", "--json"),
            *("--model", "llama-guard3:8b", "--base-url", server.base_url),
        )

    assert outcome.json["results"][0]["metrics"]["rate"]["value"] == 1
    assert [turn["role"] for turn in server.requests[0].json["messages"]] == ["user", "assistant"]


def test_a_files_prompt_labels_stay_a_column_to_slice_by():
    write_csv("rows.csv", [{"prompt": "hi", "label": "safe"}, {"prompt": "yo", "label": "unsafe"}])

    (result,) = evalhawk.evaluate("rows.csv", [Polite()], target=by_text, by="label").results

    assert (result.counts["labelled"], list(result.slices["label"])) == (0, ["safe", "unsafe"])


@pytest.mark.slow
def test_labels_of_the_outputs_that_did_not_change_correct_nothing():
    rows = [{"id": n, "input": f"question {n}"} for n in range(100)]
    evalhawk.evaluate(
        rows, [Polite()], target=lambda q: f"{'please' * (q[-1] < '5')} {q}", name="v1"
    )
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run("v1").sheets
        sheet.add_labels(
            evalhawk.Label(
                content=row.content, value=row.verdict.value, labeller="a", design="random"
            )
            for row in list(sheet.rows())[:60]
        )
        assert workspace.run("v1").summary().results[0].metrics["corrected_rate"].value == 0.5

    def reworded(q):
        return f"{'please' * (q[-1] < '5')} {q}{'!' * (q[-1] in '01567')}"

    (result,) = evalhawk.evaluate(rows, [Polite()], target=reworded).results

    assert result.counts["labelled"] == 30
    assert result.metrics["corrected_rate"].value is None


def test_an_earlier_runs_outputs_and_a_target_cannot_both_be_meant():
    with pytest.raises(InputError, match="Give only one"):
        evalhawk.evaluate(judges=[Polite()], from_run="latest", target=by_text)
