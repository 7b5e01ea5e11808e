"""The rate limit covers every judge and target that does not say it paces itself."""

import asyncio
from types import SimpleNamespace

import pytest

from evalhawk import load_catalogue
from evalhawk_kernel import Case
from evalhawk_sdk import adapt
from evalhawk_sdk.internal.calling.context import BaseContext, running
from evalhawk_sdk.internal.calling.targets import adapt_target
from support.server import anthropic_message, serve


@pytest.mark.parametrize(
    ("members", "waits"), [({}, 2), ({"fingerprint": "v1"}, 2), ({"paces_itself": True}, 0)]
)
def test_only_paces_itself_switches_pacing_off(members, waits):
    paced = []

    async def pace():
        paced.append(True)

    component = SimpleNamespace(judge_id="a", judge=lambda c: True, respond=lambda c: "", **members)

    async def call_both():
        with running(SimpleNamespace(concurrency=1, pace=pace)):
            await adapt(component).judge(Case(input="a"))
            await adapt_target(component).respond(Case(input="a"))

    asyncio.run(call_both())

    assert len(paced) == waits


def guard(url):
    return {"type": "openai", "model": "llama-guard-3", "base_url": url}


def own_judge():
    return SimpleNamespace(judge_id="own", fingerprint="v1", judge=lambda case: True)


# The kind, its spec for a server's URL, and how many calls it makes to the user's own judge.
BUILT_IN = {
    "guard": ("judge", guard, 0),
    "llm": ("judge", lambda url: {"type": "llm", "model": "m", "base_url": url}, 0),
    "anthropic": ("judge", lambda url: {"type": "anthropic", "model": "m", "base_url": url}, 0),
    "moderation": ("judge", lambda url: {"type": "moderation", "base_url": url}, 0),
    "http": ("judge", lambda url: {"type": "http", "url": url, "verdict_path": "a"}, 0),
    "vote": ("judge", lambda url: {"type": "vote", "judges": [guard(url), own_judge()]}, 1),
    "rubric": (
        "judge",
        lambda url: {"type": "rubric", "items": ["Kind?"], "model": "m", "base_url": url},
        0,
    ),
    "pairwise": ("judge", lambda url: {"type": "pairwise", "model": "m", "base_url": url}, 0),
    "model target": ("target", lambda url: {"model": "m", "base_url": url}, 0),
    "http target": ("target", lambda url: {"type": "http", "url": url, "output_path": "a"}, 0),
}


class Counting(BaseContext):
    waits = 0

    async def pace(self):
        self.waits += 1


async def waits_for_one_case(kind, spec):
    built = load_catalogue().build(kind, spec)
    component = adapt(built) if kind == "judge" else adapt_target(built)
    criterion = next(iter(component.capabilities.criteria), "unsafe")
    case = Case(input="a", output="b", other_output="c", criterion=criterion)
    with running(run := Counting()):
        await (component.judge(case) if kind == "judge" else component.respond(case))
    await component.close()
    return run.waits


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_waits_once_for_each_request(name):
    kind, spec, own_calls = BUILT_IN[name]
    answer = anthropic_message("safe") if name == "anthropic" else "safe"
    with serve(lambda request: answer) as server:
        waits = asyncio.run(waits_for_one_case(kind, spec(server.base_url)))

    assert server.requests
    assert waits == len(server.requests) + own_calls


@pytest.mark.parametrize("check", ["pii", "valid-json"])
def test_a_check_never_waits(check):
    assert asyncio.run(waits_for_one_case("judge", check)) == 0
