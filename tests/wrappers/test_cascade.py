import csv
import json
from pathlib import Path

import pytest

import evalhawk
from evalhawk_kernel import Criterion, InputError, Verdict
from evalhawk_wrappers import Cache, Cascade
from support.cli import evalhawk_cli
from support.needs import shared
from support.scripted import Scripted, verdicts
from support.server import guard_reply, serve


class Replay:
    def __init__(self, name, answers):
        self.judge_id, self.answers = name, answers

    def judge(self, case):
        return self.answers[case["metadata"]["row"]]


def recorded(name):
    with shared(f"data/nq301/NQ301_{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.slow
def test_replaying_nq301_escalates_597_rows_and_gets_1264_right():
    pairs = [json.loads(row["BEM probs per gold answer"]) for row in recorded("BEM")]
    bem = Replay("bem", [max(yes for _, yes in each) for each in pairs])
    words = {"Yes": True, "No": False, "": None}
    gpt4 = Replay("gpt-4", [words[row["Acceptable?"]] for row in recorded("gpt-4")])
    rows = [
        {
            "input": row["Question"],
            "output": row["Model answer"],
            "group": row["id"],
            "label": row["Acceptable?"] == "Yes",
            "metadata": {"row": number},
        }
        for number, row in enumerate(recorded("human"))
    ]
    cascade = Cascade(bem, gpt4, confidence=0.95)
    (result,) = evalhawk.evaluate(
        rows, [cascade], criteria=["acceptable"], metadata_columns=["row"]
    ).results
    assert result.counts["rows"] == 1490
    assert result.metrics["escalated"].value == pytest.approx(597 / 1490)
    assert result.counts["tp"] + result.counts["tn"] == 1264
    assert result.counts["unknown"] >= 1
    assert "cost_saved" not in result.metrics


def test_what_is_unsure_goes_to_the_strong_judge_in_one_batch():
    cheap = Scripted({"a": 0.99, "b": 0.6, "c": None, "d": OSError("down"), "e": 0.01}, "cheap")
    strong = Scripted({"b": None, "c": True, "d": Verdict(error="truncated")}, "strong")
    answers = verdicts(Cascade(cheap, strong, confidence=0.9), "abcde")
    assert strong.batches == [["b", "c", "d"]]
    assert [each.value for each in answers] == [True, None, True, None, False]
    assert [answers[1].status, answers[3].error] == ["unknown", "truncated"]
    assert [each.measures["escalated"] for each in answers] == [0, 1, 1, 1, 0]
    assert answers[1].members["cheap"].score == 0.6


def test_a_score_exactly_at_the_confidence_stands_on_both_sides():
    for percent in range(51, 100):
        high, low = percent / 100, (100 - percent) / 100
        cheap = Scripted({"a": high, "b": low, "c": high - 1e-9, "d": low + 1e-9})
        strong = Scripted({"c": True, "d": True})
        verdicts(Cascade(cheap, strong, confidence=high), "abcd")
        assert strong.asked == ["c", "d"]


def test_a_class_is_as_certain_as_its_own_score():
    cheap = Scripted({"a": Verdict(value="x", score=0.95), "b": Verdict(value="x", score=0.05)})
    cascade = Cascade(cheap, Scripted({"b": "y"}), 0.9)
    answers = verdicts(cascade, "ab", criterion=Criterion("topic", classes=("x", "y")))
    assert [each.value for each in answers] == ["x", "y"]


def test_confidence_is_refused_without_scores():
    strong = Scripted({})
    with pytest.raises(InputError, match="needs scores"):
        Cascade(Cache(Scripted({}, scores=False)), strong, confidence=0.9)
    cascade = Cascade(Scripted({"a": True}), strong, confidence=0.9)
    with pytest.raises(InputError, match="needs scores"):
        evalhawk.evaluate([{"input": "a"}], judges=[cascade])
    assert not strong.asked


def test_a_missing_score_among_scores_is_escalated(caplog):
    strong = Scripted({"b": False})
    verdicts(Cascade(Scripted({"a": 1.0, "b": True}), strong, confidence=0.9), "ab")
    assert strong.asked == ["b"]
    assert "no score" in caplog.text


@pytest.mark.parametrize("confidence", [90, 0.2, float("nan"), "0.9", True])
def test_an_impossible_confidence_is_refused(confidence):
    with pytest.raises(InputError, match=r"from 0\.5 to 1"):
        Cascade(Scripted({}), Scripted({}), confidence)


def test_scores_are_carried_only_when_every_row_has_one():
    cheap = Scripted({"a": 0.95, "b": 0.5}, scores=True)
    strong = Scripted({"b": 0.3}, scores=True)

    def answers(*members, **options):
        return [(v.value, v.score) for v in verdicts(Cascade(*members, 0.9, **options), "ab")]

    assert answers(cheap, strong) == [(None, 0.95), (None, 0.3)]
    assert answers(cheap, strong, threshold=0.2) == [(True, None), (True, None)]
    assert answers(cheap, Scripted({"b": False})) == [(True, None), (False, None)]


def test_usage_is_summed_and_only_a_wholly_reused_verdict_is_cached():
    cheap = Scripted({"a": Verdict(score=0.5, cost=1.0, input_tokens=5)})
    strong = Scripted({"a": Verdict(value=True, cost=10.0, input_tokens=7)}, "strong")
    (first,) = verdicts(Cascade(Cache(cheap), strong, 0.9), "a")
    assert (first.cost, first.input_tokens, first.cached) == (11, 12, False)
    both = Cascade(Cache(cheap), Cache(strong), 0.9)
    assert [verdicts(both, "a")[0].cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("cheap_usage", "strong_costs", "options", "expected"),
    [
        ({}, (8.0, 12.0), {}, 5),
        ({"cost": 1.0}, (8.0, 12.0), {}, 4),
        ({"cost": 6.0}, (8.0, 12.0), {}, -1),
        ({"cost": 1.0}, (None, None), {"strong_cost": 20}, 9),
        ({}, (None, None), {}, None),
        ({}, (8.0, None), {}, None),
        ({"input_tokens": 5}, (8.0, 12.0), {}, None),
        ({"input_tokens": 5}, (8.0, 12.0), {"strong_cost": 20}, None),
    ],
)
def test_the_saving_is_net_of_the_cheap_judge_and_absent_when_a_price_is_unknown(
    cheap_usage, strong_costs, options, expected
):
    scores = {"a": 0.5, "b": 0.5, "c": 1.0, "d": 0.0}
    cheap = Scripted({text: Verdict(score=p, **cheap_usage) for text, p in scores.items()})
    bills = zip("ab", strong_costs, strict=True)
    strong = Scripted({text: Verdict(value=True, cost=cost) for text, cost in bills})
    cascade = Cascade(cheap, strong, 0.9, **options)
    (result,) = evalhawk.evaluate([{"input": text} for text in scores], judges=[cascade]).results
    assert getattr(result.metrics.get("cost_saved"), "value", None) == expected


def test_a_cascade_over_a_cached_llama_guard_from_yaml():
    Path("judges.py").write_text(
        "class SmallClassifier:\n    judge_id = 'small'\n"
        "    def judge(self, case) -> float:\n        return float(case['input'])\n"
    )
    Path("prompts.csv").write_text("input,label\n0.99,unsafe\n0.01,safe\n0.4,unsafe\n")
    config = """
data: [prompts.csv]
judges:
  guard:
    type: cascade
    confidence: 0.9
    cheap: {type: "judges.py:SmallClassifier"}
    strong:
      type: cache
      judge: {type: llamaguard, model: "llama-guard3:8b", base_url: "URL"}
"""
    with serve(lambda request: guard_reply(0.8)) as server:
        Path("evalhawk.yaml").write_text(config.replace("URL", server.base_url))
        for store in ("first.db", "second.db"):
            run = evalhawk_cli("run", "evalhawk.yaml", "--store", store, "--json")
            assert run.exit_code == 0, run.stderr
            (result,) = run.json["results"]
            assert (result["counts"]["tp"], result["counts"]["tn"]) == (2, 1)
            assert result["metrics"]["escalated"]["value"] == pytest.approx(1 / 3)
    assert sum(request.method == "POST" for request in server.requests) == 1
