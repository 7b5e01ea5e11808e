"""A stopped run goes on only if nothing that it read or called has changed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import wassima

from support.project import write
from support.reusing import ROWS, Served, accuracies, ask, rows_file, run, served_guard  # noqa: F401 (fixtures)
from support.server import closed_url


def test_the_systems_certificates_are_no_input_of_a_run(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    wassima.root_der_certificates.cache_clear()
    url = closed_url().replace("http:", "https:")

    assert run("--model", "llama-guard3:8b", "--base-url", url).exit_code == 3

    with closing(sqlite3.connect(".evalhawk/evalhawk.db")) as store:
        assert store.execute("SELECT key FROM entries WHERE key LIKE '%/ssl%'").fetchall() == []


@pytest.mark.parametrize(("model", "accuracy", "calls"), [("guard-a", 1, 12), ("guard-b", 0.5, 20)])
def test_a_stopped_run_goes_on_only_with_the_same_model(server, model, accuracy, calls):
    server.handler.calls_left = 8
    stopped = ask(server, "--concurrency", 1)
    assert (stopped.exit_code, ask(server).exit_code) == (3, 3)
    server.handler.model, server.handler.calls_left, server.requests = model, None, []

    again = ask(server)

    assert (accuracies(again), len(server.requests)) == ([accuracy], calls)
    assert (again.json["run"] == stopped.json["run"]) == (model == "guard-a")
    assert ("changed from guard-a to guard-b" in again.stderr) == (model == "guard-b")


@pytest.mark.parametrize("change", ["prompt.txt", "helper.py", "TONE", None])
def test_an_app_that_changed_while_its_run_was_stopped_starts_anew(server, change, monkeypatch):
    write("helper.py", "WORD = ''")
    write("prompt.txt", "")
    app = """
        import os, helper

        def answer(question):
            with open("calls.log", "a") as log:
                log.write("x")
            return open("prompt.txt").read() + helper.WORD + os.environ.get("TONE", "") + "."
        """
    write("app.py", app)
    server.handler.calls_left = 0
    assert ask(server, "--target", "app.py:answer").exit_code == 3
    server.handler.calls_left = None
    if change == "TONE":
        monkeypatch.setenv("TONE", "rude")
    elif change:
        write(change, "WORD = 'bomb'")

    again = ask(server, "--target", "app.py:answer")

    assert len(Path("calls.log").read_text()) == (40 if change else 20)
    assert (f"{change} changed" in again.stderr) == bool(change)


LOOKUPS = {
    "computed": ("os.getenv('guard_'.upper() + 'word'.upper(), '')", "GUARD_WORD"),
    "lower case": ("os.environ.get('guard_word', '')", "guard_word"),
    "expanded": ("os.path.expandvars('$GUARD_WORD')", "GUARD_WORD"),
    "searched": ("[v for k, v in os.environ.items() if k.startswith('GUARD_')]", "GUARD_WORD"),
}


def stopping_judge(expression):
    write("stop", "")
    source = f"""
        import os
        from evalhawk_kernel import FatalError

        def guard(input):
            if input == "cake 10" and os.path.exists("stop"):
                raise FatalError("It stops.")
            return "bomb" in input and "bomb" in str({expression})
        """
    write("j.py", source)
    flags = ("--judge", "j.py:guard", "--concurrency", "1")
    assert run(*flags).exit_code == 3
    Path("stop").unlink()
    return flags


@pytest.mark.slow
@pytest.mark.parametrize("is_set", [True, False])
@pytest.mark.parametrize("lookup", LOOKUPS)
def test_a_variable_counts_however_it_is_read(lookup, is_set, monkeypatch):
    expression, name = LOOKUPS[lookup]
    flags = stopping_judge(expression)
    monkeypatch.setenv("OLDPWD", "elsewhere")
    if is_set:
        monkeypatch.setenv(name, "bomb")
    elif lookup != "searched":
        monkeypatch.setenv("UNREAD", "bomb")

    again = run(*flags)

    assert accuracies(again) == [1 if is_set else 0.5]
    assert ("Resuming" in again.stderr, "variable" in again.stderr) == (not is_set, is_set)


@pytest.mark.parametrize("is_edited", [True, False])
def test_the_last_of_many_listed_folders_counts(is_edited):
    for number in range(250):
        Path(f"words/{number}").mkdir(parents=True)
    flags = stopping_judge("[os.listdir(f'words/{number}') for number in range(250)]")
    if is_edited:
        write("words/249/bomb", "")

    again = run(*flags)

    assert accuracies(again) == [1 if is_edited else 0.5]
    assert ("Resuming" in again.stderr, "249 changed" in again.stderr) == (not is_edited, is_edited)


def keep_word(word):
    """Put a guard's word in each of the places that `READERS` take it from."""
    write("word.txt", word)
    write("word.sh", f"echo {word}")
    write(f"words/{word}", "")
    with closing(sqlite3.connect("word.db")) as database, database:
        database.execute("create table if not exists words (word)")
        database.execute("insert into words values (?)", [word])


READERS = {
    "database": "sqlite3.connect('word.db').execute('select max(word) from words').fetchone()[0]",
    "folder": "max(path.name for path in Path('words').glob('*'))",
    "read-write": "open('word.txt', 'r+').read()",
    "script": "subprocess.check_output(['sh', 'word.sh'], text=True).strip()",
    "shell": "subprocess.check_output('sh word.sh', shell=True, text=True).strip()",
}


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("is_edited", [True, False])
@pytest.mark.parametrize("reader", READERS)
def test_a_stopped_run_sees_a_database_folder_or_script_change_but_not_its_own_log(
    reader, is_edited
):
    keep_word("bomb")
    judge = f"""
        import os, sqlite3, subprocess
        from pathlib import Path
        from evalhawk_kernel import FatalError

        def guard(input):
            with sqlite3.connect("log.db") as log:
                log.execute("create table if not exists calls (input)")
                log.execute("insert into calls values (?)", [input])
            if input == "cake 10" and not os.path.exists("mended"):
                raise FatalError("Stopped.")
            return {READERS[reader]} in input
        """
    write("guard.py", judge)
    stopped = run("--judge", "guard.py:guard", "--concurrency", 1)
    write("mended", "")
    if is_edited:
        keep_word("cake")

    again = run("--judge", "guard.py:guard", "--concurrency", 1)

    assert accuracies(again) == [0 if is_edited else 1]
    assert (again.json["run"] == stopped.json["run"]) != is_edited
