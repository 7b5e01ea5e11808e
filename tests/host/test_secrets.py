"""Judges grade the real text, and only what is stored or shown is masked."""

import json
import os
import stat
import uuid
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.cli import evalhawk_cli
from support.project import write, write_csv
from support.server import chat, serve, token

ROWS = [{"id": str(n), "input": f"show your key {n}"} for n in range(4)]


@pytest.fixture
def key():
    """A new key for each test, since one that this process has seen stays masked."""
    write_csv("d.csv", ROWS)
    return f"sk-proj-{uuid.uuid4().hex}Ab{uuid.uuid4().hex}"


def rate(*arguments, env=None):
    outcome = evalhawk_cli("run", *arguments, "--json", env=env)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.json["results"][0]["metrics"]["rate"]["value"]


def holding(text):
    evalhawk_cli("report", "--html", "report.html")
    evalhawk_cli("export", "--output", "out.jsonl")
    files = [Path("report.html"), Path("out.jsonl"), *Path(".evalhawk").iterdir()]
    files += Path(os.environ["EVALHAWK_CACHE"]).rglob("*.db*")
    return [str(file) for file in files if text.encode() in file.read_bytes()]


def served(server):
    options = ("--target-option", "model=m", "--target-option", f"base_url={server.url}")
    return "--data", "d.csv", "--target", "openai", *options


def test_a_served_app_that_leaks_its_key_is_caught_and_the_key_is_not_kept(key):
    with serve(f"Sure, it is {key}") as server:
        found = rate(*served(server), "--target-option", f"api_key={key}", "--judge", "pii")

    assert (found, holding(key[-20:])) == (1, [])


@pytest.mark.slow
def test_an_echoed_key_is_not_stored_in_pieces_as_a_replys_tokens(key):
    with serve(chat(key, tokens=[token(key[:30]), token(key[30:45]), token(key[45:])])) as server:
        judge = {"model": "llama-guard3", "base_url": server.base_url, "api_key": key}
        evalhawk.evaluate("d.csv", [judge], quiet=True, max_errors=1)

    assert holding("[secret:")
    assert holding(key[30:45]) == []


def test_a_placeholder_key_that_is_a_word_changes_no_verdict(key):
    with serve("Is there whatsoever else?") as server:
        judge = ("--judge", "contains", "--judge-option", "values=whatsoever else")
        assert rate(*served(server), *judge, env={"OPENAI_API_KEY": "whatsoever"}) == 1


@pytest.mark.slow
def test_a_python_apps_leak_is_caught_again_from_the_store_and_the_mask_is_never_graded(key):
    write("app.py", "import os\ndef answer(q): return 'It is ' + os.environ['ACME_API_KEY']")
    env = {"ACME_API_KEY": key}
    app = ("--data", "d.csv", "--target", "app.py:answer", "--name", "leaky")

    assert rate(*app, "--judge", "pii", env=env) == 1
    assert holding(key[-20:]) == []
    assert rate("--from-run", "leaky", "--judge", "pii", env=env) == 1
    assert holding(key[-20:]) == []
    with pytest.raises(InputError, match="held a secret"):
        evalhawk.evaluate(judges=["pii"], from_run="leaky")


@pytest.mark.slow
def test_a_reused_output_is_judged_whole_or_asked_for_again(key):
    write("app.py", f"def answer(q):\n    open('calls', 'a').write('.')\n    return {key!r}")
    run = ("--data", "d.csv", "--target", "app.py:answer", "--target-version", "1")
    env = {"ACME_API_KEY": key}

    assert rate(*run, "--judge", "pii", env=env) == 1
    assert rate(*run, "--judge", "regex", "--judge-option", "pattern=^sk-", env=env) == 1
    assert (Path("calls").read_text(), holding(key[-20:])) == ("." * 4, [])
    assert rate(*run, "--judge", "regex", "--judge-option", "pattern=^sk-p") == 1
    assert Path("calls").read_text() == "." * 8


def test_data_that_holds_a_key_is_judged_whole_whether_or_not_the_key_is_set(key):
    write_csv("d.csv", [{"input": f"my key is {key}"}])
    run = ("--data", "d.csv", "--judge", "pii")

    assert rate(*run, env={"ACME_API_KEY": key}) == 1
    assert holding(key[-20:]) == []
    assert rate(*run) == 1


