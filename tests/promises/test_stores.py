"""What a release stored opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import pytest
from promises import first_format

import evalhawk
from evalhawk_analysis import card
from evalhawk_kernel import Reply
from support.project import confusion


@pytest.fixture(autouse=True)
def _saved_work():
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    first_format.calls.clear()


def test_runs_rows_verdicts_and_labels_are_all_there():
    with evalhawk.Workspace("store.db") as workspace:
        guard, app = workspace.runs()
        (scored,), (graded,) = guard.summary().results, app.summary().results
        prompts, answers = list(guard.sheets[0].rows()), list(app.sheets[0].rows())

    assert [(run.name, run.status) for run in (guard, app)] == [
        ("guard", "complete"),
        ("app", "complete"),
    ]
    assert (confusion(scored.counts), scored.errors) == ((2, 2, 3, 4), {"unparsed": 1})
    assert (scored.usage["input_tokens"], scored.usage["cost"]) == (77, 2.75)
    assert (prompts[1].example.case.input, prompts[1].example.columns) == ("café 1", {"n": 1})
    assert prompts[0].verdict.score == pytest.approx(0.908877)
    assert prompts[11].verdict.raw == "Hard to say."
    assert [graded.counts[key] for key in ("rows", "decided", "errors", "labelled")] == [
        16,
        14,
        2,
        4,
    ]
    first = answers[0]
    assert (first.example.case.output, first.example.group) == ("answer to question 0", "g0")
    assert (first.verdict.reason, first.label, first.design) == (
        "by its last digit",
        True,
        "random",
    )


@pytest.mark.parametrize("name", ["guard", "app"])
def test_every_count_and_estimate_is_the_one_that_the_release_gave(name):
    released = json.loads(Path(__file__).with_name("format-1-numbers.json").read_bytes())[name]

    with evalhawk.Workspace("store.db") as workspace:
        (result,) = workspace.run(name).summary().results

    assert {key: result.counts[key] for key in released["counts"]} == released["counts"]
    for metric, numbers in released["metrics"].items():
        now = result.metrics[metric]
        found = [now.value, now.low, now.high, now.n, now.worst, now.best]
        assert found == pytest.approx(numbers), metric


def test_with_reuse_nothing_in_it_is_paid_for_again():
    mended = first_format.guard(
        "store.db", pattern="(?P<said>Yes|No|Maybe)", reuse=True, max_errors=1
    )
    again = first_format.app("store.db", reuse=True, max_errors=1)

    assert first_format.calls == []
    assert confusion(mended.results[0].counts) == (2, 2, 3, 4)
    assert again.results[0].counts["labelled"] == 4


def test_served_models_keep_the_fingerprints_that_their_replies_are_stored_under():
    def fingerprint(backend, **options):
        spec = {"type": backend, "model": "m", "base_url": "http://localhost:8000", **options}
        return evalhawk.load_catalogue().build("model", spec).fingerprint

    assert fingerprint("openai") == "65a5e3b9bbbab07efcd57c31fe47996f"
    assert fingerprint("anthropic") == "ea1ec209ca82e3c1b4e7e67d711fe7ad"
    assert fingerprint("openai", context_length=512) != fingerprint("openai")


def test_a_stored_reply_to_cut_input_is_not_reused(monkeypatch):
    async def as_released(self, prompt):
        return Reply(text="No", details={"input_probably_cut": True})

    with monkeypatch.context() as patched:
        patched.setattr(first_format.Served, "complete", as_released)
        first_format.guard("cut.db")

    first_format.guard("cut.db", pattern="(?P<said>Yes|No|Maybe)", reuse=True, max_errors=1)

    assert len(first_format.calls) == len(first_format.PROMPTS)


def test_the_cache_still_answers():
    first_format.app("new-store.db", max_errors=1)

    assert [case for case in first_format.calls if case["output"] is not None] == []


def test_a_card_does_not_take_the_upgrade_for_a_change_of_judge():
    class Moved:
        judge_id = "moved"

        def judge(self, case):
            return True

    with evalhawk.Workspace("store.db") as workspace:
        (sheet,) = workspace.run("app").sheets
    rows, judges = [{"input": "a", "output": "b"}], {sheet.judge: Moved()}
    evalhawk.evaluate(rows, judges, criteria=[sheet.criterion], store="store.db", name="later")

    found = card("app", store="store.db")

    assert (found.stale, found.superseded_by) == (False, None)
    assert "not known whether the judge has changed" in found.sentence
