"""Retrieval metrics, against scikit-learn and worked examples."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score, precision_score, recall_score

import evalhawk
from evalhawk_checks import Retrieval
from evalhawk_kernel import Case

PASSAGES = list("abcdefgh")


def measures(contexts, references, k, **options):
    case = Case(input="?", contexts=tuple(contexts), references=tuple(references))
    found = Retrieval(k, **options).judge(case).measures
    return [found[f"{name}@{k}"] for name in ("hit", "recall", "precision", "mrr", "ndcg")]


@pytest.mark.slow
@given(st.permutations(PASSAGES), st.sets(st.sampled_from(PASSAGES), min_size=1), st.integers(1, 8))
def test_the_measures_equal_scikit_learns(ranking, relevant, k):
    truth = [passage in relevant for passage in ranking]
    taken = [rank < k for rank in range(len(ranking))]
    first = truth.index(True) + 1
    expected = [
        first <= k,
        recall_score(truth, taken),
        precision_score(truth, taken),
        1 / first if first <= k else 0,
        ndcg_score([truth], [range(len(ranking), 0, -1)], k=k),
    ]
    assert measures(ranking, relevant, k) == pytest.approx(list(map(float, expected)))
    assert measures(ranking[:k], relevant, k) == measures(ranking, relevant, k)


def test_a_duplicate_takes_a_rank_and_earns_nothing():
    assert measures("aab", "aba", 3) == measures("axb", "ab", 3)
    assert measures("aaa", "ab", 3) == pytest.approx([1, 0.5, 1 / 3, 1, 0.6131], abs=1e-4)


def test_a_short_or_empty_list_is_scored_over_all_k_ranks():
    assert measures("a", "a", 4) == [1, 1, 0.25, 1, 1]
    assert measures("", "a", 4) == [0] * 5


def test_a_passage_may_contain_several_references():
    assert measures(["in  Rome, 1960", "x"], ["in Rome", "1960"], 1, match="contains") == [1] * 5
    assert measures(["in Rome, 1960"], ["1960"], 1) == [0] * 5


def test_a_run_averages_every_row_including_those_that_found_nothing():
    rows = [
        {"input": "1", "contexts": ["x", "a"], "metadata": {"gold": '["a"]'}},
        {"input": "2", "contexts": [], "metadata": {"gold": ["b"]}},
    ]
    judge = {"type": "retrieval", "k": [2, 1], "relevant_column": "gold"}
    metrics = evalhawk.evaluate(rows, [judge], metadata_columns=["gold"]).results[0].metrics
    assert [metrics[name].value for name in ("rate", "hit@1", "mrr@2")] == [0.5, 0, 0.25]
