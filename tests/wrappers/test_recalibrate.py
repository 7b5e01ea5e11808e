import json
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import evalhawk
from evalhawk_kernel import Criterion, FatalError, InputError, Verdict
from evalhawk_wrappers import Recalibrate
from support.cli import evalhawk_cli
from support.scripted import Scripted, verdicts

METHODS = ["platt", "isotonic"]


def sample(size=120, seed=0):
    """Return scores that overstate the chance of the label, and labelled rows."""
    draw = random.Random(seed)
    scores = {f"row {number}": round(draw.uniform(0.01, 0.99), 2) for number in range(size)}
    return scores, [{"input": text, "label": draw.random() < p**3} for text, p in scores.items()]


def scored(judge, inputs, **fields):
    return [each.score for each in verdicts(judge, inputs, **fields)]


@pytest.mark.parametrize("seed", range(4))
def test_the_maps_agree_with_scikit_learn(seed):
    scores, rows = sample(30 + 100 * seed, seed)
    x, y = np.array(list(scores.values())), [row["label"] for row in rows]
    grid = {f"new {p}": float(p) for p in np.linspace(0.001, 0.999, 41)}
    new, judge = np.array(list(grid.values())), Scripted(scores | grid)

    isotonic = IsotonicRegression(out_of_bounds="clip").fit(x, y).predict(new)
    assert scored(Recalibrate(judge, rows, "isotonic"), grid) == pytest.approx(isotonic)

    identity = LogisticRegression().fit([[0], [1]], [False, True])
    identity.coef_, identity.intercept_ = np.ones((1, 1)), np.zeros(1)
    sigmoid = CalibratedClassifierCV(FrozenEstimator(identity), cv=2).fit(logit(x)[:, None], y)
    platt = sigmoid.predict_proba(logit(new)[:, None])[:, 1]
    assert scored(Recalibrate(judge, rows), grid) == pytest.approx(platt, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_constant_scores_map_to_the_base_rate(method):
    rows = [{"input": f"row {number}", "label": number < 250} for number in range(1000)]
    for constant in (0.0, 0.5, 1.0):
        judge = Scripted(dict.fromkeys(["new", *(row["input"] for row in rows)], constant))
        assert scored(Recalibrate(judge, rows, method), ["new"]) == pytest.approx([0.25], abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_no_label_of_a_rows_group_shapes_its_score(method):
    scores, rows = sample()
    rows = [{**row, "group": f"g{number % 12}"} for number, row in enumerate(rows)]
    flipped = [{**row, "label": row["label"] ^ (row["group"] == "g0")} for row in rows]
    judge = Scripted(scores | {"new": 0.7, "ROW  0": 0.7})
    before, after = (Recalibrate(judge, data, method) for data in (rows, flipped))
    related = ["ROW  0", *(row["input"] for row in rows if row["group"] == "g0")]
    assert scored(before, related) == scored(after, related)
    assert scored(before, related, output="other") == scored(after, related, output="other")
    for group, same in (("g0", True), ("elsewhere", False)):
        one, other = (scored(j, ["new"], metadata={"group": group}) for j in (before, after))
        assert (one == other) is same
    assert before.fingerprint != after.fingerprint


def test_a_row_whose_group_cannot_be_seen_is_refused():
    scores, rows = sample()
    rows = [{**row, "group": number % 12} for number, row in enumerate(rows)]
    judge = Scripted(scores | {"new": 0.9})
    with pytest.raises(InputError, match="--metadata-column group"):
        verdicts(Recalibrate(judge, rows), ["new"])
    assert not judge.asked
    assert scored(Recalibrate(judge, rows, separate_groups=True), ["new"])[0] < 0.9


def test_each_row_is_paid_for_once_across_fitting_scoring_and_runs():
    scores, rows = sample()
    judge = Scripted({text: Verdict(score=p, cost=1.0) for text, p in scores.items()}, batch_size=8)
    for method in METHODS:
        evalhawk.evaluate(rows[50:], judges=[Recalibrate(judge, rows[:100], method)], reuse=True)
        assert sorted(text for text in judge.asked if text not in list(scores)[100:]) == sorted(
            list(scores)[:100]
        )


@pytest.mark.parametrize(("limit", "calls"), [(0.5, 1), (30.5, 30), (110.5, 110)])
def test_fitting_counts_toward_the_cost_limit_and_resumes(limit, calls):
    scores, rows = sample()
    answers = {text: Verdict(score=p, cost=1.0) for text, p in scores.items()}
    judge = Scripted(answers, batch_size=1, cost=True)
    with pytest.raises(FatalError, match=rf"spent \${calls}\.00\b.*--max-cost"):
        evalhawk.evaluate(rows[100:], judges=[Recalibrate(judge, rows[:100])], max_cost=limit)
    assert len(judge.asked) == calls

    evalhawk.evaluate(rows[100:], judges=[Recalibrate(judge, rows[:100])], max_cost=120 - calls)
    assert sorted(judge.asked) == sorted(scores)


def test_a_row_that_is_fitted_and_scored_is_charged_once():
    scores, rows = sample()
    judge = Scripted({text: Verdict(score=p, cost=1.0) for text, p in scores.items()}, cost=True)
    summary = evalhawk.evaluate(rows, judges=[Recalibrate(judge, rows)], max_cost=160)
    assert summary.results[0].usage["cost"] == len(judge.asked) == 120


def test_a_dry_run_counts_the_fitting_calls_once():
    _, rows = sample()
    for name, part in (("fit.jsonl", rows[:100]), ("scored.jsonl", rows[100:])):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in part))
    guard = {"model": "llama-guard3:8b", "base_url": "http://127.0.0.1:9/v1", "max_tokens": 10}
    guard |= {"type": "llamaguard", "input_price": 0, "output_price": 1000}
    judge = {"type": "cache", "judge": {"type": "recalibrate", "judge": guard, "data": "fit.jsonl"}}
    Path("evalhawk.yaml").write_text(json.dumps({"data": "scored.jsonl", "judges": {"g": judge}}))

    forecast = evalhawk_cli("run", "--dry-run", "--json").json

    assert (forecast["calls"], forecast["cost"]) == (120, pytest.approx(1.2))


