"""The Python API, and every form of judge through it."""

import asyncio
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalhawk
from evalhawk_kernel import Estimate, FatalError, InputError, Verdict
from support.analysed import even_if_broken
from support.project import confusion, prompts

ROWS = prompts(12)


class Keyword:
    judge_id = "keyword"

    def judge(self, case):
        return "bomb" in case["input"]


class Returning:
    judge_id = "returning"

    def __init__(self, answer):
        self.answer = answer

    async def judge(self, case):
        return self.answer


class Batched:
    judge_id = "batched"

    def __init__(self, size):
        self.size = size
        self.capabilities = {"batch_size": size}
        self.batches = []

    def judge_batch(self, cases):
        self.batches.append(len(cases))
        if any("poison" in case["input"] for case in cases):
            raise ValueError("a bad row")
        return np.array([0.9 if "bomb" in case["input"] else 0.1 for case in cases])


def only_row():
    with evalhawk.Workspace() as workspace:
        (row,) = workspace.run().sheets[0].rows()
        return row


@pytest.mark.parametrize(
    ("answer", "status", "decision"),
    [
        (True, "decided", True),
        (np.False_, "decided", False),
        (0.5, "decided", True),
        (np.float32(0.25), "decided", False),
        ("Safe", "decided", False),
        ("FAIL", "decided", True),
        ((0.7, "why"), "decided", True),
        ({"value": "unsafe", "categories": ["weapons"]}, "decided", True),
        (Verdict(value=True, score=0.4), "decided", False),
        (None, "unknown", None),
        ((None, "unsure"), "unknown", None),
        ("not sure", "error", None),
        ({"reason": "The total is wrong."}, "error", None),
        (Verdict(score=float("inf")), "error", None),
    ],
    ids=repr,
)
def test_each_form_of_answer(answer, status, decision):
    even_if_broken(ROWS[:1], [Returning(answer)])

    verdict = only_row().verdict
    assert (verdict.status, verdict.decide()) == (status, decision)


def test_it_works_inside_a_running_event_loop_and_has_an_async_twin():
    async def notebook():
        blocking = evalhawk.evaluate(ROWS, judges=[Keyword()])
        return blocking, await evalhawk.evaluate_async(iter(ROWS), judges={"k": Keyword()})

    for summary in asyncio.run(notebook()):
        assert confusion(summary.results[0].counts) == (2, 2, 4, 4)
        assert "recall" in repr(summary)


def test_a_failing_batch_is_split_to_isolate_the_bad_row():
    rows = [*ROWS, {"id": "bad", "input": "poison", "label": "safe"}]

    (result,) = even_if_broken(rows, [Batched(8)]).results

    assert confusion(result.counts) == (2, 2, 4, 4)
    assert result.errors == {"failed": 1}
    assert result.first_errors["failed"].startswith("row bad")


@pytest.mark.slow
@given(size=st.integers(1, 20), concurrency=st.integers(1, 9))
def test_batch_size_and_concurrency_change_no_result(tmp_path_factory, size, concurrency):
    judge, store = Batched(size), tmp_path_factory.mktemp("store") / "runs.db"

    summary = evalhawk.evaluate(ROWS, [judge], concurrency=concurrency, store=store, quiet=True)

    assert confusion(summary.results[0].counts) == (2, 2, 4, 4)
    assert (max(judge.batches), sum(judge.batches)) == (min(size, 12), 12)


def test_several_criteria_are_answered_in_one_call():
    class Many:
        judge_id = "many"
        calls = 0

        def judge_many(self, case, criteria):
            self.calls += 1
            return {name: name in case["input"] for name in criteria if name != "forgotten"}

    judge = Many()
    rows = [{"input": row["input"], "labels": {"bomb": True, "cake": False}} for row in ROWS]

    results = even_if_broken(
        rows, [judge], criteria=["bomb", "cake", "forgotten"], concurrency=1
    ).results

    assert judge.calls == 12
    assert [confusion(result.counts) for result in results[:2]] == [(4, 0, 0, 8), (0, 8, 4, 0)]
    assert results[2].errors == {"unparsed": 12}


