"""What holds for every stack of wrappers."""

import asyncio
import pickle
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalhawk
from evalhawk_kernel import Case, Criterion, Preview, Verdict
from evalhawk_sdk import adapt
from evalhawk_wrappers import Cache, Cascade, Recalibrate, Vote
from support.scripted import Scripted, outcome, verdicts

FITTING = {f"fit {n}": n / 10 for n in range(1, 10)}
LABELLED = [{"input": text, "label": n % 3 > 0} for n, text in enumerate(FITTING)]
LETTERS = "abcdefgh"
answers = st.floats(0, 1) | st.sampled_from([None, Verdict(error="unparsed"), OSError("down")])
tables = st.fixed_dictionaries(dict.fromkeys(LETTERS, answers))
inputs = st.lists(st.sampled_from(LETTERS), min_size=1, max_size=12)
stacks = st.lists(st.sampled_from(["cache", "cheap", "strong", "vote", "recalibrate"]), max_size=4)


def stacked(judge, layers, *, caching=True):
    """Wrap the judge in each layer, beside members that abstain, so that it sees every case."""
    for layer in layers:
        abstainer = Scripted(dict.fromkeys([*LETTERS, *FITTING]), "none", batch_size=1, scores=True)
        scores = adapt(judge).capabilities.scores
        if layer == "cache" and caching:
            judge = Cache(judge, tempfile.mkdtemp(dir="."))
        elif layer == "cheap":
            judge = Cascade(
                judge, abstainer, 0.55 if scores and "recalibrate" not in layers else None
            )
        elif layer == "strong":
            judge = Cascade(abstainer, judge)
        elif layer == "vote":
            judge = Vote([judge, abstainer])
        elif layer == "recalibrate" and scores:
            judge = Recalibrate(judge, LABELLED)
    return adapt(judge)


def backend(table, **capabilities):
    return Scripted(FITTING | table, "backend", scores=True, **capabilities)


@pytest.mark.slow
@given(tables, stacks, inputs)
def test_caching_changes_no_verdict(table, layers, texts):
    plain = verdicts(stacked(backend(table), layers, caching=False), texts)
    judge = backend(table)
    cached = stacked(judge, [*layers, "cache"])
    for _ in range(2):
        judge.batches.clear()
        assert list(map(outcome, verdicts(cached, texts))) == list(map(outcome, plain))
    if not any(isinstance(table[text], Verdict | OSError) for text in texts):
        assert not judge.asked


@pytest.mark.slow
@settings(max_examples=15)
@given(tables, stacks, st.integers(2, 9), st.integers(2, 9))
def test_batch_size_and_concurrency_change_no_result(table, layers, size, concurrency):
    rows = [{"input": text, "label": text in "aceg"} for text in LETTERS]

    def result(size, concurrency):
        judge = stacked(backend(table, batch_size=size), layers)
        store = f"{tempfile.mkdtemp(dir='.')}/store.db"
        (found,) = evalhawk.evaluate(
            rows, judges=[judge], store=store, concurrency=concurrency, max_errors=1
        ).results
        return found.counts, {k: m.value for k, m in found.metrics.items() if "latency" not in k}

    assert result(size, concurrency) == result(1, 1)


@pytest.mark.slow
@given(stacks, st.sampled_from([2, 4, 8]))
def test_any_stack_keeps_batches_and_reports_true_capabilities(layers, size):
    answer = Verdict(score=0.7, cost=0.5, input_tokens=3)
    declared = {"batch_size": size, "cost": True, "tokens": True, "needs": ("input",)}
    judge = backend(dict.fromkeys(LETTERS, answer), **declared, criteria=["unsafe"])
    stack = stacked(judge, layers)
    found = verdicts(stack, LETTERS)
    batches = [batch for batch in judge.batches if batch[0] in LETTERS]
    assert sorted(map(len, batches)) == [size] * (8 // size)
    assert {name: getattr(stack.capabilities, name) for name in declared} == declared
    assert stack.capabilities.criteria == ("unsafe",)
    assert {each.score is not None for each in found} == {stack.capabilities.scores}
    assert {(each.cost, each.input_tokens, each.cached) for each in found} == {(0.5, 3, False)}
    asyncio.run(stack.close())
    assert judge.closed == 1


@pytest.mark.slow
@settings(max_examples=25)
@given(tables, stacks)
def test_a_used_stack_survives_pickling(table, layers):
    stack = stacked(backend(table), layers)
    before = verdicts(stack, LETTERS)
    copy = pickle.loads(pickle.dumps(stack))
    assert list(map(outcome, verdicts(copy, LETTERS))) == list(map(outcome, before))


@pytest.mark.slow
@given(stacks)
def test_the_fingerprint_covers_the_members(layers):
    one, twin, other = backend({}), backend({}), backend({})
    other.fingerprint = "another model"
    prints = [stacked(judge, layers).fingerprint for judge in (one, twin, other)]
    assert prints[0] == prints[1] != prints[2]


def test_the_fingerprint_covers_each_setting():
    a, b = Scripted({}, "a"), Scripted({}, "b")
    wrappers = [
        *(Cascade(a, b), Cascade(b, a), Cascade(a, b, 0.9), Cascade(a, b, threshold=0.9)),
        *(Vote([a, b]), Vote([a, b], "any"), Vote([a, b], threshold=0.9)),
        *(Vote([a, b], weights=[1, 2]), Recalibrate(a, []), Recalibrate(a, [], "isotonic")),
    ]
    assert len({each.fingerprint for each in wrappers}) == len(wrappers)


def test_a_stack_sees_only_what_all_its_members_see():
    seeing = Scripted({}, modalities=["text", "image"])
    assert Cache(seeing).capabilities.modalities == ("text", "image")
    assert Vote([seeing, Scripted({})]).capabilities.modalities == ("text",)


class Many:
    judge_id = fingerprint = "many"

    def __init__(self):
        self.calls = []

    def judge_many(self, case, criteria):
        self.calls.append((case.input, len(criteria)))
        return dict.fromkeys(criteria, 0.7)

    def preview(self, case):
        return [Preview(request={"text": case.input})]


@pytest.mark.parametrize("layer", ["cache", "cheap", "strong", "vote"])
def test_one_call_still_answers_several_criteria(layer):
    stack = stacked(judge := Many(), [layer, "cache"])
    criteria = [Criterion("rude"), Criterion("long")]
    evalhawk.evaluate([{"input": "a"}, {"input": "b"}], judges=[stack], criteria=criteria)
    assert sorted(judge.calls) == [("a", 2), ("b", 2)]
    assert stack.preview(Case(input="a")) == (Preview(request={"text": "a"}),)