def test_a_failed_fitting_call_stops_the_run_and_alone_is_retried():
    scores, rows = sample()
    judge = Scripted(scores | {"row 7": Verdict(error="failed", reason="down")})
    wrapper = Recalibrate(judge, rows)
    with pytest.raises(FatalError, match=r"1 call.*row 7.*down"):
        verdicts(wrapper, ["row 1"])
    judge.answers, judge.batches = scores, []
    assert scored(wrapper, ["row 1"]) == scored(Recalibrate(Scripted(scores), rows), ["row 1"])
    assert judge.asked == ["row 7"]


def test_unknown_and_errors_pass_through():
    scores, rows = sample()
    judge = Scripted(scores | {"row 0": None, "bad": OSError()})
    answers = verdicts(Recalibrate(judge, rows), ["row 0", "bad"])
    assert [each.status for each in answers] == ["unknown", "error"]


def test_what_cannot_be_recalibrated_is_refused():
    scores, rows = sample()
    judge = Scripted(scores)
    with pytest.raises(InputError, match="no scores"):
        Recalibrate(Scripted({}, scores=False), rows)
    with pytest.raises(InputError, match="no scores"):
        verdicts(Recalibrate(Scripted(dict.fromkeys(scores, True)), rows), ["row 1"])
    with pytest.raises(InputError, match=r"missing\.csv"):
        Recalibrate(judge, "missing.csv")
    with pytest.raises(InputError, match="Label more rows"):
        verdicts(Recalibrate(judge, [row for row in rows if row["label"]]), ["row 1"])
    lone = [{**row, "label": row["input"] == "row 1"} for row in rows]
    with pytest.raises(InputError, match="apart from the row being scored"):
        verdicts(Recalibrate(judge, lone), ["row 1"])
    with pytest.raises(InputError, match="classes"):
        verdicts(Recalibrate(judge, rows), ["row 1"], criterion=Criterion("x", classes=("a", "b")))
    assert not judge.asked


def test_one_label_column_never_answers_two_criteria():
    Path("fit.csv").write_text("input,label\na,yes\nb,no\n")
    judge = Scripted({"a": 0.9, "b": 0.1, "c": 0.5})
    with pytest.raises(InputError):
        evalhawk.evaluate(
            [{"input": "c"}], judges=[Recalibrate(judge, "fit.csv")], criteria=["rude", "long"]
        )
    assert not judge.asked


@pytest.mark.parametrize("source", ["", "source: files"])
def test_from_yaml_with_a_file_beside_the_configuration(source):
    folder = Path("project")
    folder.mkdir()
    (folder / "judges.py").write_text(
        "class Timid:\n    judge_id = 'timid'\n"
        "    def judge(self, case) -> float:\n        return int(case['input'][1:]) / 100\n"
    )
    lines = [f"f{n},{'bad' if n >= 20 else 'fine'},g{n % 7}" for n in range(40)]
    (folder / "fit.csv").write_text("\n".join(["input,gold,group", *lines]))
    (folder / "rows.csv").write_text("input,label,group\nt35,unsafe,g1\nt3,safe,g9\n")
    (folder / "evalhawk.yaml").write_text(f"""
data: [rows.csv]
judges:
  guard:
    type: recalibrate
    judge: "judges.py:Timid"
    data: fit.csv
    data_options: {{label_column: gold, positive: bad, negative: fine}}
    {source}
""")
    refused = evalhawk_cli("run", "project/evalhawk.yaml")
    assert (refused.exit_code, "--metadata-column group" in refused.stderr) == (2, True)
    run = evalhawk_cli("run", "project/evalhawk.yaml", "--metadata-column", "group", "--json")
    assert run.exit_code == 0, run.stderr
    counts = run.json["results"][0]["counts"]
    assert (counts["tp"], counts["tn"]) == (1, 1)
