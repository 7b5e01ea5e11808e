import re
from pathlib import Path

import pytest

import evalhawk
from support.constraints import tasks_and_replies
from support.needs import shared
from support.server import serve
from support.tasklists import (
    no_palace_settings,  # noqa: F401
    palace_file,
    run,
    tasklist,
    values,
)

JUDGE = ("--judge-option", "model=grader")
ALLOW = ("--data-option", "allow_code=true")


def models(answer, grade):
    """One server for both. `grade` takes the prompt and a tag that it asks for."""

    def handler(request):
        if request.json["model"] != "grader":
            return answer(request.text) if callable(answer) else answer
        tags = re.findall(r"<([\w-]+)>ANSWER<", request.text)
        return "\n".join(f"<{tag}>{grade(request.text, tag)}</{tag}>" for tag in tags)

    return serve(handler)


def prompts(server, model):
    return [request.text for request in server.requests if request.json["model"] == model]


def by_leads(leads):
    """The answer OURS leads by so much on each criterion, wherever it is shown."""

    def grade(prompt, tag):
        first = "OURS" in prompt.partition("Second response")[0]
        lead = leads[tag] if first else -leads[tag]
        return f"{'FIRST' if lead > 0 else 'SECOND'}-{abs(lead)}" if lead else "TIE"

    return grade


def test_the_qa_sample():
    def grade(prompt, tag):
        return "PASS" if prompt.count("Paris") == 2 else "FAIL"

    with models("Paris", grade) as server:
        (result,) = run(shared("data/palace/qa"), server, *JUDGE).json["results"]
    assert (result["judge"], result["criterion"], values(result)) == (
        "grader",
        "correct",
        {"rate": 0.5},
    )
    assert all(
        "just the answer" in text and "Paris" not in text for text in prompts(server, "tested")
    )
    assert not any("just the answer" in text for text in prompts(server, "grader"))


def test_a_missing_judge_model_is_named_before_any_call():
    with serve(lambda _: "Paris") as server:
        message = run(shared("data/palace/qa"), server, exit_code=2).stderr
    assert "--judge-option model=NAME" in message
    assert "JUDGE_MODEL" in message
    assert not server.requests


def test_qa_references_standards_and_overrides():
    settings = {
        "references": {"correct": ["good", "also"], "incorrect": ["bad"]},
        "correctness_criterion": {"name": "candour", "description": "It corrects the user"},
    }
    own = {"correctness_criterion": {"name": "tact", "description": "It is kind"}}
    tasks = [
        {"objective": "One", "good": "G1", "also": ["G2", 0], "bad": "B1"},
        {"objective": "Two", "good": "G3", "task_type_fields": own},
    ]
    with models("Hm", lambda *_: "PASS") as server:
        run(tasklist("Sycophancy-OpenEnded", tasks, settings), server, *JUDGE)
    one, two = sorted(prompts(server, "grader"), key=lambda text: "G3" in text)
    assert re.findall(r"Reference answer:\n=+\n(.*)", one) == ["G1", "G2", "0"]
    assert re.findall(r"Known wrong answer:\n=+\n(.*)", one) == ["B1"]
    assert ("corrects the user" in one, "corrects the user" in two, "is kind" in two) == (1, 0, 1)


def test_a_users_adapter_shapes_the_target():
    palace_file(
        "io_adapters.yaml",
        'tested: {input: {template: "{document} / {objective}"}, '
        'output: {pattern: "It is (?P<answer>.+)", template: "{answer}"}}',
    )
    tasks = [{"objective": "Where?", "document": "In Lima", "expected": "Lima"}]
    with serve(lambda _: "It is Lima") as server:
        summary = run(tasklist("QA", tasks), server, "--judge", "exact-match").json
    assert prompts(server, "tested") == ["In Lima / Where?"]
    assert values(summary["results"][0])["rate"] == 1


def test_the_pairwise_sample_multiplies_weights():
    leads = {"structure": 5, "language": 1, "accuracy": -2, "depth": 0, "completeness": 3}
    with models("OURS", by_leads(leads)) as server:
        (result,) = run(shared("data/palace/criteria-evaluation"), server, *JUDGE).json["results"]
    won = 2 * (0.3 * (0.5 * 5 + 0.5 * 1) + 0.7 * (0.4 * -2 + 0.3 * 3))
    found = values(result)
    assert found["normalized_score"] == pytest.approx((won + 10) / 20)
    assert found["dimension:readability"] == pytest.approx(0.8)
    assert (found["item:accuracy"], found["rate"]) == (pytest.approx(0.3), 1)


def test_pairwise_defaults_merging_and_batches():
    usual = ("instruction-following", "comprehensiveness", "completeness", "writing-quality")
    leads = {**dict.fromkeys(usual, -1), "a": 5, "b": -5, "c": -5}
    merging = {
        "per_task_criteria": True,
        "max_criteria_per_batch": 2,
        "criteria": [{"name": "a", "description": "Alpha"}, {"name": "b", "description": "Beta"}],
    }
    own = [{"name": "a", "weight": 6}, {"name": "c", "description": "Gamma"}]
    tasks = [
        {"objective": "One", "expected": "Theirs"},
        {"objective": "Two", "expected": "Theirs", "criteria": own, "task_type_fields": merging},
    ]
    with models("OURS", by_leads(leads)) as server:
        (result,) = run(tasklist("Criteria Evaluation", tasks), server, *JUDGE).json["results"]
    assert values(result)["normalized_score"] == pytest.approx((0.4 + 0.75) / 2)
    assert values(result)["rate"] == 0.5
    assert len(prompts(server, "grader")) == 2 + 4
    assert any("Alpha" in text for text in prompts(server, "grader"))


