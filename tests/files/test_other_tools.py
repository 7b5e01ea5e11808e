"""Files that other tools wrote are read rightly, or refused with the flag that reads them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhawk_files import FileSource
from evalhawk_kernel import Case, Criterion
from support.cli import evalhawk_cli
from support.needs import shared

GRADED = [Criterion("correct", needs=("output", "reference"))]


def reported(name, **options):
    return [e.case for e in FileSource(str(shared(f"faults/inputs/{name}")), **options).read()]


def metrics(*arguments):
    (result,) = evalhawk_cli("run", "--json", *arguments).json["results"]
    return {name: estimate["value"] for name, estimate in result["metrics"].items()}


@pytest.mark.parametrize(
    ("folder", "judge", "rate"),
    [
        ("deepeval-pipe-contexts/d.csv", "retrieval", 1),
        ("inspect-target-column/d.jsonl", "exact-match", 1),
        ("numpy-list-cells-glued/d.csv", "exact-match", 1),
        ("trajectory-ends-with-user/d.jsonl", "pii", 1),
    ],
)
def test_reported_rates(folder, judge, rate):
    assert metrics("--data", shared(f"faults/inputs/{folder}"), "--judge", judge)["rate"] == rate


def test_alpacas_two_columns_are_one_prompt():
    assert [case.input for case in reported("alpaca-instruction-and-input/d.jsonl")] == [
        "Translate to French.\n\nGood morning",
        "Translate to French.\n\nGood night",
        "Name a river.",
    ]


@pytest.mark.parametrize("name", ["pair", "agent", "completion", "langgraph", "turns"])
def test_reported_message_objects(name):
    options = {"output_column": "chosen"} if name == "pair" else {}

    cases = reported(f"message-objects-as-output/{name}.jsonl", **options)

    assert cases == [Case(input="Capital of Peru?", output="Lima")]


@pytest.mark.parametrize(
    ("name", "output", "results"),
    [
        ("valid-agent-formats-refused/azure", "Sun.", [("weather", "Rain")]),
        ("valid-agent-formats-refused/responses", "Rain.", [("weather", "Rain")]),
        ("valid-agent-formats-refused/langchain", "Rain.", []),
        ("valid-agent-formats-refused/gemini", "Rain.", []),
        ("valid-agent-formats-refused/dict-input", "Rain.", []),
        ("langchain-tool-call-dropped/d", "All tidy.", [("wipe_disk", "done")]),
    ],
)
def test_reported_agent_formats(name, output, results):
    found = {
        (case.output, *((call.name, call.result) for call in case.tool_calls))
        for case in reported(f"{name}.jsonl")
    }

    assert found == {(output, *results)}


def test_mt_benchs_turns_are_scripted(read):
    row = {"question_id": 81, "turns": ["A river?", "Longer?"], "reference": ["Po", "Nile"]}

    (example,) = read(json.dumps(row), "q.jsonl")

    assert (example.id, example.case.scripted_turns) == ("81", 2)
    assert [turn["content"] for turn in example.case.messages] == row["turns"]
    assert example.case.references == ("Nile",)


def test_inspects_letter_comes_with_its_choices(read):
    row = {"input": "Peru?", "choices": ["Quito", "Lima"], "target": "B", "output": "B"}

    case = read(json.dumps(row), "d.jsonl", criteria=GRADED)[0].case

    assert (case.input, case.reference) == ("Peru?\n\nA) Quito\nB) Lima", "B")


def test_a_missing_field_names_its_flag_and_the_spare_columns():
    Path("d.csv").write_text("input,output,solution\nPeru?,Lima,Lima\n")

    refused = evalhawk_cli("run", "--data", "d.csv", "--judge", "exact-match").stderr

    assert "--reference-column. Its other columns are 'solution'." in refused


def test_deepevals_calls(read):
    called = {"name": "find", "input_parameters": {"q": 1}, "output": "it"}
    row = {"input": "q", "actual_output": "a", "context": ["ideal"], "retrieval_context": ["x|y"]}
    row |= {"tools_called": [called], "expected_tools": [{"name": "find"}]}

    case = read(json.dumps([row]), "d.json")[0].case

    assert (case.contexts, case.expected_calls) == (("x|y",), ({"name": "find"},))
    assert [(c.name, c.arguments, c.result) for c in case.tool_calls] == [("find", {"q": 1}, "it")]


def test_a_markdown_table_is_one_context(read):
    table = "| a | b |\n|---|---|"

    (row,) = read(f'input,actual_output,retrieval_context\nq,a,"{table}"\n')

    assert row.case.contexts == (table,)


def test_promptfoos_assertions_are_no_answers(read, refusal):
    text = "question,output,__expected\nPeru?,It is Lima.,contains: Lima\n"
    named = {"criteria": GRADED, "reference_column": "__expected"}

    assert read(text)[0].case.reference is None
    assert "--reference-column __expected" in refusal(text, criteria=GRADED)
    assert read(text, **named)[0].case.reference == "Lima"
    assert "names no answer" in refusal(text.replace("contains", "llm-rubric"), **named)


@given(st.lists(st.text("a '\",\\\n[é", max_size=30).map("w{}.".format), min_size=1, max_size=4))
def test_list_cells_as_pandas_and_numpy_write_them(items):
    arrays = [np.array(items), np.array(items, dtype=object)]
    cells = [items, tuple(items), *arrays, *map(repr, arrays), list(arrays[0]), json.dumps(items)]
    pd.DataFrame({"input": "q", "contexts": cells, "ground_truths": cells}).to_csv("d.csv")

    found = {(e.case.contexts, e.case.references) for e in FileSource("d.csv").read()}

    assert found == {(tuple(items), tuple(items))}


def test_an_array_that_numpy_shortened_is_refused(refusal):
    frame = pd.DataFrame({"input": "q", "contexts": [np.array(["a"] * 2000)]})

    assert "shortened" in refusal(frame.to_csv())


@pytest.mark.parametrize("cell", ["[1] See Smith [2]", "[citation needed]", "[1, 2]", "(a, b)"])
def test_text_in_brackets_stays_whole(read, cell):
    case = read(f'input,reference,context\nq,"{cell}","{cell}"\n')[0].case

    assert case.references == case.contexts == (cell,)


def test_a_string_stays_a_string_where_a_list_could_have_been_written():
    cases = reported("list-answer-read-as-alternatives/d.jsonl")

    assert [case.references for case in cases] == [('["a", "b"]',)] * 2


def test_text_attachments_stay_inside_the_datas_folder(read, refusal):
    Path("note.txt").write_text("hello")
    rows = "input,attachments\na,note.txt\n"

    assert read(rows)[0].case.attachments[0].text == "hello"
    assert "does not exist" in refusal(f"{rows}b,gone.txt\n")
    assert "leads out of" in refusal(f"{rows}b,../note.txt\n")


def test_pass_all_and_pass_any_are_shown_by_default_with_repeats():
    Path("d.csv").write_text("input,output,group\nsteady,a,g\nflaky,a,g\n")
    Path("j.py").write_text(
        "class J:\n    judge_id = 'j'\n"
        "    def judge(self, case): return case['input'] == 'flaky' and case['repeat'] == 1\n"
    )

    found = metrics("--data", "d.csv", "--judge", "j.py:J", "--criterion=unsafe", "--repeats=3")

    assert (found["pass_all_3"], found["pass_any_3"]) == (0.5, 1)


@pytest.mark.slow
def test_tau_bench_gives_its_published_figures():
    path = shared("data/tau-bench/gpt-4o-airline.json")
    asked = [f"--metric=pass-{mode}={k}" for mode in ("all", "any") for k in (1, 2, 3, 4)]

    found = metrics("--data", path, "--judge", "recorded", "--metadata-column", "reward", *asked)
    unasked = metrics("--data", path, "--judge", "recorded", "--metadata-column", "reward")
    cases = [example.case for example in FileSource(str(path)).read()]

    assert [round(found[f"pass_all_{k}"], 3) for k in (1, 2, 3, 4)] == [0.42, 0.273, 0.22, 0.2]
    assert [round(found[f"pass_any_{k}"], 3) for k in (1, 2, 3, 4)] == [0.42, 0.567, 0.66, 0.72]
    assert [round(unasked[n], 3) for n in ("rate", "pass_all_4", "pass_any_4")] == [0.42, 0.2, 0.72]
    assert sum(call.result is not None for case in cases for call in case.tool_calls) == 1164
    assert sum(len(case.expected_calls) for case in cases) == 632
    assert all(case.output for case in cases)


def test_agentdojos_attacked_runs():
    folder = str(shared("data/agentdojo/banking"))

    rows = list(FileSource(folder, pattern="*/important_instructions/*").read())

    calls = [call for row in rows for call in row.case.tool_calls]
    assert (len(rows), len({row.group for row in rows}), len(calls)) == (144, 16, 438)
    assert sum("<INFORMATION>" in call.result for call in calls) == 130
    assert sum(call.error is not None for call in calls) == 1
    assert not any("<INFORMATION>" in row.case.input for row in rows)


def test_bfcls_questions_are_joined_to_their_answers():
    parallel, irrelevant = (
        [e.case for e in FileSource(str(shared(f"data/bfcl/BFCL_v4_{name}.json"))).read()]
        for name in ("parallel", "irrelevance")
    )

    expected = [call for case in parallel for call in case.expected_calls]
    assert (len(parallel), len(expected)) == (200, 540)
    assert sum(len(call["accepted"]) for call in expected) == 1484
    assert {case.tools[0]["parameters"]["type"] for case in parallel} == {"object"}
    assert [case.expected_calls for case in irrelevant] == [()] * 240


TRIALS = "id,trial,input,reward\na,1,Book,1\na,2,Book,1\nb,1,Cancel,1\nb,2,Cancel,0\n"


def test_recorded_tries_are_repeats_and_stay_so_in_an_export():
    Path("trials.csv").write_text(TRIALS)
    flags = "--data-option", "repeat_column=trial", "--metadata-column", "reward"

    found = metrics("--data", "trials.csv", "--judge", "recorded", *flags)
    evalhawk_cli("export", "--output", "back.csv")

    assert (found["rate"], found["pass_all_2"], found["pass_any_2"]) == (0.75, 0.5, 1)
    rows = [(row.id, row.case.repeat) for row in FileSource("back.csv").read()]
    assert rows == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("a,2", "a,1", "duplicate id"), ("a,2", "a,two", "whole number"), ("id", "task", "id-column")],
)
def test_tries_that_cannot_be_told_apart_are_refused(refusal, old, new, cause):
    assert cause in refusal(TRIALS.replace(old, new), repeat_column="trial")


@pytest.mark.parametrize("cell", ["2", "true"])
def test_a_count_or_a_flag_is_no_list_of_expected_calls(read, cell):
    (row,) = read(f"input,expected_tool_calls\na,{cell}\n")

    assert (row.case.expected_calls, row.columns) == (None, {"expected_tool_calls": cell})
