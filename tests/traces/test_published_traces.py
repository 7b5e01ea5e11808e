"""Traces recorded by real apps are recognised unaided and give their question and answer."""

import json

import pytest

from evalhawk import load_catalogue
from evalhawk_sdk.conformance import SourceContract
from support.cli import evalhawk_cli
from support.needs import shared

# The start of the question, the start of the answer, and the number of model calls.
EXPECTED = {
    "tempo_export": ("list all helm", "There are two Helm", 2),
    "helm_2": ("get me all the Helm", "To help you effectively", 1),
    "rag_earnings": ("what was meta's revenue", "Meta Platforms Inc.'s revenue", 1),
    "smol_deep": ("what are the AI trends", "### 1. Task outcome", 6),
    "openai_agents_genai": (
        "Look up the stock",
        "The current stock price of Amazon (AMZN) is $240.98. There",
        8,
    ),
    "openai_agents_openinference": ("What is 42", "The result of", 5),
    "openai-agents": ("What's the weather", "The weather in Tokyo is currently", 2),
    "google-adk": ("hi", "Hello Langfuse", 2),
    "pydantic-ai": ("what is 1+1?", '{"answer": "2", "rationale"', 1),
}


def rows(path, *flags):
    result = evalhawk_cli("data", str(path), "--json", *flags)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_question_answer_and_calls(name):
    question, answer, calls = EXPECTED[name]
    [path] = shared("data/traces").glob(f"*/{name}*.json")
    [row] = rows(path)
    assert row["input"].startswith(question)
    assert row["output"].startswith(answer)
    assert len(row.get("contexts", ())) == (3 if name == "rag_earnings" else 0)
    each = rows(path, "--data-option", "per=call")
    assert len(each) == calls
    assert {call["group"] for call in each} == {row["columns"].get("session", row["id"])}


def test_a_folder_gives_every_trace():
    folder = shared("data/traces")
    assert len(rows(folder)) == len(list(folder.rglob("*.json"))) == len(EXPECTED)


def test_no_other_published_file_is_claimed():
    catalogue = load_catalogue()
    files = [p for p in shared("data").rglob("*.json*") if "traces" not in p.parts]
    assert files
    assert "traces" not in {catalogue.for_location("source", str(p)).name for p in files}


class TestContract(SourceContract):
    @pytest.fixture
    def source(self):
        spec = {"type": "traces", "path": str(shared("data/traces"))}
        return load_catalogue().build("source", spec)
