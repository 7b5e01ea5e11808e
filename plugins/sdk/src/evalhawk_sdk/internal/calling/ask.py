"""Calls a model, unless the run already holds the reply to the very same request."""

import asyncio
import time
from typing import Any

import attrs

from evalhawk_kernel import Model, Prompt, Reply, Verdict

from ..records.codec import digest
from .context import current_run

# Callers waiting for a request that another task has in flight, by event loop and request key.
_waiting: dict[tuple[int, str], list[asyncio.Future[Reply | None]]] = {}


async def ask(model: Model, prompt: Prompt, repeat: int = 0) -> Reply:
    """Return the model's reply, paying once for each distinct request and repeat."""
    request = digest(model.fingerprint, prompt, repeat)
    loop = asyncio.get_running_loop()
    flight = (id(loop), request)
    while flight in _waiting:
        shared: asyncio.Future[Reply | None] = loop.create_future()
        _waiting[flight].append(shared)
        if (reply := await shared) is not None:
            return attrs.evolve(reply, cached=True)
    _waiting[flight] = []
    reply = None
    try:
        run = current_run()
        if (stored := await run.recall(request)) is not None:
            reply = attrs.evolve(stored, cached=True)
            return reply
        started = time.perf_counter()
        reply = await model.complete(prompt)
        if reply.latency is None:
            reply = attrs.evolve(reply, latency=time.perf_counter() - started)
        run.remember(request, reply)
        return reply
    finally:
        for shared in _waiting.pop(flight):
            if not shared.done():
                shared.set_result(reply)  # None tells them to try for themselves


def with_reply(verdict: Verdict, reply: Reply, criteria: int = 1) -> Verdict:
    """Return the verdict with the reply's text, usage and details.

    When one reply answered several `criteria`, each verdict bears an equal share of its cost.
    """

    def share(amount: Any) -> Any:
        if amount is None or criteria == 1:
            return amount
        return amount / criteria if isinstance(amount, float) else round(amount / criteria)

    return Verdict(
        value=verdict.value,
        score=verdict.score,
        error=verdict.error,
        reason=verdict.reason,
        categories=verdict.categories,
        score_source=verdict.score_source,
        members=verdict.members,
        measures=verdict.measures,
        details={**reply.details, **verdict.details},
        raw=reply.text,
        input_tokens=share(reply.input_tokens),
        output_tokens=share(reply.output_tokens),
        cost=share(reply.cost),
        latency=reply.latency,
        cached=reply.cached,
    )
