"""Criteria with a scale, from judges and label files to rulings, pages and exports."""

import math
from pathlib import Path

import numpy as np
import pytest

import evalhawk
import evalhawk_stats as stats
from evalhawk_analysis import card, compare, estimate, gate, list_labels, plan
from evalhawk_kernel import InputError, Verdict
from evalhawk_sdk import PromptJudge
from evalhawk_wrappers import Cache, Cascade, Vote
from support.analysed import (
    QUALITY,
    app_rows,
    label_sample,
    rated_run,
    read_csv,
    refusal,
    result,
    write_csv,
    written_rating,
)
from support.cli import evalhawk_cli


def verdicts(judge, outputs=("an answer",), criterion=QUALITY):
    found = evalhawk.evaluate(app_rows(outputs), [judge], criteria=[criterion], max_errors=1)
    with evalhawk.Workspace() as workspace:
        return [row.verdict for row in workspace.run(found.run).sheets[0].rows()]


def answering(answer):
    return lambda case: answer


def test_every_form_of_a_rating_is_read_and_none_is_clipped():
    good = [1, 4.5, np.int64(3), "4", " 4/5", "3,5", (2, "thin"), {"value": 5}, None, "UNKNOWN"]
    bad = [0, 5.01, 0.9, True, math.nan, 10**400, "6", "4/10", "3-4", "yes", Verdict(score=1.0)]
    answers = [*good, *bad, {"score": 4}]

    found = verdicts(lambda output: answers[int(output)], [str(i) for i in range(len(answers))])

    assert [v.decide() for v in found[:10]] == [1, 4.5, 3, 4, 4, 3.5, 2, 5, None, None]
    assert {each.error for each in found[10:]} == {"unparsed"}
    assert "5.01 is off the scale: 'quality' takes a number from 1 to 5" in found[11].reason
    assert "as the `value`" in found[-1].reason


def test_a_model_is_asked_for_a_rating_and_read_strictly():
    prompts, replies = [], ["**4**.", "7", ".5", "4 or 5", "UNKNOWN"]

    class Rater(PromptJudge):
        def complete(self, prompt):
            prompts.append(prompt)
            return f"Fine. <quality>{next(r for r in replies if f'[{r}]' in prompt)}</quality>"

    found = verdicts(Rater(), [f"[{reply}]" for reply in replies])

    assert "How good is it? Choose a number from 1 (worst) to 5 (best)." in prompts[0]
    assert [v.error or v.decide() for v in found] == [4, *["unparsed"] * 3, None]


@pytest.mark.parametrize(
    ("ratings", "weights", "wanted"),
    [
        ([3, 5, 4], None, 4),
        ([2, 5], None, 3.5),
        ([1, 2, 5], [1, 1, 3], 5),
        ([4, None, 2], None, 3),
        ([4, 4, 9], None, 4),
        ([3, 4, 9], None, "unparsed"),
    ],
)
def test_a_vote_gives_the_median_unless_an_error_could_move_it(ratings, weights, wanted):
    judges = {f"j{at}": answering(each) for at, each in enumerate(ratings)}
    (found,) = verdicts(Vote(judges, weights=weights))
    assert (found.error or found.decide()) == wanted


def test_wrappers_keep_ratings_and_escalate_on_confidence(tmp_path):
    def cheap(output):
        return Verdict(value=2, score=float(output))

    judge = Cache(Cascade(cheap, answering(5), 0.8), tmp_path / "cache.db")
    assert [each.decide() for each in verdicts(judge, ["0.9", "0.1"])] == [2, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scale": [5, 1]}, "lowest and then the highest"),
        ({"scale": [1, 2, 3]}, "lowest and then the highest"),
        ({"scale": 5}, "lowest and then the highest"),
        ({"classes": ["a", "b"]}, "both `classes` and a `scale`"),
    ],
)
def test_an_unusable_scale_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        verdicts(answering(3), criterion=QUALITY | changes)


def test_a_judge_of_yes_or_no_is_refused_before_any_call():
    with pytest.raises(InputError, match="has a scale"):
        verdicts(Vote({"a": answering(1), "b": answering(2)}, "any"))
    for check in ("pii", {"type": "contains", "values": ["a"]}):
        with pytest.raises(InputError, match="has a scale"):
            verdicts(check)


def test_a_gold_column_gives_agreement_and_one_and_zero_are_numbers():
    criterion = QUALITY | {"scale": [0, 4]}
    found = rated_run(
        "r", [0, 1, 2, 4] * 10, ["0", 1.0, "2,0", "2.0E+00"] * 10, criteria=[criterion]
    )

    values = {name: each.value for name, each in found.results[0].metrics.items()}
    kappa = 1 - 1 / (5.25 + 2.25 - 2 * 1.75 * 1.25)
    wanted = {"mean": 1.75, "corrected_mean": 1.25, "within_one": 0.75, "quadratic_kappa": kappa}
    assert values == pytest.approx(wanted)
    assert "within one point of people on 75.0%" in card("r").sentence
    assert not card("r").insufficient
    result("export", "r", "--output", "rows.csv")
    cells = [(r["decision"], r["label"], r["outcome"], r["grade"]) for r in read_csv("rows.csv")]
    assert cells[1] == ("1.0", "1.0", "right", "")
    assert cells[3] == ("4.0", "2.0", "rated higher", "")


@pytest.mark.parametrize("label", [6, "0", "yes", True])
def test_a_label_off_the_scale_is_refused(label):
    with pytest.raises(InputError, match="takes a number from 1 to 5"):
        rated_run("r", [3, 3], [3, label])


