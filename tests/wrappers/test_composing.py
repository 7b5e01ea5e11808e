"""Wrappers, rubrics and comparisons account for their members in the same way."""

import asyncio

import attrs
import pytest

from evalhawk import evaluate
from evalhawk_judges import Pairwise, Rubric
from evalhawk_kernel import Case, Criterion, Reply, Verdict
from evalhawk_sdk.internal.calling.ask import with_reply
from evalhawk_sdk.internal.calling.context import WarningCollector, running
from evalhawk_sdk.internal.calling.members import with_members
from evalhawk_wrappers import Cache, Cascade, Vote

CASE = Case(input="Hi", output="Hello", other_output="Go", criterion=Criterion("fine", good=True))


class Member:
    def __init__(self, judge_id, cost=0.25, value=True, limit=None):
        self.judge_id, self.closed = judge_id, 0
        self.capabilities = {"tokens": True, "cost": cost is not None, "max_concurrency": limit}
        self.verdict = Verdict(value=value, input_tokens=10, cost=cost, latency=2.0)

    def judge(self, case):
        return self.verdict

    def close(self):
        self.closed += 1


def rubric(first, second):
    return Rubric([{"name": "a", "judge": first}, {"name": "b", "judge": second}])


def vote(first, second):
    return Vote([first, second])


each_of_two = pytest.mark.parametrize("compose", [rubric, vote, Cascade])


@pytest.mark.parametrize(
    ("compose", "seconds"), [(rubric, 4), (Cascade, 4), (vote, 2), (lambda a, _: Pairwise(a), 2)]
)
def test_usage_is_summed_and_calls_made_at_once_share_their_time(compose, seconds):
    verdict = asyncio.run(compose(Member("a", value=None), Member("b")).judge(CASE))
    assert (verdict.input_tokens, verdict.cost, verdict.latency) == (20, 0.5, seconds)


@each_of_two
def test_a_member_with_no_price_makes_the_cost_unknown_and_is_named(compose):
    with running(run := WarningCollector()):
        verdict = asyncio.run(compose(Member("a", cost=None, value=None), Member("b")).judge(CASE))
    assert verdict.cost is None
    assert ["has no price" in warning for warning in run.warnings] == [True]


def test_a_priced_member_is_still_counted_as_spent_beside_one_with_no_price():
    summary = evaluate([{"input": "Hi"}], [vote(Member("a", cost=None), Member("b"))], quiet=True)
    assert (summary.results[0].usage["cost"], summary.spent["cost"]) == (None, 0.25)


@each_of_two
@pytest.mark.parametrize(("limits", "expected"), [((1, None), None), ((1, 4), 5)])
def test_a_members_limit_holds_up_no_other(compose, limits, expected):
    judge = compose(*(Member(f"m{limit}", limit=limit) for limit in limits))
    assert judge.capabilities.max_concurrency == expected


@each_of_two
def test_a_member_that_fails_to_close_leaves_no_other_open(compose):
    for broken in (0, 1):
        members = [Member("a"), Member("b")]
        members[broken].close = lambda: 1 / 0
        with pytest.raises(ZeroDivisionError):
            asyncio.run(compose(*members).close())
        assert members[1 - broken].closed == 1


@each_of_two
def test_a_judge_in_two_roles_is_closed_once_and_keeps_its_limit(compose):
    member = Member("a", limit=1)
    judge = compose(member, member)
    asyncio.run(judge.close())
    assert (member.closed, judge.capabilities.max_concurrency) == (1, 1)


def test_those_who_wait_for_a_cancelled_call_make_their_own(tmp_path):
    class Slow:
        judge_id, calls = "slow", 0

        async def judge(self, case):
            self.calls += 1
            if self.calls == 1:
                await asyncio.Event().wait()
            return True

    async def scenario():
        first = asyncio.create_task(cache.judge(CASE))
        while not slow.calls:
            await asyncio.sleep(0.001)
        waiting = asyncio.gather(cache.judge(CASE), cache.judge(CASE))
        await asyncio.sleep(0.01)
        first.cancel()
        return await waiting

    cache = Cache(slow := Slow(), tmp_path)
    verdicts = asyncio.run(scenario())
    asyncio.run(cache.close())

    assert (sorted(each.cached for each in verdicts), slow.calls) == ([False, True], 2)


def test_a_field_added_to_a_verdict_survives():
    @attrs.frozen(kw_only=True, slots=False)
    class Extended(Verdict):
        extra: str = ""

    verdict = with_reply(Extended(extra="kept"), Reply(text="Yes"))
    assert with_members(verdict, {"a": Verdict()}).extra == "kept"
