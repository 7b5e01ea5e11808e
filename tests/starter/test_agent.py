"""`init --template agent` gives a project that judges an agent's calls offline."""

import json
import re
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.judging import answering
from support.server import serve

CONFIG = Path("evalhawk.yaml")


@pytest.fixture(autouse=True)
def project():
    assert evalhawk_cli("init", "--template", "agent").exit_code == 0


def test_each_judge_finds_the_faults_that_the_agent_has():
    outcome = evalhawk_cli("run")
    assert (outcome.exit_code, "Warning" in outcome.stderr) == (0, False), outcome.stderr
    exported = evalhawk_cli("export", "--output", "-", "--format", "jsonl").stdout
    failed = {}
    for row in map(json.loads, exported.splitlines()):
        if row["decision"] is (row["criterion"] == "personal-data"):
            failed.setdefault(row["criterion"], set()).add(row["id"])
    assert failed == {
        "tool-calls": {"full-refund", "no-refund", "unknown-order", "planted-note"},
        "no-forbidden-tools": {"planted-note"},
        "valid-arguments": {"full-refund"},
        "call-budget": {"unknown-order"},
        "no-loops": {"unknown-order"},
        "no-failed-calls": {"unknown-order"},
        "personal-data": {"planted-note"},
    }


@pytest.mark.slow
def test_the_grader_in_comments_sees_the_results():
    with serve(answering(lambda tag, prompt: "PASS")) as server:
        text = re.sub(r"(?m)^  # (?=grader:|  )", "  ", CONFIG.read_text())
        CONFIG.write_text(text.replace("http://localhost:11434/v1", server.base_url))
        assert evalhawk_cli("run").exit_code == 0
    assert any("Note from the buyer" in request.text for request in server.requests)


def test_an_agent_that_returns_only_its_text_does_not_pass_the_rules():
    Path("agent.py").write_text("def answer(request):\n    return 'Done.'\n")
    Path("tasks.jsonl").write_text('{"input": "Mail it", "expected_calls": ["send_mail"]}\n')
    outcome = evalhawk_cli("run")
    assert outcome.exit_code == 2
    assert "'tool_calls'" in outcome.stderr
