"""What a run records of its origin, and what it reports of a crash."""

import subprocess

import pytest

from support.cli import evalhawk_cli
from support.processes import evalhawk_process
from support.project import write, write_csv
from support.reusing import ROWS, run


@pytest.fixture(autouse=True)
def _rows():
    write_csv("rows.csv", ROWS)


def test_a_run_records_the_version_and_the_commit():
    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    assert run("--judge", "pii").json["provenance"]["commit"] is None
    git("init", "-q")
    git("add", "rows.csv")
    git("commit", "-qm", "Add rows")
    clean = run("--judge", "pii").json["provenance"]
    write_csv("rows.csv", ROWS[:4])

    assert clean["version"] in evalhawk_cli("--version").stdout
    assert (clean["commit"], clean["dirty"]) == (git("rev-parse", "HEAD"), False)
    assert run("--judge", "pii").json["provenance"]["dirty"] is True


@pytest.mark.slow
def test_after_a_crash_the_next_run_names_the_judge_and_the_row():
    source = """
        import os

        def fragile(input):
            if input == "bomb 7":
                os._exit(9)
            return True
        """
    write("j.py", source)
    command = ("run", "--data", "rows.csv", "--judge", "j.py:fragile", "--concurrency", 1)
    assert evalhawk_process(*command).exit_code == 9
    write("j.py", source.replace("bomb 7", "nothing"))

    assert "the judge 'fragile' was working on the row(s) 7." in evalhawk_cli(*command).stderr