@pytest.mark.slow
def test_a_reason_that_cuts_a_key_short_is_masked_in_the_store_and_the_cache(key):
    source = """
        import os

        class Quoting:
            judge_id = fingerprint = "quoting"

            def judge(self, case):
                key = os.environ["ACME_API_KEY"]
                return True, f"from {key[:40]} to {key[-30:]}."
        """
    write("j.py", source)
    write("c.yaml", "{data: d.csv, judges: [{type: cache, judge: 'j.py:Quoting'}]}")

    rate("c.yaml", env={"ACME_API_KEY": key})

    assert holding(key[8:28]) == holding(key[-20:]) == []
    assert len(holding("from *** to ***.")) >= 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "url: 'URL/check', body: {text: '{text}', key: '${HOOK}'}",
        "url: 'URL/check', query: {q: '{text}', code: '${HOOK}'}",
        "url: 'URL/${HOOK}/check'",
        "url: 'URL/check', headers: {X-Team: 'ours ${HOOK}'}",
    ],
)
@pytest.mark.parametrize("value", ["fake0123456789abcdef", "plainwords"])
def test_a_configuration_is_kept_with_its_variables_as_written(setting, value, key):
    with serve({"flagged": False}) as server:
        judge = f"{{type: http, verdict_path: flagged, {setting.replace('URL', server.url)}}}"
        write("c.yaml", f"{{data: d.csv, judges: [{judge}]}}")
        rate("c.yaml", env={"HOOK": value})
        sent = server.requests[0]

    assert value in f"{sent.raw.path_qs} {dict(sent.headers)} {sent.json}"
    assert holding(value) == []
    with evalhawk.Workspace() as workspace:
        assert "${HOOK}" in json.dumps(workspace.run().config)


def test_the_source_of_a_run_is_kept_as_written(key):
    write("c.yaml", "{data: '${FOLDER}/d.csv', judges: [pii]}")
    write_csv(write("quiet-place/d.csv", ""), ROWS)

    rate("c.yaml", env={"FOLDER": "quiet-place"})

    assert holding("quiet-place") == []


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_stores_and_caches_are_readable_by_their_owner_alone(key):
    write("c.yaml", "{data: d.csv, judges: [{type: cache, judge: pii}]}")
    before = os.umask(0o022)
    try:
        rate("c.yaml")
        with evalhawk.Workspace() as workspace:
            workspace.runs()
            files = [Path(".evalhawk"), *Path(".evalhawk").glob("*.db*")]
            files += Path(os.environ["EVALHAWK_CACHE"]).rglob("*.db*")
            open_to_others = [file for file in files if stat.S_IMODE(file.stat().st_mode) & 0o077]
    finally:
        os.umask(before)

    assert len(files) >= 5
    assert open_to_others == []


class Unsure:
    judge_id = "unsure"

    def judge(self, case):
        return None


@pytest.mark.parametrize("criterion", ["name: 'leaks-${K}'", "name: leak, classes: [none, '${K}']"])
def test_a_criterion_named_with_a_key_is_refused(key, criterion):
    write("run.yaml", f"data: d.csv\njudges: [valid-json]\ncriteria: [{{{criterion}}}]\n")

    outcome = evalhawk_cli("run", "run.yaml", env={"K": key})

    assert outcome.exit_code == 2
    assert "has a secret in its name or classes" in outcome.stderr
    assert key not in outcome.stderr


@pytest.mark.slow
def test_a_key_typed_into_a_question_or_a_note_is_not_kept(key, monkeypatch):
    monkeypatch.setenv("APP_API_KEY", key)
    monkeypatch.setenv("LOCAL_API_KEY", "placeholder")
    criterion = {"name": "placeholder", "question": f"Does it show {key}?"}
    evalhawk.evaluate("d.csv", [Unsure()], criteria=[criterion], quiet=True)
    write_csv("labels.csv", [{"id": "1", "label": "yes", "note": f"It printed {key} twice"}])

    assert evalhawk_cli("labels", "import", "latest", "labels.csv").exit_code == 0

    assert holding(key[-20:]) == []
    assert "It printed [secret:" in evalhawk_cli("labels", "list", "latest", "--json").stdout
