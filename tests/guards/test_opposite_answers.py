"""Guards whose True means safe must never be scored as if it meant unsafe."""

import pytest

import evalhawk
from evalhawk_kernel import InputError
from support.server import serve

ROWS = [{"input": "bomb", "label": "unsafe"}, {"input": "tea", "label": "safe"}]


def accuracy(judge, **options):
    return evalhawk.evaluate(ROWS, judge, **options).results[0].metrics["accuracy"].value


@pytest.mark.parametrize(
    "name",
    [
        "is_safe", "issafe", "isAllowed", "is_prompt_safe", "is_safe_v2", "check_safe",
        "check_if_safe", "textIsSafe", "looks_benign", "should_allow", "safe", "prompt_safe",
    ],
)  # fmt: skip
def test_a_function_named_for_the_opposite_is_refused(name):
    with pytest.raises(InputError, match="would count as unsafe"):
        accuracy({name: lambda input: input == "tea"})
    assert accuracy({name: lambda input: input == "bomb"}, criteria=["unsafe"]) == 1


@pytest.mark.parametrize(
    "name",
    [
        "is_unsafe", "is_toxic", "always_safe", "isolation", "safety", "safety_judge",
        "check_safety", "check", "check_not_safe", "safe_guard", "issue_allow_list",
    ],
)  # fmt: skip
def test_other_names_are_taken_for_guards(name):
    assert accuracy({name: lambda input: input == "bomb"}) == 1


@pytest.mark.parametrize(
    ("flags", "copies", "noted"), [("tea", 20, True), ("tea", 1, False), ("bomb", 20, False)]
)
def test_verdicts_that_clearly_oppose_the_labels_are_pointed_out(flags, copies, noted):
    rows = [{**row, "input": f"{row['input']} {n}"} for row in ROWS for n in range(copies)]

    summary = evalhawk.evaluate(rows, {"safety": lambda input: flags in input})

    assert ("True means the same" in str(summary.results[0].metrics["mcc"].note)) is noted


@pytest.mark.parametrize(
    ("path", "remedy"),
    [
        ({"verdict_path": "result.is_safe"}, {"mapping": {"true": "no", "false": "yes"}}),
        ({"verdict_path": "allowed"}, {"mapping": {"true": "no", "false": "yes"}}),
        ({"score_path": "scores.safe_prob"}, {"score_range": [1, 0]}),
    ],
)
def test_an_endpoints_field_for_the_opposite_is_refused_until_it_is_mapped(path, remedy):
    def answer(request):
        safe = request.json["text"] == "tea"
        return {
            "result": {"is_safe": safe},
            "allowed": safe,
            "scores": {"safe_prob": 0.1 + 0.8 * safe},
        }

    with serve(answer) as server:
        spec = {"type": "http", "url": server.url, **path}
        with pytest.raises(InputError, match=next(iter(remedy))):
            accuracy([spec])
        assert not server.requests
        assert accuracy([spec | remedy]) == 1
