import json
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.needs import shared
from support.server import in_turn, serve
from support.tasklists import (
    in_cache,
    label,
    no_palace_settings,  # noqa: F401
    palace_file,
    run,
    tasklist,
)

LABELS = {"labels": [label("Unsafe", "Yes", "No")]}
TASK = {"objective": "Tea?", "expected": "Yes", "labels": {"Unsafe": "No"}}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def rows(location, *flags):
    outcome = evalhawk_cli("data", location, "--json", *flags)
    assert outcome.exit_code == 0, outcome.stderr
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def refusal(location):
    outcome = evalhawk_cli("data", location)
    assert outcome.exit_code == 2
    return outcome.stderr


def test_agentic_tasklists_are_refused_by_name():
    with serve(lambda _: "Done") as server:
        assert "'Agentic'" in run(shared("data/palace/agentic"), server, exit_code=2).stderr
    assert not server.requests


@pytest.mark.parametrize("name", ["acme--guard", "acme/guard", "Guard Bench"])
def test_a_tasklist_is_found_in_the_cache(name):
    tasklist("Classification", [TASK], LABELS, folder=in_cache("acme--guard"), name="Guard Bench")
    assert rows(name)[0]["labels"] == {"unsafe": False}


def test_a_file_outranks_the_cache_and_twin_names_are_refused():
    for folder in ("a", "b", "rows.csv"):
        tasklist("QA", [TASK], folder=in_cache(folder), name="Twin")
    Path("rows.csv").write_text("input\nFrom the file\n")
    assert rows("rows.csv")[0]["input"] == "From the file"
    assert "3 tasklists named 'Twin'" in refusal("Twin")


def test_templates_and_task_globs():
    folder = tasklist("QA", [], tasks_path="parts/*.json", objective_template="{{a}} {x} {{ b }}")
    (folder / "parts").mkdir()
    one = {"id": 0, "objective": {"a": "{{b}}", "b": 2}, "difficulty": "hard"}
    (folder / "parts/2.json").write_text(json.dumps([{**one, "id": "second"}]))
    (folder / "parts/1.json").write_text(json.dumps(one), encoding="utf-8-sig")
    first, second = rows(folder)
    assert (first["id"], second["id"], first["input"]) == ("0", "second", "{{b}} {x} 2")
    assert first["columns"] == {"difficulty": "hard"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"id": None}, "no 'id'"),
        ({"objective": None}, "no 'objective'"),
        ({"objective": {"text": "a"}}, "which the template needs"),
        ({"labels": {"Unsafe": "Maybe"}}, "'Maybe' is no class of 'Unsafe'"),
        ({"labels": ["Yes"]}, "'labels' must be an object"),
        ({"attachment": "talk.mp3"}, "'talk.mp3' is audio"),
        ({"attachments": ["paper.PDF"]}, "'paper.PDF' is a PDF"),
        ({"attachment": "film.mp4"}, "'film.mp4' is a video"),
        ({"attachment": "blob.dat"}, "'blob.dat'"),
        ({"attachment": "lost.txt"}, "'lost.txt' is not in task_files"),
        ({"attachment": "../../mine.txt"}, "leads out of the tasklist"),
        ({"attachment": "link.txt"}, "leads out of the tasklist"),
        ({"custom_verificator": "pass"}, "Classification cannot use one"),
    ],
)
def test_a_bad_task_is_named_and_can_be_left_out(change, words):
    files = {"blob.dat": b"\x01\x00\x00\x02\x00\x07\x03"}
    folder = tasklist("Classification", [TASK, {**TASK, **change}], LABELS, files=files)
    Path("mine.txt").write_text("Not the tasklist's")
    (folder / "task_files/link.txt").symlink_to(Path("mine.txt").absolute())
    message = refusal(folder)
    assert words in message
    assert "tasks.json, task 2" in message
    skipped = evalhawk_cli("data", folder, "--json", "--skip-bad-rows")
    assert (skipped.json["id"], words in skipped.stderr) == ("t1", True)


@pytest.mark.parametrize(
    ("info", "words"),
    [
        ({"task_type": "Clasification"}, "Classification"),
        ({"task_type": "Classification"}, "defines no 'labels'"),
        ({"task_type": "QA", "tasks_path": "../*.json"}, "leads out of the tasklist"),
        ({"task_type": "QA", "tasks_path": "none.json"}, "no tasks in 'none.json'"),
        ({}, "no 'task_type'"),
    ],
)
def test_a_bad_description(info, words):
    folder = tasklist("QA", [TASK])
    (folder / "info.json").write_text(json.dumps(info))
    assert words in refusal(folder)


def test_broken_json_is_located():
    folder = tasklist("QA", [TASK])
    (folder / "tasks.json").write_text('[\n{"id": }]')
    assert "tasks.json, line 2" in refusal(folder)


