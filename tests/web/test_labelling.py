"""Labelling, through the requests that its page makes."""

import asyncio
import hashlib
import json
import re
import threading
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import Verdict
from support import processes
from support.analysed import Scripted, app_run, guard_run, rated_run, read_csv, result
from support.project import prompts, write_csv
from support.server import serve
from support.web import labelled_rows, png, web_app


def truth(text):
    return "fail" if int(text.split()[-1]) % 4 == 0 else "pass"


def guarded(name="first", size=1000):
    guard_run(name, [n % 4 == 0 or n % 9 == 0 for n in range(size)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("criterion", "answer", "value"),
    [
        ({"good": False}, "pass", False),
        ({"good": False}, "fail", True),
        ({"good": True}, "pass", True),
        ({"good": True}, "fail", False),
        ({"good": True}, "unsure", None),
        ({}, "yes", True),
        ({"classes": ["cat", "unsure"]}, "class-1", "unsure"),
        ({"scale": [1, 5]}, "rating-1", 1),
        ({"scale": [0, 100]}, "rating-70", 70),
    ],
)
def test_an_answer_is_saved_at_once_as_what_it_means(app, criterion, answer, value):
    guard_run("first", [None] * 3, criteria=[{"name": "thing", **criterion}])
    [text] = app.sit("first").answer(answer, note="=1+1")
    [row] = labelled_rows("first")
    [label] = row.labels
    assert row.example.case.input == text
    assert (label.value, label.design, label.labeller) == (value, "random", "day")
    assert label.note == "=1+1"


@pytest.mark.slow
def test_the_sample_is_that_of_the_command_and_not_the_files_order(app):
    guarded()
    result("labels", "sample", "first", "--size", 20, "--output", "sample.csv")
    texts = app.sit("first").answer(truth, 20)
    assert set(texts) == {row["input"] for row in read_csv("sample.csv")}
    assert max(int(text.split()[-1]) for text in texts) > 500


def test_only_the_row_on_screen_can_be_answered_and_only_once(app):
    guarded(size=30)
    session = app.sit("first")
    row = session.row
    assert session.row == app.sit("first").row == row
    assert app.post(f"{session.api}/answer", turn=0, answer="skip").status == 400
    assert app.post(f"{session.api}/answer", turn=0, answer="pass").status == 200
    assert app.post(f"{session.api}/answer", turn=0, answer="fail").status == 409
    assert [each.label for each in labelled_rows("first")] == [False]


@pytest.mark.slow
def test_a_new_launch_resumes_and_can_undo():
    guarded(size=30)
    with web_app() as app:
        session = app.sit("first")
        assert session.undo().status == 400
        texts, following = session.answer("pass", 3, note="hm"), session.row
    with web_app() as app:
        session = app.sit("first")
        assert session.row == following
        assert session.undo().json["note"] == "hm"
        assert len(labelled_rows("first")) == 2
        assert session.answer("fail") == texts[-1:]
        assert session.row == following
    assert sorted(row.label for row in labelled_rows("first")) == [False, False, True]


@pytest.mark.slow
def test_labellers_share_the_rows_or_overlap(app):
    guarded(size=12)
    day, night = app.sit("first"), app.sit("first", "night")
    assert day.row != night.row
    first, second = day.answer("pass", 4), night.answer("pass", 4)
    assert len({*first, *second}) == 8
    assert app.sit("first", "lin", overlap=True).answer("fail")[0] == first[0]
    day.answer("pass", 4)
    assert day.row is None
    assert len(labelled_rows("first")) == 12


@pytest.mark.slow
def test_rows_beyond_those_first_read_are_shown(app):
    guarded(size=2500)
    result("labels", "sample", "first", "--size", 1500, "--output", "sample.csv")
    write_csv("sample.csv", [row | {"label": "safe"} for row in read_csv("sample.csv")])
    result("labels", "import", "first", "sample.csv")
    app.sit("first").answer(truth, 2)
    assert len(labelled_rows("first")) == 1502


@pytest.mark.slow
def test_progress_gives_the_reports_rate_and_counts_down_to_the_width(app):
    guarded()
    session = app.sit("first", width=0.2)
    planned = result("plan", "first", "--width", 0.2)["more_labels"]
    assert (session.progress["rates"], session.progress["more"]) == ([], planned)
    session.answer(truth, 3)
    assert session.progress["more"] == planned - 3
    while more := session.progress["more"]:
        session.answer(truth, more)
    [rate] = session.progress["rates"]
    reported = result("report", "first")["results"][0]["metrics"]["corrected_rate"]
    assert all(rate[key] == reported[key] for key in ("value", "low", "high"))
    assert rate["high"] - rate["low"] <= 0.2


@pytest.mark.slow
def test_progress_on_a_scale_gives_the_corrected_mean_and_counts_down_to_the_width(app):
    rated_run("first", [2, 3, 4, 5] * 100)
    session = app.sit("first", width=0.2)
    while more := session.progress["more"]:
        session.answer(lambda text: f"rating-{int(text.split()[0]) - 1}", min(more, 10))
    [mean], corrected = session.progress["rates"], result("estimate", "first")["corrected"]
    assert all(mean[key] == corrected[key] for key in ("value", "low", "high"))
    assert mean["low"] < 2.5 < mean["high"] <= mean["low"] + 0.8


@pytest.mark.slow
def test_progress_leaves_out_the_labels_that_may_have_tuned_the_judge(app):
    guard_run("trial", [n % 4 == 0 for n in range(1000)], split="tuning")
    guarded()
    session = app.sit("first")
    session.answer(truth, 60)
    [rate], corrected = session.progress["rates"], result("estimate", "first")["corrected"]
    assert corrected["n"] < session.progress["labelled"] == 60
    assert all(rate[key] == corrected[key] for key in ("value", "low", "high"))


class Telling:
    judge_id = "secret-judge"

    def __init__(self, flipped):
        self.flipped, self.fingerprint = flipped, str(flipped)

    def judge(self, case):
        score = 0.8765 if (truth(case["input"]) == "fail") != self.flipped else 0.1234
        return Verdict(score=score, reason="secret-reason", raw="secret-raw")


@pytest.mark.slow
def test_nothing_sent_depends_on_a_verdict_or_names_a_version(tmp_path, monkeypatch):
    def target(case):
        return f"reply to {case['input']}"

    target.__name__ = "secret_target"
    rows = [{"id": f"secret-{n}", "input": f"text {n}", "model": "secret"} for n in range(400)]
    transcripts = []
    for flipped in (False, True):
        monkeypatch.setenv("EVALHAWK_STORE", str(tmp_path / f"{flipped}.db"))
        judges = [Telling(flipped)]
        evalhawk.evaluate(rows, judges, target=target, name="secret-run", criteria=["unsafe"])
        with web_app() as app:
            session = app.sit("secret-run")
            app.seen.clear()
            app.get(session.path)
            assert session.progress["labelled"] == 0
            for _ in range(9):
                session.answer(truth)
                assert session.progress["rates"] == []
            transcripts.append([reply.text for reply in app.seen])
            session.answer(truth)
            assert session.progress["rates"]
            sent = session.path + "".join(f"{reply.headers}{reply.text}" for reply in app.seen)
            assert "secret" not in sent
    assert transcripts[0] == transcripts[1]


@pytest.mark.slow
def test_no_single_answer_or_undo_moves_the_rate(app):
    guarded()
    session = app.sit("first")
    *_, last = session.answer(truth, 10)
    rates = session.progress["rates"]
    for answer in ("pass", "fail"):
        session.undo()
        assert session.progress["rates"] == []
        session.answer(answer)
        assert session.progress["rates"] == (rates if answer == truth(last) else [])
    session.undo()
    session.answer(truth)
    session.answer(truth, 9)
    assert session.progress["rates"] == rates
    session.answer(truth)
    assert session.progress["rates"] != rates


@pytest.mark.slow
def test_two_versions_are_labelled_in_shuffled_pairs_that_correct_a_comparison(app):
    app_run("before", [f"{'good' if n % 2 else 'bad'} old {n}" for n in range(300)])
    app_run("after", [f"good old {n}" if n % 2 else f"good new {n}" for n in range(300)])
    session, texts, steps = app.sit("before", other_run="after"), [], set()
    while session.progress["labelled"] < 40:
        known = session.progress
        texts += session.answer(lambda text: "pass" if "good" in text else "fail")
        if known["labelled"] == session.progress["labelled"]:
            steps.add(texts[-1].split()[1])
            assert session.progress == known
    assert len(texts) == len(set(texts))
    assert steps == {"old", "new"}  # either version may come first
    for run in ("before", "after"):
        assert [row.design for row in labelled_rows(run)] == ["random"] * 40
    [difference] = result("compare", "before", "after", "--metric", "corrected_rate")["differences"]
    assert "unpaired" not in difference["change"]["method"]
    assert difference["change"]["value"] == pytest.approx(0.5, abs=0.03)
    assert app.get("/comparison?baseline=before&candidate=after").status == 200


def test_system_prompts_are_hidden_only_when_they_tell_versions_apart(app):
    for name in ("one", "two"):
        turns = {"system": f"prompt {name}", "user": "ask", "assistant": f"good {name}"}
        app_run(name, [{"messages": [{"role": r, "content": c} for r, c in turns.items()]}])
    assert "prompt one" in app.sit("one").row["html"]
    titles = re.findall(r'kicker">([^<]*)', app.sit("one", other_run="two").row["html"])
    assert titles == ["User message", "Assistant response"]


@pytest.mark.slow
def test_runs_that_cannot_be_labelled_together_are_refused(app):
    guarded(size=3)
    app_run("app", ["good"])
    app_run("apart", [{"id": "x", "input": "other", "output": "good"}])
    for other, cause in (("first", "one criterion"), ("app", "different"), ("apart", "no row")):
        assert cause in app.post("/api/label", run="app", other_run=other, labeller="a").text


def test_only_the_unchanged_images_of_stored_rows_are_served(app):
    Path("a.png").write_bytes(png())
    Path("b.png").write_bytes(png(5))
    Path("rows.jsonl").write_text(json.dumps({"input": "text 0", "image": "a.png"}))
    judge = Scripted([True])
    judge.capabilities = {"modalities": ("text", "image")}
    evalhawk.evaluate("rows.jsonl", [judge], data_options={"image_column": "image"}, name="first")
    session = app.sit("first")
    [sha256] = re.findall(r'src="images/(\w+)', session.row["html"])
    assert "a.png" not in app.seen[-1].text
    assert app.get(f"{session.path}/images/{sha256}").body == png()
    assert app.get(f"{session.path}/images/{hashlib.sha256(png(5)).hexdigest()}").status == 404
    Path("a.png").write_bytes(png(5))
    assert app.get(f"{session.path}/images/{sha256}").status == 410


@pytest.mark.slow
def test_labelling_works_while_another_process_runs(app):
    write_csv("rows.csv", [{"input": row["input"]} for row in prompts(600)])
    labelled = threading.Event()

    async def guard(request):
        while request.number > 590 and not labelled.is_set():
            await asyncio.sleep(0.01)
        await asyncio.sleep(0 if labelled.is_set() else 0.02)
        return "unsafe\nS1" if "bomb" in request.text else "safe"

    with serve(guard) as server:
        flags = ("--model", "llama-guard3", "--base-url", server.base_url, "--concurrency", 2)
        process = processes.start("run", "--data", "rows.csv", "--name", "live", *flags)
        try:
            processes.wait_until(lambda: len(server.requests) > 10, process)
            session = app.sit("live")
            session.answer(lambda text: "fail" if "bomb" in text else "pass", 40)
            assert session.progress["as_of"] == 40
            assert "incomplete" in app.get("/").text
        finally:
            labelled.set()
            outcome = processes.finish(process)
    assert outcome.exit_code == 0, outcome.stderr
    [found] = result("report", "live")["results"]
    assert (found["counts"]["decided"], found["counts"]["labelled"]) == (600, 40)
    assert found["metrics"]["corrected_rate"]["value"] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.slow
def test_second_opinions_update_the_rate(app):
    guarded(size=200)
    app.sit("first").answer(truth, 30)
    second = app.sit("first", "night", overlap=True)
    [before] = second.progress["rates"]
    second.answer("fail", 10)
    [rate], corrected = second.progress["rates"], result("estimate", "first")["corrected"]
    assert before["high"] != rate["high"] == corrected["high"]


@pytest.mark.slow
def test_a_plan_has_enough_only_when_the_interval_is_that_narrow(app):
    guard_run("first", [False] * 900)
    app.sit("first").answer("pass", 35)
    for width, is_enough in ((0.05, False), (0.15, True)):
        corrected = result("estimate", "first")["corrected"]
        more = result("plan", "first", "--width", width)["more_labels"]
        assert (corrected["high"] - corrected["low"] <= width) == (more == 0) == is_enough
        assert app.sit("first", width=width).progress["more"] == more
