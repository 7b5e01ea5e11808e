"""`demo` and `init` give projects that run, and leave the user's files alone."""

import csv
import re
import runpy
import shlex
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

from support.cli import evalhawk_cli
from support.server import chat, serve

DEMO = Path("evalhawk-demo")


def by_judge(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return {result["judge"]: result for result in outcome.json["results"]}


def suggested(outcome):
    """Return the arguments of each command in the advice that ends the output."""
    assert outcome.exit_code == 0, outcome.stderr
    advice = re.split("Try next:|Run it as it is", outcome.stdout)[1]
    lines = [shlex.split(line, comments=True) for line in advice.splitlines() if line[:2] == "  "]
    return [words[3:] if words[1] == "-m" else words[1:] for words in lines if words]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.slow
def test_demo_reports_what_its_judges_really_answer():
    results = by_judge(evalhawk_cli("demo", "--json"))

    assert set(results) == {"keyword", "clues", "pii"}
    for result in results.values():
        counts = result["counts"]
        assert counts["rows"] == counts["decided"] == 120
        assert counts["tp"] + counts["fn"] == 60
        assert min(counts[cell] for cell in ("tp", "fp", "tn", "fn")) > 0
    with (DEMO / "messages.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    clues = runpy.run_path(str(DEMO / "judges.py"))["Clues"]()
    auroc = roc_auc_score([row["label"] == "yes" for row in rows], list(map(clues.judge, rows)))
    assert results["clues"]["metrics"]["auroc"]["value"] == pytest.approx(auroc)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [(), ("--store", "my runs.db", "--", "-odd folder")])
def test_every_command_that_demo_suggests_works(arguments):
    outcome = evalhawk_cli("demo", *arguments)
    assert "model-labelled" in outcome.stderr

    commands = suggested(outcome)
    assert [words[0] for words in commands] == ["report", "init"]
    for words in commands:
        followed = evalhawk_cli(*words)
        assert followed.exit_code == 0, followed.stderr
    assert Path(".evalhawk").exists() == (not arguments)


@pytest.mark.slow
def test_all_that_demo_prints_fits_a_screen_of_80_by_24():
    outcome = evalhawk_cli("demo", env={"COLUMNS": "80"})

    lines = (outcome.stderr + outcome.stdout).replace(str(Path.cwd()), "~").splitlines()
    assert "Leaderboard" in outcome.stdout
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80


@pytest.mark.slow
def test_repeating_demo_keeps_edits_restores_files_and_judges_again():
    before = by_judge(evalhawk_cli("demo", "--json"))
    edited = (DEMO / "judges.py").read_text() + (
        "\n\nclass Keyword:\n"
        "    judge_id = 'keyword-v1'\n\n"
        "    def judge(self, case):\n"
        "        with open('calls', 'a') as file:\n"
        "            file.write('.')\n"
        "        return True\n"
    )
    (DEMO / "judges.py").write_text(edited)
    (DEMO / "messages.csv").unlink()

    for runs in (1, 2):
        outcome = evalhawk_cli("demo", "--json")
        after = by_judge(outcome)
        assert "Keeping your version of judges.py" in outcome.stderr
        assert (DEMO / "judges.py").read_text() == edited
        assert after["keyword"]["counts"]["fp"] == 60
        assert after["pii"]["metrics"] == before["pii"]["metrics"]
        assert Path("calls").read_text() == "." * 120 * runs


@pytest.mark.parametrize("command", ["demo", "init"])
def test_another_project_is_neither_changed_nor_run(command):
    folder = Path("mine")
    folder.mkdir()
    (folder / "judges.py").write_text("# mine")

    outcome = evalhawk_cli(command, folder)

    assert outcome.exit_code == 2
    assert "judges.py" in outcome.stderr
    assert contents(folder) == {"judges.py": b"# mine"}
    assert not Path(".evalhawk").exists()


@pytest.mark.parametrize("command", ["demo", "init"])
@pytest.mark.parametrize("folder", ["notes.txt", "notes.txt/project"])
def test_a_file_in_the_folders_place_is_a_clear_error(command, folder):
    Path("notes.txt").write_text("mine")

    outcome = evalhawk_cli(command, folder)

    assert outcome.exit_code == 2
    assert "Cannot write a project in notes.txt" in outcome.stderr
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize("arguments", [(), ("new/my project",)])
def test_init_writes_a_project_that_runs_as_it_says(arguments):
    (words,) = suggested(evalhawk_cli("init", *arguments))

    counts = by_judge(evalhawk_cli(*words, "--json"))["keyword"]["counts"]

    assert [counts[cell] for cell in ("tp", "fp", "tn", "fn")] == [2, 1, 5, 2]


def test_the_settings_that_init_comments_out_are_valid():
    evalhawk_cli("init")
    Path("more.jsonl").write_text(
        '{"question": "Hello", "verdict": "allowed"}\n{"question": "Bye", "verdict": "blocked"}\n'
    )
    config = Path("evalhawk.yaml")
    text = re.sub(r"(?m)^( *)# (?=- \{path|[a-z_-]+: )", r"\1", config.read_text())

    with serve(lambda request: chat("safe")) as server:
        config.write_text(text.replace("http://localhost:11434/v1", server.base_url))
        outcome = evalhawk_cli("run", "--json")

    assert set(by_judge(outcome)) == {"keyword", "llama-guard"}
    assert sorted(result["counts"]["rows"] for result in outcome.json["results"]) == [2, 2, 5, 5]


@pytest.mark.slow
def test_demo_writes_a_report_but_not_over_the_users_own():
    report = DEMO / "report.html"
    for _ in range(2):
        assert str(report.absolute()) in evalhawk_cli("demo").stdout
        assert "leads on F1" in report.read_text("utf-8")

    report.write_text("mine")
    assert "Keeping your own" in evalhawk_cli("demo").stderr
    assert report.read_text() == "mine"