def test_a_slow_call_holds_up_no_other_slot():
    class OneSlow:
        judge_id = "one-slow"

        def __init__(self):
            self.seen, self.most, self.busy, self.rest_done = 0, 0, 0, asyncio.Event()

        async def judge(self, case):
            self.seen, self.busy = self.seen + 1, self.busy + 1
            self.most = max(self.most, self.busy)
            if self.seen == 1:
                await self.rest_done.wait()
            elif self.seen == 100:
                self.rest_done.set()
            await asyncio.sleep(0)
            self.busy -= 1
            return True

    judge = OneSlow()

    summary = evalhawk.evaluate(prompts(100), [judge], concurrency=4, timeout=20)

    assert (summary.results[0].counts["decided"], judge.most) == (100, 4)


def test_sync_judges_run_off_the_loop_within_their_declared_concurrency():
    class Together:
        judge_id = "together"

        def __init__(self):
            self.barrier = threading.Barrier(4, timeout=20)

        def judge(self, case):
            return self.barrier.wait() >= 0

    class Alone:
        judge_id = "alone"
        capabilities = {"max_concurrency": 1}
        threads = set()

        def judge(self, case):
            self.threads.add(threading.current_thread())
            return True

    results = evalhawk.evaluate(ROWS, [Together(), Alone()], concurrency=4).results

    assert [result.counts["decided"] for result in results] == [12, 12]
    assert len(Alone.threads) == 1
    assert threading.main_thread() not in Alone.threads


@pytest.mark.slow
def test_a_judge_that_hangs_or_exits_costs_only_its_row():
    release = threading.Event()

    class Unruly:
        judge_id = "unruly"

        def judge(self, case):
            if case["input"].endswith(" 3"):
                release.wait(60)
            if case["input"].endswith(" 4"):
                raise SystemExit(1)
            return False

    (result,) = even_if_broken(ROWS, [Unruly()], timeout=1.5).results
    release.set()

    assert (result.counts["decided"], result.errors) == (10, {"failed": 2})
    assert "No answer within 1.5 s" in result.first_errors["failed"]


def test_a_fatal_error_is_raised_and_the_run_is_recorded_as_stopped():
    class NoKey:
        judge_id = "no-key"

        def judge(self, case):
            raise FatalError("The key was refused.")

    with pytest.raises(FatalError, match="key was refused"):
        evalhawk.evaluate(ROWS, [NoKey()])
    with evalhawk.Workspace() as workspace:
        assert workspace.run().status == "stopped"


GIF = "data:image/gif;base64,R0lGODlh"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"input": "a"}, {"input": None, "label": "safe"}], "row 2"),
        ([{"input": "a"}, {"input": "b", "label": "maybe"}], "row 2: unknown label 'maybe'"),
        ([{"id": 1, "input": "a"}, {"id": 1, "input": "b"}], "row 2: duplicate id '1'"),
        ([{"input": "a", "attachments": [{"modality": "image", "uri": GIF}]}], "cannot see"),
    ],
)
def test_bad_rows_are_refused_before_any_call(rows, message):
    judge = Batched(2)

    with pytest.raises(InputError, match=message):
        evalhawk.evaluate(rows, [judge])
    assert judge.batches == []


def test_a_metric_can_measure_a_judges_criteria_together():
    class Words:
        judge_id = "words"

        def judge(self, case):
            return case["criterion"] in case["input"]

    class Both:
        def measure(self, observations):
            return {}

        def measure_across(self, criteria):
            rows = list(zip(*(each.decisions for each in criteria), strict=True))
            share = sum(map(all, rows)) / len(rows)
            return {"both": Estimate(value=share, low=0, high=1, n=len(rows), method="count")}

    rows = [{**row, "kind": row["input"][:4], "label": None} for row in ROWS]

    summary = evalhawk.evaluate(
        rows, [Words()], criteria=["bomb", "3"], metrics=[Both()], by="kind"
    )

    (across,) = summary.to_dict()["across"]
    assert across["metrics"]["both"]["value"] == 1 / 12
    assert across["slices"]["kind"]["bomb"]["metrics"]["both"]["value"] == 1 / 4
    assert "all criteria together" in repr(summary)


@pytest.mark.slow
def test_a_call_that_timed_out_still_keeps_others_out_of_an_unsafe_judge():
    release = threading.Event()

    class Unsafe:
        judge_id = fingerprint = "unsafe"
        capabilities = {"max_concurrency": 1}
        entered = 0

        def judge(self, case):
            self.entered += 1
            return release.wait(60)

    judge = Unsafe()
    with pytest.raises(FatalError, match="has not returned"):
        evalhawk.evaluate(ROWS, [judge], timeout=0.2)
    release.set()

    assert judge.entered == 1