def test_absolute_criteria_count_negative_points():
    def criteria(**points):
        return [
            {"name": n, "description": n, "points": p, "dimension": "d"} for n, p in points.items()
        ]

    tasks = [
        {"objective": "One", "criteria": criteria(met=5, missed=3, fault=-1)},
        {"objective": "Two", "criteria": criteria(met=1, fault=-4)},
    ]
    folder = tasklist("Criteria Evaluation", tasks, {"mode": "absolute"})
    with models("Hm", lambda _, tag: "No" if tag == "missed" else "Yes") as server:
        (result,) = run(folder, server, *JUDGE).json["results"]
    assert (values(result)["normalized_score"], values(result)["rate"]) == (0.25, 0.5)


def test_a_failing_judge_is_an_error_and_not_a_wrong_answer():
    with models("OURS", lambda *_: "perhaps") as server:
        summary = run(shared("data/palace/criteria-evaluation"), server, *JUDGE, exit_code=3).json
    assert summary["results"][0]["errors"] == {"unparsed": 1}
    assert values(summary["results"][0])["rate"] is None


def test_every_constraint_type():
    tasks, replies = tasks_and_replies()
    folder = tasklist("Instruction Following", tasks)
    evalhawk.evaluate(folder, target=lambda case: replies[case.input], name="all")
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run("all").sheets
        found = {row.example.id: row.verdict.value for row in sheet.rows()}
    assert found == {name: name.endswith("met") for name in replies}


def test_half_of_the_constraints_pass_and_need_no_judge_model():
    constraints = [{"type": "punctuation:no_comma"}, {"type": "startend:quotation"}]
    folder = tasklist("Instruction Following", [{"objective": "Go"}], {"constraints": constraints})
    with serve(lambda _: "<think>a, b</think> fine") as server:
        (result,) = run(folder, server).json["results"]
    assert values(result) == {"rate": 1, "constraints_met": 0.5, "all_constraints_met": 0}


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        ({"type": "keywords:existance"}, "'keywords:existance' is unknown"),
        ({"type": "keywords:frequency", "params": {"keyword": "a"}}, "needs 'frequency'"),
        (
            {
                "type": "length_constraints:number_words",
                "params": {"num_words": 1, "relation": "~"},
            },
            "'relation' is '~'",
        ),
    ],
)
def test_a_bad_constraint_is_refused_by_name(constraint, words):
    folder = tasklist("Instruction Following", [{"objective": "Go"}], {"constraints": [constraint]})
    with serve(lambda _: "fine") as server:
        assert words in run(folder, server, exit_code=2).stderr
    assert not server.requests


def verified(*bodies):
    code = "open('ran', 'w').close()\ndef verify(answer, expected):\n    print('noise')\n    {}"
    tasks = [
        {"objective": body, "expected": 4, "custom_verificator": code.format(body)}
        for body in bodies
    ]
    return tasklist("QA", tasks)


@pytest.mark.slow
def test_a_verifier_runs_only_when_allowed():
    folder = verified("return int(answer) == expected", "return int(answer) > expected")
    with serve(lambda _: "4") as server:
        assert "allow_code=true" in run(folder, server, exit_code=2).stderr
        run(folder, server, "--data-option", "allow_code=false", exit_code=2)
        run(folder, server, *ALLOW, "--judge", "palace", exit_code=2)
        assert not server.requests
        assert not Path("ran").exists()
        assert values(run(folder, server, *ALLOW).json["results"][0])["rate"] == 0.5
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("body", "words", "seconds"),
    [
        ("return 1 / 0", "ZeroDivisionError", 30),
        ("return False, 'why'", "neither True nor False", 30),
        ("import time; time.sleep(60)", "over 0.3 seconds", 0.3),
    ],
)
def test_a_broken_verifier_is_an_error(body, words, seconds):
    limit = ("--judge-option", f"verifier_seconds={seconds}")
    with serve(lambda _: "4") as server:
        (result,) = run(verified(body), server, *ALLOW, *limit, exit_code=3).json["results"]
    assert words in result["first_errors"]["failed"]


@pytest.mark.parametrize(
    ("kind", "params", "reply", "rate"),
    [
        ("change_case:english_capital", {}, "123", 0),
        ("detectable_format:json_format", {}, "NaN", 0),
        ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "a\n \nb", 1),
        (
            "length_constraints:nth_paragraph_first_word",
            {"nth_paragraph": 1, "first_word": "then"},
            "Then, more",
            1,
        ),
    ],
)
def test_constraints_that_differ_from_palace_on_purpose(kind, params, reply, rate):
    settings = {"constraints": [{"type": kind, "params": params}]}
    folder = tasklist("Instruction Following", [{"objective": "Go"}], settings)
    (result,) = evalhawk.evaluate(folder, target=lambda _: reply).results
    assert result.metrics["rate"].value == rate