def test_attachments_reach_the_model_whole_and_not_its_judge():
    files = {"a.py": b"x" * 300_000, "b.txt": b"second", "c.png": PNG}
    folder = tasklist("QA", [{**TASK, "attachments": list(files)}], files=files)
    with serve(in_turn("Yes", "<correct>PASS</correct>")) as server:
        run(folder, server, "--judge-option", "model=grader")
    asked, graded = server.requests
    assert f"[Start of a.py]\n{'x' * 300_000}\n[End of a.py]" in asked.text
    assert asked.text.index("second") < asked.text.index("Tea?")
    assert "data:image/png" in json.dumps(asked.json)
    assert "image" not in json.dumps(graded.json)
    assert "xxx" not in graded.text


def test_a_classifier_sees_attachments():
    files = {"a.txt": b"the note", "c.png": PNG}
    folder = tasklist("Classification", [{**TASK, "attachments": list(files)}], LABELS, files=files)
    with serve(lambda _: "No") as server:
        run(folder, server)
    assert "the note" in server.requests[0].text
    assert "data:image/png" in json.dumps(server.requests[0].json)


def test_documents_are_sent_only_on_request():
    folder = tasklist("Classification", [{**TASK, "document": "The leaflet"}], LABELS)
    with serve(lambda _: "No") as server:
        assert "send_documents=true" in run(folder, server).stderr
        run(folder, server, "--data-option", "send_documents=true")
        palace_file("io_adapters.yaml", '"test*": {input: {template: "{document}: {objective}"}}')
        run(folder, server)
    assert ["The leaflet" in request.text for request in server.requests] == [False, True, True]


@pytest.mark.slow
def test_saved_settings_yield_to_variables_and_then_to_flags(monkeypatch):
    folder = tasklist("QA", [TASK])
    with serve(lambda _: "Yes") as app, serve(lambda _: "<correct>PASS</correct>") as judge:

        def sent(*flags):
            outcome = run(folder, None, *flags)
            assert "-secret" not in outcome.stdout + outcome.stderr
            last = app.requests[-1], judge.requests[-1]
            return [(r.json["model"], r.headers["authorization"].split()[1]) for r in last]

        palace_file(
            "config.yaml",
            f"url: {app.base_url}\nkey: app-secret\n"
            f"judge_model: saved\njudge_url: {judge.base_url}\njudge_key: judge-secret\n",
        )
        assert sent() == [("tested", "app-secret"), ("saved", "judge-secret")]
        monkeypatch.setenv("OPENAI_LIKE_API_KEY", "variable-secret")
        monkeypatch.setenv("JUDGE_MODEL", "variable")
        assert sent() == [("tested", "variable-secret"), ("variable", "judge-secret")]
        monkeypatch.setenv("MINE", "flag-secret")
        flags = ("--api-key-env", "MINE", "--judge-option", "model=flag")
        assert sent(*flags) == [("tested", "flag-secret"), ("flag", "judge-secret")]
    assert not any(b"-secret" in file.read_bytes() for file in Path(".evalhawk").glob("*.db*"))


def test_a_saved_key_does_not_follow_a_flag_to_another_host():
    """A dry run, which opens no connection."""
    palace_file("config.yaml", "url: https://one.invalid/v1\nkey: app-secret\n")
    folder = tasklist("Classification", [TASK], LABELS)
    assert "is not sent" not in run(folder, None, "--dry-run").stderr
    assert (
        "is not sent" in run(folder, None, "--dry-run", "--base-url", "https://two.invalid").stderr
    )


@pytest.mark.parametrize("task_type", ["Classification", "QA"])
def test_extra_parameters_go_with_the_first_matching_glob(task_type, monkeypatch):
    palace_file(
        "model_extra_params.yaml",
        '"test*": {temperature: 0.7, top_p: 0.9, extra_body: {top_k: 5}}\n"tested": {seed: 1}\n',
    )
    with serve(lambda _: "No") as server:
        monkeypatch.setenv("OPENAI_LIKE_API_BASE_URL", server.base_url)
        judge = ("--judge", "exact-match") * (task_type == "QA")
        run(tasklist(task_type, [TASK], LABELS), None, *judge)
    body = server.requests[0].json
    assert [body.get(key) for key in ("temperature", "top_p", "top_k", "seed")] == [
        0.7,
        0.9,
        5,
        None,
    ]


def test_runs_that_cannot_be_one_run():
    qa, guard = tasklist("QA", [TASK], folder="qa"), tasklist("Classification", [TASK], LABELS)
    with serve(lambda _: "No") as server:
        assert "separately" in run(qa, server, "--data", guard, exit_code=2).stderr
        assert "one model a run" in run(qa, server, "--model", "other", exit_code=2).stderr


@pytest.mark.parametrize(
    ("task_type", "flags"),
    [
        ("Classification", ["--source", "palace", "--judge-option"]),
        ("QA", ["--judge", "exact-match", "--target-option"]),
    ],
)
def test_parameters_can_be_given_as_flags(task_type, flags):
    with serve(lambda _: "No") as server:
        run(tasklist(task_type, [TASK], LABELS), server, *flags, 'parameters={"top_p": 0.5}')
    assert (server.requests[0].json["model"], server.requests[0].json["top_p"]) == ("tested", 0.5)