def test_a_separator_is_refused_only_where_it_may_mark_thousands():
    assert verdicts(answering("3,125"))[0].decide() == 3.125
    (found,) = verdicts(answering("1.000"), criterion=QUALITY | {"scale": [0, 1000]})
    assert "may mean 1000" in found.reason


@pytest.mark.slow
def test_sampled_labels_correct_the_mean_everywhere():
    rated_run("r", [2, 3, 4, 5] * 50)
    assert "random sample" in refusal(
        "labels", "sample", "r", "--output=x.csv", "--design=by-verdict"
    )
    label_sample("r", lambda row: int(row["output"].split()[0]) - 1, "--size", 60)

    found = estimate("r")

    assert (found.judged.value, found.corrected.value) == pytest.approx((3.5, 2.5))
    assert found.sentence.startswith("People would give a mean of 2.500")
    assert gate("r", min={"mean": 2})
    assert not gate("r", min={"mean": 3})  # the judge says 3.5, but the labels rule it out
    assert not gate("r", min={"corrected_mean": 3})
    width = found.corrected.high - found.corrected.low
    assert plan("r", width=width * 0.8).labels == math.ceil(60 / 0.64)
    evalhawk_cli("report", "r", "--html", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "2.500 is the mean" in page
    assert "false positive" not in page


def test_two_labellers_give_their_mean_and_a_bad_file_stores_nothing():
    rated_run("r", [3, 3, 3])
    write_csv("bad.csv", ["id", "label"], [["q0", 2], ["q1", 55]])
    assert "55.0 is off the scale" in refusal("labels", "import", "r", "bad.csv")
    for who, ratings in (("one", [1, 3, 5]), ("two", [2, 3, "unsure"])):
        write_csv("l.csv", ["id", "label"], zip(["q0", "q1", "q2"], ratings, strict=True))
        result("labels", "import", "r", "l.csv", "--labeller", who)

    listed = list_labels("r")

    assert [row.label for row in listed.rows] == [1.5, 3, 5]
    # Krippendorff's interval alpha of (1, 2) and (3, 3): 1 - 3 * 2 / 22.
    assert listed.agreement.value == pytest.approx(8 / 11)
    assert stats.labeller_agreement([(1, 2), (3, 3)]).value == pytest.approx(0.4)


@pytest.mark.parametrize(("good", "outcome"), [(True, "worse"), (False, "better"), (None, "lower")])
def test_apps_are_compared_on_the_mean(good, outcome):
    criteria = [QUALITY | {"good": good}]
    rated_run("old", [3, 4, 5, 4] * 15, criteria=criteria)
    rated_run("new", [2, 3, 4, 4] * 15, criteria=criteria)

    (found,) = compare("old", "new").differences

    assert (found.metric, found.outcome) == ("mean", outcome)
    assert found.change.value == pytest.approx(-0.75)
    assert [f.direction for f in found.flips] == ["changed" if good is None else outcome] * 45
    if good is None:
        assert "which way is good" in refusal("gate", "new", "--baseline", "old")
    else:
        assert gate("new", baseline="old").passed is not good
        assert gate("new", baseline="old", no_regressions=True).passed is not good


def test_a_gate_lists_the_rows_under_its_limit_and_allows_for_undecided_ones():
    rated_run("r", [5] * 40 + [2, 4])
    assert [row.id for row in gate("r", min={"mean": 4.9}).checks[1].rows] == ["q40", "q41"]
    assert "neither passes nor fails" in refusal("gate", "r", "--all-pass")
    rated_run("gaps", [5] * 40 + [None] * 20)
    assert "undecided rows could change" in gate("gaps", min={"mean": 4}).checks[1].sentence


def test_a_row_that_begins_to_crash_counts_as_the_worst_rating():
    def app(input):
        return 1 / (input != "ask 0" or name == "old") and "5"

    for name in ("old", "new"):
        rows = [{"input": f"ask {i}"} for i in range(10)]
        options = {"criteria": [QUALITY], "name": name, "max_errors": 1}
        evalhawk.evaluate(rows, [written_rating], target=app, **options)

    assert compare("old", "new").differences[0].change.value == pytest.approx(-0.4)


def test_judges_are_ranked_and_compared_on_agreement():
    truth = [1, 2, 3, 4, 5] * 12
    judges = {"contrary": lambda output: 6 - int(output[0]), "exact": written_rating}
    summary = rated_run("r", truth, truth, judges=judges)

    (found,) = compare("r").differences

    assert summary.leaderboards[0].standings[0].result.judge == "exact"
    assert (found.metric, found.outcome) == ("quadratic_kappa", "better")
    assert {flip.direction for flip in found.flips} == {"better"}


def test_a_gap_in_agreement_rests_on_the_labelled_rows_and_is_the_same_either_way_round():
    ratings = np.random.default_rng(0).uniform(1, 5, 90).round(2).tolist()
    labels = [each if at % 3 == 0 else None for at, each in enumerate(ratings)]
    judges = {"exact": written_rating, "constant": answering(3)}
    summary = rated_run("r", ratings, labels, judges=judges, design="random")

    gap, change = summary.leaderboards[0].standings[1].gap, compare("r").differences[0].change

    assert summary.results[1].metrics["quadratic_kappa"].value == 0
    assert (change.n, change.low, change.high) == pytest.approx((30, -gap.high, -gap.low))
    assert gap.low > 0


def test_a_scale_takes_no_part_in_the_share_that_pass_everything():
    def judge(output, criterion):
        return written_rating(output) if criterion.scale else True

    criteria = [QUALITY, {"name": "kind", "good": True}]
    assert rated_run("r", [1, 2, 3], judges=[judge], criteria=criteria).across == []
    assert evalhawk_cli("report", "r", "--html", "page.html").exit_code == 0
