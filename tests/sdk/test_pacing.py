"""The rate limit covers every judge and target that does not say it paces itself."""

import asyncio
from types import SimpleNamespace

import pytest

from evalhawk_kernel import Case
from evalhawk_sdk import adapt
from evalhawk_sdk.internal.calling.context import running
from evalhawk_sdk.internal.calling.targets import adapt_target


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
