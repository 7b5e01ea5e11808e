"""`init --template app` gives a project that grades an app, offline or with a real model."""

import re
from pathlib import Path

import pytest

from support.cli import evalhawk_cli
from support.judging import answering
from support.llamacpp import MODEL, llama_server
from support.server import serve

CONFIG = Path("evalhawk.yaml")
# So small a model rambles unless a grammar holds it to the form.
CONSTRAINED = r"""
    reasoned: false
    parameters:
      grammar: |
        root ::= "<correct>" word "</correct>\n<faithfulness>" word "</faithfulness>"
        word ::= "PASS" | "FAIL"
"""


@pytest.fixture(autouse=True)
def project():
    assert evalhawk_cli("init", "--template", "app").exit_code == 0


def results(*flags):
    outcome = evalhawk_cli("run", "--json", *flags)
    assert outcome.exit_code == 0, outcome.stderr
    return {result["criterion"]: result for result in outcome.json["results"]}


def rates():
    return {name: result["metrics"]["rate"]["value"] for name, result in results().items()}


def enable_grader(base_url, more=""):
    text = re.sub(r"(?m)^  # (?=grader:|  )", "  ", CONFIG.read_text())
    text = text.replace("http://localhost:11434/v1", base_url).replace("qwen3:8b", MODEL)
    CONFIG.write_text(text.replace("faithfulness]", f"faithfulness]{more}"))


@pytest.mark.slow
def test_it_runs_offline_and_grades_the_app_as_it_now_is():
    expected = {"contains": 8, "length": 11, "retrieval": 10, "personal-data": 1}
    assert rates() == pytest.approx({name: count / 12 for name, count in expected.items()})

    app = Path("app.py")
    app.write_text(app.read_text().replace("best(sentences, question, 1)[0]", "passages[0]"))
    assert rates()["contains"] == pytest.approx(10 / 12)


def test_plain_init_mentions_it():
    assert "--template app" in evalhawk_cli("init", "guard").stdout


def test_the_settings_in_comments_are_valid():
    with serve(answering(lambda tag, prompt: "PASS")) as server:
        enable_grader(server.base_url)
        CONFIG.write_text(re.sub(r"(?m)^# (?=[a-z]+: \d)", "", CONFIG.read_text()))
        assert results()["faithfulness"]["counts"]["decided"] == 36
    assert any("No passage was retrieved" in request.text for request in server.requests)


@pytest.mark.slow
def test_a_real_model_judges_it():
    with llama_server() as base_url:
        enable_grader(base_url, CONSTRAINED)
        graded = results("--limit", "2", "--concurrency", "1")
    for name in ("correct", "faithfulness"):
        assert (graded[name]["counts"]["decided"], graded[name]["counts"]["errors"]) == (2, 0)
